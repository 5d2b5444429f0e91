"""Prompts ask a person for what is lacking, so that every word gets its takes."""

import math
import re
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from dinsift.data.workspace.word_list import read_phrases
from dinsift.errors import CorpusError
from dinsift.files import SMALL_FILE, read_text
from dinsift.grammar.automaton import Automaton
from dinsift.grammar.grammar import Grammar
from dinsift.words import word_key

_USUAL_SENTENCE = 4


def read_script(path: Path) -> Grammar | list[str]:
    if path.suffix.lower() in (".gram", ".jsgf"):  # its header may state another encoding than UTF-8
        return Grammar.from_file(path)
    text = read_text(path, CorpusError, SMALL_FILE)
    if re.match(r"\s*(#JSGF|grammar\s+\S+\s*;)", text):
        return Grammar.from_file(path)
    return read_phrases(text, str(path))


def prompts(script: Grammar | Sequence[str], recorded: Sequence[Sequence[str]], takes: int) -> list[str]:
    """Return what is still lacking. Each round goes through all words, so that one word's takes differ."""
    if not isinstance(script, Grammar):
        have = Counter(word_key(" ".join(words)) for words in recorded)
        return [phrase for turn in range(takes) for phrase in script if have[word_key(phrase)] <= turn]
    have = Counter(word_key(word) for words in recorded for word in words)
    lacking = Counter({word: takes - have[word_key(word)] for word in sorted(script.automaton.words)})
    sentences = []
    while lacking := +lacking:
        sentences.append(" ".join(words := _sentence(script.automaton, lacking)))
        lacking.subtract(words)
    return sentences


def _sentence(automaton: Automaton, lacking: Mapping[str, int]) -> list[str]:
    """It has the word that lacks most takes, and others that lack some wherever there is a choice."""
    wanted, left = max(lacking, key=lacking.__getitem__), Counter(lacking)
    to_end = _distances(automaton, [at for at, final in enumerate(automaton.finals) if math.isfinite(final)])
    sources = [at for at, arcs in enumerate(automaton.arcs) if any(arc.word == wanted for arc in arcs)]
    to_wanted, state, words = _distances(automaton, sources), 0, list[str]()
    while True:
        arcs, distances = automaton.arcs[state], to_end if wanted in words else to_wanted
        if distances[state]:
            choices = [arc for arc in arcs if distances.get(arc.target, math.inf) < distances[state]]
        elif wanted not in words:
            choices = [arc for arc in arcs if arc.word == wanted]
        else:  # the sentence is whole, and goes on only while that is of use
            choices = [arc for arc in arcs if left[arc.word] > 0 and len(words) < _USUAL_SENTENCE]
        if not choices:
            return words
        word, state, _ = max(choices, key=lambda arc: left[arc.word])
        words.append(word)
        left[word] -= 1


def _distances(automaton: Automaton, goals: Sequence[int]) -> dict[int, int]:
    """Return the fewest words from each state to any of the `goals`."""
    before: dict[int, set[int]] = {}
    for source, arcs in enumerate(automaton.arcs):
        for arc in arcs:
            before.setdefault(arc.target, set()).add(source)
    distances, queue = dict.fromkeys(goals, 0), deque(goals)
    while queue:
        for source in before.get(state := queue.popleft(), set()) - distances.keys():
            distances[source] = distances[state] + 1
            queue.append(source)
    return distances

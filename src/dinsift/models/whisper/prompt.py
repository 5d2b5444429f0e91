"""The prompt shows Whisper the grammar's words and style, as if they had been said before."""

import math
from collections import deque

from dinsift.grammar.automaton import Arc, Automaton

_MAX_WORDS = 80


def sample_sentences(automaton: Automaton) -> list[str]:
    """Return a few sentences that have as many different words as they can."""
    unused_words = automaton.words
    exit_arcs = _find_exit_arcs(automaton)
    sentences = []
    word_count = 0
    while word_count < _MAX_WORDS and (words := _sample_sentence(automaton, exit_arcs, unused_words)):
        sentences.append(" ".join(words))
        word_count += len(words)
    return sentences


def _sample_sentence(
    automaton: Automaton, exit_arcs: dict[int, Arc | None], unused_words: set[str]
) -> list[str]:
    """Take the shortest path to an unused word, continue through unused words, and then end the sentence."""
    if not (path := _find_unused_word(automaton, unused_words)):
        return []
    state, words = path
    visited = set()
    while True:
        unused_arcs = (
            arc for arc in automaton.arcs[state] if arc.word in unused_words and state not in visited
        )
        if not (next_arc := next(unused_arcs, exit_arcs[state])):
            return words
        visited.add(state)
        unused_words.discard(next_arc.word)
        words.append(next_arc.word)
        state = next_arc.target


def _find_unused_word(automaton: Automaton, unused_words: set[str]) -> tuple[int, list[str]] | None:
    """Return the nearest state that an unused word leaves, and the words that lead to it."""
    backpointers: dict[int, tuple[int, str]] = {}
    queue = deque([0])
    while queue:
        state = queue.popleft()
        if any(arc.word in unused_words for arc in automaton.arcs[state]):
            words = []
            source = state
            while source:
                source, word = backpointers[source]
                words.append(word)
            return state, words[::-1]
        for arc in automaton.arcs[state]:
            if arc.target not in backpointers:
                backpointers[arc.target] = state, arc.word
                queue.append(arc.target)
    return None


def _find_exit_arcs(automaton: Automaton) -> dict[int, Arc | None]:
    """Return each state's first arc on a shortest path to a final state."""
    incoming_arcs: dict[int, list[tuple[int, Arc]]] = {}
    for state, arcs in enumerate(automaton.arcs):
        for arc in arcs:
            incoming_arcs.setdefault(arc.target, []).append((state, arc))
    exit_arcs: dict[int, Arc | None] = {
        state: None for state, final in enumerate(automaton.finals) if final > -math.inf
    }
    queue = deque(exit_arcs)
    while queue:
        for state, arc in incoming_arcs.get(queue.popleft(), ()):
            if state not in exit_arcs:
                exit_arcs[state] = arc
                queue.append(state)
    return exit_arcs

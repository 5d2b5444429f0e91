"""The grammar's automaton as a graph over plain spellings, expanded one state at a time."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dinsift.errors import GrammarError
from dinsift.grammar.automaton import Automaton
from dinsift.models.whisper.clock_times import CLOCK_SUFFIX, CLOCK_TIME, verbalize_clock_time
from dinsift.models.whisper.spelling import get_spellings, numerals, plain
from dinsift.models.whisper.verbalization import (
    KEYPAD_SYMBOLS,
    TOKEN_BOUNDARY,
    Segment,
    Verbalization,
    has_letters,
    needs_verbalization,
    remove_emoji,
    verbalize_word,
)
from dinsift.words import list_words

type Spellings = Mapping[str, Sequence[str]]
"""The user's additional spellings of each word."""

_EPSILON_SPELLINGS = frozenset({"", TOKEN_BOUNDARY})


class InnerState:
    """A node in the trie of all verbalisations that leave one state of the automaton."""

    def __init__(self) -> None:
        self.children: dict[Segment, InnerState] = {}
        self.completions: list[SpellingArc] = []
        """The arcs of the verbalisations that end at this node."""

    def insert(self, verbalization: Verbalization, arc: SpellingArc) -> None:
        node = self
        for segment in verbalization.segments:
            node = node.children.setdefault(segment, InnerState())
        node.completions.append(arc._replace(weight=arc.weight + verbalization.weight))

    def generate_arcs(self, spellings: Segment | None = None) -> Iterator[tuple[str, SpellingArc]]:
        """Yield the arcs that leave this node, or only those with one of `spellings`."""
        for segment, child in self.children.items():
            arcs = [*child.completions, SpellingArc((), child, 0.0)] if child.children else child.completions
            for spelling in sorted(segment & spellings if spellings else segment):
                yield from ((spelling, arc) for arc in arcs)


type State = int | InnerState


class SpellingArc(NamedTuple):
    words: tuple[str, ...]
    """The words that the arc completes. One numeral may stand for several."""
    target: State
    weight: float


class ArcIndex:
    """The arcs that leave one state, by their spelling. Its size is linear in that of the spellings."""

    def __init__(self, spelled_arcs: Iterable[tuple[str, SpellingArc]]) -> None:
        self.arcs: dict[str, list[SpellingArc]] = {}
        for spelling, arc in spelled_arcs:
            if spelling not in _EPSILON_SPELLINGS:
                self.arcs.setdefault(spelling, []).append(arc)
        self._spellings = sorted(self.arcs)
        self._next_letters: dict[str, str] = {}

    def get_next_letters(self, prefix: str) -> str:
        """Return the letters that follow `prefix` in any spelling."""
        if prefix not in self._next_letters:
            letters = ""
            index = bisect_left(self._spellings, prefix + "\0")
            while index < len(self._spellings) and self._spellings[index].startswith(prefix):
                letters += self._spellings[index][len(prefix)]
                index = bisect_left(self._spellings, prefix + chr(ord(letters[-1]) + 1), index)
            self._next_letters[prefix] = letters
        return self._next_letters[prefix]


class SpellingGraph:
    def __init__(self, automaton: Automaton, language: str, spellings: Spellings) -> None:
        self._automaton = automaton
        self._language = language
        self._spellings = spellings
        self._numerals = numerals(language)
        self._sorted_numerals = sorted(self._numerals)
        vocabulary = automaton.words
        self._verbalized_words = set(filter(needs_verbalization, vocabulary))
        self._clock_words = set(filter(CLOCK_TIME.fullmatch, vocabulary))
        self._clock_suffixes = set(filter(CLOCK_SUFFIX.fullmatch, vocabulary))
        self._tries: dict[int, InnerState] = {}
        self._arc_indexes: dict[State, ArcIndex] = {}
        self._epsilon_arcs: dict[State, list[tuple[str, SpellingArc]]] = {}

    def get_final_weight(self, state: State) -> float:
        return self._automaton.finals[state] if isinstance(state, int) else -math.inf

    def get_arc_index(self, state: State) -> ArcIndex:
        if state not in self._arc_indexes:
            self._arc_indexes[state] = ArcIndex(self._generate_arcs(state))
        return self._arc_indexes[state]

    def get_epsilon_arcs(self, state: State, *, at_token_boundary: bool) -> list[SpellingArc]:
        """Return the arcs that leave `state` without consuming any text."""
        if state not in self._epsilon_arcs:
            self._epsilon_arcs[state] = list(self._get_trie(state).generate_arcs(_EPSILON_SPELLINGS))
        return [arc for spelling, arc in self._epsilon_arcs[state] if at_token_boundary or not spelling]

    def _generate_arcs(self, state: State) -> Iterator[tuple[str, SpellingArc]]:
        if isinstance(state, int):
            for word, target, weight in self._automaton.arcs[state]:
                texts = [] if word in self._verbalized_words else [word]
                for text in (*texts, *self._spellings.get(word, ())):
                    for spelling in sorted(get_spellings(text)):
                        yield spelling, SpellingArc((word,), target, weight)
            yield from self._generate_numeral_arcs(state, (), 0.0, "")
        yield from self._get_trie(state).generate_arcs()

    def _get_trie(self, state: State) -> InnerState:
        if isinstance(state, InnerState):
            return state
        if state not in self._tries:
            root = InnerState()
            for verbalization, arc in self._generate_verbalizations(state):
                root.insert(verbalization, arc)
            self._tries[state] = root
        return self._tries[state]

    def _generate_verbalizations(self, state: int) -> Iterator[tuple[Verbalization, SpellingArc]]:
        for word, target, weight in self._automaton.arcs[state]:
            arc = SpellingArc((word,), target, weight)
            # A symbol that the user gave a spelling must be spoken.
            if word in self._verbalized_words and (word not in self._spellings or has_letters(word)):
                yield from ((verbalization, arc) for verbalization in verbalize_word(word, self._language))
            if word in self._clock_words:
                suffixed_arcs = (
                    SpellingArc((word, suffix.word), suffix.target, weight + suffix.weight)
                    for suffix in self._automaton.arcs[target]
                    if suffix.word in self._clock_suffixes
                )
                for clock_arc in (arc, *suffixed_arcs):
                    for verbalization in verbalize_clock_time(" ".join(clock_arc.words), self._language):
                        yield verbalization, clock_arc

    def _generate_numeral_arcs(
        self, state: int, words: tuple[str, ...], weight: float, prefix: str
    ) -> Iterator[tuple[str, SpellingArc]]:
        """Yield "21" for a path through "twenty one", and "twelve" for the word "12"."""
        for word, target, arc_weight in self._automaton.arcs[state]:
            if word in self._verbalized_words:
                continue
            spelling = prefix + plain(word)
            if has_prefix(self._sorted_numerals, spelling):
                arc = SpellingArc((*words, word), target, weight + arc_weight)
                yield from ((equivalent, arc) for equivalent in sorted(self._numerals.get(spelling, ())))
                if not spelling.isdecimal():
                    yield from self._generate_numeral_arcs(target, arc.words, arc.weight, spelling)


def has_prefix(sorted_texts: Sequence[str], prefix: str) -> bool:
    """Return whether any of `sorted_texts` starts with `prefix`."""
    index = bisect_left(sorted_texts, prefix)
    return index < len(sorted_texts) and sorted_texts[index].startswith(prefix)


def is_silent(word: str, spellings: Spellings) -> bool:
    """Return whether `word` is a symbol that need not be spoken, such as a dash or an emoji."""
    return not (has_letters(word) or word in spellings or word in KEYPAD_SYMBOLS)


def get_prompt_text(word: str, language: str, spellings: Spellings) -> str:
    """Return `word` for Whisper's prompt, which must not suggest symbols that the search cannot match."""
    if has_letters(word):
        return re.sub(r"^\.(?=\d)", "0.", remove_emoji(word))
    names = spellings.get(word) or KEYPAD_SYMBOLS.get(word, {}).get(language, "").split()
    return names[0] if names else ""


def check_pronounceable(automaton: Automaton, language: str, spellings: Spellings) -> None:
    """Raise `GrammarError` for a phrase of only symbols, or for a keypad symbol with no name in `language`."""
    words = automaton.words
    if any(re.search("[\ud800-\udfff]", word) for word in words):
        raise GrammarError("the words are not UTF-8 text")
    symbols = {word for word in words if not (has_letters(word) or any(map(plain, spellings.get(word, ()))))}
    invalid_words = {
        word
        for word in symbols
        if word in spellings or (word in KEYPAD_SYMBOLS and language not in KEYPAD_SYMBOLS[word])
    }
    states = [0]
    visited = {0}
    for state in states:
        for arc in automaton.arcs[state]:
            if arc.word in symbols:
                # A loop over the words of some phrases allows each word alone, but nobody typed it so.
                is_word_loop = arc[:2] in (next_arc[:2] for next_arc in automaton.arcs[arc.target])
                if automaton.finals[arc.target] > -math.inf and not is_word_loop:
                    invalid_words.add(arc.word)
                if arc.target not in visited:
                    visited.add(arc.target)
                    states.append(arc.target)
    if invalid_words:
        raise GrammarError(
            f"these words have no letters: {list_words(invalid_words)}",
            cli_remedy="give each a spelling, as in #=hash",
            ui_remedy='write them as spoken, as in "hash" for "#"',
        )

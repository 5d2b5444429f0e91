"""The grammar decides which of Whisper's tokens may come next.

A token is allowed if its plain spelling continues the plain spelling of some sentence. So every capitalisation,
punctuation and tokenisation of a sentence is allowed, and none is listed. The graph is expanded only as far as
searches go, so a large grammar costs nothing at first.
"""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.grammar.automaton import Automaton
from dinsift.models.whisper.network import Network
from dinsift.models.whisper.spelling import MINUS, POINT
from dinsift.models.whisper.spelling_graph import SpellingArc, SpellingGraph, Spellings, State, has_prefix
from dinsift.units import Ints
from dinsift.words import split_words

type Places = frozenset[tuple[State, str]]
"""Each item is a state of the spelling graph, and the consumed prefix of a spelling that leaves it."""

_CACHE_SIZE = 4096
_EXACT_MATCH_BONUS = 1e-4  # breaks ties between words that differ only in accents, spaces or symbols
_SILENT_WORD_PENALTY = 1e-5  # an optional symbol is left out of the result
_MAX_DRAFT_LENGTH = 6


class Continuations(NamedTuple):
    tokens: Ints
    """They are grouped by their spelling."""
    starts: Ints
    spellings: Sequence[str]
    places: Sequence[Places]
    """Each spelling leads to these."""


class SpeltWord(NamedTuple):
    word: str
    start: float
    end: float
    """These are positions in the plain spelling of the sentence. They are equal for an unspoken symbol."""


class _Path(NamedTuple):
    """A path through the spelling graph, as a linked list of its arcs."""

    weight: float = 0.0
    previous: _Path | None = None
    words: tuple[str, ...] = ()
    """The words that the last arc completed."""
    word_end: int = 0
    """The text position at which the last completed word ends."""

    def extend(self, arc: SpellingArc, position: int, written_words: set[str]) -> _Path:
        weight = self.weight + arc.weight
        if not arc.words:
            return self._replace(weight=weight)
        if position == self.word_end:
            weight -= _SILENT_WORD_PENALTY
        elif written_words.issuperset(arc.words):
            weight += _EXACT_MATCH_BONUS
        return _Path(weight, self, arc.words, position)

    def get_words(self) -> list[SpeltWord]:
        words: list[SpeltWord] = []
        path = self
        while path.previous:
            edges = np.linspace(path.previous.word_end, path.word_end, len(path.words) + 1).tolist()
            words += reversed([*map(SpeltWord, path.words, edges, edges[1:], strict=False)])
            path = path.previous
        return words[::-1]


class TokenGraph:
    def __init__(self, automaton: Automaton, network: Network, language: str, spellings: Spellings) -> None:
        self._automaton = automaton
        self._network = network
        self._language = language
        self._graph = SpellingGraph(automaton, language, spellings)
        self.end = network.end
        self.spelling_of = network.spelling_of
        self.start = self._compute_closure([(0, "")], at_token_boundary=True)
        point, comma = network.tokens[POINT]
        self._points = {point} if language == "en" else {point, comma}
        proxy = weakref.proxy(self)  # a reference cycle would keep the caches until garbage collection
        self.draft = lru_cache(_CACHE_SIZE)(partial(TokenGraph._compute_draft, proxy))
        self.continuations = lru_cache(_CACHE_SIZE)(partial(TokenGraph._compute_continuations, proxy))

    def is_final(self, places: Places) -> bool:
        return any(not prefix and self._graph.get_final_weight(state) > -np.inf for state, prefix in places)

    def misfits(self, text: str, last: int, allowed: Continuations) -> NDArray[np.bool_]:
        """Tell which of the allowed tokens would change a number: "1.5" is not 15, and "-5" is not 5."""
        joining = self._network.joins_a_number[allowed.tokens]
        if text.endswith((POINT, MINUS)):
            return ~joining
        after_digit = text[-1:].isdecimal()
        misfits = joining & (last in self._network.tokens[MINUS] or (after_digit and last in self._points))
        if not after_digit and POINT in allowed.spellings:
            index = allowed.spellings.index(POINT)
            misfits[allowed.starts[index] : allowed.starts[index + 1]] = True
        return misfits

    def parse(self, text: str, tokens: Sequence[int], *, whole: bool = True) -> tuple[list[SpeltWord], float]:
        """Return the best words for the plain spelling `text` of `tokens`, and their log weight in the grammar.

        Unless `text` is a `whole` sentence, they are the words that it has completed.
        """
        written_words = set(split_words(self._network.tokenizer.decode(list(tokens)), self._language))
        boundaries = self._find_token_boundaries(text, tokens)
        chart: list[dict[State, _Path]] = [{0: _Path()}, *({} for _ in text)]

        def relax(path: _Path, arc: SpellingArc, position: int) -> bool:
            extended = path.extend(arc, position, written_words)
            best = chart[position].get(arc.target)
            if is_better := best is None or extended.weight > best.weight:
                chart[position][arc.target] = extended
            return is_better

        for start, paths in enumerate(chart):
            queue = list(paths)
            for state in queue:
                for arc in self._graph.get_epsilon_arcs(state, at_token_boundary=start in boundaries):
                    if relax(paths[state], arc, start):
                        queue.append(arc.target)
            for state, path in paths.items():
                arc_index = self._graph.get_arc_index(state)
                for end in range(start + 1, len(text) + 1):
                    if text[end - 1] not in arc_index.get_next_letters(text[start : end - 1]):
                        break
                    for arc in arc_index.arcs.get(text[start:end], ()):
                        relax(path, arc, end)
        last_paths = next(paths for paths in reversed(chart) if paths)
        totals = {
            state: path.weight + (self._graph.get_final_weight(state) if whole else 0)
            for state, path in last_paths.items()
        }
        best_state = max(totals, key=totals.__getitem__)
        return last_paths[best_state].get_words(), totals[best_state]

    def _find_token_boundaries(self, text: str, tokens: Sequence[int]) -> set[int]:
        """Return the positions in `text` at which a token starts or ends."""
        position = 0
        boundaries = {0}
        for token in tokens:
            letter = text[position : position + 1]
            is_number_mark = letter in (POINT, MINUS) and token in self._network.tokens[letter]
            position += 1 if is_number_mark else len(self.spelling_of[token])
            boundaries.add(position)
        return boundaries

    def _compute_draft(self, places: Places) -> tuple[int, ...]:
        """Predict the next tokens, for as long as the grammar leaves no choice of words."""
        states = {state for state, prefix in places if not prefix}
        words: list[str] = []
        while len(states) == 1 and len(words) < _MAX_DRAFT_LENGTH and isinstance(state := states.pop(), int):
            arcs = self._automaton.arcs[state]
            if not arcs:
                words.append(".")
            elif len({arc.word for arc in arcs}) == 1 and self._automaton.finals[state] == -np.inf:
                words.append(f" {arcs[0].word}")
                states = {arc.target for arc in arcs}
        return self._network.tokenised("".join(words))[:_MAX_DRAFT_LENGTH]

    def _compute_continuations(self, places: Places) -> Continuations:
        places_by_spelling = {"": places}
        stack = [("", places)]
        while stack:
            spelling, current = stack.pop()
            letters = {
                letter
                for state, prefix in current
                for letter in self._graph.get_arc_index(state).get_next_letters(prefix)
            }
            for letter in sorted(letters):
                if has_prefix(self._network.spellings, extended := spelling + letter):
                    successors = self._compute_closure(
                        self._advance(current, letter), at_token_boundary=False
                    )
                    stack.append((extended, successors))
                    if extended in self._network.tokens:
                        places_by_spelling[extended] = self._compute_closure(
                            successors, at_token_boundary=True
                        )
        groups = [self._network.tokens[spelling] for spelling in places_by_spelling]
        starts = np.cumsum([0, *map(len, groups)])
        return Continuations(
            np.concatenate(groups), starts, list(places_by_spelling), list(places_by_spelling.values())
        )

    def _advance(self, places: Places, letter: str) -> Iterator[tuple[State, str]]:
        for state, prefix in places:
            arc_index = self._graph.get_arc_index(state)
            if letter in arc_index.get_next_letters(prefix):
                if arc_index.get_next_letters(prefix + letter):
                    yield state, prefix + letter
                yield from ((arc.target, "") for arc in arc_index.arcs.get(prefix + letter, ()))

    def _compute_closure(self, places: Iterable[tuple[State, str]], *, at_token_boundary: bool) -> Places:
        """Return the epsilon closure of `places`."""
        closure = set(places)
        stack = [state for state, prefix in closure if not prefix]
        while stack:
            for arc in self._graph.get_epsilon_arcs(stack.pop(), at_token_boundary=at_token_boundary):
                if (arc.target, "") not in closure:
                    closure.add((arc.target, ""))
                    stack.append(arc.target)
        return frozenset(closure)

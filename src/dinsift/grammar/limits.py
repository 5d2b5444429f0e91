"""Limits on a grammar's size, which bound the time and memory of compiling and decoding it."""

from typing import NamedTuple

from dinsift.errors import GrammarError

MAX_SOURCE_CHARACTERS = 1_000_000
MAX_RANGE_SIZE = 10_001
MAX_NESTING_DEPTH = 200
NESTING_ERROR = f"rules and groups nest more than {MAX_NESTING_DEPTH} deep"
_NODES_PER_WORD = 6


class Limits(NamedTuple):
    words: int = 200_000
    """The maximum word count, with every rule spelled out."""
    visits: int = 1_500_000
    """The maximum number of node visits in epsilon removal."""
    source_characters: int = MAX_SOURCE_CHARACTERS
    nesting_depth: int = MAX_NESTING_DEPTH
    word_length: int = 200
    mean_word_length: int = 20
    """Spelled out, the words may have `words * mean_word_length` characters."""


class SizeCounter:
    """Counts what one compilation pass creates, and raises `GrammarError` as soon as it exceeds `limits`."""

    def __init__(self, limits: Limits, origin: str) -> None:
        self.limits = limits
        self.origin = origin
        self._node_count = 0
        self._word_count = 0
        self._character_count = 0

    def add_node(self) -> None:
        self._node_count += 1
        if self._node_count > _NODES_PER_WORD * self.limits.words:
            raise self._create_error(f"{self.limits.words:,} words")

    def add_word(self, word: str) -> None:
        self._word_count += 1
        self._character_count += len(word)
        if self._word_count > self.limits.words:
            raise self._create_error(f"{self.limits.words:,} words")
        if self._character_count > (max_characters := self.limits.words * self.limits.mean_word_length):
            raise self._create_error(f"{max_characters:,} characters")

    def _create_error(self, limit: str) -> GrammarError:
        return GrammarError(f"{self.origin}: too large; with every rule spelled out, it may have {limit}")

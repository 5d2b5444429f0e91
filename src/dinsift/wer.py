"""The word error rate (WER) is counted the way that NIST's sclite does."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from dinsift.errors import SettingsError
from dinsift.units import Ints
from dinsift.words import word_key

type Pair = tuple[str, str]

# With equal costs, as in most libraries, the split into substitutions, deletions and insertions differs.
_SUBSTITUTION_COST = 4
_GAP_COST = 3
_SHORT_SENTENCE = 100


@dataclass(frozen=True)
class Counts:
    """Counts are added field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class ErrorCounts(Counts):
    sentences: int = 0
    sentence_errors: int = 0
    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def word_errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def word_error_percent(self) -> float | None:
        """Return the WER, or None if there are no reference words."""
        return 100 * self.word_errors / self.words if self.words else None

    @property
    def sentence_error_percent(self) -> float | None:
        return 100 * self.sentence_errors / self.sentences if self.sentences else None

    def as_dict(self) -> dict[str, float | None]:
        rates = ("word_errors", "word_error_percent", "sentence_error_percent")
        return asdict(self) | {name: getattr(self, name) for name in rates}


class WordAligner:
    """Letter case and Unicode form never matter. Nor do differences within a group of `same`."""

    def __init__(self, same: Iterable[Sequence[str]] = (), last_words: int = 0) -> None:
        """With `last_words`, only so many at the end of each sentence count."""
        self._stand_ins: dict[str, str] = {}
        self._counted = slice(-last_words, None)
        for group in same:
            if isinstance(group, str) or len(group) < 2 or any(len(word.split()) != 1 for word in group):
                raise SettingsError(
                    f"words that count as the same come two or more at a time, not as {group!r}"
                )
            keys = {self.key(word.strip()) for word in group}
            merged = keys | {word for word, stand_in in self._stand_ins.items() if stand_in in keys}
            self._stand_ins |= dict.fromkeys(merged, min(keys))

    def key(self, word: str) -> str:
        key = word_key(word)
        return self._stand_ins.get(key, key)

    def pairs(self, reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[Pair, ...]:
        """Return each reference word beside the hypothesis word for it, as their keys. A missing word is empty."""
        return _cheapest_pairs(
            *((*map(self.key, words[self._counted]),) for words in (reference, hypothesis))
        )

    def matches(self, reference: Sequence[str], hypothesis: Sequence[str]) -> list[bool]:
        """Tell for each word of the hypothesis whether it is right."""
        return [said == heard for said, heard in self.pairs(reference, hypothesis) if heard]

    def tally(self, reference: Sequence[str], hypothesis: Sequence[str]) -> ErrorCounts:
        """Count the errors in one sentence."""
        wrong = [(said, heard) for said, heard in self.pairs(reference, hypothesis) if said != heard]
        deleted, inserted = sum(not heard for _, heard in wrong), sum(not said for said, _ in wrong)
        return ErrorCounts(
            1,
            int(bool(wrong)),
            len(reference[self._counted]),
            len(wrong) - deleted - inserted,
            deleted,
            inserted,
        )


@lru_cache(2**14)  # systems and conditions repeat one another's answers
def _cheapest_pairs(reference: tuple[str, ...], hypothesis: tuple[str, ...]) -> tuple[Pair, ...]:
    """Ties go to a pairing, then to an insertion.

    Only every so many rows of the cost table are kept. The way back computes the others again, band by band.
    """
    numbers = {word: number for number, word in enumerate({*reference, *hypothesis})}
    heard_numbers = np.array([numbers[word] for word in hypothesis], np.int32)
    ramp = _GAP_COST * np.arange(len(hypothesis) + 1, dtype=np.int32)

    def rows(row: Ints, words: Sequence[str]) -> list[Ints]:
        table = [row]
        for word in words:
            above, row = row, row + _GAP_COST
            paired = above[:-1] + np.int32(_SUBSTITUTION_COST) * (heard_numbers != numbers[word])
            np.minimum(row[1:], paired, out=row[1:])
            table.append(row := np.minimum.accumulate(row - ramp) + ramp)  # a run of insertions
        return table

    band = max(math.isqrt(len(reference)), _SHORT_SENTENCE)
    tops: dict[int, Ints] = {0: ramp}
    for top in range(band, len(reference), band):
        tops[top] = rows(tops[top - band], reference[top - band : top])[-1]
    pairs, down, across = [], len(reference), len(hypothesis)
    for top in reversed(tops):
        costs = rows(tops[top], reference[top:down])
        while down > top:
            said, heard = reference[down - 1], hypothesis[across - 1] if across else ""
            above, row = costs[down - top - 1], costs[down - top]
            if not (heard and row[across] == above[across - 1] + _SUBSTITUTION_COST * (said != heard)):
                said, heard = (
                    ("", heard) if heard and row[across] == row[across - 1] + _GAP_COST else (said, "")
                )
            pairs.append((said, heard))
            down, across = down - bool(said), across - bool(heard)
    return (*(("", heard) for heard in hypothesis[:across]), *reversed(pairs))

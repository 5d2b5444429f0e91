"""The systems' hypotheses for the same test set give their errors under any choice of conditions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.data.conditions import Case, Condition, Noises, Snr
from dinsift.report import significance
from dinsift.units import MIXING_RATE, Floats, Ints
from dinsift.wer import ErrorCounts, Pair, WordAligner

type Mask = NDArray[np.bool_]
"""It says which of the cases count."""

_FEWEST_SPEAKERS = 5


@dataclass(frozen=True, eq=False)
class TestSet:
    all: Sequence[Case]
    noises: Noises
    seed: int
    aligner: WordAligner

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(case.condition for case in self.all))

    @cached_property
    def snrs(self) -> list[Snr]:
        """Return them from the quietest noise to the loudest."""
        found = {condition.snr for condition in self.conditions}
        return sorted(found, key=lambda snr: -np.inf if snr == "clean" else -snr)

    @cached_property
    def noise_sets(self) -> dict[str, list[str]]:
        """Clean speech alone makes one empty set."""
        named = sorted({(each.noise_set, each.noise) for each in self.conditions if each.noise})
        return {key: [noise for own, noise in named if own == key] for key, _ in named} or {"": []}

    @cached_property
    def unit(self) -> str:
        """Return what is resampled for intervals and tests. A few speakers would say nothing of the spread."""
        speakers = {case.recording.speaker for case in self.all}
        return "speaker" if len(speakers) >= _FEWEST_SPEAKERS and "" not in speakers else "recording"

    @cached_property
    def units(self) -> Ints:
        by_speaker = self.unit == "speaker"
        names = [case.recording.speaker if by_speaker else case.number for case in self.all]
        return np.unique(names, return_inverse=True)[1]

    def select(self, snrs: Collection[Snr], noise_set: str | None = None, noise: str | None = None) -> Mask:
        """Clean speech belongs to every set and noise."""
        chosen = [
            each.snr in snrs
            and (each.snr == "clean" or (noise_set in (None, each.noise_set) and noise in (None, each.noise)))
            for each in self.conditions
        ]
        return np.array(chosen)[self._condition_numbers]

    def sound(self, case: Case) -> Floats:
        return case.sound(case.recording.read(MIXING_RATE), self.noises, self.seed)

    @cached_property
    def _condition_numbers(self) -> Ints:
        numbers = {condition: number for number, condition in enumerate(self.conditions)}
        return np.array([numbers[case.condition] for case in self.all])


class Accuracy(NamedTuple):
    """Word accuracy is in percent, with its 95% interval."""

    percent: float
    low: float
    high: float
    tally: ErrorCounts


class Difference(NamedTuple):
    points: float
    """The difference is in points of word accuracy."""
    p_value: float


class Results:
    """These are one system's best guesses. It need not have met every case."""

    def __init__(
        self,
        family: str,
        cases: TestSet,
        heard: Mapping[Case, tuple[str, ...]],
        swept: Mapping[str, object] | None = None,
    ) -> None:
        self.family, self.swept, self._cases = family, swept or {}, cases
        self.heard = [heard.get(case) for case in cases.all]
        counted: dict[object, tuple[int, ...]] = {}
        rows = []
        for case, words in zip(cases.all, self.heard, strict=True):
            if (key := (case.recording.words, words)) not in counted:
                counted[key] = astuple(ErrorCounts() if words is None else cases.aligner.tally(key[0], words))
            rows.append(counted[key])
        self._counts = np.array(rows, np.int32)
        self.met: Mask = self._counts[:, 0] > 0
        self.errors: Ints = self._counts[:, 3:].sum(axis=1)

    @property
    def name(self) -> str:
        return variant_name(self.family, self.swept)

    def accuracy(self, mask: Mask) -> Accuracy | None:
        """Return None unless the system met all of these cases."""
        if not (mask.any() and self.met[mask].all()):
            return None
        tally = ErrorCounts(*self._counts[mask].sum(axis=0).tolist())
        least, most = significance.rate_interval(*self._by_unit(mask))
        return Accuracy(
            100 - 100 * tally.word_errors / tally.words, 100 - 100 * most, 100 - 100 * least, tally
        )

    def against(self, other: Results, mask: Mask) -> Difference | None:
        if not (mask.any() and (self.met & other.met)[mask].all()):
            return None
        (own, words), (theirs, _) = self._by_unit(mask), other._by_unit(mask)
        return Difference(100 * (theirs - own).sum() / words.sum(), significance.paired_p_value(theirs - own))

    def confusions(self) -> Counter[Pair]:
        return Counter(
            pair
            for case, words in zip(self._cases.all, self.heard, strict=True)
            if words is not None
            for pair in self._cases.aligner.pairs(case.recording.words, words)
        )

    def _by_unit(self, mask: Mask) -> tuple[Floats, Floats]:
        """Return the errors and the words of each unit that has some."""
        units = self._cases.units[mask]
        errors, words = (np.bincount(units, column[mask]) for column in (self.errors, self._counts[:, 2]))
        return errors[words > 0].astype(float), words[words > 0].astype(float)


def variant_name(family: str, swept: Mapping[str, object]) -> str:
    return ", ".join([family, *(f"{key.rpartition('.')[2]}={value}" for key, value in swept.items())])

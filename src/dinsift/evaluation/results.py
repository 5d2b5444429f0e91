"""The result of an evaluation: counts per test condition, and the recordings that were excluded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dinsift.data.conditions import Condition, Snr
from dinsift.evaluation.intents import IntentCounts
from dinsift.evaluation.rejection import RejectionCounts
from dinsift.wer import ErrorCounts


@dataclass(frozen=True)
class Evaluation:
    tallies: Mapping[Condition, ErrorCounts]
    """Word errors of the recordings that have a transcript, with rejection off."""
    verdicts: Mapping[Condition, RejectionCounts]
    """False rejects and false accepts, with rejection on."""
    unknown_words: Mapping[str, str]
    """Maps each out-of-vocabulary (OOV) reference word to its first manifest line. OOV words count as errors."""
    failures: Sequence[str]
    """One error message per unreadable recording. These recordings are excluded from all counts."""
    intents: Mapping[Condition, IntentCounts]
    """Intent and slot errors of the labelled recordings, with rejection on."""

    def by_snr(self) -> dict[Snr, ErrorCounts]:
        """Return `tallies`, summed over the noises."""
        return _sum_by_snr(self.tallies)

    def verdicts_by_snr(self) -> dict[Snr, RejectionCounts]:
        return _sum_by_snr(self.verdicts)

    def intents_by_snr(self) -> dict[Snr, IntentCounts]:
        return _sum_by_snr(self.intents)

    def as_dict(self) -> dict[str, Any]:
        verdicts_by_snr = self.verdicts_by_snr()
        intents_by_snr = self.intents_by_snr()
        return {
            "conditions": [
                {"snr": condition.snr, "noise": condition.noise}
                | counts.as_dict()
                | self.verdicts[condition].as_dict()
                | self.intents[condition].as_dict()
                for condition, counts in self.tallies.items()
            ],
            "by_snr": [
                {"snr": snr}
                | counts.as_dict()
                | verdicts_by_snr[snr].as_dict()
                | intents_by_snr[snr].as_dict()
                for snr, counts in self.by_snr().items()
            ],
            "unknown_words": list(self.unknown_words),
            "failures": list(self.failures),
        }


def _sum_by_snr[Counts: (ErrorCounts, RejectionCounts, IntentCounts)](
    counts_by_condition: Mapping[Condition, Counts],
) -> dict[Snr, Counts]:
    totals: dict[Snr, Counts] = {}
    for (snr, *_), counts in counts_by_condition.items():
        totals[snr] = totals[snr] + counts if snr in totals else counts
    return totals

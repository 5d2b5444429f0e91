"""A recording is understood if it gives one accepted utterance, with the intent and the slots of its label."""

import re
from dataclasses import asdict, dataclass

from dinsift.data.corpus.recording import IntentLabel
from dinsift.result import Result, Utterance
from dinsift.wer import Counts
from dinsift.words import split_words


@dataclass(frozen=True)
class IntentCounts(Counts):
    labelled: int = 0
    """So many recordings had an intent or slots."""
    understood: int = 0
    misunderstood: int = 0
    """So many were accepted with a wrong meaning. The rest were rejected."""
    intent_errors: int = 0
    slots: int = 0
    slot_errors: int = 0
    """So many slots were wrong, missing or extra."""

    @classmethod
    def of(cls, label: IntentLabel, result: Result, language: str) -> IntentCounts:
        accepted = [utterance for utterance in result.utterances if utterance.accepted and utterance.words]
        hypothesis = accepted[0] if len(accepted) == 1 else Utterance(())
        is_wrong_intent = not hypothesis.words or label.intent not in (None, hypothesis.intent)
        expected_slots = dict(label.slots or ())
        names = () if label.slots is None else {*expected_slots, *hypothesis.slots}
        slot_errors = sum(
            not _has_slot(hypothesis, name, expected_slots.get(name), language) for name in names
        )
        is_right = not (is_wrong_intent or slot_errors)
        return cls(
            1,
            int(is_right),
            int(bool(accepted) and not is_right),
            int(is_wrong_intent),
            len(expected_slots),
            slot_errors,
        )

    @property
    def understood_percent(self) -> float | None:
        return 100 * self.understood / self.labelled if self.labelled else None

    def as_dict(self) -> dict[str, float | None]:
        """Without any labels there is nothing to say."""
        return asdict(self) | {"understood_percent": self.understood_percent} if self.labelled else {}


def _has_slot(utterance: Utterance, name: str, expected: str | None, language: str) -> bool:
    """A label may give a slot's words or its value."""
    if expected is None or name not in utterance.slots:
        return False
    expected = re.sub(r"^(-?\d+)\.0+$", r"\1", expected)  # as data frames write whole numbers
    return split_words(expected, language) in (
        split_words(utterance.slots[name]),
        split_words(str(utterance.values[name]), language),
    )

"""Recognition gives back these frozen results."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dinsift.units import Seconds

type Value = int | float | str

MIN_CONFIDENCE = 0.5
"""By default, nothing is accepted that is more likely wrong than right."""

NO_SENTENCE = "the speech is not a whole sentence of the grammar"
OTHER_SOUND = "this is more like other speech or noise than like the model's words"
LOW_CONFIDENCE = "the confidence that every word is right is too low"
NO_WAKE_WORD = "it did not follow the wake word"
_REJECTION_CODES = {
    NO_SENTENCE: "out_of_grammar",
    OTHER_SOUND: "out_of_vocabulary",
    LOW_CONFIDENCE: "low_confidence",
    NO_WAKE_WORD: "no_wake_word",
}


@dataclass(frozen=True)
class Word:
    word: str
    start: Seconds
    end: Seconds
    confidence: float
    """This is the probability that the word is right."""


@dataclass(frozen=True)
class Alternative:
    text: str
    confidence: float
    """This is its share among the alternatives listed."""
    slots: Mapping[str, str] = field(default_factory=dict)
    words: tuple[Word, ...] = ()
    intent: str | None = None
    values: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Utterance:
    """An utterance is one sentence of the grammar. A rejected utterance holds the best guess."""

    words: tuple[Word, ...]
    slots: Mapping[str, str] = field(default_factory=dict)
    alternatives: tuple[Alternative, ...] = ()
    """These are the N best sentences, when they were asked for. The first is this one."""
    rejection: str | None = None
    """It says why the utterance was not accepted."""
    confidence: float = 0.0
    """This is the probability that every word is right, and that none is missing."""
    intent: str | None = None
    """This is the public rule that matched. A rejected utterance has none, so that no program acts on it."""
    values: Mapping[str, Value] = field(default_factory=dict)
    """These are the slots as numbers or fixed texts, where the grammar gives them."""

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    @property
    def accepted(self) -> bool:
        return self.rejection is None

    @property
    def rejection_code(self) -> str | None:
        """This is the reason as a name that programs can rely on."""
        return None if self.rejection is None else _REJECTION_CODES[self.rejection]


@dataclass(frozen=True)
class Result:
    utterances: tuple[Utterance, ...]
    duration: Seconds
    notes: tuple[str, ...] = ()
    """They say what could not be read, and where the model had to do without the audio or the lips."""

    @property
    def words(self) -> tuple[Word, ...]:
        """Return the words of the accepted utterances."""
        return tuple(word for utterance in self.utterances if utterance.accepted for word in utterance.words)

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    @property
    def best_guess(self) -> tuple[Word, ...]:
        """Return the words of all utterances, accepted or not."""
        return tuple(word for utterance in self.utterances for word in utterance.words)

"""A decoder turns audio into hypotheses. `Recognizer` and `Stream` know nothing else about it.

Rejection switches, wake words, slots and the reading of files are built on these hypotheses once, for all decoders.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.wake_word import WakeWord
from dinsift.errors import SettingsError
from dinsift.grammar.grammar import Grammar
from dinsift.result import Alternative, Result, Utterance, Word
from dinsift.units import Floats, Seconds
from dinsift.video.mouths import Mouth

# A stream that ends without speech was likely made for some sound in its last seconds, so that earns a best guess.
GUESSED_SECONDS = 10


class Listening(NamedTuple):
    """These are the options of a stream that its decoder must know."""

    wake: WakeWord | None
    gate_db: float | None
    endpointing: Endpointing


class Hypothesis(NamedTuple):
    utterance: Utterance
    """This is the best sentence of the grammar, with its wake word and without slots."""
    is_guess: bool
    """If so, the decoder heard no speech here, and was made to find words. A guess is never accepted."""
    alternatives: Callable[[int, Seconds], tuple[Alternative, ...]]
    """It gives an N-best list of the words after a time. That costs work, so it is called only on demand."""


def is_recent(guess_end: Seconds, stream_end: Seconds) -> bool:
    return guess_end >= stream_end - GUESSED_SECONDS


def n_best_list(
    sentences: Iterable[Sequence[Word]], log_odds: Sequence[float], since: Seconds, grammar: Grammar | None
) -> tuple[Alternative, ...]:
    """Give each sentence its share by its `log_odds` against the first, and its words that lie mostly after `since`."""
    odds, found = np.exp([min(each, 0) for each in log_odds]), []
    for sentence, share in zip(sentences, (odds / odds.sum()).tolist(), strict=True):
        words = tuple(
            replace(word, confidence=share) for word in sentence if word.start + word.end > 2 * since
        )
        spelt = [word.word for word in words]
        intent, slots, values = grammar.meaning(spelt) if grammar else (None, {}, {})
        found.append(Alternative(" ".join(spelt), share, slots, words, intent, values))
    return tuple(found)


class DecoderStream(Protocol):
    """One recording is being decoded. The caller pushes audio, and nothing blocks."""

    @property
    def awaited(self) -> Seconds:
        """No utterance can end before this much more audio has come."""

    @property
    def partial(self) -> Sequence[str]: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """They say what the model had to do without."""

    @property
    def lips_set_aside(self) -> str | None:
        """A decoder that reads lips says why they do not count at present, if they do not."""

    def push(self, samples: Floats, *, last: bool) -> Iterable[Hypothesis]:
        """Give the hypotheses that have become final. They must not depend on the size of the blocks."""

    def set_grammar(self, grammar: Grammar | None) -> Iterable[Hypothesis]:
        """Decode all that is not yet final under another grammar."""

    def padded(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        """Give the blocks of a whole recording, and then silence for as long as its video goes on."""

    def note_accepted(self, utterance: Utterance) -> None:
        """Learn that this was the user's voice."""


@runtime_checkable
class Decoder(Protocol):
    """A model is ready under a grammar. It never changes, so it serves any number of streams and threads."""

    system: str
    words: tuple[str, ...]
    grammar: Grammar | None
    language: str
    """The numbers of a grammar are spelled out in it."""
    reads_lips: bool
    has_open_vocabulary: bool
    """If so, `words` are just those of the grammar, and any others can be asked for."""
    interpretable_seconds: Seconds
    """A recording shorter than this is decoded before the compiler would have started."""

    def with_grammar(self, grammar: Grammar | None) -> Decoder: ...

    def start(self, sample_rate: float, mouths: Iterable[Mouth], listening: Listening) -> DecoderStream: ...

    def align(
        self, words: Sequence[str], blocks: Iterable[Floats], sample_rate: float, mouths: Iterable[Mouth]
    ) -> Result:
        """Find when each of the words was said, by forced alignment."""


def check_reads_lips(decoder: Decoder) -> None:
    if not decoder.reads_lips:
        raise SettingsError(f"this {decoder.system} model does not read lips; train one on videos")

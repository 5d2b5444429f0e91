"""Each state of a taught word has a prototype, and scores a frame by how close its embedding is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, FIRST_WORD_STATE, SILENCE, StateSet
from dinsift.features.frontend import Features
from dinsift.models.encoder.embedding import MOST_DELAY_FRAMES, Embedder, EmbeddingStream
from dinsift.models.encoder.head import EVENT, PAUSE, SPEECH
from dinsift.units import Floats

# The scorer has a speech gate of its own, so that it can stand beside one that has none.
SEARCH = SearchSettings(
    beam=200, word_penalty=10, pause_penalty=5, filler_penalty=40, scale=8, uses_vad=False
)
LEAST_LOG_POSTERIOR = -6  # the head is sometimes sure and wrong

_CONCENTRATION = 10  # of the von Mises-Fisher distribution around each prototype
# The nearest of so many sounds is closer than a word's own state can be in another voice. These are in cosines.
_BACKGROUND_HANDICAP = 0.37
_REJECTED_HANDICAP = 0.3


@dataclass(frozen=True, eq=False)
class Prototypes(Scorer):
    """A score is the log posterior of speech, plus the log likelihood ratio of the state against all speech."""

    kind: ClassVar[str] = "encoder"
    has_fixed_delay = False
    is_deaf_to_level = True

    embedder: Embedder
    words: Floats
    """Each of the words' states has a vector of about unit length."""
    pause_shares: Floats
    """Each of those states sounds like a pause this often, as the closure of a "t" does."""
    negatives: Floats
    """These stand for the user's sounds to reject, and count for the filler."""
    noises: Floats
    """These stand for the user's noise where it passes for speech, and count for silence."""

    def __post_init__(self) -> None:
        shares = self.pause_shares
        if shares.shape != (len(self.words),) or not np.all((shares > 0) & (shares < 1)):
            raise ValueError("each state needs a prototype and a share of pauses")

    @classmethod
    def without_words(cls, embedder: Embedder) -> Self:
        none = embedder.head.background[:0]
        return cls(embedder, none, none[:, 0], none, none)

    @property
    def features(self) -> tuple[str, ...]:
        return ("waveform",)

    @property
    def state_count(self) -> int:
        return FIRST_WORD_STATE + len(self.words)

    @property
    def lookahead_frames(self) -> int:
        return MOST_DELAY_FRAMES

    def only(self, states: StateSet, numbers: Sequence[int]) -> Self:
        """Keep the words with these numbers, which ascend."""
        kept = np.isin(states.word_numbers[FIRST_WORD_STATE:], numbers)
        return replace(self, words=self.words[kept], pause_shares=self.pause_shares[kept])

    def start(self) -> _PrototypeStream:
        return _PrototypeStream(self)

    def scores(self, embeddings: Floats) -> Floats:
        vectors = embeddings[:, :PAUSE]
        pause, event, speech = (
            np.maximum(embeddings[:, at, None], LEAST_LOG_POSTERIOR) for at in (PAUSE, EVENT, SPEECH)
        )
        length = np.linalg.norm(vectors, axis=1, keepdims=True)
        even = _nearest(vectors, self.embedder.head.background) - _BACKGROUND_HANDICAP * length
        negative, noise = (
            _CONCENTRATION * np.maximum(_nearest(vectors, own) - even - _REJECTED_HANDICAP * length, 0)
            for own in (self.negatives, self.noises)
        )
        ratios = _CONCENTRATION * (vectors @ self.words.T - even)
        scores = np.empty((len(vectors), self.state_count), np.float32)
        scores[:, SILENCE] = np.log(np.exp(pause) + (np.exp(speech) + np.exp(event)) * np.expm1(noise))
        scores[:, FILLER] = np.logaddexp(event, speech + negative)
        scores[:, FIRST_WORD_STATE:] = np.log(
            np.exp(speech + ratios) * (1 - self.pause_shares) + np.exp(pause) * self.pause_shares
        )
        return scores

    def describe(self) -> str:
        return f"{len(self.words) + len(self.negatives) + len(self.noises)} prototypes on Whisper's encoder"

    def store(self) -> Stored:
        arrays = {name: getattr(self, name) for name in ("words", "pause_shares", "negatives", "noises")}
        parts = {"encoder": self.embedder.encoder.store(), "head": self.embedder.head.store()}
        return Stored(self.kind, arrays, parts=parts)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(
            Embedder(*(restore_part(stored.parts[name]) for name in ("encoder", "head"))), **stored.arrays
        )


def _nearest(vectors: Floats, prototypes: Floats) -> Floats:
    return np.asarray((vectors @ prototypes.T).max(axis=1, keepdims=True, initial=0))


class _PrototypeStream:
    def __init__(self, prototypes: Prototypes) -> None:
        self._prototypes, self._embeddings = prototypes, EmbeddingStream(prototypes.embedder)

    def push(self, features: Features, *, last: bool) -> Floats:
        samples = features["waveform"].astype(np.float32).ravel()
        return self._prototypes.scores(self._embeddings.push(samples, last=last))

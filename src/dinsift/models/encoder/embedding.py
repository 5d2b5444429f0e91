"""Audio becomes embeddings, one for each frame. The encoder is not causal, so it takes a window at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dinsift.decoding.speech_gate import SpeechGate, SpeechRun
from dinsift.models.encoder.head import EVENT, PAUSE, Head
from dinsift.models.encoder.network import STEP, Encoder
from dinsift.units import HOP, Floats, seconds_to_frames

# A command fits into one window. In speech or babble that goes on, no frame waits for longer than one.
_WINDOW_STEP = seconds_to_frames(2)
_CONTEXT = seconds_to_frames(0.6)
MOST_DELAY_FRAMES = _WINDOW_STEP + _CONTEXT
_RULED_OUT = -50


@dataclass(frozen=True, eq=False)
class Embedder:
    encoder: Encoder
    head: Head

    def __call__(self, samples: Floats) -> Floats:
        """Embed a whole recording, without the speech gate."""
        return _Windows(self).push(samples, last=True)

    @cached_property
    def pause(self) -> Floats:
        """This one row stands for each frame that the speech gate keeps out."""
        row = np.zeros((1, self.head.background.shape[1] - PAUSE), np.float32)
        row[:, EVENT:] = _RULED_OUT
        return row


class _Windows:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._given = embedder, 0
        self._held: Floats = np.zeros(0, np.float32)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        self._held, blocks = np.concatenate([self._held, samples]), [self._embedder.pause[:0]]
        while len(self._held) // HOP > (end := self._given + MOST_DELAY_FRAMES):
            blocks.append(self._embedded(end)[:_WINDOW_STEP])
            self._held, self._given = self._held[(end - 2 * _CONTEXT) * HOP :], _CONTEXT
        if last:
            blocks.append(self._embedded(len(self._held) // HOP))
        return np.concatenate(blocks)

    def _embedded(self, end: int) -> Floats:
        features = self._embedder.encoder(self._held[: end * HOP])
        return self._embedder.head(features).repeat(STEP, axis=0)[self._given : end]


class EmbeddingStream:
    """Each run of speech is embedded as a recording of its own, so silence costs little."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._gate, self._windows = embedder, SpeechGate(), _Windows(embedder)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        runs, _ = self._gate.push(samples, last=last)
        return np.concatenate([self._embedder.pause[:0], *map(self._embedded, runs)])

    def _embedded(self, run: SpeechRun) -> Floats:
        if not run.is_speech:
            return self._embedder.pause.repeat(run.end - run.start, axis=0)
        rows = self._windows.push(self._gate.samples(run), last=run.is_over)
        if run.is_over:
            self._windows = _Windows(self._embedder)
        return rows

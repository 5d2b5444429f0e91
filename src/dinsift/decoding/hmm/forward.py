"""The forward algorithm gives each frame's state posteriors from the past alone, under a loop of all words."""

import numpy as np

from dinsift.decoding.hmm.states import FILLER, FIRST_WORD_STATE, SILENCE, StateSet
from dinsift.units import Floats

_PAUSE_SHARE = 0.4
# Any state may follow any other with this probability, and no score rules one out, so that a lost path recovers.
_JUMP = 1e-3
_LEAST_LIKELIHOOD = 1e-6


class ForwardFilter:
    """It follows several streams of scores side by side."""

    def __init__(self, states: StateSet, streams: int) -> None:
        words = [*map(states.of_word, range(len(states.words)))]
        self._entry, is_last = np.zeros(len(states), np.float32), np.zeros(len(states), bool)
        self._entry[[FILLER.start, *(word[0] for word in words)]] = (1 - _PAUSE_SHARE) / (len(words) + 1)
        self._entry[SILENCE] = _PAUSE_SHARE / len(SILENCE)
        is_last[[*range(FIRST_WORD_STATE), *(word[-1] for word in words)]] = True
        self._stay = states.stay
        self._exit, self._advance = (1 - states.stay) * is_last, ((1 - states.stay) * ~is_last)[:-1]
        self._posteriors = np.tile(self._entry, (streams, 1))

    def push(self, scores: Floats) -> Floats:
        """Return posteriors shaped like the `(frames, streams, states)` log likelihoods."""
        behind = np.maximum(scores - scores.max(axis=2, keepdims=True), -40)  # denormal floats are slow
        posteriors = np.exp(behind, dtype=np.float32) + np.float32(_LEAST_LIKELIHOOD)
        for frame in posteriors:
            before = self._posteriors
            prior = before * self._stay + (before * self._exit).sum(axis=1, keepdims=True) * self._entry
            prior[:, 1:] += before[:, :-1] * self._advance
            frame *= prior + _JUMP / len(self._stay)
            frame /= frame.sum(axis=1, keepdims=True)
            self._posteriors = frame
        return np.asarray(posteriors)

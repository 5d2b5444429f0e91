"""A model that uses the speech gate scores each run of speech as a recording of its own. All else is silence.

A model with a long look-ahead therefore has its scores as soon as the run is over.
"""

from collections.abc import Callable, Iterable

import numpy as np

from dinsift.audio.resampling import Resampler
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SILENCE, only_silence
from dinsift.decoding.speech_gate import SpeechGate, SpeechRun
from dinsift.features.mel import PowerObserver
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.units import MIXING_RATE, Floats

_WEIGHT = 0.2  # the detector's frames are far from independent
_EVEN_ODDS = 0.7  # it underrates speech in heavy noise
_ODDS_RATIOS = (0.04, 2)  # it also calls the gaps between words speech, so it has little say against silence


def speech_evidence(probabilities: Floats, state_count: int) -> Floats:
    """Return scores, for a scale of 1, that hold back words where the detector doubts, and silence where it is sure."""
    ratios = np.clip(probabilities / (1.001 - probabilities) / _EVEN_ODDS, *_ODDS_RATIOS)
    evidence, scores = _WEIGHT * np.log(ratios)[:, None], np.zeros((len(ratios), state_count), np.float32)
    scores[:, FIRST_WORD_STATE:] = np.minimum(evidence, 0)
    scores[:, : SILENCE.stop] = np.minimum(-evidence, 0)
    return scores


def gated_scores(runs: Iterable[SpeechRun], score: Callable[[SpeechRun], Floats], state_count: int) -> Floats:
    blocks = (score(run) if run.is_speech else only_silence(run.end - run.start, state_count) for run in runs)
    return np.concatenate([only_silence(0, state_count), *blocks])


class GatedScoring:
    def __init__(self, model: HmmModel, sample_rate: float, on_powers: PowerObserver | None) -> None:
        self._model, self._resampler = model, Resampler(sample_rate, MIXING_RATE)
        self._gate = SpeechGate(on_powers)
        self._scoring: Scoring | None = None
        self._synchroniser = FrameSynchroniser()

    def push(self, samples: Floats, *, last: bool) -> Floats:
        runs, probabilities = self._gate.push(self._resampler.push(samples, last=last), last=last)
        scores = gated_scores(runs, self._score, len(self._model.states))
        both = self._synchroniser.push({"scores": scores, "speech": probabilities})
        evidence = speech_evidence(both["speech"], len(self._model.states))
        return np.asarray(both["scores"] + self._model.search.scale * evidence)

    def _score(self, run: SpeechRun) -> Floats:
        scoring = self._scoring or Scoring(self._model, MIXING_RATE, ())
        self._scoring = None if run.is_over else scoring
        return scoring.push(self._gate.samples(run), last=run.is_over)


def sound_scoring(
    model: HmmModel, sample_rate: float, on_powers: PowerObserver | None = None
) -> GatedScoring | Scoring:
    """Return the scoring of the sound alone."""
    if model.search.uses_vad:
        return GatedScoring(model, sample_rate, on_powers)
    return Scoring(model, sample_rate, (), on_powers)

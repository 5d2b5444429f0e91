"""The network's examples get channel effects, VTLP and SpecAugment, never twice the same."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dinsift.audio.resampling import resample
from dinsift.augment.examples import Batch, Example
from dinsift.augment.rendering import Row, render
from dinsift.augment.reverberation import through_channel
from dinsift.augment.spectral import smooth_curve, spec_augment, vtlp
from dinsift.data.run import Run
from dinsift.decoding.hmm.states import SILENCE
from dinsift.features import spectrum
from dinsift.features.lips import lip_features
from dinsift.features.mel import MelStream
from dinsift.features.settings import FeatureSettings
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats, Ints, seconds_to_frames

_TELEPHONE_RATE = 8000
_FILTERED_SHARE = 0.4
_TELEPHONE_SHARE = 0.12
_CLIPPED_SHARE = 0.04
_NOISELESS_SHARE = 0.04
_COLOURING_DB = 3
_WAVER = 0.22
_WAVER_FRAMES = 10
_LEARNT_WAIT_FRAMES = (seconds_to_frames(0.2), seconds_to_frames(1.4))
_MUTE_SHARE = 0.25
_BLIND_SHARE = 0.25
_LOST_SHARE = 0.1
_LIP_JITTER = 0.15


class Frames(NamedTuple):
    sound: Floats
    lips: Floats
    """Their last column is `seen`. There are no columns if the network reads no lips."""
    states: Ints


def render_frames(run: Run, batches: Sequence[Batch], *, lips: bool) -> Frames:
    """Return the examples end to end."""
    stored = render(run, batches, partial(_row, run.settings.features, lips), None, "epoch")
    return Frames(
        *(np.concatenate([each.store.read_joined(name) for each in stored]) for name in Frames._fields)
    )


def _row(settings: FeatureSettings, reads_lips: bool, batch: Batch, place: int, example: Example) -> Row:
    rng = generator(batch.seed, f"scene of {batch.purpose}", batch.number, place)
    # Lips follow the sound at an even pace only.
    paces = None if reads_lips else rng.lognormal(0, _WAVER, len(example.states) // _WAVER_FRAMES + 1)
    powers, states = example.paced(vtlp(_recorded(example, rng), rng), paces)
    lips: Floats = np.zeros((len(states), 0), np.float32)
    if reads_lips:
        rows = example.follow(batch.mouths, len(states))
        _lose_an_input(powers, rows, rng)
        lips = _jittered(lip_features(rows, settings), rng)
    sound = spec_augment(spectrum.spectrum(powers, settings.spectrum_lead), rng)
    kept = slice(_first_learnt(states, rng), None)
    return {
        "sound": sound[kept].astype(np.float16),
        "lips": lips[kept].astype(np.float16),
        "states": states[kept],
    }


def _first_learnt(states: Ints, rng: np.random.Generator) -> int:
    """A long wait settles the normalisation, as it does in a stream. Learning all of its frames would waste time."""
    first_sound = np.argmax(states >= SILENCE.stop)
    return max(int(first_sound - rng.uniform(*_LEARNT_WAIT_FRAMES)), 0)


def _recorded(example: Example, rng: np.random.Generator) -> Floats:
    """Return the mel powers that some microphone would give."""
    speech = through_channel(example.speech, rng) if rng.random() < _FILTERED_SHARE else example.speech
    samples = speech if rng.random() < _NOISELESS_SHARE else speech + example.noise
    if rng.random() < _CLIPPED_SHARE:  # too much gain; nothing else that gain does reaches the features
        limit = np.abs(samples).max() * rng.uniform(0.1, 0.6)
        samples = samples.clip(-limit, limit)
    rate = round(MIXING_RATE * example.speed)
    gains_db = smooth_curve(_COLOURING_DB, rng)
    if rng.random() < _TELEPHONE_SHARE:
        samples, rate = resample(samples, rate, _TELEPHONE_RATE), _TELEPHONE_RATE
        gains_db[:4] -= rng.uniform(0, 8) * np.arange(4, 0, -1)
    samples = resample(samples, rate, spectrum.SAMPLE_RATE)
    powers = MelStream(spectrum.SAMPLE_RATE, spectrum.BANDS).push(samples, last=True)
    return np.asarray(powers[:, :-1] * (10 ** (gains_db / 10)).astype(np.float32))


def _lose_an_input(powers: Floats, mouths: Floats, rng: np.random.Generator) -> None:
    chance, start = rng.random(), rng.integers(len(powers)) if rng.random() < _LOST_SHARE else 0
    if chance < _MUTE_SHARE and mouths[:, -1].all():
        powers[start:] = 0
    elif chance > 1 - _BLIND_SHARE:
        mouths[start:] = 0


def _jittered(lips: Floats, rng: np.random.Generator) -> Floats:
    lips[:, :-1] *= np.exp(rng.normal(0, _LIP_JITTER) + rng.normal(0, _LIP_JITTER, lips.shape[1] - 1))
    return lips

"""Reliability measures say how far each stream can be trusted at each frame."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dinsift.features.frontend import Features
from dinsift.features.mel import LEAST_POWER
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.features.sliding import Sliding
from dinsift.units import Floats, seconds_to_frames

_NOISE_REACH = seconds_to_frames(1.5)
_ONLINE_LEAD = seconds_to_frames(0.35)  # the cepstra look as far, so this delays nothing
_SMOOTHING = seconds_to_frames(0.05)
_SURENESS_REACH = seconds_to_frames(0.3)

_QUIET_DB = 35  # noise that is further below the speech does no harm
_TEMPERATURE = 4


def feature_count(streams: int) -> int:
    return 3 + streams


def snr_stream(*, online: bool) -> Sliding:
    """It maps mel powers to the nearby SNR and the frame's own, from 0 to 1."""
    lead = _ONLINE_LEAD if online else _NOISE_REACH
    behind = 2 * _NOISE_REACH - lead + _SMOOTHING
    return Sliding(partial(_snrs, lead=lead), behind=behind, ahead=lead + _SMOOTHING)


def _snrs(mel_powers: Floats, lead: int) -> Floats:
    powers = moving_mean(mel_powers + np.float32(LEAST_POWER), _SMOOTHING)
    noise = moving_minimum(powers, _NOISE_REACH, ahead=lead)
    peak = -moving_minimum(-powers, _NOISE_REACH, ahead=lead)
    snrs = [np.minimum(10 * np.log10(level / noise) / _QUIET_DB, 1).mean(axis=1) for level in (peak, powers)]
    return np.column_stack(snrs)


def sureness_stream(*, online: bool) -> Sliding:
    """It smooths the `best_posteriors`."""
    lead = 0 if online else _SURENESS_REACH
    smoothed = partial(moving_mean, reach=_SURENESS_REACH, ahead=lead)
    return Sliding(smoothed, behind=2 * _SURENESS_REACH - lead, ahead=lead)


def best_posteriors(scores: Sequence[Floats]) -> Floats:
    """Return `(frames, streams)`."""
    behind = (np.maximum((each - each.max(axis=1, keepdims=True)) / _TEMPERATURE, -40) for each in scores)
    return np.column_stack([1 / np.exp(each).sum(axis=1) for each in behind])


def reliabilities(snrs: Floats, sureness: Floats) -> Floats:
    """Return a row for each frame, from 0 to 1: a one, the two SNRs, and each stream's sureness."""
    return np.column_stack([np.ones(len(snrs)), snrs, sureness]).astype(np.float32)


def reliabilities_of(features: Features, scores: Sequence[Floats], *, online: bool) -> Floats:
    """Return those of a whole recording."""
    snrs = snr_stream(online=online).push(features["mel"], last=True)
    return reliabilities(snrs, sureness_stream(online=online).push(best_posteriors(scores), last=True))


def frame_weights(gate: Floats, frame_reliabilities: Floats, features: Features) -> Floats:
    """Return `(streams, frames, 1)`. Where the sound or the lips are missing, the other has all the weight."""
    weights = stream_weights(gate, frame_reliabilities[:, : len(gate)])
    mute, blind = features["mel"].max(axis=1) <= LEAST_POWER, features["seen"][:, 0] == 0
    weights[mute], weights[blind] = np.eye(gate.shape[1])[[1, 0]]
    return weights.T[:, :, None]


def stream_weights(gate: Floats, frame_reliabilities: Floats) -> Floats:
    """Return `(frames, streams)`, from a `(reliabilities, streams)` gate."""
    return np.maximum(frame_reliabilities @ gate, 0)

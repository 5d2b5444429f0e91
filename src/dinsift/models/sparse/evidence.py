"""The activations of labelled atoms become a likelihood for every state."""

import numpy as np

from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SILENCE
from dinsift.features.moving import moving_minimum
from dinsift.settings import IDENTITY_FLOOR
from dinsift.units import Floats, Ints, seconds_to_frames

BALANCING_REACH = seconds_to_frames(1.5)

# Speech and silence are equally likely where the words' weight is this share of the nearby peak plus the noise's.
_SHARE_OF_PEAK = 0.13
_SHARE_OF_NOISE = 0.005
_LEAST_ACTIVITY = 1e-4
_SILENCE_PRIOR = 0.2


def balanced_posteriors(activity: Floats) -> Floats:
    """Return `(frames, states)` from each state's weight and, in a last column, that of the noise atoms.

    Silence has no energy, so its atoms never win. It gets its share wherever the words' atoms are idle.
    """
    words, noise = activity[:, FIRST_WORD_STATE:-1], activity[:, -1:]
    speech = words.sum(axis=1, keepdims=True, dtype=np.float64)
    peak = -moving_minimum(-speech, BALANCING_REACH)
    threshold = _SHARE_OF_PEAK * peak + _SHARE_OF_NOISE * noise + _LEAST_ACTIVITY
    both = speech**2 + threshold**2
    posteriors = np.zeros((len(activity), activity.shape[1] - 1), np.float32)
    posteriors[:, FIRST_WORD_STATE:] = words * (speech / both)
    posteriors[:, SILENCE] = threshold**2 / both / len(SILENCE)
    return posteriors


def state_priors(labels: Ints, state_count: int) -> Floats:
    """A state with many frames in the dictionary gathers more weight, whatever was said."""
    counts = np.bincount(labels.ravel(), minlength=state_count)[FIRST_WORD_STATE:] + 1.0
    counts += 0.1 * counts.mean()
    pauses = np.full(FIRST_WORD_STATE, _SILENCE_PRIOR / len(SILENCE))
    return np.concatenate([pauses, (1 - _SILENCE_PRIOR) * counts / counts.sum()], dtype=np.float32)


def virtual_evidence(posteriors: Floats, priors: Floats, best_states: int | None) -> Floats:
    """Return posteriors over priors, cut to each frame's likeliest states and scaled to a sum of one."""
    evidence = posteriors / priors
    if best_states is not None:
        # Silence's states always tie. Counting them as one keeps all three open.
        ranked = np.argsort(-posteriors[:, SILENCE[-1] :], axis=1, kind="stable")
        np.put_along_axis(evidence[:, SILENCE[-1] :], ranked[:, best_states:], 0, axis=1)
        evidence[:, SILENCE] = evidence[:, SILENCE[-1], None]
    return np.asarray(evidence / evidence.sum(axis=1, keepdims=True))


def log_likelihoods(evidence: Floats, table: Floats | None, floor: float = IDENTITY_FLOOR) -> Floats:
    """Return log(table @ v) for each frame's evidence v. No table stands for the identity with a `floor`."""
    return np.log(evidence + np.float32(floor) if table is None else evidence @ table.T)

"""One recording is taken apart, for people to look at."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dinsift.features.mel import BANDS
from dinsift.models.sparse.decomposition import Decomposer, spread_labels
from dinsift.models.sparse.dictionary import Dictionary, magnitudes
from dinsift.models.sparse.evidence import balanced_posteriors
from dinsift.models.sparse.model import Exemplars
from dinsift.units import Floats, Ints


@dataclass(frozen=True)
class Explanation:
    """These are three `(frames, bands)` spectrograms of mel magnitudes, and `(frames, states)` posteriors."""

    heard: Floats
    speech: Floats
    noise: Floats
    posteriors: Floats


def explain(mel_powers: Floats, scorer: Exemplars) -> Explanation:
    dictionary, width = scorer.dictionary, scorer.state_count + 1 + 2 * BANDS
    spread = partial(_spread, dictionary, scorer.state_count)
    decomposer = Decomposer(dictionary, spread, width, solver=scorer.solver, own_noise=scorer.own_noise)
    activity, speech, noise = np.split(decomposer.push(mel_powers, last=True), [-2 * BANDS, -BANDS], axis=1)
    scales = dictionary.band_scales
    return Explanation(magnitudes(mel_powers), speech / scales, noise / scales, balanced_posteriors(activity))


def _spread(
    dictionary: Dictionary, state_count: int, weights: Floats, own: Floats, starts: Ints, sums: Floats
) -> None:
    spread_labels(weights, dictionary.labels, state_count, starts, sums)
    atoms, count = np.concatenate([dictionary.atoms, own]), dictionary.speech_count
    speech = np.tensordot(weights[:, :count], atoms[:count], 1)
    noise = np.tensordot(weights[:, count:], atoms[count:], 1)
    for start, parts in zip(starts, np.concatenate([speech, noise], axis=2), strict=True):
        sums[start : start + dictionary.window, state_count + 1 : -1] += parts

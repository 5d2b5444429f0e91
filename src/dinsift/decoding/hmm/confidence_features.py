"""Confidence features describe each word that the search found, and the utterance around them."""

from collections.abc import Sequence

import numpy as np

from dinsift.decoding.confidence import ConfidenceFeatures
from dinsift.decoding.hmm.lattice import Lattice, Span
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, SILENCE, StateSet
from dinsift.jit import kernel
from dinsift.units import Floats, seconds_to_frames

_SUREST = 1e-7
_NEARBY = seconds_to_frames(1)


def confidence_features(
    lattice: Lattice, scores: Floats, states: StateSet, settings: SearchSettings, among: Sequence[Span] = ()
) -> ConfidenceFeatures:
    """Describe the words of the best path, of which there must be some, or only those `among` them."""
    spans = lattice.best.words
    described = list(among) or spans
    best, filler = scores.max(axis=1), scores[:, FILLER.start]
    silence = scores[:, SILENCE.start : SILENCE.stop].max(axis=1)
    rows = []
    for span, share in zip(described, lattice.confidences(described, settings.scale), strict=True):
        own, frames = states.of_word(span.label), slice(span.start, span.end)
        path = path_scores(np.ascontiguousarray(scores[frames, own.start : own.stop]))
        length, third = len(path), -(-len(path) // 3)
        misfit = np.cumsum(np.concatenate([[0], best[frames] - path]))
        total = path.sum()
        rows.append(
            [
                np.log((share + _SUREST) / (1 - share + _SUREST)),
                np.log1p(misfit[-1] / length),
                np.log1p((misfit[third:] - misfit[:-third]).max() / third),
                np.arcsinh((total - filler[frames].sum()) / length),
                np.arcsinh((total - silence[frames].sum()) / length),
                best[frames].sum() / length,
                np.log(length / len(own)),
                np.log(length),
                np.log(min(len(spans), 8)),
            ]
        )
    return ConfidenceFeatures(
        np.array(rows), _context(spans, scores, best - silence, settings.background_share)
    )


def _context(spans: Sequence[Span], scores: Floats, leads: Floats, background_share: float) -> Floats:
    """Return how much nearby sound the words leave unexplained, and how much of it is filler, against their length.

    `leads` are those of each frame's best state over silence. Background does not count, as it grows with the wait.
    """
    between = np.zeros(len(scores), bool)
    between[max(spans[0].start - _NEARBY, 0) : spans[-1].end + _NEARBY] = True
    for span in spans:
        between[span.start : span.end] = False
    between &= leads >= background_share * max(leads[span.start : span.end].mean() for span in spans)
    spoken = sum(span.end - span.start for span in spans)
    nearby = scores[between]
    unexplained = np.maximum(nearby[:, FILLER.start] - np.delete(nearby, FILLER.start, axis=1).max(axis=1), 0)
    return np.array([np.log1p(excess.sum() / spoken) for excess in (leads[between], unexplained)])


@kernel
def path_scores(scores: Floats) -> Floats:
    """Return each frame's score on the best way through a word's states, from the first to the last."""
    frames, count = scores.shape
    totals = np.full((frames, count + 1), -np.inf)
    totals[0, 1] = scores[0, 0]
    for frame in range(1, frames):
        for state in range(count):
            totals[frame, state + 1] = (
                max(totals[frame - 1, state], totals[frame - 1, state + 1]) + scores[frame, state]
            )
    path, state = np.empty(frames), count - 1
    for frame in range(frames - 1, -1, -1):
        path[frame] = scores[frame, state]
        if frame and totals[frame - 1, state] > totals[frame - 1, state + 1]:
            state -= 1
    return path

"""Word times come from the attention of Whisper's alignment heads, by dynamic time warping (DTW)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dinsift.models.whisper.network import FRAMES_A_POSITION
from dinsift.models.whisper.search import Token
from dinsift.models.whisper.token_graph import SpeltWord
from dinsift.units import Floats, Ints


def word_spans(
    words: Sequence[SpeltWord], tokens: Sequence[Token], is_speech: NDArray[np.bool_]
) -> list[tuple[int, int]]:
    """Return each word's first frame, and the one after its last. Only frames of speech are shared out."""
    frames = np.flatnonzero(is_speech) if is_speech.sum() >= len(words) else np.arange(len(is_speech))
    ends = [0, *(token.end for token in tokens)]
    spoken = [token for token, (start, end) in zip(tokens, pairwise(ends), strict=True) if end > start]
    attention = np.array([token.attention[frames // FRAMES_A_POSITION] for token in spoken])
    shares = np.log(attention + 1e-9) - np.log(attention.sum(axis=0) + 1e-9)
    edges = np.interp([word.end for word in words], sorted(set(ends)), [0, *monotonic_ends(shares)])
    # Each word gets a frame of its own, as far as there are frames.
    places = np.arange(1, len(words) + 1)
    stops = np.maximum.accumulate((edges.round() - places).clip(0, len(frames) - len(words))) + places
    return [
        (int(frames[min(start, len(frames) - 1)]), int(frames[min(max(stop, 1), len(frames)) - 1]) + 1)
        for start, stop in pairwise([0, *stops.astype(int).clip(0).tolist()])
    ]


def monotonic_ends(scores: Floats) -> Ints:
    """Give each row of `(tokens, frames)` a run of frames, in order, for the highest sum. Return where they end."""
    sums = np.pad(scores.cumsum(axis=1), ((0, 0), (1, 0)))
    best, leads = sums[0], []
    for row in sums[1:]:
        leads.append(lead := best - row)
        best = row + np.maximum.accumulate(lead)
    ends = [scores.shape[1]]
    for lead in reversed(leads):
        ends.append(int(lead[: ends[-1] + 1].argmax()))
    return np.array(ends[::-1])

"""Whisper expects every input to be padded with silence to 30 s, and is much less accurate in noise without that.

What attention finds in the silence hardly depends on the speech before it. So the silence is encoded once, and each
head's keys for it are clustered. A cluster then stands for all of its positions, by a bias of the log of their number.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dinsift.units import Floats

SPEECH_POSITIONS = 100
"""The audio that is encoded with the silence takes at most this many positions."""
CLUSTERS = 32
_ITERATIONS = 10


def summarised(keys: Sequence[Floats], values: Sequence[Floats]) -> dict[str, NDArray[np.generic]]:
    """Each attention block gives `(heads, positions, width)` keys and values, for 30 s that are mostly silence."""
    labels = np.array([[_clusters(head[SPEECH_POSITIONS:]) for head in block] for block in keys], np.uint8)

    def means(blocks: Sequence[Floats]) -> Floats:
        pairs = zip(blocks, labels, strict=True)
        return np.array(
            [
                [*map(_means, block[:, SPEECH_POSITIONS:], row_labels, strict=True)]
                for block, row_labels in pairs
            ]
        )

    return {"labels": labels, "keys": means(keys), "values": means(values)}


def biases(summary: Mapping[str, NDArray[np.generic]], positions: int) -> Floats:
    """Return `(blocks, heads, 1, positions + clusters)` biases, for audio that takes the first `positions`."""
    labels = summary["labels"][..., max(positions - SPEECH_POSITIONS, 0) :]
    blocks, heads, _ = labels.shape
    places = labels.astype(int) + CLUSTERS * np.arange(blocks * heads).reshape(blocks, heads, 1)
    counts = np.bincount(places.ravel(), minlength=blocks * heads * CLUSTERS).reshape(blocks, heads, 1, -1)
    return np.pad(np.log(counts + 1e-20, dtype=np.float32), [(0, 0)] * 3 + [(positions, 0)])


def _clusters(rows: Floats) -> NDArray[np.intp]:
    """This is k-means. Each next seed is the row that lies furthest from all so far, so no outlier is averaged away."""
    distances, labels, seed = np.full(len(rows), np.inf), np.zeros(len(rows), np.intp), 0
    for cluster in range(CLUSTERS):
        own = np.square(rows - rows[seed]).sum(axis=1)
        labels[own < distances] = cluster
        seed = int((distances := np.minimum(distances, own)).argmax())
    for _ in range(_ITERATIONS):
        means = _means(rows, labels)
        labels = (np.square(means).sum(axis=1) - 2 * rows @ means.T).argmin(axis=1)
    return labels


def _means(rows: Floats, labels: NDArray[np.integer]) -> Floats:
    members = np.eye(CLUSTERS, dtype=np.float32)[:, labels]
    return np.asarray(members @ rows / members.sum(axis=1, keepdims=True).clip(1))

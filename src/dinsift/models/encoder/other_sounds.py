"""The user's negatives and noises get prototypes too, for those of their frames that pass for speech."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dinsift.data.shards import Aligned
from dinsift.models.encoder.embedding import Embedder
from dinsift.models.encoder.head import PAUSE
from dinsift.models.encoder.network import STEP
from dinsift.models.encoder.prototypes import Prototypes
from dinsift.models.encoder.vectors import centroids
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats

_MOST_NEGATIVES = 256
_MOST_NOISES = 32
_NEGATIVE_RECORDINGS = 200
_NOISE_SECONDS = 20


def with_negatives(start: Prototypes, aligned: Aligned, seed: int, *, held_out: bool = True) -> Prototypes:
    step = 1 + sum(len(shard.recordings) for shard in aligned.negatives) // _NEGATIVE_RECORDINGS
    sounds = (
        samples
        for shard in aligned.negatives
        for recording, samples in zip(
            shard.recordings[::step], shard.store.read("samples")[::step], strict=True
        )
        if held_out or recording not in aligned.held_out
    )
    rows = [_not_paused(start.embedder, samples[: _NOISE_SECONDS * MIXING_RATE]) for samples in sounds]
    return replace(start, negatives=_joined(start.negatives, rows, _MOST_NEGATIVES, seed))


def with_noises(start: Prototypes, noise_files: tuple[Path, ...], seed: int) -> Prototypes:
    sounds = (np.load(file, mmap_mode="r")[: _NOISE_SECONDS * MIXING_RATE] for file in noise_files)
    rows = [_not_paused(start.embedder, samples) for samples in sounds]
    return replace(start, noises=_joined(start.noises, rows, _MOST_NOISES, seed))


def _not_paused(embedder: Embedder, samples: Floats) -> Floats:
    rows = embedder(samples)[::STEP]
    return rows[rows[:, PAUSE] < np.log(0.5), :PAUSE]


def _joined(known: Floats, rows: list[Floats], most: int, seed: int) -> Floats:
    return np.concatenate(
        [known, centroids(np.concatenate([known[:0], *rows]), most, generator(seed, "centroids"))]
    )

"""A plan says how much of each shard and recording the examples draw on."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from dinsift.augment.examples import USUAL_AUGMENTATION, AugmentationConfig, Batch
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import Aligned
from dinsift.seeds import generator
from dinsift.units import Floats, Seconds, seconds_to_frames

_BATCH_SECONDS = 600


def plan_batches(
    run: Run,
    aligned: Aligned,
    purpose: str,
    seconds: Seconds,
    noise_files: tuple[Path, ...] | None,
    config: AugmentationConfig = USUAL_AUGMENTATION,
    among: Collection[Recording] | None = None,
    batch_seconds: Seconds = _BATCH_SECONDS,
) -> list[Batch]:
    """Plan about `seconds` of examples from all recordings, or `among` some. Speakers and words are evened out."""
    config = config.within(run.settings)
    weights = _draw_weights(aligned, config, among)
    negatives = [
        (shard.store, usable)
        for shard in (aligned.negatives if config.negative_share else ())
        if (usable := [at for at, each in enumerate(shard.recordings) if among is None or each in among])
    ]
    turns = cycle([negatives[at] for at in generator(run.settings.seed, purpose).permutation(len(negatives))])
    words = ([len(each.words) for each in shard.recordings] for shard in aligned.shards)
    shares = np.array([own @ counts for own, counts in zip(weights, words, strict=True)])
    batches: list[Batch] = []
    for shard, own, due in zip(aligned.shards, weights, seconds * shares / shares.sum(), strict=True):
        parts = math.ceil(due / batch_seconds)
        for _ in range(parts):
            frames, seed = seconds_to_frames(due / parts), run.settings.seed
            batch = Batch(
                shard, own, frames, noise_files, seed, purpose, len(batches), aligned.states, config
            )
            batches.append(replace(batch, negatives=next(turns, None)))
    return batches


def _draw_weights(
    aligned: Aligned, config: AugmentationConfig, among: Collection[Recording] | None
) -> list[Floats]:
    """Return for each shard how often each of its recordings should be drawn."""
    usable = {each for each in aligned.recordings if among is None or each in among}
    by_speaker = Counter(recording.speaker for recording in aligned.recordings for _ in recording.words)

    def weight(recording: Recording) -> float:
        rarity = np.mean([aligned.takes[word] ** -config.balance for word in recording.words])
        natural = config.natural_weight if len(recording.words) > 1 else 1
        return float(rarity * natural * by_speaker[recording.speaker] ** -config.balance)

    return [
        np.array([weight(each) if each in usable else 0 for each in shard.recordings])
        for shard in aligned.shards
    ]

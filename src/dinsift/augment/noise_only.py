"""Noise adaptation needs examples without any recorded speech."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.augment.examples import Batch, Example
from dinsift.augment.noise import NoiseSource
from dinsift.augment.vocalisations import vocalisation
from dinsift.data.run import Run
from dinsift.data.shards import SPEECH_POWER, Shard
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, StateSet
from dinsift.seeds import generator
from dinsift.units import HOP, db_to_power, seconds_to_frames

_BATCHES = 4
_SECONDS = 150
_PAUSE_FRAMES = (30, 250)


class _NoiseBatch(Batch):
    """Features are measured against the nearby voice, so a synthetic call stands in for one."""

    def examples(self) -> Iterator[Example]:
        noises, frames = NoiseSource(self.noise_files or (), np.zeros(0, np.float32)), 0
        for place in count():
            rng = generator(self.seed, self.purpose, self.number, place)
            voice, pauses = at_power(vocalisation(rng), SPEECH_POWER), rng.integers(*_PAUSE_FRAMES, size=2)
            states = np.pad(
                np.full(len(voice) // HOP, FILLER.start), pauses, constant_values=SHORT_PAUSE.start
            )
            level = SPEECH_POWER / db_to_power(rng.uniform(*self.config.snr_db))
            noise = at_power(noises.excerpt(len(states) * HOP, rng), level)
            yield Example((), np.pad(voice, pauses * HOP), noise, states, np.full(len(states), -1), 1, 1)
            if (frames := frames + len(states)) >= self.frames:
                return


def noise_batches(run: Run, states: StateSet, noise_files: tuple[Path, ...]) -> list[Batch]:
    shard, frames = Shard(0, (), run.store("no recordings")), seconds_to_frames(_SECONDS)
    first = _NoiseBatch(shard, np.zeros(0), frames, noise_files, run.settings.seed, "noise", 0, states)
    return [replace(first, number=number) for number in range(_BATCHES)]

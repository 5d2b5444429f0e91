"""Examples are rendered as features and kept on disk, for the parts that pass over them many times."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dinsift.augment.examples import Batch, Example
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Examples, Run, Store
from dinsift.features import spectrum
from dinsift.features.lips import lip_features
from dinsift.features.mfcc import mfcc
from dinsift.features.settings import FeatureSettings
from dinsift.features.surroundings import surroundings
from dinsift.units import HOP

type Row = dict[str, NDArray[Any]]
type RowOf = Callable[[Batch, int, Example], Row]
"""It gives the columns of the example at a place in a batch."""


def render(
    run: Run, batches: Sequence[Batch], row_of: RowOf, stage: str | None, name: str = ""
) -> list[Examples]:
    """Store each batch under its purpose, or under `name`. Progress is reported if there is a `stage`."""
    tasks = [(batch, run.store(f"{name or batch.purpose} {batch.number}")) for batch in batches]
    return list(run.workers.map(partial(_store, row_of), run.stage(stage, tasks) if stage else tasks))


def _store(row_of: RowOf, task: tuple[Batch, Store]) -> Examples:
    batch, store = task
    store.write_rows([row_of(batch, place, example) for place, example in enumerate(batch.examples())])
    return Examples(batch.shard.number, store)


@dataclass(frozen=True)
class FeatureRows:
    """Each row has `mfcc`, `states`, `words`, which frames are `held out`, and the `extras`.

    Those are `mel`; `surroundings`; `spectrum`; `waveform`; `clean`, the MFCCs without the noise; and `lips`, with
    `seen`.
    """

    settings: FeatureSettings
    extras: Collection[str]
    held_out: frozenset[Recording] = frozenset()

    def __call__(self, batch: Batch, _place: int, example: Example) -> Row:
        settings = self.settings
        powers, states = example.frames(settings.sample_rate)
        row: Row = {
            "mfcc": mfcc(powers, settings),
            "states": states,
            "words": example.word_numbers(batch.states),
        }
        row["held out"] = np.full(len(states), not self.held_out.isdisjoint(example.takes))
        if "mel" in self.extras:
            row["mel"] = powers[:, :-1]
        if "surroundings" in self.extras:
            row["surroundings"] = surroundings(powers, row["mfcc"], online=settings.online_context)
        if "spectrum" in self.extras:
            row["spectrum"] = spectrum.spectrum(
                example.frames(spectrum.SAMPLE_RATE, spectrum.BANDS)[0], settings.spectrum_lead
            )
        if "waveform" in self.extras:
            assert example.speed == example.tempo == 1
            row["waveform"] = (example.speech + example.noise).reshape(-1, HOP).astype(np.float16)
        if "clean" in self.extras:
            row["clean"] = mfcc(example.quiet().frames(settings.sample_rate)[0], settings)
        if "lips" in self.extras:
            features = lip_features(example.follow(batch.mouths, len(states)), settings)
            row["lips"], row["seen"] = np.hsplit(features, [-1])
        return row

"""The sparse classifier's posteriors on the training examples are computed once.

Every N, table and weight shares them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from dinsift.augment.examples import Batch, Example
from dinsift.augment.planning import plan_batches
from dinsift.augment.rendering import FeatureRows, Row, render
from dinsift.cache import Cache
from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.models.sparse.atoms import Sources, draw_dictionary
from dinsift.models.sparse.model import Exemplars

_SECONDS_A_WORD = 5
_ENOUGH_SECONDS = 800


@dataclass(frozen=True)
class Classifier:
    """Its examples are stored with their `mfcc`, `posteriors`, `states` and `words`."""

    run: Run
    aligned: Aligned
    noise_files: tuple[Path, ...]
    exemplars: Exemplars
    sources: Sources

    @classmethod
    def draw(cls, run: Run, aligned: Aligned, noise_files: tuple[Path, ...]) -> Classifier:
        dictionary, sources = draw_dictionary(run, aligned, noise_files)
        exemplars = Exemplars(dictionary, len(aligned.states), own_noise=run.settings.sparse.own_noise)
        return cls(run, aligned, noise_files, exemplars, sources)

    @cached_property
    def examples(self) -> Sequence[Examples]:
        return self._classified("Classifying examples", self.run.noise_for_hmms(self.noise_files))

    @cached_property
    def tuning_examples(self) -> Sequence[Examples]:
        return self._classified("Classifying noisy trials", self.noise_files)

    def _classified(self, stage: str, noise_files: tuple[Path, ...] | None) -> list[Examples]:
        run, seconds = self.run, min(_SECONDS_A_WORD * self.aligned.takes.total(), _ENOUGH_SECONDS)
        row_of = partial(
            _row, FeatureRows(run.settings.features, ["mel"]), self.exemplars, self.sources, run.cache
        )
        batches = plan_batches(run, self.aligned, stage, seconds, noise_files)
        return render(run, batches, row_of, stage, f"{stage} by {self.exemplars.fingerprint[:16]}")


def _row(
    features: FeatureRows,
    exemplars: Exemplars,
    sources: Sources,
    cache: Cache | None,
    batch: Batch,
    place: int,
    example: Example,
) -> Row:
    row = features(batch, place, example)
    row["posteriors"] = exemplars.posteriors(row.pop("mel"), cache, sources.own_atoms(example.takes))
    return row

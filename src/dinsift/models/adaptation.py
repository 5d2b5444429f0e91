"""An adaptation holds the new recordings or the noise, and the examples that scorers learn them from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dinsift.augment.examples import Batch
from dinsift.augment.noise_only import noise_batches
from dinsift.augment.planning import plan_batches
from dinsift.augment.rendering import FeatureRows, render
from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.states import StateSet
from dinsift.models.parts import Parts
from dinsift.models.registry import declared

_FOLDS = 3
_SECONDS_A_WORD = 24
_SECONDS = (300, 3000)


@dataclass(frozen=True)
class Adaptation:
    run: Run
    model: HmmModel
    aligned: Aligned | None
    """It is None if there is only noise."""
    noise_files: tuple[Path, ...]

    @property
    def states(self) -> StateSet:
        return self.aligned.states if self.aligned else self.model.states

    @property
    def has_old_words(self) -> bool:
        """Without any, nothing that the old words depend on is touched."""
        return bool(
            self.aligned and len(self.model.states.unknown(self.aligned.takes)) < len(self.aligned.takes)
        )

    def adapt(self, scorer: Scorer) -> Scorer:
        adapters = {kind: adapter for each in declared("adapt", "ADAPTERS") for kind, adapter in each.items()}
        return scorer.map_leaves(lambda leaf: adapters[leaf.kind](leaf, self))

    @cached_property
    def parts(self) -> Parts:
        assert self.aligned is not None
        return Parts(self.run, self.aligned, self.noise_files, self.reads)

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(self.model.scorer.features) - (set() if self.aligned else {"lips"})

    def batches(
        self, purpose: str, seconds_a_word: int, bounds: tuple[int, int], **options: object
    ) -> list[Batch]:
        if not self.aligned:
            return noise_batches(self.run, self.states, self.noise_files)
        seconds = float(np.clip(seconds_a_word * self.aligned.takes.total(), *bounds))
        noise = self.run.noise_for_hmms(self.noise_files)
        return plan_batches(self.run, self.aligned, purpose, seconds, noise, **options)  # type: ignore[arg-type]

    @cached_property
    def folds(self) -> list[Examples]:
        """Return examples that are numbered by the third of the recordings that they came from, to hold out in turn."""
        recordings, made = self.aligned.recordings if self.aligned else [], []
        rows = FeatureRows(self.model.features, self.reads - {"spectrum"})
        for fold in range(min(len(recordings), _FOLDS)):
            bounds = _SECONDS[0] // _FOLDS, _SECONDS[1] // _FOLDS
            batches = self.batches(
                f"fold {fold}", _SECONDS_A_WORD // _FOLDS, bounds, among=recordings[fold::_FOLDS]
            )
            stored = render(self.run, batches, rows, "Making examples")
            made += [each._replace(shard=fold) for each in stored]
        return made

    @cached_property
    def noise_alone(self) -> list[Examples]:
        batches = noise_batches(self.run, self.states, self.noise_files)
        rows = FeatureRows(self.model.features, self.reads - {"lips", "spectrum"} | {"clean"})
        return render(self.run, batches, rows, "Measuring the noise")

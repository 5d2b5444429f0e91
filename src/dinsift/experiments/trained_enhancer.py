"""A researcher's enhancer takes SPLICE's place. It learns from the same pairs, and the HMMs from its output."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dinsift.cache import read_sealed, write_sealed
from dinsift.data.run import Examples
from dinsift.decoding.hmm.states import StateSet
from dinsift.errors import SettingsError
from dinsift.experiments.plugins import Plugin, like
from dinsift.features.frontend import Features
from dinsift.models.gmm.train import Columns, TrainedGaussians, train_hmms
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.splice.train import stereo_pairs
from dinsift.models.visual.train import beside_lips
from dinsift.units import Floats

SYSTEMS = {"splice": (), "av-splice": ("lips", "seen")}
"""An enhancer in each of these also gets these features."""
SOUND_FEATURES = ("mfcc", "mel", "surroundings")


@dataclass(frozen=True)
class TrainedEnhancer:
    trainer: Plugin
    enhancer: Plugin
    system: str
    file: Path
    """It holds the arrays that the trainer gave."""

    @property
    def features(self) -> tuple[str, ...]:
        return (*SOUND_FEATURES, *SYSTEMS[self.system])

    @property
    def is_trained(self) -> bool:
        return read_sealed(self.file) is not None

    def as_system(self) -> System:
        return System(self.system, self._build, self.features)

    def make(self, states: StateSet) -> Callable[..., Any]:
        return partial(
            self._apply, self.enhancer.make(states, safetensors.numpy.load(read_sealed(self.file) or b""))
        )

    def _apply(self, enhance: Any, features: Features) -> Features:
        changes = enhance({name: features[name] for name in self.features})
        if not isinstance(changes, Mapping) or changes.keys() != {"mfcc"}:
            raise SettingsError('a trained enhancer gives the cepstra alone, as in {"mfcc": cleaner}')
        return {"mfcc": like(features["mfcc"], changes["mfcc"], "the enhancer's mfcc")}

    def _build(self, builder: SystemBuilder) -> Candidate:
        parts, states = builder.parts, builder.parts.aligned.states
        learnt = self.trainer.make(states, _Pairs(stereo_pairs(parts), self.features))
        if not isinstance(learnt, Mapping) or any(
            np.asarray(each).dtype.kind not in "biuf" for each in learnt.values()
        ):
            raise SettingsError(f"{self.trainer.path} must return what it learnt as a dict of numeric arrays")
        arrays = {str(name): np.array(each, order="C") for name, each in learnt.items()}
        write_sealed(self.file, safetensors.numpy.save(arrays))
        columns = Columns(f"after {self.file.name}")
        list(parts.run.workers.map(partial(self._enhance, states, columns), parts.examples))
        title = f"Fitting Gaussians to {self.enhancer.path}"
        gaussians = TrainedGaussians(train_hmms(parts.run, parts.aligned, parts.examples, columns, title))
        return beside_lips(parts, gaussians) if "lips" in self.features else gaussians.candidate()

    def _enhance(self, states: StateSet, columns: Columns, examples: Examples) -> None:
        enhance = self.make(states)
        examples.store.write(columns.frames, [enhance(each)["mfcc"] for each in examples.rows(self.features)])


@dataclass(frozen=True)
class _Pairs:
    """They are read from disk anew for each pass, so that memory stays flat."""

    stored: Sequence[Examples]
    features: tuple[str, ...]

    def __iter__(self) -> Iterator[tuple[Features, Floats]]:
        for examples in self.stored:
            yield from zip(examples.rows(self.features), examples.store.read("clean"), strict=True)

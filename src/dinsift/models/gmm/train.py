"""Whole-word GMM-HMMs are trained on examples that carry their states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet
from dinsift.models.gmm import estimation
from dinsift.models.gmm.estimation import Statistics
from dinsift.models.gmm.model import Enhanced, Enhancer, Gmm
from dinsift.models.parts import Parts, shared, with_transitions
from dinsift.models.protocol import Candidate, Situation, System
from dinsift.seeds import generator
from dinsift.settings import MOST_GAUSSIANS
from dinsift.units import Floats, Ints

_FRAMES_PER_GAUSSIAN = 100
_GAUSSIANS_FOR_NOISE = 3
_PASSES_A_SPLIT = 3
_LAST_PASSES = 4


@dataclass(frozen=True)
class Columns:
    """These columns of the examples' stores hold the frames and their states."""

    frames: str = "mfcc"
    states: str = "states"

    def gather(self, gmm: Gmm, step: int, examples: Examples) -> Statistics:
        read = examples.store.read_joined
        return estimation.gather(gmm, read(self.frames)[::step], read(self.states)[::step])

    def gather_held_out(self, gmm: Gmm, examples: Examples) -> Statistics:
        read = examples.store.read_joined
        return estimation.gather(gmm, read(self.frames), np.where(read("held out"), read(self.states), -1))


@dataclass(frozen=True)
class Hmms:
    states: StateSet
    gmm: Gmm
    statistics: Statistics
    """They are of all `examples`, under `gmm`."""
    floors: Floats
    examples: Sequence[Examples]
    columns: Columns

    def without_shard(self, shard: int) -> Gmm:
        """Estimate the GMM again from the other shards, so that this one's recordings are new to it."""
        own = [each for each in self.examples if each.shard == shard]
        if len(own) in (0, len(self.examples)):
            return self.gmm
        others = self.statistics - estimation.total(self.columns.gather(self.gmm, 1, each) for each in own)
        return estimation.reestimate(self.gmm, others, self.floors)

    @cached_property
    def unseen(self) -> Gmm:
        """Estimate the GMM again without the held-out recordings."""
        own = estimation.total(self.columns.gather_held_out(self.gmm, each) for each in self.examples)
        return estimation.reestimate(self.gmm, self.statistics - own, self.floors)


def train_hmms(
    run: Run, aligned: Aligned, examples: Sequence[Examples], columns: Columns, title: str
) -> Hmms:
    """The examples carry the clean recordings' alignment, which neither noise nor lips can lead astray."""
    states = with_transitions(aligned.states, examples)
    gmm = estimation.single_gaussians(len(states), examples[0].store.read_joined(columns.frames).shape[1])
    statistics = estimation.total(run.workers.map(partial(columns.gather, gmm, 1), examples))
    most = np.full(len(states), run.settings.gaussians)
    most[:FIRST_WORD_STATE] = min(2 * run.settings.gaussians, MOST_GAUSSIANS)
    if aligned.is_small:  # the examples only repeat the takes, and more Gaussians would learn their noises
        takes = np.repeat([aligned.takes[word] for word in states.words], states.lengths)
        most[FIRST_WORD_STATE:] = np.minimum(most[FIRST_WORD_STATE:], _GAUSSIANS_FOR_NOISE + takes)
    wanted = np.clip(statistics.counts // _FRAMES_PER_GAUSSIAN, 1, most).astype(int)
    floors = estimation.variance_floors(statistics, states, aligned.takes)
    gmm, statistics = grow_mixtures(run, title, examples, columns, gmm, statistics, floors, wanted)
    return Hmms(states, gmm, statistics, floors, examples, columns)


def grow_mixtures(
    run: Run,
    title: str,
    examples: Sequence[Examples],
    columns: Columns,
    gmm: Gmm,
    statistics: Statistics,
    floors: Floats,
    wanted: Ints,
) -> tuple[Gmm, Statistics]:
    """Run EM with mixture splitting, until each state has the `wanted` number of Gaussians."""
    growing = int(wanted.max() - 1).bit_length() * _PASSES_A_SPLIT
    for number in run.stage(title, range(growing + _LAST_PASSES + 1)):
        gmm = estimation.reestimate(gmm, statistics, floors)
        if number < growing and number % _PASSES_A_SPLIT == 0:
            gmm = estimation.split(gmm, wanted, generator(run.settings.seed, "split", number))
        # Neighbouring frames say much the same, so a part of them will do until the last passes.
        gather = partial(columns.gather, gmm, 3 if number < growing else 1)
        statistics = estimation.total(run.workers.map(gather, examples))
    return gmm, statistics


class TrainedGaussians(NamedTuple):
    """This is a part of a model, with all that it takes to estimate it again."""

    hmms: Hmms
    enhancer: Enhancer | None = None

    def scorer(self, without_shard: int | None = None) -> Gmm | Enhanced:
        gmm = self.hmms.gmm if without_shard is None else self.hmms.without_shard(without_shard)
        return self._behind_enhancer(gmm)

    def unseen(self) -> Gmm | Enhanced:
        return self._behind_enhancer(self.hmms.unseen)

    def candidate(self) -> Candidate:
        return Candidate(self.scorer(), self.unseen())

    def _behind_enhancer(self, gmm: Gmm) -> Gmm | Enhanced:
        return gmm if self.enhancer is None else Enhanced(self.enhancer, gmm)


@shared
def mfcc_gaussians(parts: Parts) -> TrainedGaussians:
    return TrainedGaussians(
        train_hmms(parts.run, parts.aligned, parts.examples, Columns(), "Fitting Gaussians")
    )


def gaussians_behind(parts: Parts, enhancer: Enhancer, name: str) -> TrainedGaussians:
    columns = Columns(f"after {name}", f"states after {name}")
    list(parts.run.workers.map(partial(_enhance, enhancer, columns), parts.examples))
    hmms = train_hmms(parts.run, parts.aligned, parts.examples, columns, f"Fitting Gaussians to {name}")
    return TrainedGaussians(hmms, enhancer)


def _enhance(enhancer: Enhancer, columns: Columns, examples: Examples) -> None:
    read = examples.store.read_joined
    examples.store.write(columns.frames, [enhancer.apply({name: read(name) for name in enhancer.features})])
    usable = read("seen")[:, 0] > 0 if "lips" in enhancer.features else True
    examples.store.write(columns.states, [np.where(usable, read("states"), -1)])


def _suits(situation: Situation) -> bool:
    return not situation.lips and not (situation.few_takes and situation.networks)


SYSTEMS = [System("gmm", lambda builder: mfcc_gaussians(builder.parts).candidate(), suits=_suits)]

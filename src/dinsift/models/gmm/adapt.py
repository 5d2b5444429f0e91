"""Gaussians adapt to a speaker, to new words and to noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dinsift.data.run import Examples
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.states import FILLER, FIRST_WORD_STATE, SILENCE
from dinsift.models.adaptation import Adaptation
from dinsift.models.gmm import mllr_map
from dinsift.models.gmm.model import Enhanced, Gmm
from dinsift.models.gmm.train import gaussians_behind, mfcc_gaussians
from dinsift.seeds import generator
from dinsift.units import Floats, Ints


@dataclass(frozen=True)
class AdaptedGaussians:
    old: Gmm | Enhanced
    folds: Sequence[Examples]
    worth: float
    further: Gmm | None
    """It has the Gaussians of the new words."""
    noise: Sequence[Examples]

    def scorer(self, without_shard: int | None = None) -> Gmm | Enhanced:
        gmm = self.old.gmm if isinstance(self.old, Enhanced) else self.old
        if folds := [each for each in self.folds if each.shard != without_shard]:
            frames, states = self._frames(folds)
            gmm = mllr_map.towards_speech(
                gmm, frames, np.where(states < gmm.state_count, states, -1), self.worth
            )
        if self.further:
            gmm = mllr_map.with_further_states(gmm, self.further)
        if self.noise:
            frames, states = self._frames(self.noise)
            clean = np.concatenate([each.read_frames(("clean",))["clean"] for each in self.noise])
            voiced = states == FILLER.start
            gmm = mllr_map.with_noise_compensation(gmm, clean[voiced], frames[voiced])
            gmm = mllr_map.with_noise_as_silence(gmm, frames[states < SILENCE.stop], generator(0, "noise"))
        return replace(self.old, gmm=gmm) if isinstance(self.old, Enhanced) else gmm

    def _frames(self, examples: Sequence[Examples]) -> tuple[Floats, Ints]:
        """Return the frames as the Gaussians see them, and their states."""
        rows = [each.read_frames((*self.old.features, "states")) for each in examples]
        features = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        frames = self.old.enhancer.apply(features) if isinstance(self.old, Enhanced) else features["mfcc"]
        return frames, features["states"]


def adapted_gaussians(scorer: Scorer, adaptation: Adaptation) -> AdaptedGaussians:
    assert isinstance(scorer, Gmm | Enhanced)
    further, worth = None, 0.0
    if len(adaptation.states) > scorer.state_count:
        if isinstance(scorer, Enhanced):
            further = gaussians_behind(adaptation.parts, scorer.enhancer, scorer.enhancer.describe()).hmms.gmm
        else:
            further = mfcc_gaussians(adaptation.parts).hmms.gmm
    if adaptation.aligned and adaptation.has_old_words:
        recorded, made = (
            sum((each.store.read_joined("states") >= FIRST_WORD_STATE).sum() for each in group)
            for group in (adaptation.aligned.shards, adaptation.folds)
        )
        worth = min(recorded / made, 1)
    noise = adaptation.noise_alone if adaptation.noise_files and "lips" not in scorer.features else []
    return AdaptedGaussians(scorer, adaptation.folds if worth else [], worth, further, noise)


ADAPTERS = dict.fromkeys([Gmm.kind, Enhanced.kind], lambda *both: adapted_gaussians(*both).scorer())

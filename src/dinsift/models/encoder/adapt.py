"""Prototypes move towards new takes of their words, and new words, negatives and noises get their own."""

from dinsift.models.adaptation import Adaptation
from dinsift.models.encoder.estimation import estimate
from dinsift.models.encoder.examples import embed_examples
from dinsift.models.encoder.other_sounds import with_negatives, with_noises
from dinsift.models.encoder.prototypes import Prototypes


def _adapt(prototypes: Prototypes, adaptation: Adaptation) -> Prototypes:
    run, aligned, noise_files = adaptation.run, adaptation.aligned, adaptation.noise_files
    prototypes = with_noises(prototypes, noise_files, run.settings.seed)
    if not aligned:
        return prototypes
    stored = embed_examples(run, aligned, noise_files, prototypes.embedder)
    return estimate(run, with_negatives(prototypes, aligned, run.settings.seed), aligned, stored)


ADAPTERS = {Prototypes.kind: _adapt}

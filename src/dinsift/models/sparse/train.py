"""The systems `sc` and `gmm+sc` are built here."""

from dataclasses import replace
from functools import partial

from dinsift.decoding.hmm.scorer import Scorer
from dinsift.models.fusion import Fusion
from dinsift.models.gmm.train import mfcc_gaussians
from dinsift.models.parts import Parts, shared
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.sparse.classifier import Classifier
from dinsift.models.sparse.dual_input import train_table, tune_weight
from dinsift.models.sparse.model import Exemplars
from dinsift.settings import SparseSettings


@shared
def _classifier(parts: Parts, settings: SparseSettings) -> Classifier:
    run = replace(parts.run, settings=replace(parts.run.settings, sparse=settings))
    return Classifier.draw(run, parts.aligned, parts.noise_files)


def _build(builder: SystemBuilder, *, with_gmm: bool) -> Candidate:
    parts, run, settings = builder.parts, builder.run, builder.run.settings.sparse
    hmms = mfcc_gaussians(parts).hmms
    # The posteriors do not depend on these, so all of their values share one classifier.
    own = {name: getattr(settings, name) for name in ("best_states", "floor", "divides_by_priors")}
    usual = {name: getattr(SparseSettings, name) for name in (*own, "table", "weight")}
    classifier = _classifier(parts, replace(settings, **usual))
    exemplars = replace(classifier.exemplars, **own)
    table, gmm = (
        train_table(run, classifier, exemplars, hmms) if settings.table == "trained" else (None, hmms.gmm)
    )
    weights, search = tune_weight(run, classifier, exemplars, hmms, table, with_gmm=with_gmm)
    held_out = classifier.sources.own_atoms([each for each in parts.aligned.held_out if each.words])
    unseen = replace(exemplars, dictionary=exemplars.dictionary.without(held_out))

    def fused(gaussians: Scorer, atoms: Exemplars) -> Fusion:
        streams = ({"gmm": gaussians} if with_gmm else {}) | {"sc": replace(atoms, table=table)}
        return Fusion(streams, dict(zip(streams, weights, strict=True)))

    return Candidate(fused(gmm, exemplars), fused(hmms.unseen, unseen), search)


SYSTEMS = [
    System("sc", partial(_build, with_gmm=False), cost=40),
    System("gmm+sc", partial(_build, with_gmm=True), cost=40, suits=lambda each: each.without_networks),
]

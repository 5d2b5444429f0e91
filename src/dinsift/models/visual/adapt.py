"""Each stream adapts as Gaussians do, and their weights are learnt again."""

from dataclasses import replace

from dinsift.models.adaptation import Adaptation
from dinsift.models.gmm.adapt import adapted_gaussians
from dinsift.models.visual.model import AudioVisual
from dinsift.models.visual.stream_weights import least_motion, train_gate


def _adapt(scorer: AudioVisual, adaptation: Adaptation) -> AudioVisual:
    """Lips that were learnt from another face may now deserve less weight, or more."""
    parts = {name: adapted_gaussians(part, adaptation) for name, part in scorer.parts.items()}
    scorer = replace(scorer, parts={name: part.scorer() for name, part in parts.items()})
    folds = adaptation.folds if adaptation.has_old_words else []
    if not any(each.store.read_joined("seen").any() for each in folds):
        return scorer
    if len(scorer.gate) > 1 and folds[-1].shard:
        scorer = replace(scorer, gate=train_gate(adaptation.run, adaptation.states, folds, [*parts.values()]))
    return replace(scorer, least_motion=min(scorer.least_motion, least_motion(folds, online=scorer.online)))


ADAPTERS = {AudioVisual.kind: _adapt}

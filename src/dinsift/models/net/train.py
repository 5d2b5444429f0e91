"""The systems with a network are built here, and their weights and penalties are tuned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from dinsift.data.run import Examples
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.models.fusion import Fusion
from dinsift.models.net.epochs import TrainedNet, train_net
from dinsift.models.net.model import Net
from dinsift.models.parts import Parts, shared
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.tuning import Choice, choose, scores_of
from dinsift.units import Floats

_SEARCH = SearchSettings(beam=100, word_penalty=8, pause_penalty=10, filler_penalty=24, scale=8)
# Each is a power of the priors and a word penalty. A higher power finds more words in heavy noise, and in crowds too.
# A well-trained network needs little of it, and then a bonus for each word keeps it from merging "nine nine".
_BALANCES = ((0.45, 12), (0.45, 20), (0.45, 6), (0.45, 30), (0.35, 12), (0.35, 4), (0.25, -8))
_PARTNER_WEIGHTS = (0.2, 0.1, 0.4)
# A network learns a few takes by heart, so tuning examples that are made from them flatter it.
_EQUAL_WEIGHT = 1.0


@shared
def _trained(parts: Parts) -> TrainedNet:
    return train_net(parts.run, parts.aligned, parts.noise_files, lips="lips" in parts.reads)


def _alone(builder: SystemBuilder) -> Candidate:
    """Choose how far to divide the posteriors by their priors."""
    parts, (net, unseen, log_priors) = builder.parts, _trained(builder.parts)
    choices = [Choice((1, power), replace(_SEARCH, word_penalty=penalty)) for power, penalty in _BALANCES]
    streams = partial(_with_priors, unseen, log_priors, _gated_scale(builder, _SEARCH))
    (_, power), search = choose(
        builder.run, parts.states, parts.development_set.in_vocabulary, streams, choices
    )
    offsets = np.float32(-power) * log_priors
    return Candidate(replace(net, offsets=offsets), replace(unseen, offsets=offsets), search)


def fused_with(
    partner: str, builder: SystemBuilder, weights: Sequence[float] = _PARTNER_WEIGHTS
) -> Candidate:
    """Choose the weight of a system beside the network. Its penalties join the network's in proportion."""
    parts, net, other = builder.parts, builder.build("net"), builder.build(partner)
    assert net.search is not None
    others_search = other.search or SearchSettings.for_words(parts.states.lengths)
    choices = [
        Choice((1, weight), replace(joined, word_penalty=joined.word_penalty * factor))
        for weight, factor in product((_EQUAL_WEIGHT,) if parts.aligned.is_small else weights, (1, 1.4))
        for joined in [net.search.plus(others_search, weight)]
    ]
    scales = [_gated_scale(builder, each) for each in (net.search, others_search)]
    streams = partial(_side_by_side, [net.unseen, other.unseen], scales)
    found, search = choose(builder.run, parts.states, parts.development_set.in_vocabulary, streams, choices)
    by_name = dict(zip(("net", partner), found, strict=True))
    narrow = "net" if "lips" in other.scorer.features and not parts.aligned.has_many_voices else None
    scorer = Fusion({"net": net.scorer, partner: other.scorer}, by_name, narrow)
    return Candidate(scorer, Fusion({"net": net.unseen, partner: other.unseen}, by_name, narrow), search)


def _gated_scale(builder: SystemBuilder, search: SearchSettings) -> float | None:
    """Return the scale at which the speech gate weighs on the scores, unless the model will do without it."""
    is_gated = builder.run.settings.search.get("uses_vad", True) and "lips" not in builder.parts.reads
    return search.scale if is_gated else None


def _with_priors(
    net: Net, log_priors: Floats, gated_scale: float | None, examples: Examples
) -> Iterator[list[Floats]]:
    return (
        [scores, np.broadcast_to(-log_priors, scores.shape)]
        for scores in scores_of(net, gated_scale, examples)
    )


def _side_by_side(
    scorers: Sequence[Scorer], gated_scales: Sequence[float | None], examples: Examples
) -> Iterator[Sequence[Floats]]:
    return zip(*map(partial(scores_of, examples=examples), scorers, gated_scales, strict=True), strict=True)


_system = partial(System, needs_torch=True, uses_any_video=True)
SYSTEMS = [
    _system("net", _alone, ["spectrum"], 1, lambda each: each.networks and not (each.few_takes or each.lips)),
    _system(
        "net+gmm", partial(fused_with, "gmm"), ["spectrum"], 2, lambda each: each.networks and not each.lips
    ),
    _system(
        "net+av-splice+lips",
        partial(fused_with, "av-splice+lips"),
        ["spectrum", "surroundings", "lips"],
        1.3,
        lambda each: each.networks and each.lips,
    ),
]

"""The systems that read lips with Gaussians are built here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dinsift.data.run import Examples
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.features.lips import STATIC
from dinsift.features.mfcc import DIMENSIONS
from dinsift.models.gmm.train import TrainedGaussians, gaussians_behind, mfcc_gaussians
from dinsift.models.parts import Parts, shared
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.splice.lda import train_projection
from dinsift.models.splice.model import Projection
from dinsift.models.splice.train import splice_gaussians
from dinsift.models.visual.model import LIPS, SOUND, AudioVisual
from dinsift.models.visual.stream_weights import choose_fixed_weights, least_motion, train_gate
from dinsift.settings import Reduction

_TUNING_SECONDS = 800


@shared
def _tuning_examples(parts: Parts) -> list[Examples]:
    return parts.make("trial", parts.seconds(_TUNING_SECONDS), parts.noise_files, "mel")


@shared
def _projected(parts: Parts, inputs: tuple[str, ...], method: Reduction, outputs: int) -> TrainedGaussians:
    projection = train_projection(
        parts.run, parts.examples, len(parts.aligned.states), inputs, method, outputs
    )
    return gaussians_behind(parts, projection, f"the {method.upper()} of {' and '.join(inputs)}")


@shared
def _lip_gaussians(parts: Parts) -> TrainedGaussians:
    settings = parts.run.settings
    if settings.lip_discriminants:
        return _projected(parts, ("lips",), "lda", settings.lip_discriminants)
    count = STATIC * (3 if settings.features.lip_deltas else 1)
    return gaussians_behind(
        parts, Projection(("lips",), np.eye(count + 1, count, -1, np.float32)), "the lips"
    )


def _lips_alone(builder: SystemBuilder) -> Candidate:
    search = replace(SearchSettings.for_words(builder.parts.states.lengths), guards_lips=False)
    return _audio_visual(builder.parts, {}, [[0, 1]])._replace(search=search)


def _feature_fusion(builder: SystemBuilder) -> Candidate:
    joined = _projected(builder.parts, ("mfcc", "lips"), builder.run.settings.reduction, DIMENSIONS)
    return _audio_visual(builder.parts, {"joined": joined}, [[0, 0, 1]])


def _decision_fusion(builder: SystemBuilder) -> Candidate:
    parts = builder.parts
    streams = mfcc_gaussians(parts), _lip_gaussians(parts)
    weights, search = choose_fixed_weights(builder.run, _tuning_examples(parts), *streams)
    return _audio_visual(parts, {}, [weights])._replace(search=search)


def _av_splice(builder: SystemBuilder) -> Candidate:
    return _audio_visual(builder.parts, _with_av_splice(builder.parts), [[0, 0, 1]])


def _av_splice_and_lips(builder: SystemBuilder) -> Candidate:
    parts, examples = builder.parts, _tuning_examples(builder.parts)
    streams = _with_av_splice(parts) | {"joined": _projected(parts, ("mfcc", "lips"), "lda", DIMENSIONS)}
    gate = train_gate(builder.run, parts.states, examples, list(streams.values()))
    motion = least_motion(examples, online=parts.run.settings.features.online_context)
    return _audio_visual(parts, streams, gate, motion)


def _with_av_splice(parts: Parts) -> dict[str, TrainedGaussians]:
    """Without the lips, it is then just `splice`."""
    return {
        SOUND: splice_gaussians(parts, False),
        LIPS: _lip_gaussians(parts),
        "av-splice": splice_gaussians(parts, True),
    }


def beside_lips(parts: Parts, gaussians: TrainedGaussians) -> Candidate:
    """Return a system for Gaussians whose cepstra have been enhanced by the lips."""
    return _audio_visual(parts, {SOUND: gaussians}, [[1, 0]])


def _audio_visual(
    parts: Parts, more: Mapping[str, TrainedGaussians], gate: ArrayLike, motion: float = 0
) -> Candidate:
    sound = more[SOUND] if SOUND in more else mfcc_gaussians(parts)
    streams = {SOUND: sound, LIPS: _lip_gaussians(parts), **more}
    weights, online = np.array(gate, np.float32), parts.run.settings.features.online_context
    return Candidate(
        AudioVisual({name: stream.scorer() for name, stream in streams.items()}, weights, motion, online),
        AudioVisual({name: stream.unseen() for name, stream in streams.items()}, weights, motion, online),
    )


SYSTEMS = [
    System("lips", _lips_alone, ["lips"]),
    System("feature-fusion", _feature_fusion, ["lips"]),
    System("decision-fusion", _decision_fusion, ["lips"]),
    System("av-splice", _av_splice, ["surroundings", "lips"]),
    System("av-splice+lips", _av_splice_and_lips, ["surroundings", "lips"], 1.3, lambda each: each.lips),
]

"""The `encoder` system learns words on the pretrained encoder's features, without PyTorch."""

from functools import partial

from dinsift.models.encoder.calibration import STRANGER_ALLOWANCE, bundled_confidence
from dinsift.models.encoder.embedding import Embedder
from dinsift.models.encoder.estimation import estimate, with_even_transitions
from dinsift.models.encoder.examples import embed_examples
from dinsift.models.encoder.head import bundled_head
from dinsift.models.encoder.network import PRETRAINED, pretrained_encoder
from dinsift.models.encoder.other_sounds import with_negatives, with_noises
from dinsift.models.encoder.prototypes import SEARCH, Prototypes
from dinsift.models.net.train import fused_with
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.whisper.download import model_folder


def pretrained_embedder() -> Embedder:
    remedy = f"named {PRETRAINED} in the working directory; or choose another --system"
    return Embedder(pretrained_encoder(model_folder(PRETRAINED, remedy)), bundled_head())


def _build(builder: SystemBuilder) -> Candidate:
    run, aligned, noise_files = builder.run, builder.parts.aligned, builder.parts.noise_files
    start = with_noises(Prototypes.without_words(pretrained_embedder()), noise_files, run.settings.seed)
    stored = embed_examples(run, aligned, noise_files, start.embedder)

    def learnt(*, held_out: bool) -> Prototypes:
        own = with_negatives(start, aligned, run.settings.seed, held_out=held_out)
        return estimate(run, own, aligned, stored, held_out=held_out)

    scorer = learnt(held_out=True)
    loss = STRANGER_ALLOWANCE * run.settings.false_rejects
    confidence = None if aligned.has_many_voices else bundled_confidence(loss)
    unseen = (
        scorer if confidence and aligned.is_small else learnt(held_out=False)
    )  # no other is tried on so few
    return Candidate(scorer, unseen, SEARCH, with_even_transitions(aligned.states), confidence)


SYSTEMS = [
    System("encoder", _build, ["waveform"], 3, lambda each: not each.lips, fetch=pretrained_embedder),
    # The encoder is the better one in quiet, and the network in heavy noise.
    System(
        "net+encoder",
        partial(fused_with, "encoder", weights=(1, 0.5, 2)),
        ["spectrum", "waveform"],
        4,
        lambda each: each.networks and not each.lips,
        needs_torch=True,
        fetch=pretrained_embedder,
    ),
]

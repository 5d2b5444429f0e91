"""A network is fine-tuned on examples of the new recordings or the noise."""

from dinsift.errors import SettingsError, needing_extra
from dinsift.models.adaptation import Adaptation
from dinsift.models.net.epochs import NET_AUGMENTATION
from dinsift.models.net.examples import render_frames
from dinsift.models.net.model import Net

_SECONDS_A_WORD = 60
_SECONDS = (1500, 6000)


def _adapt(net: Net, adaptation: Adaptation) -> Net:
    with needing_extra("train", "adapting a network", SettingsError):
        from dinsift.models.net.fine_tuning import fine_tune

    batches = adaptation.batches("scene", _SECONDS_A_WORD, _SECONDS, config=NET_AUGMENTATION)
    frames = render_frames(adaptation.run, batches, lips="lips" in adaptation.reads & {*net.features})
    return fine_tune(adaptation.run, net, adaptation.states, frames)


ADAPTERS = {Net.kind: _adapt}

"""dinsift is a speech recogniser for small vocabularies. It hears your typed or taught words through noise.

>>> recognizer = dinsift.load()
>>> recognizer.transcribe("call.wav").text
'four one five'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dinsift.errors import AudioError, CorpusError, DinsiftError, GrammarError, ModelError, SettingsError

if TYPE_CHECKING:
    from dinsift.audio.raw import RawAudio
    from dinsift.decoding.endpointing import Endpointing
    from dinsift.decoding.stream import Stream
    from dinsift.evaluation.evaluate import evaluate
    from dinsift.evaluation.picture import picture
    from dinsift.evaluation.trn import score
    from dinsift.experiments.experiment import experiment
    from dinsift.features.settings import FeatureSettings
    from dinsift.grammar.grammar import Grammar
    from dinsift.recognizer import Recognizer, load
    from dinsift.result import Alternative, Result, Utterance, Word
    from dinsift.settings import SparseSettings
    from dinsift.training.adapt import adapt
    from dinsift.training.check import check
    from dinsift.training.pipeline import train, train_systems
    from dinsift.video.contact_sheet import contact_sheet
    from dinsift.video.mouths import Video

__version__ = "0.1.0"
__all__ = [
    "Alternative",
    "AudioError",
    "CorpusError",
    "DinsiftError",
    "Endpointing",
    "FeatureSettings",
    "Grammar",
    "GrammarError",
    "ModelError",
    "RawAudio",
    "Recognizer",
    "Result",
    "SettingsError",
    "SparseSettings",
    "Stream",
    "Utterance",
    "Video",
    "Word",
    "adapt",
    "check",
    "contact_sheet",
    "evaluate",
    "experiment",
    "load",
    "picture",
    "score",
    "train",
    "train_systems",
]

# They are imported on first use, so that recognition never loads training, and `--help` loads neither.
_HOMES = {
    "audio.raw": ["RawAudio"],
    "decoding.endpointing": ["Endpointing"],
    "decoding.stream": ["Stream"],
    "evaluation.evaluate": ["evaluate"],
    "evaluation.picture": ["picture"],
    "evaluation.trn": ["score"],
    "experiments.experiment": ["experiment"],
    "features.settings": ["FeatureSettings"],
    "grammar.grammar": ["Grammar"],
    "recognizer": ["Recognizer", "load"],
    "result": ["Alternative", "Result", "Utterance", "Word"],
    "settings": ["SparseSettings"],
    "training.adapt": ["adapt"],
    "training.check": ["check"],
    "training.pipeline": ["train", "train_systems"],
    "video.contact_sheet": ["contact_sheet"],
    "video.mouths": ["Video"],
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"dinsift.{home}"), name)
        raise AttributeError(f"module 'dinsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

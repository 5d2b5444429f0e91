"""Kokoro speaks phonemes in synthetic voices, each a blend of two of its own."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

from dinsift.audio.resampling import resample
from dinsift.units import MIXING_RATE, Floats

ONSETS = [*"pbtdkɡfvszʃhmnlɹwjθʧʤ", "", "st", "bɹ", "kl", "ɡɹ", "sp", "fl", "tɹ", "sn"]
VOWELS = [*"iɪAɛæɑʌɔOuIWYɜ"]
CODAS = [*"ptkbdɡsfvzmnŋlɹʧ", "", "", "", "", "nd", "st", "ft"]
ENDINGS = ["i", "ə", "ən", "əɹ", "ᵊl", "ɪŋ", "O", "ɪt"]

_MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
_RATE = 24_000
_STYLE_SIZE = 256


def voice(
    folder: Path, number: int, rng: np.random.Generator, names: str = "*"
) -> tuple[Callable[..., Floats], bool]:
    """Return a function that says phonemes, and whether it is British. `folder` has files such as `af_bella.bin`."""
    files = sorted(folder.glob(f"{names}.bin"))
    pair = [files[number % len(files)], files[rng.integers(len(files))]]
    own, other = (np.fromfile(file, np.float32).reshape(-1, _STYLE_SIZE) for file in pair)
    return partial(_say, own + rng.uniform(-0.3, 0.5) * (other - own), rng), pair[0].name.startswith("b")


def made_up_word(rng: np.random.Generator) -> str:
    word = f"{rng.choice(ONSETS)}ˈ{rng.choice(VOWELS)}{rng.choice(CODAS)}"
    return word + (rng.choice(ENDINGS) if rng.random() < 0.3 else "")


def _say(styles: Floats, rng: np.random.Generator, phonemes: str, speed: float = 1) -> Floats:
    session, numbers = _model()
    tokens = [0, *(numbers[sign] for sign in phonemes + rng.choice(list("..?!"))), 0]
    inputs = {
        "input_ids": np.array([tokens]),
        "style": styles[[len(tokens) - 2]].astype(np.float32),
        "speed": np.array([speed * rng.uniform(0.85, 1.2)], np.float32),
    }
    return resample(session.run(None, inputs)[0].ravel(), _RATE, MIXING_RATE)


@cache
def _model() -> tuple[onnxruntime.InferenceSession, dict[str, int]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    tokenizer = Path(hf_hub_download(_MODEL, "tokenizer.json")).read_text(encoding="utf-8")
    session = onnxruntime.InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx"), options)
    return session, json.loads(tokenizer)["model"]["vocab"]

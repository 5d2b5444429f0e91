"""dinsift and its peers behind one call, each held to the digit words, with the settings worth trying."""

import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pocketsphinx

import dinsift
from dinsift.files import cache_folder
from dinsift.units import Floats

RATE = 16_000
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh"]
GRAMMAR = f"#JSGF V1.0;\ngrammar digits;\npublic <digits> = ({' | '.join(WORDS)})+;\n"
TIDIGITS = Path("/usr/share/pocketsphinx/test/data/tidigits")

Hear = Callable[[Floats], list[str]]


class Peer(NamedTuple):
    open: Callable[..., Hear]
    source: Any
    settings: tuple[tuple[str, Any], ...] = ()

    def but(self, **settings: Any) -> Peer:
        return self._replace(settings=tuple(settings.items()))


@cache
def started(peer: Peer) -> Hear:
    return peer.open(peer.source, **dict(peer.settings))


def open_dinsift(model: Path | None) -> Hear:
    recognizer = dinsift.load(model, grammar=dinsift.Grammar.from_text(GRAMMAR))
    return lambda sound: recognizer.transcribe(sound, RATE, reject=False).text.split()


def open_sphinx(folder: Path | None, grammar: str = GRAMMAR, **settings: Any) -> Hear:
    files = {"hmm": str(folder / "hmm"), "dict": str(folder / "lm/tidigits.dic")} if folder else {}
    decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL", **files, **settings)
    decoder.add_jsgf_string("task", grammar)
    decoder.activate_search("task")

    def hear(sound: Floats) -> list[str]:
        decoder.start_utt()
        decoder.process_raw(
            (sound / max(1, abs(sound).max()) * 32767).astype(np.int16).tobytes(), full_utt=True
        )
        decoder.end_utt()
        return decoder.hyp().hypstr.split() if decoder.hyp() else []

    return hear


def use_peer_libraries() -> None:
    """Import transformers and faster-whisper from where `make bench` puts them.

    They bring an older tokenizers, so this process cannot decode typed words afterwards.
    """
    sys.path.insert(0, str(Path(sys.prefix) / "peers"))


@cache
def converted(name: str) -> Path:
    """Whisper in 8 bits for CTranslate2, the engine of faster-whisper."""
    use_peer_libraries()
    from ctranslate2.converters import TransformersConverter

    folder = cache_folder("peers") / name
    if not (folder / "model.bin").exists():
        TransformersConverter(name).convert(str(folder), quantization="int8", force=True)
    return folder


def open_whisper(name: str, *, numerals: bool = False, prompt: str = "", beam: int = 1) -> Hear:
    use_peer_libraries()
    import ctranslate2
    from transformers import WhisperProcessor

    model = ctranslate2.models.Whisper(str(converted(name)), compute_type="int8", intra_threads=1)
    processor = WhisperProcessor.from_pretrained(name, clean_up_tokenization_spaces=False)
    tokenizer = processor.tokenizer
    allowed = re.compile(rf" ({'|'.join(WORDS)})|[,.]" + (r"| ?[0-9]+|-" if numerals else ""), re.IGNORECASE)
    banned = [
        token
        for token in range(len(tokenizer))
        if token != tokenizer.eos_token_id and not allowed.fullmatch(tokenizer.decode([token]))
    ]
    start = ["<|startofprev|>", *tokenizer.tokenize(f" {prompt}")] if prompt else []
    start += [
        "<|startoftranscript|>",
        *["<|en|>", "<|transcribe|>"] * model.is_multilingual,
        "<|notimestamps|>",
    ]

    def hear(sound: Floats) -> list[str]:
        features = processor(sound, sampling_rate=RATE, return_tensors="np").input_features
        # Left alone, Whisper can repeat a word hundreds of times in noise.
        longest = 2 * (len(start) + round(5 * len(sound) / RATE))
        result = model.generate(
            ctranslate2.StorageView.from_array(features),
            [start],
            beam_size=beam,
            max_length=longest,
            suppress_tokens=banned,
        )
        found = re.findall(r"[a-z]+|[0-9]", tokenizer.decode(result[0].sequences_ids[0]).lower())
        return [WORDS[int(word)] if word.isdigit() else word for word in found][
            : round(4 * len(sound) / RATE)
        ]

    return hear


def sphinx_candidates(folder: Path | None) -> list[Peer]:
    peer = Peer(open_sphinx, folder)
    return [
        peer.but(wip=wip, remove_noise=denoise) for wip in (0.65, 1e-2, 1e-4) for denoise in (True, False)
    ]


def whisper_candidates(name: str) -> list[Peer]:
    converted(name)
    peer, example = Peer(open_whisper, name), "Nine, four, oh, two, seven."
    return [peer, peer.but(numerals=True), peer.but(prompt=example), peer.but(prompt=example, beam=4)]

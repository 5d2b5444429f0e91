"""Whisper runs on ONNX Runtime, on just as much audio as there is."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer

from dinsift.errors import DinsiftError, ModelError
from dinsift.models.whisper import padding
from dinsift.models.whisper.config import WhisperConfig, read_json
from dinsift.models.whisper.converted_cache import get_converted_directory
from dinsift.models.whisper.mel import log_mel
from dinsift.models.whisper.runtime import number_inputs, session
from dinsift.units import MIXING_RATE, Floats

FRAMES_A_POSITION = 2


class Encoded(NamedTuple):
    blocks: Sequence[Floats]
    """These are the keys, and then the values, for each decoder layer's cross-attention."""
    biases: Floats

    @property
    def positions(self) -> int:
        """The audio takes so many, and the summary of the padding takes the rest."""
        return int(self.biases.shape[-1]) - padding.CLUSTERS


class Network:
    """The encoder, decoder and tokenizer of one model. It is immutable, and so thread-safe."""

    def __init__(self, model_directory: Path) -> None:
        directory = get_converted_directory(model_directory)
        self.config = WhisperConfig(**read_json(directory / "config.json"))
        self._encoder = session(directory / "encoder.onnx")
        self._padding = safetensors.numpy.load_file(directory / "padding.safetensors")
        self._decoder = session(directory / "decoder.onnx")
        self._embeddings = np.load(directory / "embeddings.npy", mmap_mode="r")
        self.tokenizer = Tokenizer.from_file(str(model_directory / "tokenizer.json")).compile()
        self.tokens: dict[str, list[int]] = read_json(directory / "spellings.json")
        """These are the tokens for each plain spelling."""
        self.spellings, self.end = list(self.tokens), self.config.end_token
        self.spelling_of = [""] * (self.end + 1)
        for spelling, tokens in reversed(self.tokens.items()):  # so that a mark is mere punctuation
            for token in tokens:
                self.spelling_of[token] = spelling
        digit_tokens = [
            token for spelling, tokens in self.tokens.items() if spelling.isdecimal() for token in tokens
        ]
        self.joins_a_number = np.zeros(self.end + 1, bool)
        """These tokens start with a digit, and no space. A group of thousands joins no number of its own."""
        self.joins_a_number[digit_tokens] = [
            self.tokenizer.decode([token]).isdecimal() for token in digit_tokens
        ]
        self.joins_a_number[self.tokens["000"]] = False

    @cached_property
    def silence(self) -> Encoded:
        return self.encode(np.zeros(MIXING_RATE, np.float32))

    def tokenised(self, text: str) -> tuple[int, ...]:
        """Return the tokens of `text`, without any special token that it spells."""
        tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        return tuple(token for token in tokens if token < self.end)

    def encode(self, samples: Floats) -> Encoded:
        mel, layer_count = log_mel(samples, self.config.mel_band_count), self.config.encoder_layer_count
        biases = padding.biases(self._padding, (mel.shape[1] + 1) // 2)
        inputs = number_inputs(
            keys=self._padding["keys"], values=self._padding["values"], bias=biases[:layer_count]
        )
        cross_attention_outputs = [output.name for output in self._encoder.get_outputs()[2 * layer_count :]]
        blocks = self._encoder.run(cross_attention_outputs, inputs | {"mel": mel[None]})
        return Encoded(blocks, biases[layer_count:])

    def decode(
        self,
        tokens: list[int],
        positions: Sequence[int],
        mask: Floats,
        output_indices: Sequence[int],
        cache: Sequence[Floats],
        audio: Encoded,
    ) -> tuple[Floats, Floats, list[Floats]]:
        """Return the log probabilities and the attention at `output_indices` of `tokens`, and the new cache."""
        inputs = {
            "embeddings": self._embeddings[tokens].astype(np.float32),
            "positions": np.array(positions, np.int64),
            "mask": mask,
            "output_indices": np.array(output_indices, np.int64),
        }
        block_inputs = number_inputs(past=cache, audio=audio.blocks, bias=audio.biases)
        scores, attention, *new_cache = self._decoder.run(None, inputs | block_inputs)
        return scores, attention, new_cache


@lru_cache(2)
def open_network(model_directory: Path) -> Network:
    try:
        return Network(model_directory)
    except DinsiftError, OSError, MemoryError:
        raise
    except Exception as cause:  # tokenizers and ONNX Runtime raise nothing more specific
        raise ModelError(
            f"{model_directory}: this Whisper model is damaged; delete or replace it ({cause})"
        ) from cause

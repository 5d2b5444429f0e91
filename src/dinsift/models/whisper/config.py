"""Reads a Whisper directory's dimensions and special tokens, and fills in what fine-tuned models often omit."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dinsift.errors import ModelError, SettingsError

_MULTILINGUAL_VOCABULARY_SIZE = 51_865  # the English-only models have one token fewer
_LANGUAGE_TOKEN = re.compile(r"<\|([a-z]{2,3})\|>")

# BCP 47 codes, as Home Assistant uses them, that Whisper names differently.
_LANGUAGE_ALIASES = {"nb": "no", "fil": "tl", "jv": "jw"}


@dataclass(frozen=True, kw_only=True)
class WhisperConfig:
    mel_band_count: int
    width: int
    encoder_layer_count: int
    encoder_head_count: int
    decoder_layer_count: int
    decoder_head_count: int
    alignment_heads: list[list[int]]
    """The `[layer, head]` pairs of cross-attention that give word times."""
    end_token: int
    context_token: int
    """The token that precedes the text of a prompt."""
    start_tokens: dict[str, list[int]]
    """For each language code, the tokens that start a transcript."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Special tokens come from `tokenizer.json`, since `generation_config.json` varies between exports."""
        config = read_json(directory / "config.json")
        if config.get("model_type", "whisper") != "whisper":
            raise ModelError(
                f"{directory}: config.json has model_type {config['model_type']!r}, not 'whisper'"
            )
        added_tokens = read_json(directory / "tokenizer.json").get("added_tokens", [])
        token_ids = {token["content"]: token["id"] for token in added_tokens}
        try:
            layer_count, head_count = config["decoder_layers"], config["decoder_attention_heads"]
            stated_heads = read_json(directory / "generation_config.json").get("alignment_heads")
            return cls(
                mel_band_count=config["num_mel_bins"],
                width=config["d_model"],
                encoder_layer_count=config["encoder_layers"],
                encoder_head_count=config["encoder_attention_heads"],
                decoder_layer_count=layer_count,
                decoder_head_count=head_count,
                alignment_heads=_select_alignment_heads(stated_heads or [], layer_count, head_count),
                end_token=token_ids["<|endoftext|>"],
                context_token=token_ids["<|startofprev|>"],
                start_tokens=_build_start_tokens(token_ids, config["vocab_size"]),
            )
        except KeyError as cause:
            file_name = "tokenizer.json" if cause.args[0].startswith("<|") else "config.json"
            raise ModelError(f"{directory}: {file_name} lacks {cause}") from cause

    def get_start_tokens(self, language: str) -> tuple[int, ...]:
        language = _LANGUAGE_ALIASES.get(language, language)
        if language not in self.start_tokens:
            codes = ", ".join(sorted(self.start_tokens))
            raise SettingsError(f"Whisper has no language {language!r}; give a code: {codes}")
        return tuple(self.start_tokens[language])


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as cause:
        raise ModelError(f"{path}: this Whisper model is damaged; delete or replace it ({cause})") from cause


def _select_alignment_heads(
    stated_heads: list[list[int]], layer_count: int, head_count: int
) -> list[list[int]]:
    """Without stated heads that exist in the decoder, use all heads of its second half, as OpenAI's code does."""
    heads = [[layer, head] for layer, head in stated_heads if layer < layer_count and head < head_count]
    return heads or [
        [layer, head] for layer in range(layer_count // 2, layer_count) for head in range(head_count)
    ]


def _build_start_tokens(token_ids: dict[str, int], vocabulary_size: int) -> dict[str, list[int]]:
    start, no_timestamps = token_ids["<|startoftranscript|>"], token_ids["<|notimestamps|>"]
    if vocabulary_size < _MULTILINGUAL_VOCABULARY_SIZE:
        return {"en": [start, no_timestamps]}
    return {
        match[1]: [start, token_id, token_ids["<|transcribe|>"], no_timestamps]
        for text, token_id in token_ids.items()
        if (match := _LANGUAGE_TOKEN.fullmatch(text))
    }

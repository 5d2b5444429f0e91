"""Whisper's weights become two ONNX graphs in 8 bits, which take input of any length.

The encoder gives each decoder layer's cross-attention keys and values. The decoder takes any number of new tokens
at once, under a mask, so that all branches of a search share one step and one cache.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
from onnx import TensorProto

from dinsift.audio.files import read_audio
from dinsift.models.whisper import padding
from dinsift.models.whisper.config import WhisperConfig, read_json
from dinsift.models.whisper.graph import Graph, read_weight
from dinsift.models.whisper.mel import LONGEST_SECONDS, levelled, log_mel
from dinsift.models.whisper.runtime import number_inputs, session
from dinsift.models.whisper.spelling import token_spellings
from dinsift.units import MIXING_RATE

_SPEECH_SAMPLE = Path(__file__).parents[2] / "bundled" / "demo.flac"
_SPEECH_SECONDS = 1.5


def convert_model(directory: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each file that `Network` reads."""
    config = WhisperConfig.from_directory(directory)
    yield "config.json", json.dumps(asdict(config)).encode()
    get_weight = partial(read_weight, directory)
    encoder = _build_encoder(Graph(get_weight, config.encoder_head_count), config)
    yield "encoder.onnx", encoder
    yield "padding.safetensors", _build_padding_summary(encoder, config)
    del encoder
    yield "decoder.onnx", _build_decoder(Graph(get_weight, config.decoder_head_count), config)
    embeddings = io.BytesIO()
    np.save(embeddings, get_weight("decoder.embed_tokens.weight").astype(np.float16))
    yield "embeddings.npy", embeddings.getvalue()
    vocabulary = read_json(directory / "tokenizer.json")["model"]["vocab"]
    yield "spellings.json", json.dumps(token_spellings(vocabulary, config.end_token)).encode()


def _build_padding_summary(encoder: bytes, config: WhisperConfig) -> bytes:
    """Encode a short utterance in a full window, and cluster the keys and values of its padding."""
    speech = read_audio(_SPEECH_SAMPLE, MIXING_RATE)[: round(_SPEECH_SECONDS * MIXING_RATE)]
    mel = log_mel(levelled(speech, LONGEST_SECONDS), config.mel_band_count)
    block_count = config.encoder_layer_count + config.decoder_layer_count
    head_count = config.encoder_head_count
    no_padding = np.zeros((block_count, head_count, 0, config.width // head_count), np.float32)
    biases = np.zeros((config.encoder_layer_count, 1), np.float32)
    inputs = number_inputs(keys=no_padding, values=no_padding, bias=biases) | {"mel": mel[None]}
    blocks = session(encoder).run(None, inputs)
    return safetensors.numpy.save(padding.summarised(blocks[::2], blocks[1::2]))


def _build_encoder(graph: Graph, config: WhisperConfig) -> bytes:
    rows = graph.embedded_mel()
    blocks: list[tuple[str, str]] = []
    for layer in (f"encoder.layers.{layer_index}" for layer_index in range(config.encoder_layer_count)):
        normed, bias = graph.norm(rows, f"{layer}.self_attn_layer_norm"), graph.input(f"bias{len(blocks)}")
        blocks.append(graph.with_padding(normed, f"{layer}.self_attn", len(blocks)))
        rows = graph.op("Add", rows, graph.attention(normed, *blocks[-1], f"{layer}.self_attn", bias)[0])
        rows = graph.feed_forward(rows, layer)
    rows = graph.norm(rows, "encoder.layer_norm")
    for layer_index in range(config.decoder_layer_count):
        blocks.append(graph.with_padding(rows, f"decoder.layers.{layer_index}.encoder_attn", len(blocks)))
    return graph.serialised([output for block in blocks for output in block])


def _build_decoder(graph: Graph, config: WhisperConfig) -> bytes:
    table, mask = graph.weight("decoder.embed_positions.weight"), graph.input("mask")
    positions = graph.op("Gather", table, graph.input("positions", TensorProto.INT64))
    rows, caches, alignment_weights = graph.op("Add", graph.input("embeddings"), positions), [], []
    for layer_index in range(config.decoder_layer_count):
        layer = f"decoder.layers.{layer_index}"
        normed = graph.norm(rows, f"{layer}.self_attn_layer_norm")
        for cache_index, kind in enumerate("kv", start=2 * layer_index):
            projection = graph.by_head(normed, f"{layer}.self_attn.{kind}_proj")
            caches.append(graph.op("Concat", graph.input(f"past{cache_index}"), projection, axis=1))
        rows = graph.op(
            "Add", rows, graph.attention(normed, caches[-2], caches[-1], f"{layer}.self_attn", mask)[0]
        )
        normed = graph.norm(rows, f"{layer}.encoder_attn_layer_norm")
        keys, values = graph.input(f"audio{2 * layer_index}"), graph.input(f"audio{2 * layer_index + 1}")
        attended, weights = graph.attention(
            normed, keys, values, f"{layer}.encoder_attn", graph.input(f"bias{layer_index}")
        )
        if heads := [head for index, head in config.alignment_heads if index == layer_index]:
            alignment_weights.append(graph.op("Gather", weights, heads))
        rows = graph.feed_forward(graph.op("Add", rows, attended), layer)
    output_indices = graph.input("output_indices", TensorProto.INT64)
    rows = graph.norm(graph.op("Gather", rows, output_indices), "decoder.layer_norm")
    scores = graph.op("LogSoftmax", graph.product(rows, graph.matrix("decoder.embed_tokens.weight")))
    attention = graph.op("ReduceMean", graph.op("Concat", *alignment_weights, axis=0), [0], keepdims=0)
    return graph.serialised([scores, graph.op("Gather", attention, output_indices), *caches])

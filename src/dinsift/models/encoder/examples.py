"""The takes are embedded at other speeds, in strings, in rooms and in noise."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.audio.resampling import resample
from dinsift.augment.examples import AugmentationConfig, Batch, Example
from dinsift.augment.planning import plan_batches
from dinsift.augment.rendering import Row, render
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.models.encoder.embedding import Embedder
from dinsift.models.encoder.network import STEP
from dinsift.units import MIXING_RATE, Floats, Ints

_AUGMENTATION = AugmentationConfig(
    snr_db=(2, 20),  # in more noise, a prototype would only be blurred
    tempos=(1, 1),
    quiet_share=0.45,
    wordless_share=0,
    single_share=0.75,
    waiting_share=0,
    lingering_share=0,
    hesitation_share=0,
    longest_margin=0.6,
    wild_noise=True,
)
_SECONDS_A_TAKE = {"low": 8, "normal": 40, "max": 120}
_ENOUGH_TAKES = 100
_FEWEST_SECONDS_A_TAKE = 2
_BATCH_SECONDS = 300


class Embedded(NamedTuple):
    embeddings: Floats
    states: Ints
    words: Ints


def embed_examples(
    run: Run, aligned: Aligned, noise_files: tuple[Path, ...], embedder: Embedder
) -> list[Examples]:
    takes = aligned.takes.total()
    seconds = max(
        _SECONDS_A_TAKE[run.settings.effort] * min(takes, _ENOUGH_TAKES), _FEWEST_SECONDS_A_TAKE * takes
    )
    noise = run.noise_for_hmms(noise_files)
    batches = plan_batches(run, aligned, "prototype", seconds, noise, _AUGMENTATION, None, _BATCH_SECONDS)
    return render(run, batches, partial(_row, embedder, aligned.held_out), "Making examples")


def _row(
    embedder: Embedder, held_out: frozenset[Recording], batch: Batch, _place: int, example: Example
) -> Row:
    sound = resample(example.speech + example.noise, round(MIXING_RATE * example.speed), MIXING_RATE)
    rows = embedder(sound)
    return {
        "embeddings": rows[::STEP].astype(np.float16),
        "states": example.states[
            ((np.arange(len(rows)) + 0.5) * len(example.states) / len(rows)).astype(int)
        ],
        "words": example.word_numbers(batch.states),
        "held out": np.array([not held_out.isdisjoint(example.takes)]),
    }


def read_examples(stored: Iterable[Examples], *, held_out: bool) -> Iterator[Embedded]:
    """Without `held_out`, the examples of those recordings are left out."""
    for _, store in stored:
        columns: Sequence[list[Floats]] = [store.read(name) for name in (*Embedded._fields, "held out")]
        for rows, states, words, is_held_out in zip(*columns, strict=True):
            if held_out or not is_held_out.item():
                yield Embedded(rows.astype(np.float32).repeat(STEP, axis=0)[: len(states)], states, words)

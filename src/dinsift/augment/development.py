"""The development set has held-out recordings and negatives, at fixed SNRs, as a user's audio would be."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.augment.examples import AugmentationConfig, Batch, Example
from dinsift.augment.planning import plan_batches
from dinsift.augment.rendering import FeatureRows, Row, render
from dinsift.data.run import Examples, Run
from dinsift.data.shards import SPEECH_POWER, Aligned
from dinsift.decoding.speech_gate import SpeechGate
from dinsift.features.frontend import FrontEnd
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats, Seconds, db_to_power

CLEAN_DB = 60
_SNRS_DB = (CLEAN_DB, 10, 0, CLEAN_DB, 10, 5, CLEAN_DB, 20, 0, -5)
_IN_VOCABULARY = AugmentationConfig(
    single_share=0.6,
    natural_weight=2,
    untouched_share=0.8,
    quiet_share=0,
    wordless_share=0.08,
    balance=0.8,
    longest_margin=0.6,
    hesitation_share=0.02,
    # A stream has noise on both sides of every utterance, and confidence must not hold that against it.
    waiting_share=0.5,
    lingering_share=0.4,
    longest_wait=2,
    room_share=0.16,
    wild_noise=True,
)
_BATCH_SECONDS = 250  # the waits come on top, and a worker holds all of a batch's features at once
_NEGATIVE_SHARE = 0.45
_LIPS_ALONE_SHARE = 0.24  # half of them have no sound, and half have it drowned
_DROWNED_DB = -18
_BLIND_SHARE = 0.15


class DevelopmentSet(NamedTuple):
    in_vocabulary: Sequence[Examples]
    negatives: Sequence[Examples]


def make_development_set(
    run: Run, aligned: Aligned, seconds: Seconds, noise_files: tuple[Path, ...], features: frozenset[str]
) -> DevelopmentSet:
    """If no recording can be spared, the examples are made from those that the systems were trained on."""
    among = aligned.held_out if aligned.held_out_takes else None
    row_of = partial(_row, FeatureRows(run.settings.features, features | {"mel"}))
    negative = replace(_IN_VOCABULARY, negative_share=1, quoting_share=0.2, wordless_share=0.2)

    def make(purpose: str, share: float, config: AugmentationConfig, title: str) -> list[Examples]:
        batches = plan_batches(
            run, aligned, purpose, share * seconds, noise_files, config, among, _BATCH_SECONDS
        )
        return render(run, batches, row_of, f"Making {title}")

    # The purposes seed the examples, so they stay as they are.
    return DevelopmentSet(
        make("held-out trial", 1 - _NEGATIVE_SHARE, _IN_VOCABULARY, "the development set"),
        make("impostor", _NEGATIVE_SHARE, negative, "negatives"),
    )


def _row(features: FeatureRows, batch: Batch, place: int, example: Example) -> Row:
    snr_db = _SNRS_DB[(batch.number + place) % len(_SNRS_DB)]
    noise = at_power(example.noise, SPEECH_POWER / db_to_power(snr_db))
    example = example._replace(noise=noise, speed=1, tempo=1)
    if "lips" in features.extras:
        chance = generator(batch.seed, f"losses of {batch.purpose}", batch.number).random(place + 1)[-1]
        if chance <= _BLIND_SHARE:
            example = example._replace(sources=np.full_like(example.sources, -1))
        elif (
            chance > 1 - _LIPS_ALONE_SHARE and example.follow(batch.mouths, len(example.states))[:, -1].all()
        ):
            if chance > 1 - _LIPS_ALONE_SHARE / 2:
                example, snr_db = example._replace(speech=0 * example.speech, noise=0 * example.noise), 0
            else:
                noise = at_power(example.noise, SPEECH_POWER / db_to_power(_DROWNED_DB))
                example, snr_db = example._replace(noise=noise), _DROWNED_DB
    row = features(batch, place, example)
    return row | _by_runs(example.speech + example.noise, features, row) | {"snr": np.array([snr_db])}


def in_runs(feature: str) -> str:
    """Return the name of the column in which each run of speech has the features that it would have alone."""
    return feature if feature == "waveform" else f"{feature} in runs"


def _by_runs(sound: Floats, features: FeatureRows, whole: Row) -> Row:
    runs, probabilities = SpeechGate().push(sound, last=True)
    names = {"mfcc", *features.extras} - {"lips", "waveform"}
    row = {in_runs(name): whole[name].copy() for name in names}
    for start, end, is_speech, _ in runs:
        if is_speech and len(runs) > 1:
            own = FrontEnd(features.settings, MIXING_RATE, names).push(
                sound[start * HOP : end * HOP], last=True
            )
            for name in names:
                row[in_runs(name)][start:end] = own[name]
    return row | {"runs": np.array(runs, np.int32), "speech": probabilities}

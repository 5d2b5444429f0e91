"""An example is a few words as the speech gate would cut them out, in noise, with the encoder's features."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.audio.resampling import resample
from dinsift.audio.vad import speech_power, word_frames
from dinsift.augment.noise import NoiseSource
from dinsift.augment.reverberation import in_room, through_channel, with_echo
from dinsift.augment.synthetic_noise import filler_sound, hiss
from dinsift.augment.vocalisations import vocalisation
from dinsift.models.encoder.network import MOST_FRAMES, STEP, Encoder, mel_of
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats, Ints, db_to_power
from scripts.encoder_head.alignment import EVENT, PAUSE, Utterance

SHARD_POSITIONS = 30_000
_SOURCE_SHARES = {"read-train": 0.45, "learners-train": 0.33, "an4-train": 0.12, "digits-train": 0.1}
_SPEEDS = np.linspace(0.82, 1.2, 20)
_TEMPOS = (0.65, 1.1)  # people say a command more slowly than they read
_LONGEST_MARGIN = 50
_LONGEST_SPEECH = 300
_FADE = np.linspace(0, 1, HOP // 2, dtype=np.float32)


class Sources(NamedTuple):
    utterances: Sequence[Utterance]
    talk: Sequence[Floats]
    """Crowds are made of it."""
    events: Sequence[Floats]
    noise_files: tuple[Path, ...]


class Shard(NamedTuple):
    noisy: Floats
    clean: Floats
    """These are the features without the noise, the room and the channel."""
    labels: Ints


def shard(encoder: Encoder, sources: Sources, number: int) -> Shard:
    rng, rows = generator(0, "encoder head", number), list[Shard]()
    talk = np.concatenate([at_power(sources.talk[at], 1) for at in rng.permutation(len(sources.talk))[:30]])
    noises = NoiseSource(sources.noise_files, talk, talk=talk, wild=True)
    by_source = [[each for each in sources.utterances if each.source == name] for name in _SOURCE_SHARES]
    while sum(len(row.labels) for row in rows) < SHARD_POSITIONS:
        if (chance := rng.random()) < 0.9:
            own = by_source[rng.choice(len(by_source), p=list(_SOURCE_SHARES.values()))]
            sound, states = _words(own[rng.integers(len(own))], rng)
        elif chance < 0.96:
            sound, states = _event(sources.events, rng)
        else:
            states = np.full(rng.integers(50, 200), PAUSE)
            sound = np.zeros(len(states) * HOP, np.float32)
        sound = resample(sound, round(MIXING_RATE * rng.choice(_SPEEDS)), MIXING_RATE)
        mels = [mel_of(each) for each in (_as_heard(sound, noises, rng), sound)]
        length = mels[0].shape[1]
        frames = min(round(length / rng.uniform(*_TEMPOS)) if rng.random() < 0.5 else length, MOST_FRAMES)
        places = (np.arange(frames) + 0.5) / frames
        noisy, clean = (
            encoder.encode(mel[:, (places * length).astype(int)]).astype(np.float16) for mel in mels
        )
        rows.append(Shard(noisy, clean, states[(places[::STEP] * len(states)).astype(int)]))
    return Shard._make(np.concatenate(column)[:SHARD_POSITIONS] for column in zip(*rows, strict=True))


def _words(utterance: Utterance, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """The recording's own pauses serve as margins, as far as they go."""
    words = [(0, 0), *utterance.words, (len(utterance.labels),) * 2]
    first = int(rng.integers(1, len(words) - 1))
    last = min(first + int(rng.integers(8)), len(words) - 2)
    while last > first and words[last][1] - words[first][0] > _LONGEST_SPEECH:
        last -= 1
    before, after = rng.integers(_LONGEST_MARGIN, size=2)
    start, stop = words[first][0] - before, words[last][1] + after
    own = slice(max(start, words[first - 1][1]), min(stop, words[last + 1][0]))
    sound, margins = (
        utterance.samples[own.start * HOP : own.stop * HOP].astype(np.float32),
        [own.start - start, stop - own.stop],
    )
    sound[: len(_FADE)] *= _FADE
    sound[-len(_FADE) :] *= _FADE[::-1]
    return np.pad(sound, np.multiply(margins, HOP)), np.pad(
        utterance.labels[own], margins, constant_values=PAUSE
    )


def _event(events: Sequence[Floats], rng: np.random.Generator) -> tuple[Floats, Ints]:
    if rng.random() < 0.5:
        sound = events[rng.integers(len(events))]
        start = max(rng.choice(word_frames(sound)) - 60, 0) * HOP
        sound = sound[start : start + int(rng.integers(80, 200)) * HOP]
    else:
        sound = (vocalisation if rng.random() < 0.5 else filler_sound)(rng)
    sound = np.pad(sound, rng.integers(_LONGEST_MARGIN, size=2) * HOP)
    labels = np.full(len(sound) // HOP, PAUSE)
    labels[word_frames(sound)] = EVENT
    return sound, labels


def _as_heard(sound: Floats, noises: NoiseSource, rng: np.random.Generator) -> Floats:
    for share, effect in ((0.2, in_room), (0.03, with_echo), (0.4, through_channel)):
        if rng.random() < share:
            sound = effect(sound, rng)
    if rng.random() < 0.3 and sound.any():
        noise, snr_db = hiss(len(sound), rng), rng.uniform(20, 70)
    else:
        noise, snr_db = noises.draw(len(sound), rng), rng.uniform(-2, 16)
    return sound + at_power(noise, (speech_power(sound) or 1) / db_to_power(snr_db))

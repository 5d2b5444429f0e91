"""PocketSphinx gives each frame of the transcribed English its senone: a third of a phone, in its context."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dinsift.audio.vad import speech_power
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats, Ints

PAUSE, EVENT, FIRST_SENONE = range(3)
# Recordings to draw from each list. The commands and the Arabic digits are left out, so that they stay new words.
_LISTS = {"read-train": 520, "learners-train": 900, "an4-train": 664, "digits-train": 2000}


class Utterance(NamedTuple):
    source: str
    samples: Floats
    """Their speech has a power of 1."""
    labels: Ints
    words: list[tuple[int, int]]
    """These are the first frame of each word, and the one after its last."""


@cache
def _decoder() -> Any:
    import pocketsphinx

    return pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL")


def chosen_recordings(data: Path) -> list[tuple[str, Recording]]:
    """Of the digits, only Speech Commands is used: AN4 has a list of its own, and FSDD's licence would bind users."""
    chosen = []
    for name, most in _LISTS.items():
        usable = [
            each
            for each in read_manifest(data / f"{name}.tsv")
            if all(_decoder().lookup_word(word.lower()) for word in each.words)
            and (name != "digits-train" or "speech-commands" in each.path.parts)
        ]
        chosen += [(name, usable[at]) for at in generator(0, name).permutation(len(usable))[:most]]
    return chosen


def aligned(item: tuple[str, Recording]) -> Utterance | None:
    source, recording = item
    samples, decoder = recording.read(MIXING_RATE), _decoder()
    pcm = (20_000 * samples / np.abs(samples).max()).astype("<i2").tobytes()
    try:
        decoder.set_align_text(" ".join(recording.words).lower())
        _decode(pcm)
        decoder.set_alignment()
        _decode(pcm)
    except RuntimeError:
        return None
    found = decoder.get_alignment()
    words, states = (
        [(each.name, each.start, each.duration) for each in own] for own in (found.words(), found.states())
    )
    return labelled(source, samples, words, states)


def labelled(
    source: str,
    samples: Floats,
    words: Sequence[tuple[str, int, int]],
    states: Sequence[tuple[str, int, int]],
) -> Utterance:
    senones, labels = np.zeros((2, len(samples) // HOP), np.int32)
    for senone, start, frames in states:
        senones[start + 1 : start + 1 + frames] = FIRST_SENONE + int(
            senone
        )  # its windows start where ours are centred
    spans = [
        (start + 1, min(start + 1 + frames, len(labels)))
        for word, start, frames in words
        if word[0] not in "<["
    ]
    for start, stop in spans:
        labels[start:stop] = senones[start:stop]
    samples = samples[: len(labels) * HOP]
    return Utterance(source, samples / np.float32(np.sqrt(speech_power(samples))), labels, spans)


def _decode(pcm: bytes) -> None:
    _decoder().start_utt()
    _decoder().process_raw(pcm, full_utt=True)
    _decoder().end_utt()

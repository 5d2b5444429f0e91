"""The recordings with the most errors are shown, to look at and to listen to."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.image import imsave

from dinsift.audio.files import encode_audio
from dinsift.features.mel import LEAST_POWER, MelStream
from dinsift.report.section import Section
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import Pair

_SHOWN = 6
_LONGEST_SECONDS = 30
_BANDS = 64
_RANGE_DB = 60


class Misrecognition(NamedTuple):
    file: str
    condition: str
    said: str
    heard: list[tuple[str, tuple[Pair, ...]]]
    """Each system has its aligned words here."""
    spectrogram: bytes
    sound: bytes


def worst_recordings(section: Section) -> Iterator[Misrecognition]:
    """Rank them by their errors in all systems and conditions. Each is shown in its own worst condition."""
    cases, errors = section.cases, np.sum([each.errors for each in section.overview], axis=0)
    recordings = np.unique([case.recording.origin for case in cases.all], return_inverse=True)[1]
    totals = np.bincount(recordings, errors)
    for recording in np.argsort(-totals, kind="stable")[: min(_SHOWN, np.count_nonzero(totals))]:
        place = int(np.argmax(errors * (recordings == recording)))
        case = cases.all[place]
        sound = cases.sound(case)[: _LONGEST_SECONDS * MIXING_RATE]
        heard = [
            (each.name, cases.aligner.pairs(case.recording.words, words))
            for each in section.overview
            if (words := each.heard[place]) is not None
        ]
        yield Misrecognition(
            case.recording.path.name,
            case.condition.label,
            " ".join(case.recording.words),
            heard,
            _spectrogram(sound),
            encode_audio(sound, MIXING_RATE, "flac"),
        )


def _spectrogram(sound: Floats) -> bytes:
    powers = MelStream(MIXING_RATE, _BANDS).push(np.pad(sound, MIXING_RATE // 100), last=True)
    levels, content = 10 * np.log10(powers[:, :-1].T + LEAST_POWER), io.BytesIO()
    imsave(content, levels, levels.max() - _RANGE_DB, cmap="magma", format="png", origin="lower")
    return content.getvalue()

"""Connected strings to test on are joined from a corpus of single words."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dinsift.audio.files import encode_audio
from dinsift.audio.vad import speech_frames, speech_power
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.table import write_manifest
from dinsift.errors import CorpusError
from dinsift.files import write_atomically
from dinsift.units import HOP, MIXING_RATE, Floats

_SPEECH_RMS = 0.05
_FLOOR_RMS = 0.0002
_MOST_TAKES = 7
_MARGIN = np.zeros(round(0.3 * MIXING_RATE), np.float32)


def write_strings(singles: Sequence[Recording], folder: Path, strings_a_speaker: int) -> Path:
    """Join one to seven trimmed, levelled takes of one speaker for each string, and return the manifest."""
    rows = []
    for number, (sound, takes) in enumerate(_strings(singles, strings_a_speaker), start=1):
        write_atomically(folder / f"string{number:05}.wav", encode_audio(sound, MIXING_RATE, "wav"))
        text = " ".join(word for take in takes for word in take.words)
        rows.append((f"string{number:05}.wav", text, takes[0].speaker))
    write_manifest(manifest := folder / "strings.tsv", rows)
    return manifest


def _strings(singles: Sequence[Recording], count: int) -> Iterator[tuple[Floats, list[Recording]]]:
    rng = np.random.default_rng(0)
    for speaker in sorted({recording.speaker for recording in singles}):
        takes = [recording for recording in singles if recording.speaker == speaker]
        for _ in range(count):
            drawn = [takes[at] for at in rng.integers(len(takes), size=rng.integers(1, _MOST_TAKES + 1))]
            sound = np.concatenate([_MARGIN, *map(_trimmed, drawn), _MARGIN])
            yield sound + rng.normal(0, _FLOOR_RMS, len(sound)), drawn


def _trimmed(take: Recording) -> Floats:
    samples = take.read(MIXING_RATE)
    if not speech_power(samples):
        raise CorpusError(f"{take.origin}: {take.path} is silent")
    loud = speech_frames(samples)
    speech = samples[loud[0] * HOP : (loud[-1] + 1) * HOP]
    return speech * np.float32(_SPEECH_RMS / np.sqrt(speech_power(speech)))

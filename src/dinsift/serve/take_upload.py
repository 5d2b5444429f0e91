"""Validates a take or a noise recording that the page uploads."""

import tempfile
from pathlib import Path

import numpy as np

from dinsift.audio.files import read_audio
from dinsift.audio.pipes import Copy
from dinsift.data.workspace.takes import SILENT, has_speech, take_fault
from dinsift.errors import AudioError
from dinsift.units import MIXING_RATE
from dinsift.video.mouths import Video
from dinsift.video.reading import read_mouths

SUFFIXES_BY_MEDIA_TYPE = {"audio/wav": ".wav", "video/webm": ".webm", "video/mp4": ".mp4"}
_MAX_SECONDS = 60
_MIN_SPEECH_SECONDS_IN_NOISE = 0.5  # the VAD has brief false alarms in a long noise recording
_NO_FACE = "no face was found; look at the camera, in good light"
_SPEECH_IN_NOISE = "someone speaks in it, and the model would learn to ignore that"


def find_recording_defect(content: bytes, suffix: str, temp_parent: Path, *, is_noise: bool) -> str | None:
    """Return a defect that the user may override. Raise `AudioError` if the recording is unusable."""
    with tempfile.TemporaryDirectory(prefix=".checking-", dir=temp_parent) as directory:
        file = Path(directory) / "recording"
        file.write_bytes(content)
        source = Copy(file, "the recording")
        samples = read_audio(source, MIXING_RATE, longest=_MAX_SECONDS)
        lacks_face = suffix != ".wav" and all(mouth.picture is None for mouth in read_mouths(Video(source)))
    if len(samples) < MIXING_RATE // 10 or not np.ptp(samples):
        raise AudioError("there is no sound at all; is the microphone muted?")
    if is_noise:
        return _SPEECH_IN_NOISE if has_speech(samples, _MIN_SPEECH_SECONDS_IN_NOISE) else None
    return take_fault(samples) or (SILENT if not has_speech(samples) else _NO_FACE if lacks_face else None)

"""Noise is added to speech at a stated signal-to-noise ratio (SNR).

The SNR is speech power over noise power, at 16 kHz. Speech power is the mean of the 10 ms frames within
25 dB of the loudest, so that the silence around the words does not count.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dinsift.audio.files import SOUND_SUFFIXES, read_audio
from dinsift.audio.vad import active_frames, speech_power
from dinsift.errors import AudioError, SettingsError
from dinsift.files import PathLike
from dinsift.units import HOP, MIXING_RATE, Floats, db_to_power

_DIGITAL_SILENCE_DB = 70  # below the loudest frame; lossy codecs do not keep zeros exact
_WIDEST_SNR_DB = 100


@dataclass(frozen=True, eq=False)
class Noise:
    name: str
    samples: Floats


@dataclass(frozen=True)
class Mixture:
    """A mixture describes noisy speech: which noise, from where in it, and how loud."""

    noise: Noise
    offset: int
    snr_db: float

    @classmethod
    def draw(cls, noise: Noise, snr_db: float, length: int, rng: np.random.Generator) -> Mixture:
        """Start anywhere that leaves `length` samples; a noise too short for that will loop."""
        check_snr(snr_db)
        spare = len(noise.samples) - length
        return cls(noise, int(rng.integers(spare + 1 if spare >= 0 else len(noise.samples))), snr_db)

    def render(self, speech: Floats) -> Floats:
        excerpt = looped(self.noise.samples, self.offset, len(speech))
        return speech + at_power(excerpt, speech_power(speech) / db_to_power(self.snr_db))


def check_snr(snr_db: float) -> None:
    if not abs(snr_db) <= _WIDEST_SNR_DB:
        raise SettingsError(
            f"an SNR must be between -{_WIDEST_SNR_DB} and {_WIDEST_SNR_DB} dB, not {snr_db:g}"
        )


def looped(samples: Floats, offset: int, length: int) -> Floats:
    excerpt = samples[offset : offset + length]
    missing = length - len(excerpt)
    return np.concatenate([excerpt, np.resize(samples, missing)]) if missing else excerpt


def at_power(samples: Floats, power: float) -> Floats:
    """Return `samples` without their DC offset, scaled to a mean square of `power`."""
    if len(samples) == 0:
        return samples
    centred: Floats = samples - samples.mean()
    present = float(centred @ centred) / len(centred)
    return centred * np.float32(math.sqrt(power / present) if present > 0 else 0)


def read_noises(paths: PathLike | Iterable[PathLike]) -> list[Noise]:
    """Return one noise for each file named, and for each sound file in or below a folder named."""
    files = noise_files(paths)
    stems = [file.stem for file in files]
    return [_read_noise(file, file.stem if stems.count(file.stem) == 1 else str(file)) for file in files]


def noise_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    listed = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    return list(dict.fromkeys(file for path in listed for file in sound_files(Path(path))))


def sound_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SOUND_SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise AudioError(f"{path}: this folder holds no sound files")
    return files


def _read_noise(path: Path, name: str) -> Noise:
    """Stretches of digital silence are cut out: a mixture that fell on one would be clean speech."""
    samples = read_audio(path, MIXING_RATE)
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    sounding = active_frames(frames.var(axis=1), _DIGITAL_SILENCE_DB, np.finfo(np.float32).tiny.item())
    if not len(sounding):
        raise AudioError(f"{path}: this noise is silent, so it cannot be mixed at any SNR")
    return Noise(name, frames[sounding].ravel())

"""The front end turns audio into named features, block by block."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from dinsift.audio.resampling import Resampler
from dinsift.features import lips, spectrum
from dinsift.features.cmvn import context_frames
from dinsift.features.lips import LipStream
from dinsift.features.mel import LEAST_POWER, MelStream, PowerObserver
from dinsift.features.mfcc import DIMENSIONS, mfcc
from dinsift.features.settings import FeatureSettings
from dinsift.features.sliding import Sliding
from dinsift.features.surroundings import NEIGHBOUR_REACH, level_context_frames, surroundings
from dinsift.features.waveform import WaveformStream
from dinsift.units import Floats

type Features = Mapping[str, Floats]
"""These are blocks of `(frames, dimensions)` by name. Each name continues where its previous block ended."""


def lookahead_frames(settings: FeatureSettings, wanted: Collection[str]) -> int:
    _, cepstra = _context(settings, wide="surroundings" in wanted)
    views = spectrum.lookahead_frames(settings.spectrum_lead)
    return max(
        ("mfcc" in wanted) * cepstra,
        ("spectrum" in wanted) * views,
        ("lips" in wanted) * lips.lookahead_frames(settings),
    )


def _context(settings: FeatureSettings, *, wide: bool) -> tuple[int, int]:
    behind, ahead = context_frames(settings)
    if not wide:
        return behind, ahead
    level_behind, level_ahead = level_context_frames(online=settings.online_context)
    later = 0 if settings.online_context else NEIGHBOUR_REACH
    return max(behind + NEIGHBOUR_REACH, level_behind), max(ahead + later, level_ahead)


class FrontEnd:
    """It gives the features that are `wanted`, and perhaps others.

    `waveform` and `mel` (band powers) come at once and `spectrum` soon; `mfcc` and `surroundings` come when
    normalisation has seen enough. With `lips`, their features come too. `seen` is then 1 where there was a
    mouth, and `heard` where there was any sound.
    """

    def __init__(
        self,
        settings: FeatureSettings,
        sample_rate: float,
        wanted: Collection[str] = ("mel", "mfcc"),
        lips: LipStream | None = None,
        on_powers: PowerObserver | None = None,
    ) -> None:
        self._lips, self._on_powers = lips, on_powers
        self._paths: list[_Cepstra | _Spectrum] = []
        if any(name in wanted for name in ("mel", "mfcc", "surroundings")):
            self._paths.append(_Cepstra(settings, sample_rate, wide="surroundings" in wanted))
        if "spectrum" in wanted or not self._paths:  # there are always powers to observe
            self._paths.append(_Spectrum(sample_rate, settings.spectrum_lead))
        self._waveform = WaveformStream(sample_rate) if "waveform" in wanted else None

    def push(self, samples: Floats, *, last: bool) -> Features:
        features: dict[str, Floats] = {}
        for path in self._paths:
            powers = path.bands.push(samples, last=last)
            features |= path.push(powers, last=last)
        if self._waveform:
            features["waveform"] = self._waveform.push(samples, last=last)
        if self._on_powers:
            self._on_powers(powers)
        if self._lips:
            features |= self._lips.push(len(powers), last=last)
            features["heard"] = np.asarray(
                powers[:, :-1].max(axis=1, keepdims=True) > LEAST_POWER, np.float32
            )
        return features


class _Bands:
    def __init__(self, from_rate: float, to_rate: int, mel: MelStream) -> None:
        self._resampler, self._mel = Resampler(from_rate, to_rate), mel

    def push(self, samples: Floats, *, last: bool) -> Floats:
        return self._mel.push(self._resampler.push(samples, last=last), last=last)


class _Cepstra:
    def __init__(self, settings: FeatureSettings, sample_rate: float, *, wide: bool) -> None:
        self.bands = _Bands(sample_rate, settings.sample_rate, MelStream(settings.sample_rate))
        self._wide = wide
        behind, ahead = _context(settings, wide=wide)
        self._mfcc = Sliding(
            partial(_wide_mfcc if wide else mfcc, settings=settings), behind=behind, ahead=ahead
        )

    def push(self, powers: Floats, *, last: bool) -> Features:
        frames = self._mfcc.push(powers, last=last)
        features = {"mel": powers[:, :-1], "mfcc": frames[:, :DIMENSIONS]}
        return features | {"surroundings": frames[:, DIMENSIONS:]} if self._wide else features


class _Spectrum:
    def __init__(self, sample_rate: float, lead: int) -> None:
        self.bands = _Bands(
            sample_rate, spectrum.SAMPLE_RATE, MelStream(spectrum.SAMPLE_RATE, spectrum.BANDS)
        )
        self._views = spectrum.spectrum_stream(lead)

    def push(self, powers: Floats, *, last: bool) -> Features:
        return {"spectrum": self._views.push(powers, last=last)}


def _wide_mfcc(powers: Floats, settings: FeatureSettings) -> Floats:
    cepstra = mfcc(powers, settings)
    return np.hstack([cepstra, surroundings(powers, cepstra, online=settings.online_context)])


def muted(features: Features) -> Features:
    """Return them as they would be without any sound. Where `mel` is silent, no cepstra are read."""
    silences: Features = {"mel": np.zeros(1, np.float32), "spectrum": spectrum.OF_SILENCE}
    return {
        name: np.broadcast_to(silences[name], frames.shape).copy() if name in silences else frames
        for name, frames in features.items()
    }


def features_of(samples: Floats, sample_rate: float, settings: FeatureSettings) -> Features:
    """Return the `mel` and `mfcc` of a whole recording."""
    return FrontEnd(settings, sample_rate).push(samples, last=True)

"""Audio files are read as mono float32. A file is read whole, or the caller is told what is missing."""

import io
import logging
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile

from dinsift.audio.pipes import copied, is_pipe, opened_pipe
from dinsift.audio.raw import SUFFIX_FORMATS, RawAudio, format_by_suffix
from dinsift.audio.resampling import Resampler, check_sample_rate, resample
from dinsift.audio.samples import Downmixer
from dinsift.audio.signatures import file_starts, is_encoded
from dinsift.audio.sndfile import SndfileTrack
from dinsift.errors import AudioError
from dinsift.files import PathLike, describe
from dinsift.units import Floats, Seconds

SOUND_SUFFIXES = {
    *".wav .w64 .rf64 .flac .ogg .oga .opus .spx .mp3 .mp2 .aif .aiff .aifc .au .caf .sph .wv1 .wv2".split(),  # noqa: SIM905
    *".m4a .m4b .aac .ac3 .amr .3gp .wma .wv .mka .mp4 .m4v .mov .mkv .webm .ogv .avi .mpg .flv".split(),  # noqa: SIM905
    *SUFFIX_FORMATS,
}
_WHOLE = (0, math.inf)
_NEVER = 1e9
_SEGMENT_SLACK = 0.5  # as Kaldi allows
_BLOCK_SECONDS = 20

_log = logging.getLogger(__name__)


class TooLongError(AudioError):
    """A recording is longer than the caller allows."""


class Track(Protocol):
    """A track is the audio of one file, as one library decodes it."""

    sample_rate: int
    duration: Seconds
    """This may be an estimate, or zero where nothing is stated."""
    notes: list[str]
    has_video: bool

    def seek(self, sample: int) -> int:
        """Go to `sample` or to some place before it, and return that place."""

    def pieces(self) -> Iterator[Floats]:
        """Yield `(time, channels)` to the end."""

    def close(self) -> None: ...


class AudioFile:
    """A recording is read block by block, so that its length does not matter."""

    def __init__(self, path: PathLike, channel: int | None = None) -> None:
        """Without a `channel`, all are averaged."""
        self._path, self._channel, self._stack = path, channel, ExitStack()
        self._first = self._stack.enter_context(closing(self._open_first()))
        self.sample_rate, self.duration = self._first.sample_rate, self._first.duration
        self.notes: list[str] = []
        """They say what was not read. It is complete once all blocks are."""

    def _open_first(self) -> Track:
        try:
            return _open_track(self._path)
        except AudioError:  # a reader may stumble over a second file, after the first
            if not (
                os.access(self._path, os.R_OK)
                and Path(self._path).is_file()
                and (starts := file_starts(Path(self._path)))[1:]
            ):
                raise
        with Path(self._path).open("rb") as file, copied(file, str(self._path), size=starts[1]) as part:
            return _open_track(part)

    def __enter__(self) -> AudioFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def blocks(self, longest: Seconds = math.inf, span: tuple[Seconds, Seconds] = _WHOLE) -> Iterator[Floats]:
        """Yield the samples from the start of the `span` to its end."""
        refusal = TooLongError(f"{self._path}: longer than {longest:g} s; cut it into shorter recordings")
        if min(self.duration, span[1]) - span[0] > longest + 1:  # some headers only estimate the duration
            raise refusal
        first, last = (round(min(time, _NEVER) * self.sample_rate) for time in span)
        starts = (0,) if isinstance(self._path, RawAudio) else file_starts(Path(self._path))
        position = self._first.seek(first) if first and len(starts) == 1 else 0
        decoded = self._mono(self._first) if len(starts) == 1 else self._joined(starts)
        for block in self._stack.enter_context(closing(decoded)):
            part, position = block[max(first - position, 0) : last - position], position + len(block)
            if min(position, last) - first > longest * self.sample_rate:
                raise refusal
            yield part
            if position >= last:
                return
        ended = position / self.sample_rate
        if span != _WHOLE and ended < (span[0] if math.isinf(span[1]) else span[1] - _SEGMENT_SLACK):
            raise AudioError(f"{self._path}: it ends at {ended:.1f} s, before the segment does")

    def _joined(self, starts: Iterable[int]) -> Generator[Floats]:
        """Files that were joined end to end, as by `cat`, are read one by one."""
        with Path(self._path).open("rb") as file:
            for start, end in pairwise([*starts, Path(self._path).stat().st_size]):
                with (
                    copied(file, str(self._path), size=end - start) as part,
                    closing(_open_track(part)) as track,
                ):
                    yield from self._mono(track)

    def _mono(self, track: Track) -> Generator[Floats]:
        try:
            check_sample_rate(self.sample_rate)
            downmixer, resampler = Downmixer(), Resampler(track.sample_rate, self.sample_rate)
            for block in _gathered(track.pieces(), _BLOCK_SECONDS * track.sample_rate):
                yield resampler.push(downmixer.push(self._chosen(block)), last=False)
            if len(rest := resampler.flush()):
                yield rest
        except AudioError as cause:
            raise AudioError(f"{self._path}: {str(cause).removeprefix(f'{self._path}: ')}") from cause
        finally:
            self.notes += [note for note in track.notes if note not in self.notes]

    def _chosen(self, block: Floats) -> Floats:
        # Corpora also number microphones that have a file each.
        if self._channel is None or block.shape[1] == 1:
            return block
        if self._channel >= block.shape[1]:
            raise AudioError(f"it has no channel {self._channel}; its {block.shape[1]} are counted from 0")
        return block[:, self._channel : self._channel + 1]


def _open_track(path: PathLike) -> Track:
    try:
        path = _with_stated_format(path)
        if not isinstance(path, RawAudio) and (track := SndfileTrack.open(path)):
            return track
    except OSError as cause:
        raise AudioError(f"{path}: {describe(cause)}") from cause
    from dinsift.audio.ffmpeg import ContainerTrack  # FFmpeg is slow to import

    return ContainerTrack(path)


def _with_stated_format(path: PathLike) -> PathLike:
    """A header outranks what the suffix or the user says, as one batch may hold files of both kinds."""
    if is_pipe(path) or Path(path).is_char_device():
        raise AudioError(f"{path}: this is a pipe or a device; save the sound to a file first")
    with Path(path).open("rb") as file:
        if is_encoded(file.read(64)):
            return path.path if isinstance(path, RawAudio) else path
    return path if isinstance(path, RawAudio) else format_by_suffix(path) or path


def is_sound_only(path: PathLike) -> bool:
    if is_pipe(path):
        return True
    with closing(_open_track(path)) as track:
        return not track.has_video


def _gathered(pieces: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Join a codec's short pieces into blocks of about `size` samples that have the same channels."""
    held: list[Floats] = []
    count = 0
    for piece in pieces:
        if held and piece.shape[1] != held[0].shape[1]:
            yield np.concatenate(held)
            held, count = [], 0
        held.append(piece)
        if (count := count + piece.size) >= size:
            yield np.concatenate(held)
            held, count = [], 0
    if held:
        yield np.concatenate(held)


def read_audio(
    path: PathLike,
    sample_rate: int,
    *,
    longest: Seconds = math.inf,
    span: tuple[Seconds, Seconds] = _WHOLE,
    channel: int | None = None,
) -> Floats:
    with ExitStack() as stack:
        source = stack.enter_context(opened_pipe(path, copy=True)) if is_pipe(path) else path
        assert not isinstance(source, tuple)
        file = stack.enter_context(AudioFile(source, channel))
        samples = np.concatenate([np.zeros(0, np.float32), *file.blocks(longest, span)])
    for note in file.notes:
        _log.warning("%s: %s", path, note)
    return resample(samples, file.sample_rate, sample_rate)


def encode_audio(samples: Floats, sample_rate: int, kind: str) -> bytes:
    """Return a file of the `kind` that a suffix names. The level is turned down if it would clip."""
    peak, encoded = float(np.abs(samples).max(initial=0)), io.BytesIO()
    try:
        soundfile.write(encoded, samples / max(1.0, peak / 0.99), sample_rate, format=kind)
    except (ValueError, TypeError, soundfile.LibsndfileError) as cause:
        raise AudioError(f"cannot write a .{kind} file; end the name with .wav or .flac") from cause
    return encoded.getvalue()

"""FFmpeg reads audio and pictures on one clock, which starts with the file."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from dinsift.audio.raw import HOW_TO_CONVERT, HOW_TO_STATE, RawAudio
from dinsift.audio.sndfile import CUT_OFF
from dinsift.audio.wav import outruns_header
from dinsift.errors import AudioError
from dinsift.files import PathLike, describe
from dinsift.units import Floats, Seconds

MAX_VIDEO_SIDE = 8192
CODEC_OPTIONS = {"max_pixels": str(MAX_VIDEO_SIDE**2)}
"""They apply to the decoders that probe a file, and must be set again on one that reads pictures."""
LONGEST_GAP_SECONDS = 600
# Playlists and their like are not listed, and no protocol is, so a file can never lead to another file or a URL.
_DEMUXERS = (
    "mov,matroska,mxf,avi,mpeg,mpegts,flv,asf,ogg,nut,yuv4mpegpipe,rm,"
    "mp3,aac,loas,ac3,eac3,dts,amr,flac,wv,tta,ape,shn,wav,w64,caf,aiff,au,voc,nistsphere,ircam,sox"
)
_CONTAINER_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
_SOUNDLESS_RATE = 16_000
_CLOCK_SLACK_SECONDS = 0.02
_RESTART_SECONDS = 1
_DURATION_SLACK_SECONDS = 0.3
_TAG = re.compile(rb"ID3[\x02-\x04]\0|TAG")  # where two files meet; a decoder takes it for damage
_MP3_HEAD_BYTES = 2**18  # the first frame may follow a picture
# Only this optional header says how long an MP3 is: in frames, and then in bytes.
_XING = re.compile(rb"(?s)\0{8}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)")


@contextmanager
def open_container(path: PathLike) -> Iterator[Any]:
    try:
        if not Path(path).stat().st_size:
            raise AudioError(f"{path}: cannot be read as sound or video; the file is empty")
        demuxer = path.encoding if isinstance(path, RawAudio) else None
        options = _build_container_options(path)
        with (
            Path(path).open("rb") as file,
            av.open(file, "r", demuxer, options=CODEC_OPTIONS, container_options=options) as container,
        ):
            yield container
    except av.FFmpegError as cause:
        raise _unreadable(path) from cause
    except OSError as cause:
        raise AudioError(f"{path}: {describe(cause)}") from cause


def _build_container_options(path: PathLike) -> dict[str, str]:
    """PyAV warns of each option that the demuxer does not have."""
    if not isinstance(path, RawAudio):
        return _CONTAINER_OPTIONS | ({"ignore_length": "1"} if outruns_header(path) else {})
    options = _CONTAINER_OPTIONS | {"format_whitelist": path.encoding}
    if path.encoding != "g722":  # it is always at 16 kHz
        options["sample_rate"] = str(path.sample_rate)
    if path.encoding not in ("g722", "gsm"):  # they are always mono
        options["ch_layout"] = f"{path.channels}c"
    return options


def _unreadable(path: PathLike) -> AudioError:
    return AudioError(
        f"{path}: cannot be read as sound or video; it is damaged, or of an unknown kind",
        cli_remedy=HOW_TO_STATE,
        ui_remedy=HOW_TO_CONVERT,
    )


def video_streams(container: Any) -> list[Any]:
    return [
        each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic
    ]


def default_first(streams: Any) -> list[Any]:
    """Order the streams as a player would choose among them."""
    return sorted(streams, key=lambda each: not each.disposition & av.stream.Disposition.default)


def _decoded(container: Any, stream: Any, notes: list[str]) -> Iterator[tuple[Seconds | None, Any]]:
    """Yield frames with their stamps. A damaged packet costs only its own moment, and a note."""
    stamps: deque[Seconds] = deque()
    damage = f"its {stream.type} is damaged or cut off, and some was left out"
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if damage not in notes and not _TAG.search(bytes(packet)):
                notes.append(damage)
            continue
        # AVI stamps its packets in the order of decoding, which is not that of showing.
        if container.format.name == "avi" and stream.type == "video" and packet.dts is not None:
            stamps.append(float(packet.dts * stream.time_base))
        for frame in frames:
            yield stamps.popleft() if stamps else frame.time, frame


def timed_frames(
    path: PathLike, container: Any, stream: Any, notes: list[str], time: Seconds = 0.0
) -> Iterator[tuple[Seconds, Any]]:
    origin = (container.start_time or 0) / av.time_base
    for stamp, frame in _decoded(container, stream, notes):
        before, time = time, time if stamp is None else stamp - origin
        if time < before - _RESTART_SECONDS:  # recordings joined end to end
            origin, time = origin + time - before, before
        if time - before > LONGEST_GAP_SECONDS:
            raise AudioError(f"{path}: its clock jumps by over {LONGEST_GAP_SECONDS} s after {before:.1f} s")
        yield time, frame


class ContainerTrack:
    """This is the default audio track of a file. A silent video has one too, of no length."""

    def __init__(self, path: PathLike) -> None:
        self._path, self._start = path, 0
        with open_container(path) as container:
            tracks = default_first(container.streams.audio)
            self.has_video = bool(video_streams(container))
            if tracks and not tracks[0].codec_context:
                raise AudioError(f"{path}: its sound has an unknown codec")
            if not tracks and not self.has_video:
                raise AudioError(f"{path}: holds no sound and no video that can be read")
            self._index, self._kind = tracks[0].index if tracks else None, container.format.name
            self.sample_rate: int = tracks[0].codec_context.rate if tracks else _SOUNDLESS_RATE
            self.duration: Seconds = (container.duration or 0) / av.time_base
        if not self.sample_rate:
            raise _unreadable(path)
        self.notes = [f"it has {len(tracks)} audio tracks; the default one was heard"] * (len(tracks) > 1)

    def close(self) -> None:
        """Nothing stays open between calls."""

    def seek(self, sample: int) -> int:
        """Only MP3 has a clock that survives a seek to the sample. Its decoder needs a run-up."""
        within = min(sample, round(self.duration * self.sample_rate))
        self._start = max(within - 2 * self.sample_rate, 0) if self._kind == "mp3" else 0
        return self._start

    def pieces(self) -> Iterator[Floats]:
        """Gaps in the clock become silence, or the lips would drift from the sound."""
        if self._index is None:
            return
        if self._kind == "mp3" and _is_truncated_mp3(self._path):
            raise AudioError(f"{self._path}: {CUT_OFF}")
        rate, position, kind, converter = self.sample_rate, self._start, None, av.AudioResampler()
        with open_container(self._path) as container:
            stream = container.streams[self._index]
            if position:
                container.seek(round((position / rate + 1) / stream.time_base), stream=stream)
            for time, frame in timed_frames(self._path, container, stream, self.notes, position / rate):
                if kind != (kind := (frame.format.name, frame.layout.name, frame.rate)):
                    converter = av.AudioResampler("flt", rate=rate)
                channels = frame.layout.nb_channels
                if (gap := round(time * rate) - position) > _CLOCK_SLACK_SECONDS * rate:
                    position += gap
                    for start in range(0, gap, rate):
                        yield np.zeros((min(gap - start, rate), channels), np.float32)
                for converted in converter.resample(frame):
                    position += converted.samples
                    yield np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)
            self._check_length(container, stream, position / rate)

    def _check_length(self, container: Any, stream: Any, ended: Seconds) -> None:
        if self.notes and not ended:
            raise _unreadable(self._path)
        # Other kinds only estimate their duration.
        if not self._kind.startswith(("matroska", "mov", "flac", "wv", "tta", "nistsphere")):
            return
        origin = max(container.start_time or 0, 0) / av.time_base  # Matroska counts this in
        if len(container.streams) == 1:
            if ended < self.duration - origin - _DURATION_SLACK_SECONDS:
                raise AudioError(f"{self._path}: cut off after {ended:.1f} of {self.duration:.1f} s")
        elif ended < _stated_duration(stream) - origin - _DURATION_SLACK_SECONDS:
            self.notes.append(f"it is cut off after {ended:.1f} of {self.duration:.1f} s")


def _stated_duration(stream: Any) -> Seconds:
    """Return the track's own duration, as a video may outlast its sound. Matroska keeps it in a tag."""
    if found := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])
    return float((stream.duration or 0) * stream.time_base)


def _is_truncated_mp3(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        xing = _XING.search(file.read(_MP3_HEAD_BYTES))
    return bool(xing and 0.99 * int.from_bytes(xing[1]) > Path(path).stat().st_size)

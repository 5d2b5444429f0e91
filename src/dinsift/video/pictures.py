"""The pictures of a video are read on the same clock as its audio."""

import logging
from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from dinsift.audio.ffmpeg import (
    CODEC_OPTIONS,
    MAX_VIDEO_SIDE,
    default_first,
    open_container,
    timed_frames,
    video_streams,
)
from dinsift.errors import AudioError
from dinsift.files import PathLike
from dinsift.units import Seconds
from dinsift.video.mouths import SHORTEST_FRAME_SECONDS

type Image = NDArray[np.uint8]
_WORKING_SIDE = 960
_log = logging.getLogger(__name__)


def read_pictures(path: PathLike) -> Iterator[tuple[Seconds, Image]]:
    """Yield upright RGB pictures with square pixels, no larger and no more frequent than lip reading needs."""
    notes: list[str] = []
    with open_container(path) as container:
        for stream in default_first(video_streams(container))[:1]:
            if stream.codec_context is None:
                _log.warning("%s: its video has an unknown codec", path)
                return
            reformatter = VideoReformatter()
            previous_time = -np.inf
            for time, frame in _decode_bounded_frames(path, container, stream, notes):
                if time < previous_time + SHORTEST_FRAME_SECONDS:
                    continue
                previous_time = time
                size = np.array([frame.width * float(stream.sample_aspect_ratio or 1), frame.height])
                width, height = np.ceil(size * min(1, _WORKING_SIDE / size.max())).astype(int).tolist()
                picture = reformatter.reformat(
                    frame, width, height, "rgb24", interpolation="AREA"
                ).to_ndarray()
                yield time, np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
    for note in notes:
        _log.warning("%s: %s", path, note)


def _decode_bounded_frames(
    path: PathLike, container: Any, stream: Any, notes: list[str]
) -> Iterator[tuple[Seconds, av.VideoFrame]]:
    """Yield timed frames. The size can change within a stream, so the decoder and each frame are both checked."""
    size_error = AudioError(f"{path}: the video has a side of over {MAX_VIDEO_SIDE} pixels")
    decoder = stream.codec_context
    decoder.thread_count = 1
    decoder.options = dict(CODEC_OPTIONS)
    if max(decoder.width, decoder.height) > MAX_VIDEO_SIDE:
        raise size_error
    try:
        for time, frame in timed_frames(path, container, stream, notes):
            if max(frame.width, frame.height) > MAX_VIDEO_SIDE:
                raise size_error
            yield time, frame
    except av.ArgumentError as cause:  # FFmpeg's answer to a frame of over max_pixels
        raise AudioError(f"{size_error}, or an invalid size") from cause

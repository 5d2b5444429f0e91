"""A camera's pictures become mouths as they come, without waiting for later ones."""

from collections import deque
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from dinsift.audio.ffmpeg import MAX_VIDEO_SIDE
from dinsift.errors import AudioError
from dinsift.units import Seconds
from dinsift.video.mouths import SHORTEST_FRAME_SECONDS, Mouth

if TYPE_CHECKING:
    from dinsift.video.mouth_cutting import LiveCutter

_MOST_WAITING = 1500  # a minute, at the usual rate


class LiveMouths:
    """This iterator runs out whenever the camera has given nothing new, and then goes on."""

    def __init__(self) -> None:
        self._waiting: deque[Mouth] = deque()
        self._cutter: LiveCutter | None = None
        self.latest = Mouth(-np.inf, None)

    def accept(self, picture: ArrayLike, time: Seconds, *, mouth_only: bool) -> None:
        image = np.asarray(picture)
        if (
            image.dtype != np.uint8
            or image.shape[2:] != (3,)
            or not 0 < min(image.shape) <= max(image.shape) <= MAX_VIDEO_SIDE
        ):
            raise AudioError(
                f"a picture is an RGB array of uint8, shaped (height, width, 3), with sides of up to {MAX_VIDEO_SIDE};"
                f" this is {image.dtype}, shaped {image.shape}"
            )
        if not np.isfinite(time) or time < self.latest.time:
            raise AudioError(f"pictures must come in order of time, and this one is at {time:g} s")
        if len(self._waiting) >= _MOST_WAITING:
            raise AudioError(f"{_MOST_WAITING:,} pictures are waiting for their sound")
        if time >= self.latest.time + SHORTEST_FRAME_SECONDS:
            from dinsift.video.mouth_cutting import LiveCutter  # it needs the video extra

            self._cutter = self._cutter or LiveCutter()
            self.latest = self._cutter.cut(time, np.ascontiguousarray(image), mouth_only=mouth_only)
            self._waiting.append(self.latest)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Mouth:
        if not self._waiting:
            raise StopIteration
        return self._waiting.popleft()

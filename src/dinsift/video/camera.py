"""A camera is read through OpenCV. A video file can stand in for one."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from dinsift.errors import AudioError, needing_extra
from dinsift.units import Seconds
from dinsift.video.pictures import Image, read_pictures

with needing_extra("video", "the camera", AudioError):
    import cv2

_SIZE = (640, 480)
_MOST_WAITING = 60  # pictures; a machine that cannot keep up loses the oldest


class Camera(Protocol):
    def read(self, heard: Seconds, heard_at: float) -> list[tuple[Seconds, Image]]:
        """Return the new RGB pictures on the sound's clock, which said `heard` at the monotonic `heard_at`."""


class _Device:
    def __init__(self, capture: cv2.VideoCapture) -> None:
        self._capture, self._pictures = capture, deque[tuple[float, Image]](maxlen=_MOST_WAITING)
        self._latest, self.stop = -np.inf, threading.Event()
        self.thread = threading.Thread(target=self._film, daemon=True)

    def _film(self) -> None:
        while not self.stop.is_set():
            has_picture, picture = self._capture.read()
            if not has_picture:  # it was unplugged, and the sound goes on alone
                return
            self._pictures.append(
                (time.monotonic(), np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8))
            )

    def read(self, heard: Seconds, heard_at: float) -> list[tuple[Seconds, Image]]:
        pictures = []
        while self._pictures:
            taken_at, picture = self._pictures.popleft()
            self._latest = max(heard + taken_at - heard_at, self._latest)
            pictures.append((self._latest, picture))
        return pictures


class _Film:
    """It starts with the sound, and keeps its pace."""

    def __init__(self, path: Path) -> None:
        self._pictures = read_pictures(path)
        if not (first := next(self._pictures, None)):
            raise AudioError(f"{path}: this file has no video")
        self._next: tuple[Seconds, Image] | None = first

    def read(self, heard: Seconds, heard_at: float) -> list[tuple[Seconds, Image]]:
        pictures = []
        while self._next and self._next[0] <= heard:
            pictures.append(self._next)
            self._next = next(self._pictures, None)
        return pictures


@contextmanager
def open_camera(name: str) -> Iterator[Camera]:
    """`name` is a camera's number, the path of its device, or a video file."""
    if not (name.isdecimal() or Path(name).is_char_device()):
        yield _Film(Path(name))
        return
    capture = cv2.VideoCapture(int(name)) if name.isdecimal() else cv2.VideoCapture(name)
    if not capture.isOpened():
        raise AudioError(
            f"cannot open the camera {name}; is it plugged in, and free? The first has the number 0"
        )
    for key, value in zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), _SIZE, strict=True):
        capture.set(key, value)
    (device := _Device(capture)).thread.start()
    try:
        yield device
    finally:
        device.stop.set()
        device.thread.join(1)
        capture.release()

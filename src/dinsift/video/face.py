"""A face is detected, and then tracked from picture to picture.

A Haar cascade says where the face is, but jitters. Optical flow says how it moves, but drifts.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.errors import AudioError, needing_extra
from dinsift.units import Floats, Seconds
from dinsift.video.pictures import Image

with needing_extra("video", "finding a face", AudioError):
    import cv2
    import cv2.data

LOOK_SECONDS = 0.19
LOST_SECONDS = 0.7

_CASCADE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"
# The sides to which the picture is shrunk, in turn, until a face shows: large faces are much quicker to find.
_SEARCH_SIDES = (120, 320)
_NEARBY_FACE_PIXELS = 48
_NEARBY_REACH = 0.8
# Brow, eyes and nose, which speech does not move, in face widths from the centre.
_STEADY_POINTS = np.array([(x, y) for x in (-0.25, -0.12, 0, 0.12, 0.25) for y in (-0.22, -0.02, 0.1)])


class Sighting(NamedTuple):
    box: Floats
    """It has the x and y of the face's centre, and its width."""
    travel: Floats
    """This is the sum of all its movements so far, in the same terms."""
    confirmed: bool
    """It says whether the cascade looked at this picture and saw the face."""


class FaceTracker:
    """It follows the largest face until it is lost, and then looks for another."""

    def __init__(self, look_seconds: Seconds = LOOK_SECONDS) -> None:
        self._look_seconds = look_seconds
        self._cascade = cv2.CascadeClassifier(str(_CASCADE))
        self._previous: Image = np.zeros((0, 0), np.uint8)
        self._box: Floats | None = None
        self._travel = np.zeros(3)
        self._looked = self._seen = -np.inf

    def follow(self, time: Seconds, picture: Image) -> Sighting | None:
        grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
        if time - self._seen > LOST_SECONDS or grey.shape != self._previous.shape:
            self._box = None
        if self._box is not None:
            step = _flow(self._previous, grey, self._box)
            self._box, self._travel = self._box + step, self._travel + step
        self._previous, found = grey, None
        # A search of the whole picture is too slow to do more often.
        if time - self._looked >= (LOOK_SECONDS if self._box is None else self._look_seconds):
            self._looked = time
            rough = self._search(grey) if self._box is None else self._box
            if rough is not None and (found := self._find_near(grey, rough)) is not None:
                self._box, self._seen = found, time
        return None if self._box is None else Sighting(self._box, self._travel, found is not None)

    def _search(self, grey: Image) -> Floats | None:
        for side in _SEARCH_SIDES:
            scale = min(1, side / max(grey.shape))
            if min(grey.shape) * scale < 1:
                continue
            small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            if len(boxes := self._cascade.detectMultiScale(small, 1.15, 3)):
                return _largest(np.array(boxes)) / scale
        return None

    def _find_near(self, grey: Image, box: Floats) -> Floats | None:
        side = round(2 * _NEARBY_REACH * _NEARBY_FACE_PIXELS)
        region = np.append(box[:2], 2 * _NEARBY_REACH * box[2])
        least, most = round(0.75 * _NEARBY_FACE_PIXELS), round(1.35 * _NEARBY_FACE_PIXELS)
        boxes = self._cascade.detectMultiScale(
            cut_out(grey, region, (side, side)), 1.06, 3, minSize=(least, least), maxSize=(most, most)
        )
        if not len(boxes):
            return None
        return np.asarray(
            (_largest(np.array(boxes)) - [side / 2, side / 2, 0]) * region[2] / side + [*box[:2], 0]
        )


def _largest(boxes: Floats) -> Floats:
    left, top, width, _ = boxes[boxes[:, 2].argmax()]
    return np.array([left + width / 2, top + width / 2, width])


def _flow(before: Image, after: Image, box: Floats) -> Floats:
    points = (box[:2] + box[2] * _STEADY_POINTS).astype(np.float32)
    window = int(np.clip(box[2] / 8, 9, 31))
    moved, tracked, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(window, window), maxLevel=2
    )
    steps = (np.asarray(moved) - points)[np.ravel(tracked) == 1]
    return np.append(np.median(steps, axis=0), 0) if len(steps) else np.zeros(3)


def cut_out(picture: Image, box: Floats, size: tuple[int, int]) -> Image:
    """Return the part with the centre and the width of `box`, to a fraction of a pixel, as `size` (width, height)."""
    step = box[2] / size[0]
    # Sampled finely and then averaged, because a coarse sampling would alias.
    fine = max(1, round(step))
    width, height = size[0] * fine, size[1] * fine
    step /= fine
    mapping = np.array(
        [[step, 0, box[0] - 0.5 - step * (width - 1) / 2], [0, step, box[1] - 0.5 - step * (height - 1) / 2]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    part = cv2.warpAffine(picture, mapping, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_AREA), np.uint8)

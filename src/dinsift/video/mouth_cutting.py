"""A steady region of interest (ROI) around the mouth is cut out of each picture."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dinsift.units import Floats, Seconds
from dinsift.video.face import LOOK_SECONDS, LOST_SECONDS, FaceTracker, Sighting, cut_out
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth
from dinsift.video.pictures import Image

_TALLEST_MOUTH_VIDEO = 100
_BLANK_LEVELS = 8
# The mouth's box from the face's: half as wide, and centred at 83% of its height.
_MOUTH_OF_FACE = np.array([[1, 0, 0], [0, 1, 0.33], [0, 0, 0.5]])
_SMOOTHING_SECONDS = 2.0
# A camera has only the past to go by, so it looks more often, and forgets sooner.
_LIVE_LOOK_SECONDS = 0.075
_LIVE_FINDINGS = 6
_DRIFT_SECONDS = 0.15
# Only this much around the mouth waits for the smoothing, so that memory does not depend on the picture's size.
_PATCH = (WIDTH + 48, HEIGHT + 48)


class _Held(NamedTuple):
    time: Seconds
    face: Sighting | None
    patch: Image | None
    track: int
    """It changes each time that the face is found anew."""


def cut_mouths(pictures: Iterable[tuple[Seconds, Image]], *, mouth_only: bool) -> Iterator[Mouth]:
    remaining = iter(pictures)
    if (first := next(remaining, None)) is None:
        return
    if mouth_only or _is_mouth(first[1]):
        yield from (_whole_mouth(*each) for each in chain([first], remaining))
    else:
        yield from _from_faces(chain([first], remaining))


class LiveCutter:
    """The box moves with the flow at once, and drifts to the mean of the cascade's past findings."""

    def __init__(self) -> None:
        self._tracker, self._time = FaceTracker(_LIVE_LOOK_SECONDS), 0.0
        self._findings: deque[Floats] = deque(maxlen=_LIVE_FINDINGS)
        self._place = np.zeros(3)

    def cut(self, time: Seconds, picture: Image, *, mouth_only: bool) -> Mouth:
        if mouth_only or _is_mouth(picture):
            return _whole_mouth(time, picture)
        elapsed, self._time = time - self._time, time
        if (face := self._tracker.follow(time, picture)) is None or elapsed > LOST_SECONDS:
            self._findings.clear()
        if face is None:
            return Mouth(time, None)
        if not self._findings:
            self._place = face.box - face.travel
        if face.confirmed or not self._findings:
            self._findings.append(face.box - face.travel)
        self._place += min(elapsed / _DRIFT_SECONDS, 1) * (np.mean(self._findings, axis=0) - self._place)
        return Mouth(time, cut_out(picture, _MOUTH_OF_FACE @ (self._place + face.travel), (WIDTH, HEIGHT)))


def _is_mouth(picture: Image) -> bool:
    height, width, _ = picture.shape
    return bool(height <= min(_TALLEST_MOUTH_VIDEO, width - 1))


def _whole_mouth(time: Seconds, picture: Image) -> Mouth:
    height, width, _ = picture.shape
    whole = np.array([width / 2, height / 2, min(width, height * WIDTH / HEIGHT)])
    mouth = cut_out(picture, whole, (WIDTH, HEIGHT))
    return Mouth(time, mouth if np.ptp(mouth, axis=(0, 1)).max() > _BLANK_LEVELS else None)


def _from_faces(pictures: Iterable[tuple[Seconds, Image]]) -> Iterator[Mouth]:
    tracker, track, time = FaceTracker(), 0, 0.0
    waiting: deque[_Held] = deque()
    anchors: deque[_Held] = deque(maxlen=2 * int(_SMOOTHING_SECONDS / LOOK_SECONDS) + 2)
    for time, picture in pictures:
        face = tracker.follow(time, picture)
        if face is None or (face.confirmed and anchors and time - anchors[-1].time > LOST_SECONDS):
            track += 1
        waiting.append(_Held(time, face, face and cut_out(picture, _patch_box(face.box), _PATCH), track))
        if face and face.confirmed:
            anchors.append(waiting[-1])
        while waiting[0].time < time - _SMOOTHING_SECONDS:
            yield _steady_mouth(waiting.popleft(), anchors, time)
    for held in waiting:
        yield _steady_mouth(held, anchors, time)


def _patch_box(face: Floats) -> Floats:
    return np.asarray(_MOUTH_OF_FACE @ face * [1, 1, _PATCH[0] / WIDTH])


def _steady_mouth(held: _Held, anchors: Sequence[_Held], latest: Seconds) -> Mouth:
    """The box is the mean of the cascade's nearby findings, each moved by the flow from then to now."""
    own = [(each.time, each.face) for each in anchors if each.track == held.track and each.face]
    if held.face is None or held.patch is None or not own:
        return Mouth(held.time, None)
    times = np.array([time for time, _ in own])
    # After the last finding the face may be gone, unless the video ended before the next look was due.
    if held.time > times[-1] and latest - times[-1] >= LOOK_SECONDS:
        return Mouth(held.time, None)
    weights = np.maximum(1 - np.abs(times - held.time) / _SMOOTHING_SECONDS, 1e-6)
    box = np.average([face.box - face.travel for _, face in own], axis=0, weights=weights) + held.face.travel
    patch = _patch_box(held.face.box)
    centre = [_PATCH[0] / 2, _PATCH[1] / 2, 0]
    within = (_MOUTH_OF_FACE @ box - [*patch[:2], 0]) * _PATCH[0] / patch[2] + centre
    return Mouth(held.time, cut_out(held.patch, within, (WIDTH, HEIGHT)))

"""The visual features are ten principal components of the mouth for each colour, at the audio's frame rate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dinsift.features.deltas import deltas, with_deltas
from dinsift.features.familiarity import KnownFace, MovementStream
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.features.settings import FeatureSettings
from dinsift.features.sliding import Sliding
from dinsift.units import FRAMES_PER_SECOND, Floats, Seconds, seconds_to_frames
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth

COLOURS = 3
COMPONENTS = 10
STATIC = COLOURS * COMPONENTS
# Ten components hold no detail finer than this many pixels, and the covariance is 81 times smaller.
_CELL = 3
CELLS = (HEIGHT // _CELL) * (WIDTH // _CELL)

# The tracks of an ordinary video differ in length by up to this much.
SLACK_SECONDS = 0.25
_PADDING_SECONDS = 20
_WIDEST_GAP_SECONDS = 0.25
_OVERHANG_SECONDS = 0.06
_MEAN_REACH = seconds_to_frames(3)
_ONLINE_MEAN_LEAD = seconds_to_frames(0.08)
_DELTA_REACH = 4
SPEED_REACH = seconds_to_frames(0.05)
_MOTION_REACH = seconds_to_frames(0.25)
_ONLINE_MOTION_LEAD = seconds_to_frames(0.12)  # lips start to move before the voice does
_DARKEST = 0.02
_LEAST_CHANGE = 1e-3
_MOVEMENTS = 2
# A camera's pictures may come later than their sound. One that has given none for long has stopped.
_LATEST_SECONDS = 0.4
_STOPPED_SECONDS = 1


def cells(pictures: NDArray[np.uint8]) -> Floats:
    """Return `(pictures, colours, cells)` from 0 to 1, from `(pictures, 55, 81, colours)`."""
    rows = HEIGHT // _CELL
    blocks = pictures[:, : rows * _CELL].reshape(-1, rows, _CELL, WIDTH // _CELL, _CELL, COLOURS)
    sums = blocks.sum(axis=2, dtype=np.float32).sum(axis=3).reshape(-1, CELLS, COLOURS)
    return np.asarray(sums.transpose(0, 2, 1) / np.float32(255 * _CELL**2))


@dataclass(frozen=True, eq=False)
class Eigenlips:
    components: Floats
    """They are shaped `(colours, cells, components)`."""
    face: KnownFace
    """Its basis is the same, until the model learns another face."""
    state_means: Floats | None = None
    """These are each state's mean static features in training. A new face is mapped onto them."""

    def __post_init__(self) -> None:
        shapes = {self.components.shape, self.face.basis.shape}
        if shapes != {(COLOURS, CELLS, COMPONENTS)} or not np.isfinite(self.components).all():
            raise ValueError("the lips' components are impossible")
        if (means := self.state_means) is not None and not (
            means.shape[1:] == (STATIC,) and np.isfinite(means).all()
        ):
            raise ValueError("the states' mouths are impossible")

    def measure(self, mouths: Floats) -> Floats:
        """Return 30 components and the brightness for the `cells` of each picture."""
        projected = (mouths.transpose(1, 0, 2) @ self.components).transpose(1, 0, 2).reshape(-1, STATIC)
        return np.column_stack([projected, mouths.mean(axis=(1, 2))])


def at_frames(times: Floats, measures: Floats, frames: range) -> Floats:
    """Return the pictures' `measures`, interpolated by their times. A last column is 1 where a mouth was seen."""
    rows = np.zeros((len(frames), measures.shape[1] + 1), np.float32)
    if len(times):
        middles = (np.array(frames) + 0.5) / FRAMES_PER_SECOND
        bounded = np.concatenate([[-np.inf], times, [np.inf]])
        following = np.searchsorted(bounded, middles)
        since, until = middles - bounded[following - 1], bounded[following] - middles
        bridged = since + until <= _WIDEST_GAP_SECONDS
        nearest = np.where(since < until, middles - since, middles + until)
        at = np.where(bridged, middles, nearest)
        rows[:] = np.column_stack(
            [*(np.interp(at, times, column) for column in measures.T), np.ones(len(at))]
        )
        rows[~bridged & (np.minimum(since, until) > _OVERHANG_SECONDS)] = 0
    return rows


def lip_features(rows: Floats, settings: FeatureSettings) -> Floats:
    """Subtract the mean mouth from the rows of `at_frames`, and divide by the brightness. The last column stays.

    The mean takes away the face's own look and the exact place of the crop, and leaves how the mouth moves.
    """
    seen = rows[:, -1:]
    weights = seen * _recent_change(rows) if settings.online_context else seen
    mean = moving_mean(rows[:, :-1], _MEAN_REACH, weights + np.float32(1e-9), ahead=_mean_lead(settings))
    moves = seen * (rows[:, :STATIC] - mean[:, :STATIC]) / np.maximum(mean[:, STATIC:], _DARKEST)
    return np.hstack(
        [with_deltas(moves, _DELTA_REACH) if settings.lip_deltas else moves, seen], dtype=np.float32
    )


def _recent_change(rows: Floats) -> Floats:
    """The past is often a long wait, and a mouth may rest open or shut. So the frames in which it moves count more."""
    before = rows[np.maximum(np.arange(len(rows)) - _DELTA_REACH, 0)]
    change = np.linalg.norm((rows - before)[:, :STATIC], axis=1, keepdims=True)
    return np.asarray(before[:, -1:] * change + np.float32(_LEAST_CHANGE))


def _mean_lead(settings: FeatureSettings) -> int:
    return _ONLINE_MEAN_LEAD if settings.online_context else _MEAN_REACH


def lookahead_frames(settings: FeatureSettings) -> int:
    return _mean_lead(settings) + 2 * _DELTA_REACH


class LipStream:
    """It reads mouths only as far as the sound has come, so that memory stays flat.

    The `mouths` of a camera may run out, and go on later.
    """

    def __init__(self, eigenlips: Eigenlips, mouths: Iterable[Mouth], settings: FeatureSettings) -> None:
        self._eigenlips, self._mouths = eigenlips, iter(mouths)
        self._times: Floats = np.zeros(0)
        self._measures: Floats = np.zeros((0, _MOVEMENTS + STATIC + 1), np.float32)
        self._movements = MovementStream(eigenlips.face.basis)
        behind = 2 * _MEAN_REACH - _mean_lead(settings) + 3 * _DELTA_REACH
        self._features = Sliding(
            partial(lip_features, settings=settings), behind=behind, ahead=lookahead_frames(settings)
        )
        self._heard_frames = self.frames = self.seen_frames = 0
        self.padding: Seconds = 0
        self.latest: Seconds | None = None
        """This is the time of the last picture read."""

    def read_until(self, time: Seconds) -> None:
        times, measures = [self._times], [self._measures]
        while (self.latest is None or self.latest <= time) and (mouth := next(self._mouths, None)):
            self.latest = mouth.time
            if mouth.picture is not None:
                times.append(np.array([mouth.time]))
                own = cells(mouth.picture[None])
                movement = self._movements.push(mouth.time, own[0])
                measures.append(np.hstack([[movement], self._eigenlips.measure(own)]))
        self._times, self._measures = np.concatenate(times), np.concatenate(measures)

    def skip(self, count: int) -> None:
        """Start after so many frames."""
        self._heard_frames = self.frames = count

    def push(self, count: int, *, last: bool) -> dict[str, Floats]:
        """Go on by `count` frames of sound. Return `lips`, `seen`, and the two energies of the `movement`."""
        self._heard_frames += count
        self.read_until(self._heard_frames / FRAMES_PER_SECOND + _WIDEST_GAP_SECONDS)
        frames = range(self.frames, self._heard_frames if last else max(self._filmed_frames(), self.frames))
        rows = at_frames(self._times, self._measures, frames)
        needed = self._times >= frames.stop / FRAMES_PER_SECOND - _WIDEST_GAP_SECONDS
        self._times, self._measures = self._times[needed], self._measures[needed]
        self.frames, self.seen_frames = frames.stop, self.seen_frames + int(rows[:, -1].sum())
        features = self._features.push(rows[:, _MOVEMENTS:], last=last)
        return {"lips": features[:, :-1], "seen": features[:, -1:], "movement": rows[:, :_MOVEMENTS]}

    def padded(self, blocks: Iterable[Floats], sample_rate: float) -> Iterator[Floats]:
        """Yield the `blocks` of sound, and then silence for as long as the video goes on."""
        samples = 0
        for block in blocks:
            samples += len(block)
            yield block
        while True:
            self.read_until(samples / sample_rate + _PADDING_SECONDS)
            missing = min((self.latest or 0) - samples / sample_rate, _PADDING_SECONDS)
            if missing < SLACK_SECONDS:
                return
            self.padding += missing
            samples += (count := round(missing * sample_rate))
            yield np.zeros(count, np.float32)

    def _filmed_frames(self) -> int:
        """No picture is awaited for the frames before this one."""
        now = self._heard_frames / FRAMES_PER_SECOND
        if self.latest is None or not now - _STOPPED_SECONDS < self.latest < now:
            return self._heard_frames
        return int(max(self.latest, now - _LATEST_SECONDS) * FRAMES_PER_SECOND)


def lip_speeds(lips: Floats) -> Floats:
    """Return a column of the mouth's speeds."""
    return np.asarray(np.linalg.norm(deltas(lips[:, :STATIC], SPEED_REACH), axis=1, keepdims=True))


def lip_motion(lips: Floats, *, online: bool) -> Floats:
    """Return a column of the mouth's greatest speed around each frame.

    Lips rest for a moment within words, but not for long.
    """
    return -moving_minimum(-lip_speeds(lips), _MOTION_REACH, ahead=_motion_lead(online))


def motion_stream(*, online: bool) -> Sliding:
    lead = _motion_lead(online)
    behind = 2 * _MOTION_REACH - lead + SPEED_REACH
    return Sliding(partial(lip_motion, online=online), behind=behind, ahead=lead + SPEED_REACH)


def _motion_lead(online: bool) -> int:
    return _ONLINE_MOTION_LEAD if online else _MOTION_REACH

"""One speaker's takes are concatenated, so that single words are enough to learn word strings from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.audio.vad import active_frames, frame_powers
from dinsift.augment.synthetic_noise import filler_sound
from dinsift.data.shards import SPEECH_POWER
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, SILENCE
from dinsift.units import HOP, Floats, Ints, Seconds, db_to_power, seconds_to_frames

LONGEST_MARGIN = 3.0

_FADE = np.linspace(0, 1, HOP // 4, dtype=np.float32)
_PAUSE = SHORT_PAUSE.start
_EDGE_FRAMES = 3
_GAPLESS_SHARE = 0.6
_LONG_GAP_SHARE = 0.03
_FILLER_SHARE = 0.1
_CLIPPED_SHARE = 0.5
_LEVEL_SPREAD_DB = 2.0
_CLIPPING_DB = (12, 30)  # below a take's loudest frame
_SQUEEZED_FRAMES = 8


class Labelled(NamedTuple):
    """This is sound at the mixing rate, with a state for each frame."""

    samples: Floats
    states: Ints
    sources: Ints
    """Each frame has the number of the shard's frame that it came from, or -1 if it is synthetic."""


def join_takes(
    takes: Sequence[Labelled], rng: np.random.Generator, longest_margin: Seconds = LONGEST_MARGIN
) -> Labelled:
    """Some words follow at once and some after a pause, and the silence around them is of any length."""
    gaps = [_gap(rng) for _ in takes[1:]]
    margins = [_margin(longest_margin, rng), *gaps, _margin(longest_margin, rng)]
    pieces = []
    for place, take in enumerate(takes):
        before = margins[place] if place == 0 else margins[place] // 2
        after = margins[place + 1] if place == len(takes) - 1 else margins[place + 1] // 2
        pieces.append(_with_margins(take, before, after, rng))
    if rng.random() < _FILLER_SHARE:
        pieces.insert(rng.choice([0, len(pieces)]), _filler(rng))
    return end_to_end(pieces)


def wordless(rng: np.random.Generator) -> Labelled:
    return _filler(rng) if rng.random() < 0.3 else _silence(int(rng.integers(30, 500)))


def with_silence(take: Labelled, before: int, after: int) -> Labelled:
    return end_to_end([_silence(before), take, _silence(after)])


def _gap(rng: np.random.Generator) -> int:
    if (chance := rng.random()) < _GAPLESS_SHARE:
        return 0
    return seconds_to_frames(rng.uniform(0.3, 1.5) if chance > 1 - _LONG_GAP_SHARE else rng.exponential(0.15))


def _filler(rng: np.random.Generator) -> Labelled:
    """Return a sound that is no word, between two pauses."""
    sound = at_power(filler_sound(rng), SPEECH_POWER * db_to_power(rng.uniform(-15, 5)))
    filler = Labelled(
        sound, np.full(len(sound) // HOP, FILLER.start, np.int32), np.full(len(sound) // HOP, -1)
    )
    return with_silence(filler, *rng.integers(5, 30, 2).tolist())


def _silence(frames: int) -> Labelled:
    return Labelled(
        np.zeros(frames * HOP, np.float32), np.full(frames, _PAUSE, np.int32), np.full(frames, -1)
    )


def _margin(most: Seconds, rng: np.random.Generator) -> int:
    longest = rng.choice([0, 0.6, most], p=[0.15, 0.75, 0.1])
    return seconds_to_frames(rng.uniform(0, longest))


def _with_margins(take: Labelled, before: int, after: int, rng: np.random.Generator) -> Labelled:
    """The take's own background is used as far as it goes."""
    spoken: Ints = np.flatnonzero(take.states >= SILENCE.stop)
    if rng.random() < _CLIPPED_SHARE:
        take, spoken = _clipped(take, spoken, rng.uniform(*_CLIPPING_DB), before == 0, after == 0)
    start, stop = spoken[0] - before, spoken[-1] + 1 + after
    own = slice(max(start, 0), min(stop, len(take.states)))
    samples = take.samples[own.start * HOP : own.stop * HOP] * np.float32(
        10 ** (rng.normal(0, _LEVEL_SPREAD_DB) / 20)
    )
    samples[: len(_FADE)] *= _FADE
    samples[-len(_FADE) :] *= _FADE[::-1]
    middle = Labelled(samples, take.states[own], take.sources[own])
    return with_silence(middle, own.start - start, stop - own.stop)


def _clipped(take: Labelled, spoken: Ints, range_db: float, head: bool, tail: bool) -> tuple[Labelled, Ints]:
    """Within a string, words lack the faint start and the long fade that they have alone.

    The frames cut off give their states to the nearest that remain, so that no state is skipped.
    """
    loud = spoken[active_frames(frame_powers(take.samples)[spoken], range_db)]
    first, last = loud[0] if head else spoken[0], loud[-1] if tail else spoken[-1]
    inward = min(_SQUEEZED_FRAMES, (last - first) / 3)
    kept = np.arange(first, last + 1)
    inner = first + inward, last - inward
    source = np.interp(kept, [first, *inner, last], [spoken[0], *inner, spoken[-1]])
    states = take.states.copy()
    states[kept] = take.states[source.round().astype(int)]
    return take._replace(states=states), kept


def end_to_end(pieces: Sequence[Labelled]) -> Labelled:
    return Labelled(*map(np.concatenate, zip(*pieces, strict=True)))


def with_pause_edges(states: Ints) -> Ints:
    """Give the first and last states of silence to the frames whose deltas still reach into a sound."""
    quiet = states < SILENCE.stop
    edged = np.where(quiet, _PAUSE, states)
    changes = np.flatnonzero(np.diff(quiet, prepend=False, append=False))
    for start, stop in changes.reshape(-1, 2):
        if stop - start > 2 * _EDGE_FRAMES:
            edged[start : start + _EDGE_FRAMES] = SILENCE[0]
            edged[stop - _EDGE_FRAMES : stop] = SILENCE[-1]
    return edged

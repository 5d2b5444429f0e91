"""The flat start guesses from energy alone where the words are, and how many states they need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dinsift.audio.vad import frame_powers, word_frames
from dinsift.decoding.hmm.states import SILENCE, StateSet
from dinsift.settings import MOST_STATES_PER_WORD
from dinsift.units import Floats, Ints, seconds_to_frames

_SHORTEST_PAUSE = seconds_to_frames(0.15)
_FRAMES_PER_STATE = 2.0
_FEWEST_STATES = 3
_LETTERS_A_WORD = 1  # added to each spelling


class Token(NamedTuple):
    """A token is one spoken word, and the frames that it fills."""

    word: str
    frames: Ints


def guess_tokens(samples: Floats, words: Sequence[str]) -> list[Token]:
    """Share the loud frames among the words."""
    powers, loud = frame_powers(samples), word_frames(samples)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _SHORTEST_PAUSE) + 1)
    # There cannot be more stretches of speech than words; the weakest others are clicks and breaths.
    strongest = sorted(runs, key=lambda run: -np.sqrt(powers[run]).sum())[: len(words)]
    speech = np.sort(np.concatenate([np.arange(run[0], run[-1] + 1) for run in strongest]))
    if len(speech) < _FEWEST_STATES * len(words):
        speech = np.arange(len(powers))
    # Each word gets a few frames, and the rest by its spelling, which in any script is a rough guide to its length.
    shares = np.cumsum([len(word) + _LETTERS_A_WORD for word in words])
    least = min(_FEWEST_STATES, len(speech) // len(words))
    ends = least * np.arange(1, len(words) + 1) + (len(speech) - least * len(words)) * shares // shares[-1]
    return [Token(word, frames) for word, frames in zip(words, np.split(speech, ends[:-1]), strict=True)]


def spread_states(tokens: Sequence[Token], frame_count: int, states: StateSet) -> Ints:
    """Return an alignment in which a word's states share its frames equally, and so do those of each pause."""
    alignment = np.full(frame_count, -1, np.int32)
    for word, frames in tokens:
        alignment[frames] = _evenly(states.of_word(states.number(word)), len(frames))
    quiet = np.flatnonzero(alignment < 0)
    for pause in np.split(quiet, np.flatnonzero(np.diff(quiet) > 1) + 1):
        alignment[pause] = _evenly(SILENCE, len(pause))
    return alignment


def _evenly(chain: range, frames: int) -> Ints:
    return chain.start + (2 * np.arange(frames) + 1) * len(chain) // max(2 * frames, 1)


def state_count(durations: Sequence[int]) -> int:
    """A state takes a frame at least, so a word needs fewer states than its quick takes have frames."""
    count = min(np.median(durations) / _FRAMES_PER_STATE, 0.7 * np.percentile(durations, 5))
    return int(np.clip(round(count), _FEWEST_STATES, MOST_STATES_PER_WORD))

"""Some boundaries between words have to be moved in a way that Viterbi training cannot.

Where words always come in the same order of kinds, a first guess that gives the start of one word to the word
before it is never put right: the later word has no states for those frames. So each word is asked directly
whether it would explain the frames beyond its ends better than its neighbours do.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from dinsift.decoding.hmm.states import StateSet
from dinsift.features.mfcc import DIMENSIONS
from dinsift.models.gmm.flat_start import Token
from dinsift.models.gmm.model import moments
from dinsift.units import Floats

type Claims = Mapping[str, Sequence[int]]
"""Each word has the numbers of frames that it wins before its start and after its end."""

_BINS = 6
_BIN_FRAMES = 2
_FEWEST_KEPT = 4
_FEWEST_FRAMES = 30
# A Gaussian fits the frames that it was made from better than new ones, by about this much in all.
_OPTIMISM = 2 * DIMENSIONS * _BIN_FRAMES


def no_evidence(states: StateSet) -> Floats:
    """Return empty sums of the present log likelihood and of `[1, x, x²]`, indexed by `[word, end, bin]`."""
    return np.zeros((len(states.words), 2, _BINS, 2 + 2 * DIMENSIONS))


def add_evidence(
    sums: Floats, states: StateSet, tokens: Sequence[Token], frames: Floats, fits: Floats
) -> None:
    """`fits` has the log likelihood of each frame in the state that it is aligned with."""
    rows = np.column_stack([fits, moments(frames)])
    for left, right in _touching(tokens):
        for end, word, beyond in ((0, right.word, left.frames[::-1]), (1, left.word, right.frames)):
            asked = beyond[:-_FEWEST_KEPT][: _BINS * _BIN_FRAMES]
            np.add.at(sums[states.number(word), end], np.arange(len(asked)) // _BIN_FRAMES, rows[asked])


def find_claims(sums: Floats, states: StateSet, floors: Floats) -> Claims:
    """`floors` has the least variances of each state."""
    counts = sums[..., 1]
    means, squares = np.split(sums[..., 2:] / np.maximum(counts, 1)[..., None], 2, axis=-1)
    least = floors[[states.of_word(number).start for number in range(len(states.words))], None, None]
    spreads = squares - means**2
    variances = np.maximum(spreads, least)
    fits = -counts * (np.log(2 * np.pi * variances) + spreads / variances).sum(axis=-1) / 2
    wins = (fits - _OPTIMISM > sums[..., 0]) & (counts >= _FEWEST_FRAMES)
    claimed = _BIN_FRAMES * wins.cumprod(axis=-1).sum(axis=-1)
    return dict(zip(states.words, claimed.tolist(), strict=True)) if claimed.any() else {}


def with_claims(tokens: Sequence[Token], claims: Claims) -> list[Token]:
    moved = list(tokens)
    for place in range(len(moved) - 1) if claims else ():
        for left, right in _touching(moved[place : place + 2]):
            both = np.concatenate([left.frames, right.frames])
            wanted = len(left.frames) + claims[left.word][1] - claims[right.word][0]
            cut = np.clip(
                wanted, min(_FEWEST_KEPT, len(left.frames)), len(both) - min(_FEWEST_KEPT, len(right.frames))
            )
            moved[place : place + 2] = Token(left.word, both[:cut]), Token(right.word, both[cut:])
    return moved


def _touching(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    return ((left, right) for left, right in pairwise(tokens) if right.frames[0] == left.frames[-1] + 1)

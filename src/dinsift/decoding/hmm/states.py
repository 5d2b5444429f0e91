"""All parts of a model share one set of HMM states."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from dinsift.units import Floats, Ints
from dinsift.words import word_key

_STAY_LIMITS = (0.1, 0.97)

SILENCE = range(3)
SHORT_PAUSE = range(1, 2)  # tied to the middle of silence
FILLER = range(3, 4)  # sounds that are none of the words: beeps, clicks, breaths, other speech
FIRST_WORD_STATE = FILLER.stop

_UNTRAINED_STAY = 0.65
_RULED_OUT = -50


@dataclass(frozen=True, eq=False)
class StateSet:
    """Silence comes first, then filler, then each word's left-to-right states. Adding words renumbers nothing."""

    words: tuple[str, ...]
    lengths: tuple[int, ...]
    stay: Floats
    """This is each state's self-loop probability. The rest goes to the next."""

    def __post_init__(self) -> None:
        if len(self._numbers) != len(self.words) or len(self.words) != len(self.lengths):
            raise ValueError("each word needs one entry and one length")
        if min(self.lengths, default=1) < 1 or self.stay.shape != (self._starts[-1],):
            raise ValueError("each word needs states, and each state a transition")
        if not np.all((self.stay > 0) & (self.stay < 1)):
            raise ValueError("transitions must be probabilities")

    @classmethod
    def of(cls, lengths: Mapping[str, int]) -> StateSet:
        """Return untrained states, given how many each word has."""
        return cls((), (), np.full(FIRST_WORD_STATE, _UNTRAINED_STAY, np.float32)).with_words(lengths)

    def with_words(self, lengths: Mapping[str, int]) -> StateSet:
        added = np.full(sum(lengths.values()), _UNTRAINED_STAY, np.float32)
        return StateSet(
            (*self.words, *lengths), (*self.lengths, *lengths.values()), np.concatenate([self.stay, added])
        )

    def only(self, numbers: Sequence[int]) -> StateSet:
        """Keep silence, the filler and the words with these numbers, which ascend."""
        words, lengths = tuple(self.words[at] for at in numbers), tuple(self.lengths[at] for at in numbers)
        return StateSet(words, lengths, self.stay[np.isin(self.word_numbers, [-1, *numbers])])

    def with_stay(self, stay: Floats) -> StateSet:
        return replace(self, stay=stay.astype(np.float32))

    def __len__(self) -> int:
        return len(self.stay)

    def number(self, word: str) -> int:
        """Return the place of `word` in `words`, whatever its letter case or Unicode form."""
        return self._numbers[word_key(word)]

    def unknown(self, words: Iterable[str]) -> set[str]:
        return {word for word in words if word_key(word) not in self._numbers}

    def of_word(self, number: int) -> range:
        return range(self._starts[number], self._starts[number + 1])

    @cached_property
    def names(self) -> tuple[tuple[str, int], ...]:
        """Return each state's word and its position in it."""
        units = [("<silence>", len(SILENCE)), ("<filler>", len(FILLER))]
        units += zip(self.words, self.lengths, strict=True)
        return tuple((word, position) for word, length in units for position in range(length))

    @cached_property
    def word_numbers(self) -> Ints:
        """Return for each state the number of its word, or -1."""
        return np.arange(-1, len(self.words)).repeat([FIRST_WORD_STATE, *self.lengths])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word_key(word): number for number, word in enumerate(self.words)}

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(self.lengths, initial=FIRST_WORD_STATE))


def only_silence(frames: int, state_count: int) -> Floats:
    """Return scores that leave no room for a word or a filler."""
    scores = np.full((frames, state_count), _RULED_OUT, np.float32)
    scores[:, : SILENCE.stop] = 0
    return scores


def count_visits(alignments: Iterable[Ints], state_count: int) -> Ints:
    """Return `(2, states)`: the frames spent in each state, and the times that it was left."""
    visits = np.zeros((2, state_count), int)
    for states in alignments:
        if states[0] >= 0:
            visits[0] += np.bincount(states, minlength=state_count)
            visits[1] += np.bincount(states[np.diff(states, append=-1) != 0], minlength=state_count)
    return visits


def stay_probabilities(visits: Ints) -> Floats:
    frames, exits = visits
    return np.asarray(np.clip(1 - (exits + 1) / (frames + 3), *_STAY_LIMITS))

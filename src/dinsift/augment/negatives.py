"""Negatives are out-of-vocabulary (OOV) sounds. They are spliced from the words, synthesised or recorded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.audio.resampling import resample
from dinsift.audio.vad import active_frames, frame_powers, speech_power, word_frames
from dinsift.augment.concatenation import Labelled, end_to_end
from dinsift.augment.other_speech import HESITATIONS, TALK, sounds_of
from dinsift.augment.vocalisations import vocalisation
from dinsift.data.shards import SPEECH_POWER
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, StateSet
from dinsift.units import HOP, MIXING_RATE, Floats, db_to_power, seconds_to_frames

_RECORDED_SHARE = 0.7
_TALK_SHARE = 0.4
_HESITATION_SHARE = 0.04
_HESITATION_SPEEDS = (0.8, 1.15)
_SINGLE_SHARE = 0.35
_BACKGROUND_SHARE = 0.6
_SINGLE_WORD_SHARE = 0.55
_LEAST_REACH = seconds_to_frames(0.1)
_WORD_REACH = seconds_to_frames(0.4)
_BACKWARDS_SHARE = 0.25
_MIDDLE_SHARE = 0.5
_SMUGGLED_SHARE = 0.5
_VOCALISATION_SHARE = 0.15
_INHUMAN_SHARE = 0.08
_INHUMAN_SPEEDS = ((0.45, 0.7), (1.5, 2.6))
_LONGEST_FRAMES = seconds_to_frames(2.5)
_TRIES = 6
_LEAST_CONTRAST_DB = 6
_ENOUGH_NEGATIVES = 10
_FADE = np.linspace(0, 1, HOP // 2, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Negatives:
    states: StateSet
    negatives: Sequence[Floats]
    """These are recordings of sounds to reject."""
    splices: bool = True
    """It says whether the model's own words are cut up to make more."""

    def replacing(
        self, takes: Sequence[Labelled], own: Sequence[Labelled], rng: np.random.Generator
    ) -> list[Labelled]:
        """Return negatives made from the speaker's `own` takes.

        Talk may hold a true word too, but far less than half.
        """
        pieces = [self._draw(own, rng)]
        wanted = 1 if rng.random() < _SINGLE_SHARE else len(takes)
        while len(pieces) < wanted and sum(len(piece.states) for piece in pieces) < _LONGEST_FRAMES:
            pieces.append(self._draw(own, rng))
        if len(pieces) == 1 and rng.random() < _BACKGROUND_SHARE:
            return [_in_place_of(takes[0], pieces[0])]
        true = takes[at := int(rng.integers(len(pieces)))]
        others = sum(
            (piece.states == FILLER.start).sum() for place, piece in enumerate(pieces) if place != at
        )
        if rng.random() < _SMUGGLED_SHARE and 1.5 * (true.states > FILLER.start).sum() < others:
            pieces[at] = true
        return pieces

    def quoting(self, own: Sequence[Labelled], rng: np.random.Generator) -> list[Labelled]:
        """Return talk that holds one of the model's words, as "no one knows" does."""
        talk = self.negatives if self.negatives and rng.random() < 0.5 else sounds_of(TALK)
        pieces = [_excerpt(talk, rng, word_share=0) for _ in range(rng.integers(1, 3))]
        pieces.insert(rng.integers(len(pieces) + 1), self._a_word(own, rng))
        return pieces

    def _draw(self, own: Sequence[Labelled], rng: np.random.Generator) -> Labelled:
        # The bundled talk makes up for recordings that the user lacks.
        recorded = _RECORDED_SHARE * min(len(self.negatives) / _ENOUGH_NEGATIVES, 1)
        if (chance := rng.random()) < recorded:
            return _excerpt(self.negatives, rng)
        if chance < _TALK_SHARE:
            return _excerpt(sounds_of(TALK), rng)
        if chance > 1 - _HESITATION_SHARE:
            return hesitation(rng)
        chance = rng.random()
        if chance < _VOCALISATION_SHARE:
            return _unfilmed(at_power(vocalisation(rng), SPEECH_POWER))
        if not self.splices:
            return _excerpt(sounds_of(TALK), rng)
        word = self._synthetic_word(own, rng)
        if chance < _VOCALISATION_SHARE + _INHUMAN_SHARE:
            speed = rng.uniform(*_INHUMAN_SPEEDS[int(rng.random() < 0.75)])
            return _unfilmed(resample(word.samples, MIXING_RATE * speed, MIXING_RATE))
        return word

    def _synthetic_word(self, own: Sequence[Labelled], rng: np.random.Generator) -> Labelled:
        first = self._a_word(own, rng)
        if rng.random() >= _BACKWARDS_SHARE:
            for _ in range(_TRIES):
                if self._word(last := self._a_word(own, rng)) != self._word(first):
                    return _as_filler(self._patchwork(first, self._a_word(own, rng), last, rng))
        return _as_filler(Labelled._make(map(np.flip, first)))

    def mended(self, take: Labelled, own: Sequence[Labelled], rng: np.random.Generator) -> Labelled:
        """Splice in a part of another take of the word, or a network would learn that seams make negatives."""
        start, stop = self._a_run(take, rng)
        other = next(own[at] for at in rng.permutation(len(own)) if take.states[start] in own[at].states)
        begins = int(np.argmax(other.states == take.states[start]))
        ends = begins + int(np.argmax(other.states[begins:] == take.states[stop - 1]))
        first, last = np.sort(rng.choice(take.states[start:stop], 2))
        here = start + np.searchsorted(take.states[start:stop], [first, last])
        there = begins + np.searchsorted(other.states[begins:ends], [first, last])
        return _sewn([_cut(take, 0, here[0]), _cut(other, *there), _cut(take, here[1], len(take.states))])

    def _word(self, word: Labelled) -> int:
        return int(self.states.word_numbers[word.states[0]])

    def _a_word(self, own: Sequence[Labelled], rng: np.random.Generator) -> Labelled:
        take = own[int(rng.integers(len(own)))]
        return _cut(take, *self._a_run(take, rng))

    def _a_run(self, take: Labelled, rng: np.random.Generator) -> tuple[int, int]:
        """Return where one of the take's words starts and stops."""
        words = self.states.word_numbers[take.states]
        changes = np.flatnonzero((np.diff(words) != 0) | (np.diff(take.states) < 0)) + 1
        runs = [run for run in np.split(np.arange(len(words)), changes) if words[run[0]] >= 0]
        run = runs[rng.integers(len(runs))]
        return int(run[0]), int(run[-1]) + 1

    def _patchwork(
        self, first: Labelled, middle: Labelled, last: Labelled, rng: np.random.Generator
    ) -> Labelled:
        """Return the start of one word and the end of another, perhaps with the heart of a third between them."""
        if rng.random() < _MIDDLE_SHARE and self._word(middle) not in (self._word(first), self._word(last)):
            shares = [
                (0, rng.uniform(0.15, 0.4)),
                (rng.uniform(0.2, 0.35), 0.65),
                (rng.uniform(0.55, 0.8), 1),
            ]
            words = [first, middle, last]
        else:
            shares, words = [(0, rng.uniform(0.35, 0.7)), (rng.uniform(0.25, 0.6), 1)], [first, last]
        bounds = np.array(shares) * [[len(word.states)] for word in words]
        return _sewn([_cut(word, int(a), math.ceil(b)) for word, (a, b) in zip(words, bounds, strict=True)])


def hesitation(rng: np.random.Generator) -> Labelled:
    """Return a filled pause, such as "um"."""
    sounds = sounds_of(HESITATIONS)
    speed = rng.uniform(*_HESITATION_SPEEDS)
    return _unfilmed(resample(sounds[rng.integers(len(sounds))], MIXING_RATE * speed, MIXING_RATE))


def _excerpt(
    recordings: Sequence[Floats], rng: np.random.Generator, word_share: float = _SINGLE_WORD_SHARE
) -> Labelled:
    """Return a part of one of the recordings, which may be as short as a word."""
    sound = _unfilmed(recordings[int(rng.integers(len(recordings)))])
    middle = rng.choice(loud := np.flatnonzero(sound.states == FILLER.start))
    start = int(np.clip(middle - _LONGEST_FRAMES // 2, 0, max(len(sound.states) - _LONGEST_FRAMES, 0)))
    excerpt = _cut(sound, start, start + _LONGEST_FRAMES)
    if len(loud) > 2 * _WORD_REACH and rng.random() < word_share:
        return _between_dips(excerpt, int(middle) - start)
    return excerpt


def _in_place_of(take: Labelled, negative: Labelled) -> Labelled:
    """Give it the take's background, or a network would learn that only true words have one."""
    spoken, own = (np.flatnonzero(each.states >= FILLER.start) for each in (take, negative))
    middle = _cut(negative, own[0], own[-1] + 1)
    return end_to_end([_cut(take, 0, spoken[0]), middle, _cut(take, spoken[-1] + 1, len(take.states))])


def _between_dips(sound: Labelled, frame: int) -> Labelled:
    """Cut at the quietest moments before and after the frame, which is where words tend to meet."""
    powers, first = frame_powers(sound.samples), max(frame - _WORD_REACH, 0)
    start = first + int(powers[first : max(frame - _LEAST_REACH, first + 1)].argmin())
    later = powers[frame + _LEAST_REACH : frame + _WORD_REACH]
    word = _cut(sound, start, frame + _LEAST_REACH + int(later.argmin()) if len(later) else len(powers))
    return word._replace(
        samples=word.samples * np.float32(np.sqrt(SPEECH_POWER / speech_power(word.samples)))
    )


def stands_out(samples: Floats) -> bool:
    """Tell whether some frames rise above the rest.

    Steady noise is silence elsewhere, and must not become filler.
    """
    powers = frame_powers(samples)
    return (
        len(active_frames(powers, np.inf, float(np.percentile(powers, 10)) * db_to_power(_LEAST_CONTRAST_DB)))
        > 0
    )


def _unfilmed(samples: Floats) -> Labelled:
    """Label the loud frames as filler."""
    samples = np.pad(samples, (0, -len(samples) % HOP))
    states = np.full(len(samples) // HOP, SHORT_PAUSE.start, np.int32)
    states[word_frames(samples)] = FILLER.start
    return Labelled(samples, states, np.full(len(states), -1))


def _cut(take: Labelled, start: int, stop: int) -> Labelled:
    return Labelled(take.samples[start * HOP : stop * HOP], take.states[start:stop], take.sources[start:stop])


def _sewn(pieces: Sequence[Labelled]) -> Labelled:
    joined = end_to_end(pieces)
    for seam in np.cumsum([len(piece.samples) for piece in pieces[:-1]]):
        joined.samples[seam::-1][: len(_FADE)] *= _FADE[: seam + 1]
        joined.samples[seam : seam + len(_FADE)] *= _FADE
    return joined


def _as_filler(take: Labelled) -> Labelled:
    return take._replace(states=np.full(len(take.states), FILLER.start, np.int32))

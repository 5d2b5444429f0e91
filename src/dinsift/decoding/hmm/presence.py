"""Speech adds power to the noise around it, and words that a model finds in mere noise mostly add none.

A confidence model meets too little noise to learn this, so the rise in power is evidence of its own.
"""

import numpy as np

from dinsift.decoding.hmm.endpointer import Segment
from dinsift.decoding.hmm.states import SILENCE, only_silence
from dinsift.features.mel import LEAST_POWER
from dinsift.units import Floats, db_to_power, seconds_to_frames

_AROUND = seconds_to_frames(1)
_VOWEL = seconds_to_frames(0.12)
_LEAST_AROUND = seconds_to_frames(0.2)  # less may be the faint end of the word itself
# On development noises, these keep out 85% of false accepts, and cost 1 to 3% of single words at 5 dB.
_EVEN_ODDS_DB = 8
_LOG_ODDS_PER_DB = 0.6
# A sound is the crowd's if it adds less than this share of what the clearest word adds, and is not so far above it.
_CROWD_SHARE = 0.4
_ABOVE_ANY_CROWD_DB = 12
_WORD_REACH = seconds_to_frames(0.45)  # from a vowel to the far end of its word


class Presence:
    """It holds the band powers of the frames that a segment may still need."""

    def __init__(self) -> None:
        self._blocks: list[Floats] = []
        self._first_frame = 0

    def accept(self, powers: Floats) -> None:
        self._blocks.append(powers)

    def forget(self, oldest_frame: int) -> None:
        """No segment will start before `oldest_frame`."""
        while self._blocks and self._first_frame + len(self._blocks[0]) <= oldest_frame - _AROUND:
            self._first_frame += len(self._blocks.pop(0))

    def log_odds(self, segment: Segment) -> float:
        """Return what to add to the log odds of the segment's words. It is never above zero."""
        if not (self._blocks and segment.lattice):
            return 0
        origin = max(segment.start - _AROUND, 0)
        powers = np.concatenate(self._blocks)[origin - self._first_frame :]
        offset = segment.start - origin
        words = [slice(offset + word.start, offset + word.end) for word in segment.lattice.best.words]
        snr_db = posterior_snr_db(powers[: offset + len(segment.scores)], words)
        return min(_LOG_ODDS_PER_DB * (snr_db - _EVEN_ODDS_DB), 0)

    def without_crowd(self, segment: Segment) -> Floats:
        """Return scores that have silence wherever the sound adds little to the noise, compared with the clearest word.

        This is for a scorer that is deaf to level. The segment's own scores come back if there is nothing to drop.
        """
        start, scores = segment.start - self._first_frame, segment.scores
        powers = np.concatenate(self._blocks)[start : start + len(scores), :-1].sum(axis=1) + LEAST_POWER
        is_word = np.zeros(len(scores), bool)
        for span in (segment.lattice or segment.free).best.words:
            is_word[span.start : span.end] = True
        if len(powers) < len(scores) or not is_word.any() or (~is_word).sum() < _AROUND:
            return scores
        excess = np.convolve(powers / powers[~is_word].mean() - 1, np.full(_VOWEL, 1 / _VOWEL), "same")
        is_clear = excess >= min(_CROWD_SHARE * excess[is_word].max(), db_to_power(_ABOVE_ANY_CROWD_DB))
        is_kept = np.convolve(is_clear, np.ones(2 * _WORD_REACH + 1), "same") > 0
        if is_kept[scores.argmax(axis=1) >= SILENCE.stop].all():
            return scores
        return np.where(is_kept[:, None], scores, only_silence(*scores.shape))


def posterior_snr_db(powers: Floats, words: list[slice]) -> float:
    """Return the a posteriori SNR of the words' clearest vowel: its power over the noise's, as a mean over the bands.

    The noise is that of the louder side of the words. Without a side, nothing speaks against them.
    """
    first, last = words[0].start, words[-1].stop
    sides = (powers[max(first - _AROUND, 0) : first], powers[last : last + _AROUND])
    if not (noises := [side.mean(axis=0) for side in sides if len(side) >= _LEAST_AROUND]):
        return np.inf
    ratios = ((powers + LEAST_POWER) / (np.max(noises, axis=0) + LEAST_POWER)).mean(axis=1)
    vowels = (np.convolve(ratios[word], np.full(_VOWEL, 1 / _VOWEL)).max() for word in words)
    return float(10 * np.log10(max(vowels)))

"""Once an utterance is over, its clearest word shows which of the others were only the crowd behind the speaker."""

import numpy as np

from dinsift.decoding.hmm.lattice import Path
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SILENCE
from dinsift.units import Floats, seconds_to_frames

_PAUSE = seconds_to_frames(0.1)  # a faint word that is closer to a clear one belongs with it


def without_background(scores: Floats, path: Path, least_share: float) -> Floats | None:
    """Return scores in which silence may take the place of each faint group of words, or None if there is none.

    A word's margin is how far it leads silence, in a mean frame. A group is faint if its best margin is less than
    `least_share` of the path's best. A grammar that needs its words can still have them.
    """
    words = path.words
    firsts = [at for at, word in enumerate(words) if not at or word.start - words[at - 1].end >= _PAUSE]
    if len(firsts) < 2 or not least_share:
        return None
    leads = scores[:, FIRST_WORD_STATE:].max(axis=1) - scores[:, : SILENCE.stop].max(axis=1)
    margins = np.maximum.reduceat([max(leads[word.start : word.end].mean(), 0) for word in words], firsts)
    if not (faint := margins < least_share * margins.max()).any():
        return None
    scores = scores.copy()
    for first, following in np.column_stack([firsts, [*firsts[1:], len(words)]])[faint]:
        frames = scores[words[first].start : words[following - 1].end]
        frames[:, : SILENCE.stop] = frames.max(axis=1, keepdims=True)
    return scores

"""Recordings are held out of training, to compare systems and set thresholds on unseen speech."""

from collections import Counter
from collections.abc import Sequence

from dinsift.data.corpus.recording import Recording
from dinsift.seeds import generator

_SHARE = 0.15
_LEAST_SHARE = 0.08
_MOST_SHARE = 0.35
_FEWEST_RECORDINGS = 20
_FEWEST_SPEAKERS = 4


def hold_out(recordings: Sequence[Recording], seed: int) -> frozenset[Recording]:
    """Hold out whole speakers or, if that cannot be done, single takes.

    Every word keeps more than half of its takes.
    """
    by_speaker: dict[str, list[Recording]] = {}
    for recording in recordings:
        by_speaker.setdefault(recording.speaker, []).append(recording)
    if len(by_speaker) >= _FEWEST_SPEAKERS:
        held = _draw(list(by_speaker.values()), seed)
        if len(held) >= _LEAST_SHARE * len(recordings):
            return held
    return _draw([[recording] for recording in recordings], seed)


def _draw(groups: Sequence[Sequence[Recording]], seed: int) -> frozenset[Recording]:
    takes = [Counter(word for recording in group for word in recording.words) for group in groups]
    spare = Counter({word: (count - 1) // 2 for word, count in sum(takes, Counter[str]()).items()})
    total = sum(map(len, groups))
    wanted = min(max(_SHARE * total, _FEWEST_RECORDINGS), _MOST_SHARE * total)
    held: list[Recording] = []
    for at in generator(seed, "held out").permutation(len(groups)):
        # A large group would make the judgement one voice's.
        modest = len(groups[at]) <= max(wanted / 2, 1.5 * total / len(groups))
        if modest and len(held) < wanted and takes[at] <= spare:
            held += groups[at]
            spare -= takes[at]
    return frozenset(held)

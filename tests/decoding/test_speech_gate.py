from itertools import pairwise

import numpy as np

from dinsift.decoding.speech_gate import SpeechGate
from dinsift.units import HOP
from tests.support import DIGITS, RATE, in_a_row, trimmed

TAKE = trimmed(DIGITS[0])
SOUND = in_a_row(5, TAKE, 4, TAKE, 3)


def speech_frames(runs):
    return np.concatenate([[run.is_speech] * (run.end - run.start) for run in runs])


def test_runs_hold_the_speech_and_little_else():
    runs = SpeechGate().push(SOUND, last=True).runs
    assert [run.end for run in runs] == [*(later.start for _, later in pairwise(runs)), len(SOUND) // HOP]
    opening, first, second = (run for run in runs if run.is_speech)
    assert opening.start == 0
    for run, start in ((first, 5), (second, 9 + len(TAKE) / RATE)):
        assert 0.2 < start - run.start / 100 < 0.6
        assert 0.2 < run.end / 100 - start - len(TAKE) / RATE < 0.7


def test_the_size_of_the_blocks_changes_no_run():
    gate, blocks = SpeechGate(), np.array_split(SOUND, 211)
    runs = [run for block in blocks for run in gate.push(block, last=block is blocks[-1]).runs]
    whole = SpeechGate().push(SOUND, last=True).runs
    np.testing.assert_array_equal(speech_frames(runs), speech_frames(whole))
    assert [run.end for run in runs if run.is_speech and run.is_over] == [
        run.end for run in whole if run.is_speech
    ]

import numpy as np
import pytest

from dinsift.decoding.endpointing import EndpointRules
from dinsift.decoding.segmenter import Segmenter
from tests.support import RATE, hiss, quiet

RULES = EndpointRules(closed=30, whole=30, unfinished=160, longest=2000)


def final_segments(*seconds):
    """The seconds are of speech and of a pause in turn."""
    speech = np.concatenate([np.full(round(100 * each), 1 - at % 2) for at, each in enumerate(seconds)])
    segmenter = Segmenter(RATE, lambda samples, last: speech, RULES)
    return [pause.segment for pause in segmenter.push(quiet(sum(seconds)), last=True) if pause.is_final]


@pytest.mark.parametrize("speech", [1, 10])
def test_a_segment_that_is_not_closed_outlasts_a_hesitation(speech):
    assert len(final_segments(speech, 1.5, 1, 3)) == 1
    assert len(final_segments(speech, 1.7, 1, 3)) == 2


@pytest.mark.parametrize(("onset", "opening", "start"), [(70, 1, 0), (70, 0.3, 30), (200, 1, 160)])
def test_a_loud_opening_is_kept_if_speech_is_found_within_the_first_second(onset, opening, start):
    sound = hiss(3, 0.1)
    sound[: onset * RATE // 100] *= opening
    segmenter = Segmenter(RATE, lambda samples, last: np.arange(300) >= onset, RULES)
    assert [pause.segment.start for pause in segmenter.push(sound, last=True)] == [start]


def test_endless_speech_is_cut_at_a_pause_if_there_is_one_and_nothing_is_left_out():
    first, second = final_segments(19.5, 0.2, 5, 3)
    assert 1950 <= second.start <= 1970 <= first.end + 20
    segments = final_segments(65)
    assert max(end - start for start, end in segments) < 2100
    assert {frame for each in segments for frame in range(*each)} == set(range(6500))

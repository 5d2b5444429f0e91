import numpy as np
import pytest

from benchmarks.streams import false_alarms
from dinsift.audio.mixing import Noise, at_power, looped
from dinsift.decoding.hmm.presence import Presence, posterior_snr_db
from tests.support import DIGITS, ORDERS, RATE, trimmed

WORD = slice(100, 140)


def powers(word, before=1.0, after=1.0):
    return np.repeat([before, word, after], [100, 40, 100])[:, None] * np.array([1e-3, 1, 50])


def test_the_snr_is_over_the_louder_side_whatever_the_colour_of_the_noise():
    assert posterior_snr_db(powers(10), [WORD]) == pytest.approx(10)
    assert posterior_snr_db(powers(10, after=10), [WORD]) == pytest.approx(0)
    assert posterior_snr_db(powers(10), [slice(60, 100), WORD]) == pytest.approx(10)


def test_a_closely_cut_word_is_not_doubted():
    assert posterior_snr_db(powers(1)[90:150], [slice(10, 50)]) == np.inf


def test_a_word_in_a_crowd_is_not_accepted_unless_it_stands_out(digits, monkeypatch):
    rng, talk = np.random.default_rng(0), np.concatenate([trimmed(each) for each in [*DIGITS, *ORDERS]])
    voices = (looped(at_power(talk, 1), rng.integers(len(talk)), 60 * RATE) for _ in range(8))
    crowd = [Noise("crowd", sum(voices))] * 3
    assert not any(each.accepted for each in false_alarms(digits, crowd, 5))
    monkeypatch.setattr(Presence, "log_odds", lambda *_: 0)
    assert any(each.accepted for each in false_alarms(digits, crowd, 5))

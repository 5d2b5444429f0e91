import numpy as np
import pytest

from dinsift.audio.vad import speech_power
from dinsift.augment.reverberation import from_afar, in_room, room_response, through_channel, with_echo
from tests.support import DIGITS, RATE


@pytest.mark.parametrize("effect", [in_room, from_afar, with_echo, through_channel])
def test_an_effect_changes_the_sound_but_keeps_its_length_and_level(effect):
    speech = DIGITS[0].read(RATE)
    heard = effect(speech, np.random.default_rng(0))
    assert (heard.shape, heard.dtype) == (speech.shape, np.float32)
    assert speech_power(heard) == pytest.approx(speech_power(speech), rel=0.2)
    assert np.var(heard - speech) > 1e-4 * np.var(speech)


def test_rooms_range_from_a_booth_to_a_hall():
    energies = np.array([room_response(number) ** 2 for number in range(150)])
    clarity_db = 10 * np.log10(energies[:, :800].sum(axis=1) / energies[:, 800:].sum(axis=1))
    assert clarity_db.min() < 0 < 20 < clarity_db.max()


def test_noise_from_afar_does_not_swell_at_its_start():
    noise = np.random.default_rng(0).standard_normal(RATE, np.float32)
    heard = np.array([from_afar(noise, np.random.default_rng(seed)) for seed in range(30)])
    assert heard[:, :400].var() == pytest.approx(heard[:, -4000:].var(), rel=0.25)

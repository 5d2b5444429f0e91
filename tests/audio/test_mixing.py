import numpy as np
import pytest
import soundfile

from dinsift import AudioError
from dinsift.audio.mixing import Mixture, read_noises
from dinsift.audio.vad import speech_power
from tests.support import RATE, quiet

TONE = np.sin(np.arange(RATE, dtype=np.float32) * np.float32(np.pi / 8)) / 2
SPEECH = np.concatenate([quiet(2), TONE, TONE / 100])


def noise_from(path, samples, rate=RATE):
    soundfile.write(path, samples, rate)
    return read_noises(path)[0]


def hiss(seconds, rate=RATE):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * rate))


def test_speech_power_leaves_out_what_is_25_db_below_the_loudest():
    assert speech_power(SPEECH) == pytest.approx(0.125, rel=1e-3)


@pytest.mark.parametrize("snr_db", [20, 0, -5])
@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        (hiss(9), RATE),
        (hiss(0.3), RATE),
        (hiss(9, 44100), 44100),
        (np.concatenate([quiet(30), hiss(1), quiet(30)]), RATE),
        (hiss(9) / 10 + 0.5, RATE),
    ],
    ids=["long", "short", "44.1 kHz", "digital silence", "offset"],
)
def test_a_mixture_has_the_asked_snr(tmp_path, snr_db, samples, rate):
    noise = noise_from(tmp_path / "noise.wav", samples, rate)
    added = Mixture.draw(noise, snr_db, len(SPEECH), np.random.default_rng(1)).render(SPEECH) - SPEECH
    assert 10 * np.log10(0.125 / np.mean(added**2)) == pytest.approx(snr_db, abs=0.01)
    assert 10 * np.log10(0.125 / np.var(added[2 * RATE : 3 * RATE])) == pytest.approx(snr_db, abs=0.3)


def test_silent_noise_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(AudioError, match="holds no sound files"):
        read_noises(tmp_path)
    with pytest.raises(AudioError, match="this noise is silent"):
        noise_from(tmp_path / "noise.wav", quiet(1))


def test_noises_with_one_name_in_two_folders_stay_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        soundfile.write(tmp_path / folder / "car.wav", hiss(1), RATE)
    assert len({noise.name for noise in read_noises([tmp_path / "a", tmp_path / "b"])}) == 2

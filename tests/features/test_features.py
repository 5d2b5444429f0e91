import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from dinsift import FeatureSettings, SettingsError
from dinsift.features.cepstra import cepstra
from dinsift.features.cmvn import suppress_noise
from dinsift.features.deltas import with_deltas
from dinsift.features.frontend import FrontEnd, features_of
from dinsift.features.mel import mel_powers
from dinsift.features.moving import moving_mean, moving_minimum
from tests.support import DIGITS, RATE, quiet

NORMALISATIONS = ["online", "robust", "mean", "mean-variance"]


def speech():
    return DIGITS[0].read(RATE)


def test_cepstra_and_deltas_match_htk(formats):
    samples, rate = soundfile.read(formats / "htk-mfcc/test.wav", dtype="int16")
    reference = np.fromfile(formats / "htk-mfcc/test.wav.fea_htk.1", ">f4", offset=12).reshape(-1, 39)
    powers = mel_powers(samples.astype(np.float32), rate, lowest_hz=0, remove_offset=False)
    ours = with_deltas(np.roll(cepstra(np.log(powers), "c0"), -1, axis=1), 2)  # HTK puts c0 last
    np.testing.assert_allclose(ours, reference, atol=2e-3)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_tone_lands_in_its_mel_band(rate):
    mels = np.linspace(*2595 * np.log10(1 + np.array([64, rate / 2]) / 700), 25)[1:-1]
    for band, hertz in enumerate(700 * (10 ** (mels / 2595) - 1)):
        tone = np.sin(2 * np.pi * hertz * np.arange(rate // 10) / rate).astype(np.float32)
        assert mel_powers(tone, rate)[:, :23].mean(axis=0).argmax() == band


def test_log_energy_replaces_only_the_first_cepstrum():
    logs = np.log(mel_powers(speech(), RATE) + 1e-9)
    np.testing.assert_array_equal(cepstra(logs, "log")[:, 0], logs[:, -1])
    np.testing.assert_allclose(cepstra(logs, "log")[:, 1:], cepstra(logs, "c0")[:, 1:], atol=1e-4)


def test_the_papers_normalisation_gives_zero_mean_and_unit_variance():
    sound = speech() + np.random.default_rng(0).normal(0, 1e-3, len(speech())).astype(np.float32)
    centred = features_of(sound, RATE, FeatureSettings(16000, normalisation="mean"))["mfcc"]
    scaled = features_of(sound, RATE, FeatureSettings(16000, normalisation="mean-variance"))["mfcc"]
    assert centred.shape == (len(sound) // 160, 39)
    np.testing.assert_allclose(centred.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(scaled, centred / centred.std(axis=0), atol=1e-2)


@pytest.mark.parametrize("normalisation", NORMALISATIONS)
def test_level_and_offset_change_nothing(normalisation):
    settings = FeatureSettings(16000, normalisation=normalisation)
    sound = speech() + np.random.default_rng(0).normal(0, 1e-2, len(speech())).astype(np.float32)
    changed = features_of(sound / 30 + np.float32(0.01), RATE, settings)["mfcc"]
    np.testing.assert_allclose(changed, features_of(sound, RATE, settings)["mfcc"], atol=0.02)


@pytest.mark.parametrize("normalisation", NORMALISATIONS)
def test_blocks_give_the_features_of_the_whole(normalisation):
    rng, settings = np.random.default_rng(1), FeatureSettings(normalisation=normalisation)
    sound = np.concatenate([speech(), quiet(3), speech() / 20] * 5)
    sound += rng.normal(0, 1e-4, len(sound)).astype(np.float32)
    front_end = FrontEnd(settings, RATE)
    blocks = np.split(sound, sorted([0, 1, 2, *rng.integers(len(sound), size=40)]))
    parts = [front_end.push(block, last=block is blocks[-1])["mfcc"] for block in blocks]
    np.testing.assert_allclose(np.concatenate(parts), features_of(sound, RATE, settings)["mfcc"], atol=2e-3)


@given(st.integers(1, 40), st.integers(0, 50))
def test_moving_statistics_equal_the_plain_ones(length, reach):
    frames, weights = np.random.default_rng(length).random((length, 3)), np.arange(1.0, length + 1)
    windows = [slice(max(t - reach, 0), t + reach + 1) for t in range(length)]
    means = [np.average(frames[window], axis=0, weights=weights[window]) for window in windows]
    np.testing.assert_allclose(moving_mean(frames, reach, weights[:, None]), means)
    np.testing.assert_array_equal(moving_minimum(frames, reach), [frames[w].min(axis=0) for w in windows])


@pytest.mark.parametrize("online", [False, True])
def test_suppression_turns_steady_noise_down_and_leaves_a_burst(online):
    powers = np.ones((300, 24), np.float32)
    powers[140:170] = 100
    suppressed = suppress_noise(powers, online=online)
    np.testing.assert_allclose(suppressed[:130], 0.2, rtol=1e-5)
    np.testing.assert_allclose(suppressed[145:165], 98.8, rtol=1e-5)


def test_an_impossible_setting_is_named():
    with pytest.raises(SettingsError, match="sample_rate must be one of"):
        FeatureSettings(44100)

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import Grammar, SparseSettings
from dinsift.audio.mixing import Mixture, read_noises
from dinsift.audio.resampling import resample
from dinsift.models.gmm.mllr_map import linear_map, with_noise_compensation
from dinsift.models.gmm.model import Gmm
from tests.support import (
    COMMANDS,
    DIGITS,
    ORDERS,
    RATE,
    hiss,
    rows_of,
    run,
    said,
    train_quickly,
    write_manifest,
)

STOP = said(COMMANDS[4])
STOPS = [take for take in COMMANDS if said(take) == STOP]
OTHERS = [take for take in COMMANDS if said(take) != STOP]


def right(recognizer, takes, change=lambda sound: sound):
    return sum(
        recognizer.transcribe(change(take.read(RATE)), RATE, reject=False).text == said(take)
        for take in takes
    )


def test_a_known_map_of_the_means_is_recovered_even_for_gaussians_without_frames():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(60, 3))
    moved, counts = means @ rng.normal(size=(3, 3)) + 1, np.r_[np.full(30, 1e5), np.zeros(30)]
    found = linear_map(means, rng.uniform(1, 2, means.shape), np.ones(60), counts, counts[:, None] * moved)
    assert found == pytest.approx(moved, abs=0.01)


def test_twins_follow_a_known_change_and_a_model_stops_growing():
    rng = np.random.default_rng(0)
    clean = rng.normal(size=(50_000, 2))
    noisy = clean / 2 + 3 + rng.normal(0, 2, clean.shape)
    gmm = with_noise_compensation(
        Gmm(np.array([1]), np.ones(1), np.full((1, 2), 2.0), np.full((1, 2), 4.0)), clean, noisy
    )
    assert np.c_[gmm.weights, gmm.means[:, 0], gmm.variances[:, 0]].ravel() == pytest.approx(
        [0.5, 2, 4, 0.5, 4, 5], rel=0.03
    )
    for _ in range(8):
        gmm = with_noise_compensation(gmm, clean, noisy)
    assert (gmm.sizes.tolist(), gmm.weights.sum()) == ([64], pytest.approx(1))


def test_a_few_words_of_a_strange_voice_teach_it_for_all_words(commands, tmp_path):
    def squeaky(sound):
        return resample(sound, RATE * 1.35, RATE)

    takes = [take for take in COMMANDS[:20] if said(take) != STOP]
    for number, take in enumerate(takes):
        soundfile.write(tmp_path / f"{number}.wav", squeaky(take.read(RATE)), RATE)
    corpus = write_manifest(
        tmp_path / "new.tsv", [(f"{number}.wav", said(take)) for number, take in enumerate(takes)]
    )
    adapted, unheard = dinsift.adapt(commands, corpus), COMMANDS[20:]
    assert right(commands, unheard, squeaky) + 3 <= right(adapted, unheard, squeaky) >= 17
    assert right(adapted, STOPS) >= 7


def test_noise_alone_helps_in_that_noise_and_costs_nothing_in_quiet(tmp_path):
    time = np.arange(5 * RATE) / RATE
    whine = sum(np.sin(2 * np.pi * pitch * time + 60 * np.sin(9 * time)) for pitch in (450, 1100, 2300))
    soundfile.write(tmp_path / "whine.wav", whine / 9 + hiss(5), RATE)
    (noise,) = read_noises(tmp_path / "whine.wav")
    old = train_quickly(
        write_manifest(tmp_path / "old.tsv", rows_of(COMMANDS[:20])), condition="clean", jobs=1
    )
    new, noisy = dinsift.adapt(old, noise=tmp_path / "whine.wav"), Mixture(noise, 0, -8).render
    assert right(new, COMMANDS, noisy) >= right(old, COMMANDS, noisy) + 3
    assert right(new, COMMANDS) >= right(old, COMMANDS)


@pytest.mark.parametrize("system", ["gmm", "splice", "gmm+sc"])
def test_a_word_is_added_and_the_original_is_untouched(system, tmp_path):
    old, corpus = tmp_path / "old.dinsift", write_manifest(tmp_path / "old.tsv", rows_of(OTHERS[:16]))
    small = {
        "gaussians": 2,
        "regions": 4,
        "sparse": SparseSettings(speech_atoms=300, noise_atoms=50, weight=2),
    }
    train_quickly(corpus, system=system, grammar=Grammar.of_words(map(said, OTHERS)), jobs=1, **small).save(
        old
    )
    before, added = old.read_bytes(), write_manifest(tmp_path / "new.tsv", rows_of(STOPS[:2]))
    assert (
        run("train", added, "--from", old, "--system", system, "--out", tmp_path / "new.dinsift").returncode
        == 0
    )
    new = dinsift.load(tmp_path / "new.dinsift")
    assert right(new, STOPS[2:4]) == 2
    assert right(new, OTHERS) >= right(dinsift.load(old), OTHERS)
    assert old.read_bytes() == before


def test_the_bundled_network_learns_a_word_and_keeps_its_digits(digits, tmp_path):
    new = dinsift.adapt(digits, write_manifest(tmp_path / "new.tsv", rows_of(STOPS[:4])), system="net")
    assert [new.transcribe(take.path).text for take in (*STOPS[4:6], *DIGITS)] == list(
        map(said, (*STOPS[4:6], *DIGITS))
    )
    assert new.transcribe(ORDERS[0].path, reject=False).text.endswith(STOP)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out new.dinsift", "nothing to adapt to"),
        ("--out old.dinsift --noise a.wav", "is an input too"),
        ("--out new.dinsift --noise a.wav --effort low", "--effort cannot be given"),
        ("--out new.dinsift --noise a.wav --system net", "it can be auto or gmm, and not net"),
    ],
)
def test_a_mistake_is_explained(commands, tmp_path, arguments, message):
    commands.save(tmp_path / "old.dinsift")
    assert message in run("train", "--from", "old.dinsift", *arguments.split(), cwd=tmp_path).stderr

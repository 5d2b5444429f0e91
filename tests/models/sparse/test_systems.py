import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import SettingsError, SparseSettings
from dinsift.audio.mixing import Mixture, Noise
from dinsift.features.frontend import features_of
from dinsift.models.sparse.model import exemplars_of
from tests.support import COMMANDS, ORDERS, RATE, SPEECH, rows_of, run, said, write_manifest

SMALL = {"speech_atoms": 800, "noise_atoms": 200}


def train(system="gmm+sc", corpus=SPEECH / "commands.tsv", seed=0, **sparse):
    settings = SparseSettings(**SMALL | sparse)
    return dinsift.train(
        corpus,
        system=system,
        effort="low",
        condition="clean",
        gaussians=2,
        sparse=settings,
        seed=seed,
        jobs=1,
    )


@pytest.fixture(scope="module")
def fused():
    return train()


@pytest.fixture(scope="module")
def draws(fused):
    """How well so few atoms fit a sound depends on the draw."""
    return [fused, *(train("sc", seed=seed, table="identity", weight=1) for seed in (1, 2))]


@pytest.fixture(scope="module")
def fused_file(fused, tmp_path_factory):
    path = tmp_path_factory.mktemp("sparse") / "fused.dinsift"
    fused.save(path)
    return path


@pytest.fixture(scope="module")
def siren(tmp_path_factory):
    time = np.arange(10 * RATE) / RATE
    phase = 2 * np.pi * 500 * time + 60 * np.sin(2 * np.pi * 3 * time)
    samples = sum(np.sin(k * phase) for k in (1, 2, 3, 4)).astype(np.float32) / 8
    path = tmp_path_factory.mktemp("noise") / "siren.wav"
    soundfile.write(path, samples, RATE)
    return path, Noise("siren", samples)


def posteriors(recognizer, samples):
    powers = features_of(samples, RATE, recognizer.model.features)["mel"]
    return exemplars_of(recognizer.model).start().push_posteriors(powers, last=True)


def test_strings_of_a_new_voice_are_heard(fused):
    assert [fused.transcribe(order.path).text for order in ORDERS] == list(map(said, ORDERS))


@pytest.mark.parametrize(
    ("system", "window", "best_states"),
    [("sc", 10, None), ("sc", 30, 1), ("gmm+sc", 10, 1), ("gmm+sc", 7, 4)],
)
def test_the_rows_of_the_papers_table_are_settings(system, window, best_states, tmp_path):
    corpus = write_manifest(tmp_path / "some.tsv", rows_of(COMMANDS[:10]))
    model = train(
        system, corpus, window=window, best_states=best_states, table="identity", weight=1, sparsity=0.65
    )
    assert (
        f"sc at weight 1: 800 speech and 200 noise atoms of {window} frames, identity"
        in model.model.scorer.describe()
    )
    assert [model.transcribe(take.path).text for take in COMMANDS[:5]] == list(map(said, COMMANDS[:5]))


def test_one_take_of_each_word_is_enough(tmp_path):
    takes = list({take.words: take for take in COMMANDS}.values())
    model = train(corpus=write_manifest(tmp_path / "one.tsv", rows_of(takes)), noise_atoms=0)
    assert [model.transcribe(take.path).text for take in takes] == list(map(said, takes))


@pytest.mark.parametrize("solver", ["tuned", "plain"])
@pytest.mark.parametrize("length", [0, 1, 200, 2000, 4700])
def test_less_than_one_window_of_quiet_gives_no_words(fused, solver, length):
    hiss = np.random.default_rng(0).normal(0, 1e-3, length)
    for samples in (hiss, 0 * hiss):
        assert fused.with_solver(solver).transcribe(samples, RATE).text == ""


def test_a_word_shorter_than_one_window_is_heard(tmp_path):
    corpus = write_manifest(tmp_path / "some.tsv", rows_of(COMMANDS[:10]))
    model, samples = train(corpus=corpus, window=100, weight=1), COMMANDS[0].read(RATE)[: RATE * 9 // 10]
    assert model.transcribe(samples, RATE).text == said(COMMANDS[0])


def test_the_tuned_solver_agrees_with_the_plain_one(fused):
    samples = ORDERS[0].read(RATE)
    samples = samples + np.random.default_rng(0).normal(0, samples.std() / 3, len(samples)).astype(np.float32)
    plain = fused.with_solver("plain")
    assert np.minimum(posteriors(fused, samples), posteriors(plain, samples)).sum(axis=1).mean() > 0.8
    assert fused.transcribe(samples, RATE).text == plain.transcribe(samples, RATE).text == said(ORDERS[0])


def test_the_size_of_the_blocks_changes_nothing(fused):
    samples = np.concatenate([order.read(RATE) for order in ORDERS])[: 8 * RATE]
    powers, exemplars = features_of(samples, RATE, fused.model.features)["mel"], exemplars_of(fused.model)
    stream = exemplars.start()
    pieces = [stream.push({"mel": block}, last=False) for block in np.array_split(powers, 37)]
    pieces.append(stream.push({"mel": powers[:0]}, last=True))
    assert np.concatenate(pieces) == pytest.approx(
        exemplars.start().push({"mel": powers}, last=True), abs=1e-4
    )


def test_a_saved_model_hears_the_same(fused, fused_file):
    assert dinsift.load(fused_file).transcribe(ORDERS[0].path) == fused.transcribe(ORDERS[0].path)


def test_added_noise_explains_that_noise_away(draws, siren):
    path, noise = siren
    speech, gains = ORDERS[0].read(RATE), []
    for model in draws:
        noisy, clean = Mixture(noise, 777, -10).render(speech), posteriors(model, speech)
        before, after = (
            np.minimum(posteriors(each, noisy), clean).sum(axis=1).mean()
            for each in (model, model.with_noise(path))
        )
        gains.append(after - before)
    assert np.mean(gains) > 0.3


def test_the_picture_shows_parts_that_add_up_to_the_recording(draws, siren, tmp_path):
    path, noise = siren
    speech, misfits = np.pad(ORDERS[0].read(RATE), (RATE, 0)), []
    soundfile.write(tmp_path / "noisy.wav", Mixture(noise, 0, 5).render(speech), RATE, "FLOAT")
    for number, model in enumerate(draws):
        parts = dinsift.picture(
            model.with_noise(path), tmp_path / "noisy.wav", file := tmp_path / f"{number}.png"
        )
        assert file.read_bytes().startswith(b"\x89PNG")
        assert parts.speech[:70].sum() < 0.15 * parts.noise[:70].sum()  # 0.03 to 0.12, by the draw
        misfits.append(np.abs(parts.speech + parts.noise - parts.heard).sum() / parts.heard.sum())
    assert np.mean(misfits) < 0.35


def test_the_commands_take_the_sparse_options(fused_file, siren, tmp_path):
    options = ["--model", fused_file, "--known-noise", siren[0]]
    assert run("transcribe", ORDERS[0].path, *options).stdout == said(ORDERS[0]) + "\n"
    assert run("picture", ORDERS[0].path, *options, "--out", tmp_path / "a.svg").returncode == 0
    assert "<svg" in (tmp_path / "a.svg").read_text()
    refused = run("transcribe", ORDERS[0].path, "--known-noise", siren[0])
    assert (refused.returncode, "this net model has no exemplars" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "wrong",
    [{"window": 0}, {"speech_atoms": 39_000}, {"best_states": 0}, {"weight": float("nan")}, {"table": "x"}],
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(SettingsError):
        SparseSettings(**wrong)


def test_the_floor_and_the_priors_are_settings_that_are_stored(tmp_path):
    corpus = write_manifest(tmp_path / "some.tsv", rows_of(COMMANDS[:10]))
    train("sc", corpus, table="identity", weight=1, floor=1e-3, divides_by_priors=False).save(tmp_path / "a")
    scorer = exemplars_of(dinsift.load(tmp_path / "a").model)
    shares = np.random.default_rng(0).dirichlet(np.ones(scorer.state_count), 3).astype(np.float32)
    assert scorer.scores(shares) == pytest.approx(np.log(shares + 1e-3), abs=1e-4)

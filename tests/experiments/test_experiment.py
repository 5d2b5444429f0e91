import csv
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import filelock
import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import DinsiftError, SparseSettings
from dinsift.cli.experiment import experiment as experiment_command
from tests.support import DIGITS, DINSIFT, ORDERS, RATE, ROOT, SPEECH, in_a_row, jsgf, run, write_manifest


@pytest.fixture(scope="module")
def finished(pristine, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    dinsift.experiment(pristine / "recipe.toml", out, jobs=1)
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def rows_in(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def again(lab, out, added=""):
    """Gives the stages that had work to do."""
    with (lab / "recipe.toml").open("a") as recipe:
        recipe.write(added)
    dinsift.experiment(lab / "recipe.toml", out, jobs=1)
    return {row["stage"].split(": ")[-1] for row in rows_in(out / "timings.csv")} - {"Reading", "Reporting"}


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.iterdir()}


def test_the_figures_are_those_of_train_and_evaluate(pristine, finished):
    recognizer = dinsift.train(
        pristine / "commands.tsv",
        system="gmm+sc",
        noise=pristine / "noise",
        jobs=1,
        example_seconds=200,
        gaussians=2,
        sparse=SparseSettings(speech_atoms=200, noise_atoms=100, weight=1, best_states=2),
        search={"word_penalty": 20, "quiet_bonus": 0.5},
    )
    evaluation = dinsift.evaluate(
        recognizer, pristine / "orders.tsv", noise=pristine / "noise", snrs=["clean", 5, -15]
    )
    rows = {
        (row["snr"], row["noise"]): row
        for row in rows_in(finished / "results.csv")
        if row["sparse.best_states"] == "2"
    }
    for (snr, noise, _), tally in evaluation.tallies.items():
        assert {name: int(rows[str(snr), noise or ""][name]) for name in vars(tally)} == vars(tally)
    assert float(rows["clean", ""]["accuracy"]) > 90 > float(rows["-15", ""]["accuracy"])


def test_the_endpoint_rules_decide_whether_a_recording_may_hold_two_sentences(tmp_path):
    soundfile.write(tmp_path / "two.wav", in_a_row(0.5, DIGITS[1], 1, DIGITS[4], 0.5), RATE)
    write_manifest(tmp_path / "test.tsv", [("two.wav", "five six")])
    (tmp_path / "one.gram").write_text(jsgf("public <s> = five | six;"))
    recipe = """
        corpora.two = { test = "test.tsv", grammar = "one.gram" }
        systems = [{ name = "digits", model = "bundled", sweep.endpointing.closed = [0.3, 30] }]
    """
    (tmp_path / "recipe.toml").write_text(recipe)
    rows = dinsift.experiment(tmp_path / "recipe.toml", tmp_path / "out", jobs=1)
    assert [row["accuracy"] for row in rows] == [100, 50]
    for mistake, message in (("closed = [0.3, 31]", "must be 0.05 to 30 s"), ("close = [1]", "close")):
        (tmp_path / "recipe.toml").write_text(recipe.replace("closed = [0.3, 30]", mistake))
        with pytest.raises(dinsift.SettingsError, match=message):
            dinsift.experiment(tmp_path / "recipe.toml", tmp_path / "out")


def test_the_hypotheses_score_as_the_results_say(finished):
    folder = finished / "hypotheses/orders"
    tally = dinsift.score(folder / "reference/A_white_-15_dB.trn", folder / "gmm/A_white_-15_dB.trn")
    (row,) = [
        r
        for r in rows_in(finished / "results.csv")
        if (r["system"], r["noise"], r["snr"]) == ("gmm", "white", "-15")
    ]
    assert 0 < tally.word_error_percent == pytest.approx(100 - float(row["accuracy"]), abs=0.01)


def test_the_report_has_a_paired_test_at_each_snr(finished):
    tests = (finished / "report.html").read_text().partition("At each SNR")[2].partition("</details>")[0]
    compared = [
        row for row in rows_in(finished / "comparisons.csv") if (row["snr"], row["noise"]) == ("5", "")
    ]
    assert compared
    assert all(f"p {float(row['p']):.3f}" in tests for row in compared)
    assert tests.count("<table") == 3


def test_a_rerun_does_no_work_even_if_everything_has_moved(lab, out, finished):
    assert again(lab, out) == set()
    for name in ("results.csv", "comparisons.csv", "report.html"):
        assert (out / name).read_bytes() == (finished / name).read_bytes()


def test_another_n_solves_nothing_again_and_leaves_no_stale_hypotheses(lab, out):
    solved = stamps(out / "cache/posteriors")
    (lab / "recipe.toml").write_text((lab / "recipe.toml").read_text().replace('[2, "all"]', '[3, "all"]'))
    assert again(lab, out) == {"Training", "Recognising"}
    assert stamps(out / "cache/posteriors") == solved
    assert {file.parent.name for file in out.glob("hypotheses/orders/gmm+sc*/*")} == {
        "gmm+sc_best_states=3",
        "gmm+sc_best_states=all",
    }


def test_a_changed_recording_is_heard_again(lab, out):
    shutil.copy(ORDERS[1].path, lab / "orders/00.opus")
    assert again(lab, out) == {"Recognising"}
    assert (out / "hypotheses/orders/gmm/clean.trn").read_text().startswith(" ".join(ORDERS[1].words) + " (")


def test_other_code_trusts_nothing(lab, out, monkeypatch):
    monkeypatch.setattr("dinsift.experiments.experiment.code_version", lambda: "another")
    assert again(lab, out) == {"Training", "Recognising"}


def test_a_killed_run_resumes_and_half_written_files_are_not_trusted(lab, finished, tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen(
        [*DINSIFT, "experiment", lab / "recipe.toml", "--out", out, "--jobs", "1"],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        next(line for line in process.stderr if "Recognising" in line)
        process.kill()
    cut = [next((out / "cache" / stage).glob("[!.]*")) for stage in ("models", "guesses")]
    for file in (*cut, *(out / "cache/posteriors").iterdir()):
        os.truncate(file, file.stat().st_size // 2)
    kept = {file: stamp for file, stamp in stamps(out / "cache/models").items() if file not in cut}
    again(lab, out)
    assert (out / "results.csv").read_bytes() == (finished / "results.csv").read_bytes()
    assert len(kept) == 2
    assert kept.items() < stamps(out / "cache/models").items()
    assert not list((out / "cache/scratch").iterdir())


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(lab, finished, tmp_path):
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen([*map(str, command)], text=True, **options))
            stack.callback(process.kill)
            return process

        def dask(name, *options):
            log = stack.enter_context((tmp_path / name).open("w"))
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            return start(sys.executable, "-m", "dask", *options, *local, stderr=log, cwd=tmp_path)

        def logged(pattern):
            deadline = time.monotonic() + 90
            while not (found := re.search(pattern, (tmp_path / "scheduler").read_text(), re.S)):
                assert time.monotonic() < deadline
                time.sleep(0.1)
            return found

        dask("scheduler", "scheduler", "--port", 0)
        address = logged(r"Scheduler at: +(\S+)\n")[1]
        workers = [dask(name, "worker", address, "--nthreads", 1, "--no-nanny") for name in "ab"]
        logged("Starting worker compute stream.*Starting worker compute stream")
        command = ["experiment", lab / "recipe.toml", "--out", tmp_path / "out", "--scheduler", address]
        client = start(*DINSIFT, *command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL)
        next(line for line in client.stderr if "Aligning" in line)
        workers[0].kill()
        messages = client.stderr.read()
        assert client.wait() == 0, messages
        logged("Remove worker")
    assert (tmp_path / "out/results.csv").read_bytes() == (finished / "results.csv").read_bytes()


PLUGINS = """
def mute(states):
    return lambda features: features | {"samples": 0 * features["samples"]}

def forbid(states, word):
    own = [name == word for name, _ in states]
    def score(features, scores):
        scores[:, own] -= 1000
        return scores
    return score

def clip(states):
    return lambda features: {"mfcc": features["mfcc"].clip(-1, 1)}

def shorten(states):
    return lambda features: {"mfcc": features["mfcc"][1:]}
"""
OWN = '\n[[systems]]\nsystem = "gmm"\nsettings = "small"\nname = "{}"\n{}\n'


def test_own_enhancers_and_scorers_are_heard_swept_and_watched_for_changes(lab, out):
    (lab / "my_ideas.py").write_text(PLUGINS)
    added = OWN.format("mute", 'enhancer = "my_ideas:mute"')
    added += OWN.format("no", 'scorer = "my_ideas:forbid"\nsweep.scorer_options.word = ["стоп", "other"]')
    assert again(lab, out, added) == {"Recognising"}
    heard = {file.parent.name: file.read_text() for file in out.glob("hypotheses/orders/*/clean.trn")}
    assert all(line.startswith(" (") for line in heard["mute"].splitlines())
    assert "стоп" not in heard["no_word=стоп"]
    assert "стоп" in heard["no_word=other"] == heard["gmm"]
    (lab / "my_ideas.py").write_text(PLUGINS.replace("-= 1000", "-= 0"))
    assert again(lab, out) == {"Recognising"}
    assert (out / "hypotheses/orders/no_word=стоп/clean.trn").read_text() == heard["gmm"]
    with pytest.raises(DinsiftError, match="the enhancer's mfcc must be finite, and shaped"):
        again(lab, out, OWN.format("short", 'enhancer = "my_ideas:shorten"'))


LEARNERS = """
import numpy as np

def fit(states, pairs, sign):
    noisy = np.concatenate([np.hstack([each["mfcc"], each["surroundings"]]) for each, _ in pairs])
    clean = np.concatenate([clean for _, clean in pairs])
    assert noisy.shape[0] == clean.shape[0] and not np.allclose(noisy[:, :39], clean, atol=0.1)
    return {"matrix": sign * np.linalg.lstsq(noisy, clean)[0]}

def apply(states, learnt, sign):
    return lambda each: {"mfcc": np.hstack([each["mfcc"], each["surroundings"]]) @ learnt["matrix"]}
"""
LEARNER = """
[[systems]]
name = "linear"
system = "splice"
settings = "small"
enhancer = "my_learners:apply"
enhancer_trainer = "my_learners:fit"
sweep.enhancer_options.sign = [1, -1]
"""


def test_an_own_enhancer_learns_from_the_pairs_and_the_hmms_from_its_output(lab, out):
    (lab / "my_learners.py").write_text(LEARNERS)
    assert again(lab, out, LEARNER) == {"Training", "Recognising"}
    rows = [row for row in rows_in(out / "results.csv") if (row["system"], row["snr"]) == ("linear", "clean")]
    # HMMs that had not learnt the negated cepstra would get next to nothing right.
    assert [float(row["accuracy"]) >= 90 for row in rows] == [True, True]
    assert again(lab, out) == set()
    shutil.rmtree(out / "cache/enhancers")
    shutil.rmtree(out / "cache/guesses")
    assert "Training" in again(lab, out)
    (lab / "my_learners.py").write_text(
        LEARNERS.replace('return {"matrix": sign', 'return "a" or {"matrix": sign')
    )
    with pytest.raises(
        DinsiftError, match="my_learners:fit must return what it learnt as a dict of numeric arrays"
    ):
        again(lab, out)


def test_an_enhancer_that_the_model_cannot_hear_is_refused(tmp_path):
    (tmp_path / "other_ideas.py").write_text(PLUGINS)
    system = 'name = "a"\nmodel = "bundled"\nenhancer = "other_ideas:clip"'
    (tmp_path / "r.toml").write_text(f'corpora.a.test = "digits.tsv"\n[[systems]]\n{system}')
    with pytest.raises(
        DinsiftError, match="changes mfcc, which this net model does not read; change samples or"
    ):
        dinsift.experiment(tmp_path / "r.toml", tmp_path / "out", data=SPEECH, jobs=1)


def test_the_terminals_table_is_rounded_once(monkeypatch, capsys, tmp_path):
    row = {"corpus": "a", "system": "b", "noise_set": "", "noise": "", "snr": "clean", "accuracy": 94.95}
    row |= {"words": 100_000, "substitutions": 5052, "deletions": 0, "insertions": 0}
    monkeypatch.setattr(dinsift, "experiment", lambda *_, **__: [row])
    experiment_command(tmp_path, tmp_path)
    assert capsys.readouterr().out.split()[-1] == "94.9"


def test_exports_hold_features_posteriors_and_the_clean_alignment(lab, out):
    added = OWN.format("seen", 'export = ["features", "posteriors", "alignments"]')
    assert again(lab, out, added) == {"Exporting seen, train", "Exporting seen, test"}
    folder = out / "exports/orders/seen"
    clean, noisy = (
        np.load(next(folder.glob(f"test/{name}/*_00.npz"))) for name in ("clean", "A_white_-15_dB")
    )
    frames = len(ORDERS[0].read(RATE)) // 160
    assert noisy["mfcc"].shape == (frames, 39)
    assert noisy["posteriors"].sum(axis=1) == pytest.approx(np.ones(frames), abs=1e-3)
    assert (clean["alignment"] == noisy["alignment"]).all()
    spelt = [name.split()[0] for name in clean["states"][clean["alignment"]] if name[0] != "<"]
    assert tuple(dict.fromkeys(spelt)) == ORDERS[0].words
    files = list(folder.glob("train/clean/*.npz"))
    assert len(files) == 40
    files[0].unlink()
    assert again(lab, out) == {"Exporting seen, train"}


def test_the_conversion_script_turns_aurora_into_manifests_that_a_recipe_takes(tmp_path):
    speech = DIGITS[0].read(8000)
    folders = [
        "train/clean",
        *(f"test{s}/{name}" for s in "ab" for name in ("clean1", "N1_SNR5", "N2_SNR-5")),
    ]
    for folder in folders:
        (tmp_path / "speechdata" / folder).mkdir(parents=True)
        content = (speech * 32767 * ("-5" not in folder)).astype(">i2").tobytes()
        (tmp_path / "speechdata" / folder / "FAK_7Z1A.08").write_bytes(content)
    subprocess.run(
        [sys.executable, ROOT / "recipes/aurora.py", "speechdata", "aurora"], cwd=tmp_path, check=True
    )
    (tmp_path / "r.toml").write_text(
        'snrs = ["clean", 5, -5]\nsystems = [{ name = "b", model = "bundled" }]\n'
        '[corpora.aurora]\ntest = "aurora/test.tsv"\npremixed = { A = "aurora/testa", B = "aurora/testb" }'
    )
    rows = dinsift.experiment(tmp_path / "r.toml", tmp_path / "out", jobs=1)
    found = {(row["noise_set"], row["noise"], row["snr"]): row["accuracy"] for row in rows}
    assert (found["A", "N1", 5], found["B", "N2", -5]) == (found["", "", "clean"], 0)
    assert found["", "", "clean"] > 60


def test_single_words_are_joined_into_strings_that_meet_the_noises_in_turn(lab, out):
    text = (lab / "recipe.toml").read_text()
    (lab / "recipe.toml").write_text(
        text.replace('"orders.tsv"', '"commands.tsv"\nstrings = 1\nevery_noise = false')
    )
    assert again(lab, out) == {"Recognising"}
    rows = {(row["snr"], row["noise"]): row for row in rows_in(out / "results.csv") if row["system"] == "gmm"}
    clean = rows["clean", ""]
    assert int(clean["words"]) > 2 * int(clean["sentences"]) == 4 * int(rows["5", "white"]["sentences"])
    assert float(clean["accuracy"]) > 90


def test_names_and_transcripts_stay_text_in_the_page_and_the_tables(lab, chromium):
    hostile = "<img src=x onerror=alert(1)>"
    soundfile.write(lab / "noise/=1+1.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE)
    shutil.copy(lab / "digits/00.opus", lab / f"{hostile}.opus")
    write_manifest(lab / "odd.tsv", [(f"{hostile}.opus", "<script>alert(2)</script> zero", "@ann")])
    (lab / "r.toml").write_text(
        f'snrs = ["clean", 0]\ncorpora.odd.test = "odd.tsv"\nnoise.test.A = "noise/=1+1.wav"\n'
        f'systems = [{{ name = "$x^$ {hostile}", model = "bundled" }}, {{ name = "-b", model = "bundled" }}]'
    )
    assert run("experiment", lab / "r.toml", "--out", lab / "out", "--jobs", 1).returncode == 0
    assert {(row["system"], row["noise"]) for row in rows_in(lab / "out/results.csv")} > {("'-b", "'=1+1")}
    assert (
        run("evaluate", lab / "odd.tsv", "--noise", lab / "noise", "--report", lab / "one.html").returncode
        == 0
    )
    with chromium() as browser:
        for file in (lab / "out/report.html", lab / "one.html"):
            page, requests = browser.new_page(), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(file.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
            assert page.locator("script, img[onerror]").count() == 0
            assert f"{hostile}.opus" in page.inner_text("article")
            assert "<script>alert(2)</script>" in page.inner_text("table.confusion")
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            played = "async audio => { audio.muted = true; await audio.play(); return audio.duration }"
            assert page.locator("audio").evaluate(played) == pytest.approx(
                soundfile.info(lab / "digits/00.opus").duration, abs=0.05
            )


def test_a_sweep_over_systems_keeps_the_names_and_a_rerun_keeps_the_users_files(lab, out):
    (mine := out / "figures/orders/edited.svg").write_text("mine")
    again(lab, out, '\n[[systems]]\nname = "x"\nsettings = "small"\nsweep.system = ["gmm"]')
    assert {(row["system"], row["swept system"]) for row in rows_in(out / "results.csv")} == {
        ("gmm", ""),
        ("gmm+sc", ""),
        ("x", "gmm"),
    }
    assert mine.read_text() == "mine"


def test_the_output_folder_is_never_shared(lab, out):
    with pytest.raises(DinsiftError, match="holds other things"):
        dinsift.experiment(lab / "recipe.toml", lab)
    with filelock.FileLock(out / "cache/dinsift.lock"):
        assert "another experiment is running" in run("experiment", lab / "recipe.toml", "--out", out).stderr

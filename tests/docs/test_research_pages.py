"""The examples of the pages on video, experiments and the papers."""

import csv
import json
import re
import shutil
from itertools import islice

import cv2
import numpy as np
import pytest

import dinsift
from dinsift.data.corpus.manifest import read_manifest
from dinsift.video.pictures import read_pictures
from tests.docs.pages import read_blocks, read_commands
from tests.experiments.mock_corpora import serve_mock_corpora
from tests.filming import film
from tests.support import DIGITS, RATE, ROOT, hiss

# The recipes' sizes, scaled down with the corpora.
SMALL_SETTINGS = {"example_seconds": 100, "speech_atoms": 60, "noise_atoms": 20, "gaussians": 2, "regions": 4}
SMALL_SYSTEM = "example_seconds = 100\ngaussians = 2\nregions = 4\n"
IDEA_SYSTEMS = f"""
[[systems]]
name = "clipped"
system = "gmm"
enhancer = "ideas:clip"
sweep.enhancer_options.limit = [2, 4]
scorer = "ideas:favour_silence"
scorer_options.bonus = 1
{SMALL_SYSTEM}
[[systems]]
system = "splice"
enhancer = "ideas:linear"
enhancer_trainer = "ideas:fit_linear"
{SMALL_SYSTEM}"""


@pytest.fixture(scope="module")
def grid_clips(data):
    return [clip for clip in read_manifest(data / "grid-train.tsv") if clip.words[:2] == ("bin", "blue")][:20]


def write_digit_data(sandbox, directory):
    for name in ("digits-train", "arabic-train"):
        sandbox.write_corpus(f"{directory}/{name}.tsv", DIGITS)
    for name in ("digits-test", "arabic-test"):
        sandbox.write_corpus(f"{directory}/{name}.tsv", DIGITS[1:2])
    for name in ("train", "test-a"):
        for noise in ("babble", "car", "machinery", "white"):
            sandbox.write_audio(f"{directory}/noise/{name}/{noise}.wav", hiss(3, 0.05))
    sandbox.write_audio(f"{directory}/noise/test-b/street.wav", hiss(3, 0.05))


def copy_small_recipes(sandbox):
    shutil.copytree(ROOT / "recipes", sandbox.directory / "recipes")
    for recipe in (sandbox.directory / "recipes").glob("*.toml"):
        text = recipe.read_text().replace("strings = 25", "strings = 1")
        for name, value in SMALL_SETTINGS.items():
            text = re.sub(rf"\b{name} = \d+", f"{name} = {value}", text)
        text = re.sub(r'name = "our .*"\nsystem = .*\n', lambda system: system[0] + SMALL_SYSTEM, text)
        recipe.write_text(text)


def write_joined_video(path, clips):
    """Write `clips` of 3 s one after another."""
    pictures = [picture for clip in clips for _, picture in read_pictures(clip.path)]
    samples = np.concatenate([np.resize(clip.read(RATE), 3 * RATE) for clip in clips])
    film(path, pictures, np.arange(len(pictures)) / 25, samples, options={"preset": "ultrafast"})


def read_system_names(results_file):
    with results_file.open(encoding="utf-8-sig") as file:
        return {row["system"] for row in csv.DictReader(file)}


def test_video_page(sandbox, grid_clips):
    page = "docs/video.md"
    clip = grid_clips[0]
    transcript = " ".join(clip.words) + "\n"
    sandbox.write_corpus("videos.tsv", grid_clips)
    sandbox.write_audio("workshop.wav", hiss(3, 0.05))
    write_joined_video(sandbox.directory / "order.mp4", [clip])
    write_joined_video(sandbox.directory / "me.mp4", grid_clips[:4])
    sandbox.microphone = [clip]
    sandbox.environment["STAND_IN_CAMERA"] = "order.mp4"
    assert sandbox.run_commands(read_commands(page))[1:3] == [transcript, transcript]
    assert dinsift.load(sandbox.directory / "me.dinsift").reads_lips
    preamble = """
import numpy, dinsift
from dinsift.audio.files import read_audio
from dinsift.video.pictures import read_pictures
recognizer = dinsift.load("mine.dinsift")
camera_and_microphone = [(read_audio("order.mp4", 16000), read_pictures("order.mp4")), (numpy.zeros(80000), [])]
"""
    assert sandbox.run_python(page, preamble) == transcript


def test_experiments_page(sandbox, tmp_path):
    page = "docs/experiments.md"
    quick, scheduler, worker, on_cluster, *fetch_commands = read_commands(page)
    write_digit_data(sandbox, "DATA")
    copy_small_recipes(sandbox)
    (recipe,) = read_blocks(page, "toml")
    sandbox.write_text("recipe.toml", recipe.text + SMALL_SYSTEM + IDEA_SYSTEMS)
    sandbox.write_text("ideas.py", "\n".join(block.text for block in read_blocks(page, "python")))
    write_digit_data(sandbox, "shared/data")
    sandbox.run_commands([quick, scheduler, worker, on_cluster])
    assert read_system_names(sandbox.directory / "quick/results.csv") == {"gmm", "gmm+sc", "bundled"}
    assert read_system_names(sandbox.directory / "shared/out/results.csv") == {"gmm+sc", "clipped", "splice"}

    shutil.rmtree(sandbox.directory / "DATA")
    with serve_mock_corpora(tmp_path / "mock") as mirrors:
        shutil.copytree(
            tmp_path / "mock/speech-commands", sandbox.directory / "downloads/speech_commands_v0.02"
        )
        sandbox.environment["STAND_IN_MIRRORS"] = json.dumps(mirrors)
        sandbox.run_commands(fetch_commands)
    assert len(read_manifest(sandbox.directory / "DATA/digits-train.tsv")) == 2


def test_papers_page(sandbox, grid_clips):
    if not shutil.which("ffmpeg"):
        pytest.skip("install ffmpeg to run these examples")
    write_digit_data(sandbox, "DATA")
    copy_small_recipes(sandbox)
    sandbox.write_corpus("DATA/grid-train.tsv", grid_clips[:6])
    for name in ("grid-test", "grid-others-test"):
        sandbox.write_corpus(f"DATA/{name}.tsv", grid_clips[:1])
    words = " | ".join(sorted({word for clip in grid_clips[:6] for word in clip.words}))
    sandbox.write_text("recipes/grid.gram", f"#JSGF V1.0;\ngrammar grid;\npublic <sentence> = ({words})+;\n")
    aurora_file = sandbox.directory / "AURORA2/speechdata/train/clean/FAK_731A.08"
    aurora_file.parent.mkdir(parents=True)
    (DIGITS[0].read(8000) * 32767).astype(">i2").tofile(aurora_file)
    (sandbox.directory / "UTTERANCE").mkdir()
    for index, (_, picture) in enumerate(islice(read_pictures(grid_clips[0].path), 3)):
        cv2.imwrite(sandbox.directory / f"UTTERANCE/{index}.bmp", np.ascontiguousarray(picture[:55, :81]))

    sandbox.run_commands(read_commands("docs/papers.md"))
    assert {"GMM(base)", "GMM/SC(N)", "our gmm+sc"} < read_system_names(sandbox.directory / "sun/results.csv")
    assert {"SPLICE", "AV-SPLICE"} < read_system_names(sandbox.directory / "kashiwagi/results.csv")
    assert read_manifest(sandbox.directory / "DATA/aurora/train.tsv")[0].words == DIGITS[0].words
    assert len(list(read_pictures(sandbox.directory / "UTTERANCE.mkv"))) == 3

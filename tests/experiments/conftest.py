import shutil

import numpy as np
import pytest
import soundfile

from tests.support import RATE, SPEECH

RECIPE = """
snrs = ["clean", 5, -15]

[corpora.orders]
train = "commands.tsv"
test = "orders.tsv"

[noise]
train = "noise"
test.A = "noise"

[settings.small]
example_seconds = 200
gaussians = 2
sparse = { speech_atoms = 200, noise_atoms = 100, weight = 1 }
search = { word_penalty = 20, quiet_bonus = 0.5 }

[[systems]]
system = "gmm"
settings = "small"

[[systems]]
system = "gmm+sc"
settings = "small"
sweep.sparse.best_states = [2, "all"]

[[exhibits]]
title = "N"
kind = "lines"
systems = ["gmm+sc"]
baseline = "gmm"
"""


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """A recipe with its recordings beside it."""
    folder = tmp_path_factory.mktemp("recipe") / "lab"
    shutil.copytree(SPEECH, folder)
    (folder / "noise").mkdir()
    white = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    soundfile.write(folder / "noise/white.wav", white, RATE)
    soundfile.write(folder / "noise/rumble.wav", np.convolve(white, np.hanning(20) / 10), RATE)
    (folder / "recipe.toml").write_text(RECIPE)
    return folder


@pytest.fixture
def lab(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "lab")

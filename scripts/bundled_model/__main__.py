"""Train the bundled digit model again. It takes about an hour and a half on two cores."""

import argparse
import logging
from pathlib import Path

import dinsift
from dinsift.cli.console import progress_display
from dinsift.files import cache_folder
from dinsift.models.file import BUNDLED_MODEL
from scripts.bundled_model.corpus import write_corpus
from scripts.music import music_files

# These were chosen on held-out speakers, in kinds of noise that training lacks.
SEARCH = {"word_penalty": -8, "pause_penalty": 15, "filler_frame_penalty": 2.5, "uses_vad": False}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
parser.add_argument("voices", type=Path, help="the folder of Kokoro's voice files, such as af_bella.bin")
arguments = parser.parse_args()
music = music_files()

logging.basicConfig(format="%(message)s")
logging.getLogger("dinsift").setLevel(logging.INFO)
folder = cache_folder("bundled-corpus")
folder.mkdir(parents=True, exist_ok=True)
corpus = write_corpus(arguments.data, arguments.voices, folder)
noise = [arguments.data / "noise/train", arguments.data / "noise/extra", *music]
with progress_display() as progress:
    model = dinsift.train(
        corpus,
        system="net",
        effort="max",
        false_rejects=3,
        search=SEARCH,
        noise=noise,
        progress=progress,
    )
model.save(BUNDLED_MODEL)

"""The time and memory of a new process that transcribes one short file, against PocketSphinx's."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.recognisers import GRAMMAR, RATE
from benchmarks.report import data_folder, print_header, print_row, time_and_memory
from dinsift.data.corpus.manifest import read_manifest

ROUNDS = 5
SPHINX_SCRIPT = """
import sys, wave, pocketsphinx
decoder = pocketsphinx.Decoder(jsgf=sys.argv[2], bestpath=False, loglevel="FATAL")
decoder.start_utt()
decoder.process_raw(wave.open(sys.argv[1]).readframes(10**7), full_utt=True)
decoder.end_utt()
print(decoder.hyp().hypstr)
"""
DINSIFT_SCRIPT = "import sys, dinsift; print(dinsift.load(grammar=sys.argv[2]).transcribe(sys.argv[1]).text)"


def compare_cold_starts(sound: Path, grammar: Path) -> None:
    commands = {
        "PocketSphinx": ["-c", SPHINX_SCRIPT, sound, grammar],
        "dinsift transcribe": ["-m", "dinsift", "transcribe", sound, "--grammar", grammar],
        "dinsift from Python": ["-c", DINSIFT_SCRIPT, sound, grammar],
    }
    print_header("One file, new process", "seconds", "peak MB", "time over PocketSphinx's", "memory over its")
    peer = None
    for name, command in commands.items():
        cost = np.median([time_and_memory(*command) for _ in range(ROUNDS)], axis=0)
        peer = cost if peer is None else peer
        print_row(name, f"{cost[0]:.2f}", f"{cost[1]:.0f}", *(f"{ratio:.1f}" for ratio in cost / peer))


def main() -> None:
    recordings = read_manifest(data_folder(__doc__) / "digits-test.tsv")
    with tempfile.TemporaryDirectory() as folder:
        grammar, sound = Path(folder) / "digits.gram", Path(folder) / "short.wav"
        grammar.write_text(GRAMMAR)
        soundfile.write(sound, recordings[0].read(RATE), RATE)
        compare_cold_starts(sound, grammar)


if __name__ == "__main__":
    main()

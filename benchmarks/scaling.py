"""How an experiment's time and memory go with its workers and its corpus."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.report import data_folder, print_header, print_row, time_and_memory
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.table import write_manifest

RECIPE = """
snrs = ["clean", 10, 0]
corpora.arabic = {{ train = "train.tsv", test = "test.tsv" }}
noise = {{ train = '{data}/noise/train', test.A = '{data}/noise/test-a' }}
systems = [{{ system = "gmm", example_seconds = {seconds}, gaussians = 8 }}, {{ name = "bundled", model = "bundled" }}]
"""


def run(data: Path, folder: Path, tenths: int, jobs: int, *, fresh: bool = True) -> tuple[float, float]:
    """The examples grow with the corpus here. By default they stop growing, and so does the time."""
    for part in ("train", "test"):
        recordings = read_manifest(data / f"arabic-{part}.tsv")[:: 10 // tenths]
        write_manifest(
            folder / f"{part}.tsv", [(each.path, " ".join(each.words), each.speaker) for each in recordings]
        )
    (folder / "recipe.toml").write_text(RECIPE.format(data=data, seconds=2400 * tenths))
    if fresh:
        shutil.rmtree(folder / "out", ignore_errors=True)
    command = ["-m", "dinsift", "experiment", folder / "recipe.toml", "--out", folder / "out", "--jobs", jobs]
    return tuple(time_and_memory(*command))


def main() -> None:
    data = data_folder(__doc__).resolve()
    with tempfile.TemporaryDirectory() as name:
        found = {
            "A tenth, one worker": run(data, Path(name), 1, 1),
            "All, one worker": run(data, Path(name), 10, 1),
        }
        found["All, two workers"] = run(data, Path(name), 10, 2)
        found["The same again"] = run(data, Path(name), 10, 2, fresh=False)
    print_header("Arabic digits", "seconds", "peak MB of one process", "time over one worker's on all")
    for title, (seconds, megabytes) in found.items():
        print_row(title, f"{seconds:.1f}", f"{megabytes:.0f}", f"{seconds / found['All, one worker'][0]:.3f}")


if __name__ == "__main__":
    main()

"""Word accuracy of the GMM, the sparse classifier and their fusion, by SNR."""

import tempfile
from pathlib import Path

import dinsift
from benchmarks.report import arabic_strings, data_folder
from benchmarks.sweep import print_sweep, print_sweep_header

SYSTEMS = {"clean": ["gmm", "sc", "gmm+sc"], "multi": ["gmm", "gmm+sc"]}


def measure(data: Path, task: str, corpus: str, test: Path) -> None:
    print_sweep_header(task)
    for condition, systems in SYSTEMS.items():
        models = dinsift.train_systems(
            data / corpus, systems, condition=condition, noise=data / "noise/train"
        )
        for system, model in zip(systems, models, strict=True):
            print_sweep(f"`{system}`, {condition}", model, test, data)


def main() -> None:
    data = data_folder(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure(data, "Arabic strings", "arabic-train.tsv", arabic_strings(data, Path(folder)))
    measure(data, "English digits", "digits-train.tsv", data / "digits-test.tsv")


if __name__ == "__main__":
    main()

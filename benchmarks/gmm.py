"""Word errors on each task's test speakers, clean and in noise, for `gmm`."""

import tempfile
from pathlib import Path

import dinsift
from benchmarks.report import arabic_strings, data_folder
from benchmarks.tasks import measure, print_task_header


def main() -> None:
    data = data_folder(__doc__)
    digits = {"strings": data / "digits-test.tsv", "crowd": data / "digits-crowd-test.tsv"}
    papers = dinsift.FeatureSettings(energy="log", normalisation="mean-variance")
    recorded = {"system": "gmm", "noise": data / "noise/train"}
    print_task_header()
    measure(data, "Digits, `noise/train`", "digits", digits, **recorded)
    measure(data, "The same, mean-variance, log energy", "digits", digits, features=papers, **recorded)
    measure(data, "Digits", "digits", digits, system="gmm")
    measure(data, "AN4", "an4", {"strings": data / "an4-test.tsv"}, system="gmm")
    with tempfile.TemporaryDirectory() as folder:
        singles = data / "arabic-test.tsv"
        arabic = {"single": singles, "strings": arabic_strings(data, Path(folder))}
        measure(data, "Arabic", "arabic", arabic, system="gmm")


if __name__ == "__main__":
    main()

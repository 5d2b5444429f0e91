"""What a user gets without choosing: the bundled model, and `auto` on commands."""

from pathlib import Path

import dinsift
from benchmarks import rejection
from benchmarks.report import data_folder
from benchmarks.tasks import measure, print_task_header

COMMANDS_GRAMMAR = """#JSGF V1.0;
grammar commands;
public <command> = yes | no | up | down | left | right | on | off | stop | go;
"""


def measure_sound(data: Path) -> None:
    print_task_header()
    digits = {"strings": data / "digits-test.tsv", "crowd": data / "digits-crowd-test.tsv"}
    bundled = measure(data, "Bundled", None, digits)
    grammar = dinsift.Grammar.from_text(COMMANDS_GRAMMAR)
    commands = measure(
        data, "Commands", "commands", {"one word": data / "commands-test.tsv"}, grammar=grammar
    )
    print_comparison(commands)
    rejection.measure(bundled, commands, data)


def print_comparison(recognizer: dinsift.Recognizer) -> None:
    print(f"\nHeld-out word errors %: {recognizer.model.training['compared']}")


def main() -> None:
    data = data_folder(__doc__)
    measure_sound(data)


if __name__ == "__main__":
    main()

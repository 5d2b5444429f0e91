from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

import dinsift
from dinsift.cli.console import print_table, progress_display
from dinsift.cli.figures import json_output, write_json
from dinsift.cli.options import ForceOption, JobsOption, JsonOption

_HEADINGS = {
    "unreadable": "Cannot be read",
    "duplicate": "Duplicates",
    "sound": "Doubtful sound",
    "transcript": "Likely wrong transcripts",
}
_MAX_LISTED_LINES = 20


def check(
    corpus: Annotated[Path, typer.Argument(help="A manifest, or a folder of recordings.")],
    json_file: JsonOption = None,
    force: ForceOption = False,
    jobs: JobsOption = None,
) -> None:
    """Count a corpus's takes, find its faults, and say what to record next."""
    from dinsift.data.corpus.manifest import corpus_files
    from dinsift.training.check import Check

    keys = [field.name for field in fields(Check)]
    output = json_file and json_output(json_file, keys).claim(corpus_files(corpus), force=force)
    with progress_display() as progress:
        found = dinsift.check(corpus, jobs=jobs, progress=progress)
    print(f"{len(found.durations)} recordings, {sum(found.durations):.0f} s in all")
    for name, values, unit in (("Durations", found.durations, "s"), ("Levels", found.levels_db, "dB")):
        if values:
            print(f"{name}: {min(values):.1f} to {max(values):.1f} {unit}, median {median(values):.1f}")
    print()
    rows = [
        (str(sum(own.values())), str(len(own.keys() - {""}) or "-"), word)
        for word, own in found.takes.items()
    ]
    print_table([("takes", "speakers", "word"), *rows], ">><")
    speakers = sum(map(Counter, found.takes.values()), Counter[str]())
    _section("Takes by speaker", [f"{count:5}  {name}" for name, count in speakers.most_common() if name])
    for kind, heading in _HEADINGS.items():
        _section(heading, [fault.message for fault in found.faults if fault.kind == kind])
    _section("Words that sound alike", [" and ".join(pair) for pair in found.alike])
    _section("Record next", found.advice)
    if output:
        faults = [fault._asdict() for fault in found.faults]
        write_json(output, vars(found) | {"faults": faults})
    if any(fault.kind == "unreadable" for fault in found.faults):
        raise typer.Exit(1)


def _section(heading: str, lines: Sequence[str]) -> None:
    if lines:
        more = [f"and {len(lines) - _MAX_LISTED_LINES} more; --json has them all"] * (
            len(lines) > _MAX_LISTED_LINES
        )
        print(f"\n{heading}", *lines[:_MAX_LISTED_LINES], *more, sep="\n  ")

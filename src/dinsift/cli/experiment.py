from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dinsift
from dinsift.cli.console import print_table, progress_display, tell
from dinsift.cli.options import ForceOption, JobsOption


def experiment(
    recipe: Annotated[Path, Argument(help="A TOML file of corpora, noises, SNRs and systems.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the results, and the cache.")],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Where the recordings are. By default, beside the recipe.")
    ] = None,
    force: ForceOption = False,
    jobs: JobsOption = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
) -> None:
    """Train, sweep and test the systems of a recipe, and write a report. A second run does only what is new."""
    with progress_display() as progress:
        rows = dinsift.experiment(
            recipe, out, data=data, force=force, jobs=jobs, scheduler=scheduler, progress=progress
        )
    table: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        if row["snr"] in ("clean", "average") and not row["noise"]:
            swept = [str(row[key]) for key in list(row)[2 : list(row).index("noise_set")] if row[key] != ""]
            column = f"set {row['noise_set']}" if row["noise_set"] else "clean"
            errors = row["substitutions"] + row["deletions"] + row["insertions"]
            table.setdefault((row["corpus"], row["system"], ", ".join(swept)), {})[column] = (
                f"{100 - 100 * errors / row['words']:.1f}"
            )
    columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
    lines = [[*names, *(cells.get(column, "") for column in columns)] for names, cells in table.items()]
    print_table([["corpus", "word accuracy %", "", *columns], *lines], "<<<" + ">" * len(columns))
    tell(f"Wrote {out / 'report.html'}, with results.csv beside it")

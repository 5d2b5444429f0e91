from pathlib import Path
from typing import Annotated

import typer

from dinsift.cli.console import complain, progress_display, tell
from dinsift.cli.options import ForceOption
from dinsift.errors import SettingsError


def fetch(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to build.")],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART", help="an4, arabic, commands, digits, events, grid, noise or talk. Repeatable."
        ),
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PLACE", help="A corpus's folder, archive or mirror, to use instead. Repeatable."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Build the recordings and noises that the recipes and benchmarks use, from public corpora."""
    from dinsift.data.downloads.build import build

    if any("=" not in each for each in source or ()):
        raise SettingsError("--source takes a name and a place, as in an4=downloads/an4")
    places = {name: place for name, _, place in (each.partition("=") for each in source or ())}
    with progress_display() as progress:
        failures = build(out, only, places, progress, force=force)
    for failure in failures:
        complain(failure)
    if failures:
        tell("The rest is built. Run the same command again to add what is missing.")
        raise typer.Exit(1)
    tell(f"Built {out}. Its downloads folder can be deleted.")

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dinsift
from dinsift.cli.console import tell
from dinsift.cli.options import ForceOption, GrammarOption, KnownNoiseOption, SolverOption, open_model


def picture(
    recording: Annotated[Path, Argument(help="A recording of up to a minute.")],
    model: Annotated[Path, Option("--model", "-m", metavar="MODEL", help="An sc or gmm+sc model.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The PNG, SVG or PDF file to write.")],
    grammar: GrammarOption = None,
    known_noise: KnownNoiseOption = None,
    solver: SolverOption = None,
    force: ForceOption = False,
) -> None:
    """Draw a recording's spectrogram, the speech and the noise found in it, and the state posteriors."""
    dinsift.picture(
        open_model(model, grammar, known_noise=known_noise, solver=solver), recording, out, force=force
    )
    tell(f"Wrote {out}")

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dinsift
from dinsift.cli.console import tell
from dinsift.cli.options import ForceOption, MouthOnlyOption


def mouths(
    video: Annotated[Path, Argument(help="A video of a face.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The PNG or JPEG file to write.")],
    mouth_only: MouthOnlyOption = False,
    force: ForceOption = False,
) -> None:
    """Draw the mouths that lip reading sees in a video, as a contact sheet."""
    share = dinsift.contact_sheet(video, out, mouth_only=mouth_only, force=force)
    tell(f"Wrote {out}: {share:.0%} of the pictures have a mouth")

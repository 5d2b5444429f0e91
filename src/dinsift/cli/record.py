import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from dinsift.cli.console import tell
from dinsift.cli.options import DeviceOption
from dinsift.words import word_key


def record(
    words: Annotated[
        Path, typer.Argument(help="A list with a word or phrase on each line, or a JSGF grammar.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to record into.")],
    takes: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Of each word.")] = 3,
    speaker: Annotated[str, typer.Option(metavar="NAME", help="Each speaker gets their own takes.")] = "",
    device: DeviceOption = None,
    push_to_talk: Annotated[
        bool, typer.Option("--push-to-talk", help="Enter starts each take, and ends it. For loud places.")
    ] = False,
) -> None:
    """Record your words and the room's noise. Run it again to go on where you stopped."""
    from dinsift.data.workspace.folder import Workspace
    from dinsift.data.workspace.prompts import prompts, read_script

    script, workspace, name = read_script(words), Workspace.open(out), " ".join(speaker.split())

    def lacking() -> list[str]:
        return prompts(
            script, [take.words for take in workspace.takes() if take.speaker == word_key(name)], takes
        )

    if lacking() or not workspace.noises():
        from dinsift.cli.recording_session import open_session

        with (
            open_session(workspace, name, device, push_to_talk) as session,
            suppress(KeyboardInterrupt, EOFError),
        ):
            session.record_all(lacking())
    if left := len(lacking()):
        tell(f"{left} takes are still to be recorded. The same command goes on with them.")
        raise typer.Exit(1)
    command = ["dinsift", "train", workspace.manifest, "--noise", workspace.noise, "--out", workspace.model]
    command += [] if isinstance(script, list) else ["--grammar", words]
    tell(f"Every word has its takes. Now run:  {shlex.join(map(str, command))}")

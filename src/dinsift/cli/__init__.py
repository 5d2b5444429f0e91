"""This is the `dinsift` command.

Each subcommand imports its machinery only when it runs, so that starting is quick.
"""

import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import dinsift
from dinsift.cli.console import Messages, complain
from dinsift.errors import DinsiftError, SettingsError
from dinsift.files import describe_with_name

_COMMANDS = "demo transcribe listen serve record check train evaluate experiment fetch"
_TOOLS = "align score mix picture mouths info"

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in _COMMANDS.split() + _TOOLS.split():
    module = import_module(f"dinsift.cli.{name}")
    app.command(cls=getattr(module, "Command", None))(getattr(module, name))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dinsift {dinsift.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"]})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Type or record a few words, and hear them through noise."""


def main() -> None:
    # The matrices are small, so more threads only cost time; --jobs is the way to use more cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # it complains of each camera driver that it tries
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Leaving by an exception removes temporary files and ends the workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    logging.getLogger("dinsift").addHandler(Messages())
    logging.getLogger("dinsift").setLevel(logging.INFO)
    try:
        app(prog_name="dinsift")
    except DinsiftError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, SettingsError) else 1)
    except OSError as error:  # a full disk, above all
        complain(describe_with_name(error))
        sys.exit(1)

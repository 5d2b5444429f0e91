"""Messages and progress go to standard error, and tables to standard output."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dinsift.parallel import Progress

_QUIET_SECONDS = 10


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def complain(message: str) -> None:
    tell(f"error: {message}")


class Messages(logging.Handler):
    """It looks up standard error each time, because a progress bar replaces it."""

    _latest = ""

    def emit(self, record: logging.LogRecord) -> None:
        """A file may be read twice, and one warning about it is enough."""
        if self._latest != (message := record.getMessage()):
            tell(("warning: " if record.levelno > logging.INFO else "") + message)
        self._latest = message


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Show a bar on a terminal. In a log, print a line for each stage, and for each tenth of a long one."""
    stages: list[str] = []
    if not sys.stderr.isatty():
        said_at, tenth = 0.0, 0

        def announce(stage: str, done: int, steps: int) -> None:
            nonlocal said_at, tenth
            if stage not in stages:
                stages.append(stage)
                tell(f"{stage}...")
            elif done < steps and 10 * done // steps > tenth and time.monotonic() - said_at > _QUIET_SECONDS:
                tell(f"{stage}: {done / steps:.0%}")
            else:
                return
            said_at, tenth = time.monotonic(), 10 * done // max(steps, 1)

        yield announce
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bars:

        def advance(stage: str, done: int, steps: int) -> None:
            if stage not in stages:
                stages.append(stage)
                bars.add_task(stage)
            bars.update(bars.task_ids[stages.index(stage)], completed=done, total=steps)

        yield advance


def print_table(rows: Sequence[Sequence[str]], sides: str) -> None:
    """`sides` has < or > for each column. No cell is ever wrapped, cut or read as markup."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True))
        print("  ".join(cells).rstrip())

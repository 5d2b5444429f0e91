"""The commands that use the microphone show a level meter, and read the Enter key."""

import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from dinsift.units import Floats

_CELLS = 20
_RANGE_DB = 60
_CLIPPING = 0.99


@contextmanager
def level_meter() -> Iterator[Callable[[Floats, str], None]]:
    """Give a function of the latest samples and a caption. Without a terminal it shows nothing."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda samples, caption: None
        return
    with Live(
        console=console, transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    ) as live:
        yield lambda samples, caption: live.update(_meter(samples, caption), refresh=True)


def _meter(samples: Floats, caption: str) -> Text:
    peak = float(np.abs(samples).max(initial=0))
    level_db = max(20 * np.log10(peak + 1e-9), -_RANGE_DB)
    lit = min(round(_CELLS * (1 + level_db / _RANGE_DB)), _CELLS)
    bar = ("█" * lit, "red" if peak >= _CLIPPING else "green"), ("·" * (_CELLS - lit), "dim")
    return Text.assemble(*bar, f" {level_db:3.0f} dB  ", caption, no_wrap=True, overflow="ellipsis")


class Keyboard:
    """This collects the lines that are typed while audio keeps coming."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def line(self) -> str | None:
        """Return a line if one has been entered, and raise `EOFError` once none can come."""
        if self._lines.empty():
            return None
        if (line := self._lines.get()) is None:
            raise EOFError
        return line

    def _read(self) -> None:
        # Unbuffered, or this thread would hold a lock that Python needs in order to exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            for line in keys:
                self._lines.put(line.decode(errors="replace").strip())
        self._lines.put(None)

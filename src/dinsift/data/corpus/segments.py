"""Some columns select a part of a file. One that seems to is honoured or named, never passed over."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from dinsift.errors import CorpusError
from dinsift.units import Seconds

_ROLES = {
    "start": "start|begin|beginning|beg|onset|from|tmin|xmin|t0",
    "end": "end|stop|finish|until|to|tmax|xmax",
    "offset": "offset",
    "duration": "duration|dur|length|len",
}
_HEADING = re.compile(
    "(?:segment|seg|utterance|utt|speech|audio|clip|word|time|t)?"
    f"(?:{'|'.join(f'(?P<{role}>{names})' for role, names in _ROLES.items())})"
    "(?:time|at)?(?:in)?(?:s|secs?|seconds?|(?P<milli>ms|msecs?|millis|milliseconds?))?"
)
_EVERYDAY_WORDS = ("from", "to", "length", "len")  # these count only above numbers
_SEGMENT_WORDS = re.compile(
    r"(?:^|[\W_])(?:start|begin|onset|offset|end|stop|span)(?:$|[\W_]|sample|frame|pos)"
)
_TIME_LIKE = re.compile(r"[\d.,]+|\d+(?::\d\d)+(?:[.,]\d+)?")
_TIME_RANGE = re.compile(r"\W?[\d.:]+\s*(?:-|–|-->|\.\.|,)\s*[\d.:]+\W?")
_RANGE_HEADINGS = ("segment", "span", "range", "interval", "time", "times", "timestamps")
_CHANNELS = {"a": 0, "l": 0, "left": 0, "b": 1, "r": 1, "right": 1}


class Span(NamedTuple):
    start: Seconds
    end: Seconds

    @classmethod
    def checked(cls, start: Seconds, end: Seconds, origin: str) -> Span:
        if not 0 <= start < end:
            raise CorpusError(f"{origin}: a segment must end after it starts, and cannot start before 0")
        return cls(start, end)


WHOLE = Span(0, math.inf)


def parse_seconds(cell: str, name: str, origin: str) -> Seconds:
    """As in Kaldi, -1 stands for the end of the file."""
    try:
        return math.inf if float(cell) == -1 else float(cell)
    except ValueError:
        raise CorpusError(f"{origin}: times are seconds with a decimal point, and {name} is {cell}") from None


def parse_channel(cell: str, origin: str) -> int | None:
    """Return None for a description, such as telephone."""
    if found := re.fullmatch(r"(?i)(?:ch(?:annel)?\W?)?(\d{1,2})(?:\.0)?", cell):
        return int(found[1])
    if re.search(r"\d", cell):
        raise CorpusError(f"{origin}: a channel is a number from 0, or A or B, not {cell}")
    return _CHANNELS.get(cell.lower())


def span_of(cells: Mapping[str, str], origin: str) -> tuple[Span, Seconds | None]:
    """Return a row's span and, where it has a duration but no start or end, that duration."""
    times: dict[str, tuple[str, Seconds]] = {}
    for heading, cell in cells.items():
        role, unit = _role(heading)
        if role and cell and (tidy_heading(heading) not in _EVERYDAY_WORDS or _TIME_LIKE.fullmatch(cell)):
            if role == "duration" and not _is_number(cell) and not _has_a_start(cells):
                continue
            if role in times:
                raise CorpusError(f"{origin}: both {times[role][0]} and {heading} give the {role}; keep one")
            times[role] = heading, parse_seconds(cell, heading, origin) / unit
        elif cell and _seems_to_select(heading, cell):
            raise CorpusError(
                f"{origin}: the column {heading} seems to select a segment; give start and end in seconds,"
                " or remove the column"
            )
    if "offset" in times:  # it ends what an onset starts, and otherwise starts the segment
        role = "end" if any(tidy_heading(each).startswith("onset") for each in cells) else "start"
        if role in times:
            raise CorpusError(
                f"{origin}: both {times[role][0]} and {times['offset'][0]} give the {role}; keep one"
            )
        times[role] = times["offset"]
    start, end, duration = (
        times[role][1] if role in times else None for role in ("start", "end", "duration")
    )
    if start is None and end is None:
        return WHOLE, duration
    if end is None:
        end = (start or 0) + (duration or math.inf)
    elif start is None and duration:
        start = end - duration
    return Span.checked(start or 0, end, origin), None


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", cell))


def is_time_heading(heading: str) -> bool:
    return _role(heading)[0] is not None


def is_time_like(cell: str) -> bool:
    return bool(_TIME_LIKE.fullmatch(cell) or _TIME_RANGE.fullmatch(cell))


@lru_cache(1024)
def tidy_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


@lru_cache(1024)
def _role(heading: str) -> tuple[str | None, int]:
    """Return what the column gives, and how many of its units make a second."""
    if not (found := _HEADING.fullmatch(tidy_heading(heading))):
        return None, 1
    return next(role for role in _ROLES if found[role]), 1000 if found["milli"] else 1


def _has_a_start(cells: Mapping[str, str]) -> bool:
    return any(_role(each)[0] in ("start", "offset") and _is_number(cell) for each, cell in cells.items())


def _seems_to_select(heading: str, cell: str) -> bool:
    if tidy_heading(heading) in _RANGE_HEADINGS and _TIME_RANGE.fullmatch(cell):
        return True
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    return bool(_SEGMENT_WORDS.search(spaced) and _TIME_LIKE.fullmatch(cell))

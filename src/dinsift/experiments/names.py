"""Users' names are made fit for files and for sclite."""

import re

from dinsift.cache import digest
from dinsift.data.conditions import Case

_LONGEST = 60


def file_name(name: str) -> str:
    return re.sub(r"[^\w+=-]+", "_", name).strip("_")[:_LONGEST] or "_"


def distinct_file_names(names: list[str]) -> dict[str, str]:
    """Some file systems ignore letter case."""
    plain = [file_name(name).casefold() for name in names]
    return {
        name: file_name(name) + ("" if plain.count(own) == 1 else f"_{digest(name)[:6]}")
        for name, own in zip(names, plain, strict=True)
    }


def case_name(case: Case) -> str:
    """sclite takes what comes before the first hyphen or underscore to be the speaker."""
    speaker = re.sub(r"[\W_]", "", case.recording.speaker)[:_LONGEST] or "unknown"
    return f"{speaker}-{case.number + 1:05}_{file_name(case.recording.path.stem)}"

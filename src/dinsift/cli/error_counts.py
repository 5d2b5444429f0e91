"""`evaluate` and `score` show their error counts alike."""

from collections.abc import Sequence

from dinsift.errors import SettingsError
from dinsift.wer import ErrorCounts

HEADINGS = ("words", "sub", "del", "ins", "word err %", "sentences", "sentence err %")


def cells(tally: ErrorCounts) -> list[str]:
    counts = (tally.words, tally.substitutions, tally.deletions, tally.insertions)
    rates = [
        "-" if rate is None else f"{rate:.1f}"
        for rate in (tally.word_error_percent, tally.sentence_error_percent)
    ]
    return [*map(str, counts), rates[0], str(tally.sentences), rates[1]]


def parse_same(options: Sequence[str] | None) -> list[list[str]]:
    groups = [group for option in options or () for group in option.split(",")]
    for group in groups:
        if "=" not in group:
            raise SettingsError(f"--same takes words joined by =, as in oh=zero, not {group!r}")
    return [group.split("=") for group in groups]

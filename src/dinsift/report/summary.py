"""The part of a report that precedes the word accuracy sections."""

from collections.abc import Sequence
from typing import NamedTuple

from dinsift.report.tables import Table


class Summary(NamedTuple):
    recording_count: int
    """The size of the corpus, including unreadable recordings."""
    failures: Sequence[str]
    """One error message per unreadable recording."""
    warnings: Sequence[str]
    tables: Sequence[Table]

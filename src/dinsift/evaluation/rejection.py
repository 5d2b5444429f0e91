"""Rejection makes two kinds of mistake: false rejects and false accepts."""

from dataclasses import asdict, dataclass

from dinsift.wer import Counts


@dataclass(frozen=True)
class RejectionCounts(Counts):
    right: int = 0
    """So many recordings had the right best guess."""
    false_rejects: int = 0
    """Rejection spoilt so many of them."""
    strays: int = 0
    """So many recordings were out of vocabulary, with none of the model's words."""
    false_accepts: int = 0
    """So many of them gave a word."""

    @property
    def false_reject_percent(self) -> float | None:
        return 100 * self.false_rejects / self.right if self.right else None

    @property
    def false_accept_percent(self) -> float | None:
        return 100 * self.false_accepts / self.strays if self.strays else None

    def as_dict(self) -> dict[str, float | None]:
        return asdict(self) | {
            name: getattr(self, name) for name in ("false_reject_percent", "false_accept_percent")
        }

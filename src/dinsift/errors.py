"""Everything that a user can get wrong raises one of these, with a message fit to show them."""

from collections.abc import Iterator
from contextlib import contextmanager


class DinsiftError(Exception):
    """The base class of dinsift's errors.

    `reason` holds the cause, and any advice that applies everywhere. Advice that needs a terminal or Python, such as
    an option, goes in `cli_remedy`, and is part of `str(error)`. The web page shows `ui_remedy` in its place.
    """

    def __init__(self, reason: str, *, cli_remedy: str = "", ui_remedy: str = "") -> None:
        super().__init__(f"{reason}; {cli_remedy}" if cli_remedy else reason)
        self.reason = reason
        self.cli_remedy = cli_remedy
        self.ui_remedy = ui_remedy

    @property
    def ui_message(self) -> str:
        return f"{self.reason}; {self.ui_remedy}" if self.ui_remedy else self.reason


class AudioError(DinsiftError):
    """Audio or video cannot be read, written or mixed."""


class CorpusError(DinsiftError):
    """A manifest or transcript cannot be used."""


class GrammarError(DinsiftError):
    """A grammar is malformed, too large, or has words that the model lacks."""


class ModelError(DinsiftError):
    """A model file is missing, damaged or too new."""


class SettingsError(DinsiftError):
    """An option or an argument has an impossible value."""


@contextmanager
def needing_extra(extra: str, purpose: str, error: type[DinsiftError] = DinsiftError) -> Iterator[None]:
    """Name the extra to install if an import in this block fails."""
    try:
        yield
    except ModuleNotFoundError as cause:
        raise error(
            f"{purpose} needs the {extra} extra",
            cli_remedy=format_install_hint(extra),
            ui_remedy="ask the server's administrator to install it",
        ) from cause


def format_install_hint(extra: str) -> str:
    """The project is on no package index, so the command names the clone's path."""
    return f"in a clone of dinsift, run: pip install '.[{extra}]'"


def check_whole_number(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, int) and least <= value <= most):
        raise SettingsError(f"{name} must be a whole number from {least} to {most}, not {value!r}")

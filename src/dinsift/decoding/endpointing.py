"""Endpoint rules say how long a pause ends an utterance. All decoders follow them, each with its own defaults."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

from dinsift.arguments import checked_fields
from dinsift.errors import SettingsError
from dinsift.units import Seconds, seconds_to_frames

_PAUSES = (0.05, 30)
_LENGTHS = (1, 600)
_HASTE = 4  # so many frames before the longest utterance, one frame less of pause ends it


class EndpointRules(NamedTuple):
    """These are the fields of `Endpointing`, in frames."""

    closed: int
    whole: int
    unfinished: int
    longest: int

    def hastened(self, pause: int, length: int) -> int:
        """Return the pause that is needed once an utterance has this length."""
        return min(pause, (self.longest - length) // _HASTE)


@checked_fields
@dataclass(frozen=True, kw_only=True)
class Endpointing:
    """All fields are in seconds. One that is left out has the decoder's default."""

    closed: Seconds | None = None
    """This pause ends a sentence that no word may follow."""
    whole: Seconds | None = None
    """This pause ends a sentence that might go on."""
    unfinished: Seconds | None = None
    """This pause ends the mere beginning of a sentence."""
    longest: Seconds | None = None
    """As an utterance nears this length, ever shorter pauses end it, so that memory stays bounded."""

    def __post_init__(self) -> None:
        for name, seconds in asdict(self).items():
            least, most = _LENGTHS if name == "longest" else _PAUSES
            if seconds is not None and not least <= seconds <= most:
                raise SettingsError(f"the endpoint rule {name} must be {least} to {most} s, not {seconds:g}")
        pauses = [each for each in (self.closed, self.whole, self.unfinished) if each is not None]
        if pauses != sorted(pauses):
            raise SettingsError("the pauses closed, whole and unfinished must not get shorter in that order")

    def rules(self, defaults: Endpointing) -> EndpointRules:
        """A default gives way where it would break the order of the pauses."""
        usual = asdict(defaults)
        whole = self.whole or min(max(usual["whole"], self.closed or 0), self.unfinished or math.inf)
        closed = self.closed or min(usual["closed"], whole)
        unfinished = self.unfinished or max(usual["unfinished"], whole)
        longest = self.longest or usual["longest"]
        return EndpointRules._make(map(seconds_to_frames, (closed, whole, unfinished, longest)))

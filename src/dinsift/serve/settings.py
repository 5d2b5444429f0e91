"""These settings say where the server listens, whom it lets in, and how much it takes."""

import ipaddress
from dataclasses import dataclass
from typing import Any

from dinsift.decoding.endpointing import Endpointing
from dinsift.errors import SettingsError
from dinsift.result import MIN_CONFIDENCE
from dinsift.units import Seconds

LOOPBACK = "127.0.0.1"
MEGABYTE = 10**6
MOST_GRAMMAR_CHARACTERS = 20_000
MOST_GRAMMAR_ARCS = 5000
_SHORTEST_TOKEN = 8


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str = LOOPBACK
    port: int = 2700
    wyoming_host: str = LOOPBACK
    wyoming_port: int | None = None
    token: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    language: str = "en"
    chooses_model: bool = False
    """No model was named, so a client's other words go to the default pretrained model, if that is at hand."""
    wake: str | None = None
    gate_db: float | None = None
    min_confidence: float = MIN_CONFIDENCE
    endpointing: Endpointing | None = None
    upload_bytes: int = 25 * MEGABYTE
    """This limits an upload, or one message."""
    longest: Seconds = 600
    """This limits the audio in either, once decoded. A stream may go on for ever."""
    workers: int = 1
    connections: int = 256
    idle: Seconds = 60
    grace: Seconds = 5
    """An utterance in hand may go on for this long once the server is told to stop."""

    @property
    def stream_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("wake", "gate_db", "min_confidence", "endpointing")}

    def __post_init__(self) -> None:
        if self.token is not None and not (len(self.token) >= _SHORTEST_TOKEN and self.token.isascii()):
            raise SettingsError(f"a token needs {_SHORTEST_TOKEN} ASCII characters or more")
        if self.token is None and not is_loopback(self.host):
            raise SettingsError(
                f"other machines can reach {self.host or 'every address'}, so it needs a token; set DINSIFT_TOKEN"
            )
        if self.wyoming_port is None and self.wyoming_host != LOOPBACK:
            raise SettingsError("--wyoming-host needs --wyoming-port; the usual one is 10300")
        if not self.wyoming_host:
            raise SettingsError("--wyoming-host is empty; for every address, say 0.0.0.0")
        if not min(self.upload_bytes, self.longest, self.connections, self.idle) > 0:
            raise SettingsError("every limit must be above zero")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

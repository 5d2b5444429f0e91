"""A blocking client for Home Assistant's WebSocket API."""

import json
import logging
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from dinsift.errors import DinsiftError, SettingsError
from dinsift.files import describe

_REPLY_TIMEOUT_SECONDS = 20
_MAX_MESSAGE_BYTES = 10**8
# websockets logs every frame at the debug level, and one frame contains the token.
_DISABLED_LOGGER = logging.Logger("disabled", logging.CRITICAL + 1)


class AuthenticationError(SettingsError):
    """Home Assistant refused the token. Retries count towards its IP ban, so callers must not reconnect.

    As a `SettingsError`, it gives exit status 2, after which the systemd unit does not restart.
    """


class RequestError(DinsiftError):
    """Home Assistant answered one request with an error."""


@dataclass(frozen=True)
class ConnectionSettings:
    url: str
    token: str = field(repr=False)
    ca_file: Path | None = None
    """A PEM file that replaces the system's trusted certificates."""

    def __post_init__(self) -> None:
        try:
            if parse_uri(self.websocket_url).user_info:
                raise ValueError("the URL contains credentials")
        except InvalidURI, ValueError:
            raise SettingsError(
                "--home-assistant takes a URL such as http://homeassistant.local:8123"
            ) from None
        if not self.token:
            raise SettingsError(
                "Home Assistant needs a long-lived access token; set DINSIFT_HOME_ASSISTANT_TOKEN"
            )
        if self.ca_file and not self.websocket_url.startswith("wss:"):
            raise SettingsError("--home-assistant-ca needs an https:// URL in --home-assistant")

    @property
    def websocket_url(self) -> str:
        """The endpoint for a base URL or an API URL. The Supervisor's proxy has it at /core/websocket."""
        parts = urlsplit(self.url.strip())
        path = parts.path.rstrip("/")
        if not path.endswith("/websocket"):
            path = path.removesuffix("/api")
            path += "/websocket" if path == "/core" else "/api/websocket"
        return f"{re.sub('^http', 'ws', parts.scheme)}://{parts.netloc}{path}"


class Connection:
    def __init__(self, websocket: ClientConnection) -> None:
        self._websocket = websocket
        self._message_ids = count(1)
        self._has_pending_event = False

    def authenticate(self, token: str) -> None:
        if self._receive_message()["type"] != "auth_required":
            raise ValueError("expected auth_required")
        self._websocket.send(json.dumps({"type": "auth", "access_token": token}))
        if self._receive_message()["type"] != "auth_ok":
            raise AuthenticationError(
                "Home Assistant refused the token; create a long-lived access token in your profile there"
            )

    def request(self, command: str, **arguments: object) -> Any:
        """Send `command` and return its result."""
        self._websocket.send(json.dumps({"id": next(self._message_ids), "type": command, **arguments}))
        while (reply := self._receive_message())["type"] != "result":
            self._has_pending_event = True
        if reply["success"]:
            return reply["result"]
        error_code = reply.get("error", {}).get("code")
        if error_code == "unauthorized":
            raise AuthenticationError(
                f"Home Assistant refused the token for {command}; use an administrator's token"
            )
        raise RequestError(
            f"Home Assistant answered {command} with {error_code};"
            " it must have started, with the config and conversation integrations"
        )

    def wait_for_event(self, timeout_seconds: float) -> None:
        """Return once an event has arrived since the last `discard_events`, or after `timeout_seconds`."""
        if not self._has_pending_event:
            with suppress(TimeoutError):
                self._receive_message(timeout_seconds)

    def discard_events(self) -> None:
        self._has_pending_event = False
        with suppress(TimeoutError):
            while True:
                self._receive_message(timeout_seconds=0)

    def _receive_message(self, timeout_seconds: float = _REPLY_TIMEOUT_SECONDS) -> Any:
        return json.loads(self._websocket.recv(timeout_seconds))


@contextmanager
def open_connection(settings: ConnectionSettings) -> Iterator[Connection]:
    """Yield an authenticated connection. Network and protocol errors in the block become `DinsiftError`."""
    uri = parse_uri(settings.websocket_url)
    ssl_context = _create_ssl_context(settings.ca_file) if uri.secure else None
    try:
        # Given a socket, websockets uses no proxy and follows no redirect, so the token reaches only this host.
        with (
            socket.create_connection((uri.host, uri.port), _REPLY_TIMEOUT_SECONDS) as tcp_socket,
            _connect_websocket(settings.websocket_url, tcp_socket, ssl_context) as websocket,
        ):
            connection = Connection(websocket)
            connection.authenticate(settings.token)
            yield connection
    except (OSError, WebSocketException, ValueError, LookupError, TypeError, AttributeError) as cause:
        is_refusal = isinstance(cause, InvalidStatus) and cause.response.status_code in (401, 403)
        raise (AuthenticationError if is_refusal else DinsiftError)(
            f"cannot read Home Assistant at {settings.websocket_url}: {_describe_failure(cause)}"
        ) from None


def _connect_websocket(
    url: str, tcp_socket: socket.socket, ssl_context: ssl.SSLContext | None
) -> ClientConnection:
    tcp_socket.settimeout(None)
    return connect(
        url,
        sock=tcp_socket,
        ssl=ssl_context,
        max_size=_MAX_MESSAGE_BYTES,
        max_queue=None,  # a full queue would block pings while the caller loads a model
        logger=_DISABLED_LOGGER,
    )


def _create_ssl_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as cause:
        reason = "not a PEM certificate" if isinstance(cause, ssl.SSLError) else describe(cause)
        raise SettingsError(f"--home-assistant-ca {ca_file}: {reason}") from cause
    if ca_file:
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # private CAs often lack the key usage extension
    return context


def _describe_failure(cause: Exception) -> str:
    match cause:
        case ssl.SSLCertVerificationError():
            return (
                f"certificate verification failed ({cause.verify_message}); use a host name that the certificate"
                " lists, and pass a self-signed certificate or its CA with --home-assistant-ca FILE"
            )
        case ssl.SSLError():
            return f"the TLS handshake failed ({cause.reason}); if the port serves plain HTTP, use http://"
        case InvalidStatus(response=response) if response.status_code in (401, 403):
            return (
                f"HTTP {response.status_code}; check ip_bans.yaml there, and any reverse proxy's access rules"
            )
        case InvalidStatus(response=response):
            return f"HTTP {response.status_code}; use its base URL, such as http://homeassistant.local:8123"
        case OSError() | WebSocketException():
            return str(cause) or "timed out"
        case ValueError(__cause__=InvalidStatus() as redirect):
            return _describe_failure(redirect)
    return "the reply does not follow Home Assistant's WebSocket API"

"""The guard decides who gets in over HTTP and WebSocket, and how much they may send."""

import ipaddress
import re
import secrets
import socket
from contextlib import suppress

from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from dinsift.audio.files import TooLongError
from dinsift.errors import DinsiftError
from dinsift.files import describe, is_full_disk
from dinsift.serve.service import RefusalError, Service, StoppingError
from dinsift.serve.settings import MEGABYTE, is_loopback

_MONITORING = ("/health", "/metrics")
_PAGE = re.compile(r"/(page/\w+\.(js|css))?")
_USE_OWN_ADDRESS = "open the page at the address that the server printed"
_FORM_BYTES = 10_000  # besides the file


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._settings = app, service, service.settings
        self._open = not is_loopback(self._settings.host)
        own = [socket.gethostname(), f"{socket.gethostname()}.local"] if self._open else []
        self._names = {name.lower() for name in (self._settings.host, *self._settings.allowed_hosts, *own)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        try:
            self._check_sender(request)
            self._check_token(request)
            # These must answer when all else is full.
            if scope["type"] == "http" and (scope["path"] in _MONITORING or _PAGE.fullmatch(scope["path"])):
                return await self._app(scope, receive, send)
            with self._service.admit_client(), suppress(ClientDisconnect):
                await self._app(
                    scope, self._limited(request, receive) if scope["type"] == "http" else receive, send
                )
        except (DinsiftError, OSError) as fault:
            if isinstance(fault, OSError) and not is_full_disk(fault):
                raise
            self._service.refusals.labels(status := _status(fault)).inc()
            response = error_response(status, _format_error(fault, scope["path"]))
            if scope["type"] == "http":
                await response(scope, receive, send)
            else:
                await WebSocket(scope, receive, send).send_denial_response(response)

    def _check_sender(self, request: HTTPConnection) -> None:
        """A web page can reach loopback too, by its own address or by a name that it has pointed there."""
        authority = request.headers.get("host", "").lower()
        host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
        if not (is_loopback(host) or host in self._names or (self._open and _is_address(host))):
            raise RefusalError(
                403,
                "the Host header is not this server's",
                cli_remedy="to allow a name, add --allow-host",
                ui_remedy=_USE_OWN_ADDRESS,
            )
        origin = request.headers.get("origin")
        if origin in self._settings.allowed_origins:
            return
        fetched = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        opened = request.scope["path"] == "/" and request.headers.get("sec-fetch-dest") == "document"
        if origin not in (None, f"http://{authority}", f"https://{authority}") or (fetched and not opened):
            raise RefusalError(
                403,
                "pages from other origins are refused",
                cli_remedy="to allow one, add --allow-origin",
                ui_remedy=_USE_OWN_ADDRESS,
            )

    def _check_token(self, request: HTTPConnection) -> None:
        """The page holds no secret, and asks for the token itself."""
        is_page = request.scope["type"] == "http" and _PAGE.fullmatch(request.scope["path"])
        if (token := self._settings.token) is None or is_page:
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = [
            bearer.strip() if scheme.lower() == "bearer" else "",
            request.query_params.get("token", ""),
            QueryParams(request.scope["query_string"].replace(b"+", b"%2B")).get(
                "token", ""
            ),  # as it was pasted
        ]
        if not any(secrets.compare_digest(each.encode(), token.encode()) for each in offered):
            raise RefusalError(401, "this server needs its token, as a Bearer key or as ?token=")

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        left = self._settings.upload_bytes + _FORM_BYTES
        too_large = RefusalError(413, f"an upload may have {self._settings.upload_bytes / MEGABYTE:g} MB")
        if int(request.headers.get("content-length", 0)) > left:
            raise too_large
        whole = False

        async def limited() -> Message:
            nonlocal left, whole
            try:
                message = await (
                    receive()
                    if whole
                    else self._service.receive_with_timeout(receive(), has_pending_audio=True)
                )
            except StoppingError:
                raise RefusalError(503, "the server is stopping") from None
            if (left := left - len(message.get("body", b""))) < 0:
                raise too_large
            whole = not message.get("more_body")
            return message

        return limited


def _format_error(error: DinsiftError | OSError, path: str) -> str:
    if isinstance(error, OSError):
        return describe(error)
    return error.ui_message if path.startswith("/api/") else str(error)  # only the page calls /api/


def _status(fault: Exception) -> int:
    if isinstance(fault, RefusalError):
        return fault.status
    if is_full_disk(fault) or is_full_disk(fault.__cause__):
        return 507
    return 413 if isinstance(fault, TooLongError) else 400


def error_response(status: int, message: str) -> JSONResponse:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    safe = message.encode(errors="replace").decode()
    return JSONResponse({"error": {"message": safe, "type": kind, "param": None, "code": None}}, status)


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False

"""Serves all protocols on the sockets of one process, and shuts them down gracefully."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from dinsift.serve import vosk, wyoming
from dinsift.serve.app import make_app
from dinsift.serve.service import Service
from dinsift.serve.workspace_model import WorkspaceModel

BACKLOG = 1024


class Sockets(NamedTuple):
    http: socket.socket
    wyoming: socket.socket | None


def create_stop_event() -> asyncio.Event:
    """Return an event that SIGTERM and Ctrl-C set."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    return stop


async def serve_sockets(
    service: Service,
    sockets: Sockets,
    workspace: WorkspaceModel | None,
    stop: asyncio.Event,
) -> None:
    settings = service.settings
    config = uvicorn.Config(
        make_app(service, workspace),
        http=_create_http_protocol(settings.idle),
        ws=_PingTrackingProtocol,
        ws_max_size=settings.upload_bytes,
        ws_per_message_deflate=False,
        ws_ping_interval=None,  # a client that only blocks on its microphone answers no ping
        lifespan="off",
        log_level="error",
        access_log=False,  # an address may hold the token
        server_header=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_graceful_shutdown=1,
    )
    server = _GracefulServer(config)
    http_task = asyncio.create_task(server.serve([sockets.http]))
    wyoming_server = sockets.wyoming and await asyncio.start_server(
        lambda *streams: wyoming.WyomingSession(service, *streams).run(), sock=sockets.wyoming
    )
    await asyncio.wait([http_task, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    if wyoming_server:
        wyoming_server.close()
    await service.drain()
    server.should_exit = True
    await http_task


class _GracefulServer(uvicorn.Server):
    """uvicorn would cut every WebSocket off at the first signal."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _PingTrackingProtocol(WebSocketsSansIOProtocol):
    """uvicorn answers pings itself, and ASGI has no message for them."""

    def handle_ping(self) -> None:
        self.scope["state"][vosk.PINGED] = True
        super().handle_ping()

    def handle_pong(self, event: Any) -> None:
        self.scope["state"][vosk.PINGED] = True


def _create_http_protocol(timeout_seconds: float) -> type[H11Protocol]:
    class HeaderTimeoutProtocol(H11Protocol):
        """uvicorn waits for ever for a request's headers."""

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self.loop.call_later(timeout_seconds, self._close_if_idle, None)

        def _close_if_idle(self, previous_cycle: object) -> None:
            if self in self.connections:
                if self.cycle is previous_cycle and (self.cycle is None or self.cycle.response_complete):
                    self.transport.close()
                else:
                    self.loop.call_later(timeout_seconds, self._close_if_idle, self.cycle)

    return HeaderTimeoutProtocol

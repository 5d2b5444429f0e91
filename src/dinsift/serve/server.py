"""Opens the server's ports, and serves them in this process or in a pool of workers."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from functools import partial

from dinsift.errors import DinsiftError, needing_extra
from dinsift.files import describe
from dinsift.grammar.grammar import Grammar
from dinsift.recognizer import Recognizer
from dinsift.serve.settings import ServerSettings, is_loopback
from dinsift.serve.workspace_model import WorkspaceModel

with needing_extra("serve", "the server"):
    from dinsift.serve import discovery
    from dinsift.serve.listening import BACKLOG, Sockets, create_stop_event, serve_sockets
    from dinsift.serve.service import Service
    from dinsift.serve.workers import WorkerConfig, WorkerPool

_log = logging.getLogger(__name__)


def serve(
    recognizer: Recognizer,
    settings: ServerSettings,
    workspace: WorkspaceModel | None = None,
    grammar_updates: Iterator[Grammar] | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C.

    `grammar_updates` may block. One thread of this process iterates it, and each grammar goes to all workers.
    """
    http_socket = _bind_socket(settings.host, settings.port)
    wyoming_socket = None
    if settings.wyoming_port is not None:
        wyoming_socket = _bind_socket(settings.wyoming_host, settings.wyoming_port)
    if recognizer.words or wyoming_socket:
        recognizer.stream(8000, **settings.stream_options)  # invalid options fail before any client connects
    else:
        _log.warning("With no --words or --grammar, only Vosk clients that send their own are served")
    # Warming up here fills numba's cache once, for all workers.
    config = WorkerConfig(recognizer.warmed_up(), settings, Sockets(http_socket, wyoming_socket))
    asyncio.run(_run_server(config, workspace, grammar_updates))


def _bind_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as cause:
        raise DinsiftError(f"cannot listen on {host}:{port}: {describe(cause).partition(' (')[0]}") from cause


async def _run_server(
    config: WorkerConfig, workspace: WorkspaceModel | None, grammar_updates: Iterator[Grammar] | None
) -> None:
    recognizer, settings, sockets = config
    stop = create_stop_event()
    announcements = []
    if sockets.wyoming and not is_loopback(settings.wyoming_host):
        announcements.append(
            asyncio.create_task(discovery.announce_service(*sockets.wyoming.getsockname()[:2]))
        )
    backend = WorkerPool(config) if settings.workers > 1 else Service(recognizer, settings)
    if grammar_updates:
        arguments = (grammar_updates, recognizer, backend.set_recognizer)
        threading.Thread(target=_apply_grammar_updates, args=arguments, daemon=True).start()
    try:
        if isinstance(backend, WorkerPool):
            await backend.supervise(stop, partial(_log_addresses, sockets, settings))
        else:
            _log_addresses(sockets, settings)
            await serve_sockets(backend, sockets, workspace, stop)
    finally:
        for task in announcements:
            task.cancel()
        await asyncio.gather(*announcements, return_exceptions=True)


def _apply_grammar_updates(
    grammar_updates: Iterator[Grammar], recognizer: Recognizer, set_recognizer: Callable[[Recognizer], None]
) -> None:
    for grammar in grammar_updates:
        try:
            set_recognizer(recognizer.with_grammar(grammar))
        except DinsiftError as error:
            _log.warning("%s; the previous grammar stays in use", error)


def _log_addresses(sockets: Sockets, settings: ServerSettings) -> None:
    if sockets.wyoming:
        _log.info("Wyoming on tcp://%s", _format_address(sockets.wyoming))
        if not is_loopback(settings.wyoming_host):
            _log.warning("Wyoming has no token, so anyone who can reach this address can use it")
    _log.info("Listening on http://%s", _format_address(sockets.http))


def _format_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

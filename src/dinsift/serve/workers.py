"""Worker processes accept clients on shared sockets. A worker that dies loses only its own connections."""

import asyncio
import logging
import multiprocessing
import os
import queue
import signal
import tempfile
import threading
from collections.abc import Callable, MutableSequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from dinsift.errors import DinsiftError
from dinsift.recognizer import Recognizer
from dinsift.serve.listening import Sockets, create_stop_event, serve_sockets
from dinsift.serve.service import Service
from dinsift.serve.settings import ServerSettings

_RETRY_SECONDS = 1
_POLL_SECONDS = 0.05
_CONTEXT = multiprocessing.get_context("spawn")  # a fork would copy the locks of other threads

_log = logging.getLogger(__name__)


class WorkerConfig(NamedTuple):
    recognizer: Recognizer
    settings: ServerSettings
    sockets: Sockets


class _Worker:
    """The parent's handle on one worker process.

    Each worker has its own pipes, since a killed process could leave the lock of a shared queue held. The control
    pipe carries new recognizers, and closing it stops the worker, as Windows has no SIGTERM. The status pipe
    carries log records, and None once the worker is ready.
    """

    def __init__(self, config: WorkerConfig, client_counts: MutableSequence[int], index: int) -> None:
        self._status_reader, status_writer = _CONTEXT.Pipe(duplex=False)
        control_reader, self._control_writer = _CONTEXT.Pipe(duplex=False)
        self.process = _CONTEXT.Process(
            target=_run_worker,
            args=(config, client_counts, index, control_reader, status_writer),
            daemon=True,
        )
        self.process.start()
        status_writer.close()
        control_reader.close()
        self._sender = ThreadPoolExecutor(1)  # a write blocks until the worker reads it
        self.is_ready = False

    def send_recognizer(self, recognizer: Recognizer) -> None:
        self._sender.submit(self._control_writer.send, recognizer)

    def request_stop(self) -> None:
        self._sender.submit(self._control_writer.close)

    def poll_status(self) -> bool:
        """Handle the worker's pending messages, and return whether it is alive."""
        try:
            while self._status_reader.poll():
                if record := self._status_reader.recv():
                    _log.handle(record)
                else:
                    self.is_ready = True
        except EOFError, OSError:
            self.process.join()
        return self.process.is_alive()


class WorkerPool:
    """Runs `config.settings.workers` processes, and replaces those that die."""

    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._client_counts: Any = _CONTEXT.RawArray("i", config.settings.workers)
        self._workers: list[_Worker] = []
        self._lock = threading.Lock()  # a worker that is starting must not miss an update

    def set_recognizer(self, recognizer: Recognizer) -> None:
        """Use `recognizer` for new clients, in the current workers and in their replacements. Thread-safe."""
        with self._lock:
            self._config = self._config._replace(recognizer=recognizer)
            for worker in self._workers:
                worker.send_recognizer(recognizer)

    async def supervise(self, stop: asyncio.Event, on_ready: Callable[[], None]) -> None:
        """Serve until `stop` is set. `on_ready` is called once all workers accept clients."""
        with tempfile.TemporaryDirectory(prefix="dinsift-metrics-") as metrics_directory:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_directory
            try:
                for index in range(self._config.settings.workers):
                    self._start_worker(index)
                while not stop.is_set() and not self._are_all_ready():
                    await asyncio.sleep(_POLL_SECONDS)
                if not stop.is_set():
                    on_ready()
                while not stop.is_set():
                    await self._replace_dead_workers()
                    await asyncio.sleep(_POLL_SECONDS)
            finally:
                await self._stop_workers()

    def _start_worker(self, index: int) -> None:
        with self._lock:
            self._client_counts[index] = 0
            self._workers[index : index + 1] = [_Worker(self._config, self._client_counts, index)]

    def _are_all_ready(self) -> bool:
        if not all(worker.poll_status() for worker in self._workers):
            raise DinsiftError("a worker could not start; if memory is short, give fewer --workers")
        return all(worker.is_ready for worker in self._workers)

    async def _replace_dead_workers(self) -> None:
        for index, worker in enumerate(self._workers):
            if not worker.poll_status():
                _log.warning("A worker ended with code %s, and is replaced", worker.process.exitcode)
                await asyncio.sleep(0 if worker.is_ready else _RETRY_SECONDS)
                self._start_worker(index)

    async def _stop_workers(self) -> None:
        for listener in filter(None, self._config.sockets):
            listener.close()
        with self._lock:
            workers, self._workers = self._workers, []
        for worker in workers:
            worker.request_stop()
        while workers := [worker for worker in workers if worker.poll_status()]:
            await asyncio.sleep(_POLL_SECONDS)


class _PipeLogHandler(QueueHandler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__(queue.SimpleQueue())
        self._pipe = pipe

    def enqueue(self, record: logging.LogRecord) -> None:
        self._pipe.send(record)


def _run_worker(
    config: WorkerConfig,
    client_counts: MutableSequence[int],
    index: int,
    control_pipe: Connection,
    status_pipe: Connection,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    package_log = logging.getLogger("dinsift")
    package_log.addHandler(_PipeLogHandler(status_pipe))
    package_log.setLevel(logging.INFO)
    service = Service(config.recognizer.warmed_up(), config.settings, client_counts, index)

    async def run_service() -> None:
        stop = create_stop_event()
        status_pipe.send(None)
        threading.Thread(target=_read_control_pipe, args=(control_pipe, service), daemon=True).start()
        await serve_sockets(service, config.sockets, None, stop)

    # Windows' default loop binds a socket to one completion port, so that no second process could accept on it.
    asyncio.run(run_service(), loop_factory=asyncio.SelectorEventLoop)


def _read_control_pipe(control_pipe: Connection, service: Service) -> None:
    """Apply each new recognizer, and stop the worker when the parent closes the pipe or is killed."""
    try:
        with suppress(EOFError, OSError):
            while True:
                service.set_recognizer(control_pipe.recv())
    finally:
        signal.raise_signal(signal.SIGTERM)

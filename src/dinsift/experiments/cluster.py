"""Dask's workers have the same interface as this machine's."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from dinsift.errors import DinsiftError, needing_extra
from dinsift.experiments.version import code_version
from dinsift.parallel import Workers

with needing_extra("cluster", "--scheduler"):
    import distributed

_PATIENCE_SECONDS = 30


@contextmanager
def cluster_workers(address: str, shared: Sequence[Path]) -> Iterator[Workers]:
    """Workers may come and go. Each must have the same code, and see the `shared` paths."""
    try:
        client: Any = distributed.Client(address, timeout=_PATIENCE_SECONDS / 3, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as cause:
        raise DinsiftError(
            f"no Dask scheduler answers at {address}; start one with  dask scheduler"
        ) from cause
    with client, threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a sparse dictionary
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            executor = _Checking(client.get_executor(pure=False), code_version(), tuple(shared))
            yield Workers(executor, max(sum(client.nthreads().values()), 2))
        except TimeoutError as cause:
            raise DinsiftError(f"{address} has no workers; start some with  dask worker {address}") from cause
        except distributed.KilledWorker as cause:
            raise DinsiftError("one task killed several workers; they may be short of memory") from cause


class _Checking(Executor):
    """Each task checks its worker first, as one may join at any time."""

    def __init__(self, executor: Executor, version: str, shared: tuple[Path, ...]) -> None:
        self._executor, self._version, self._shared = executor, version, shared

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        return self._executor.submit(_Task(self._version, self._shared, task, arguments))


class _Task:
    """It hides the arguments from Dask, which would search and rebuild every tuple and dataclass in them."""

    def __init__(
        self, version: str, shared: tuple[Path, ...], task: Callable[..., Any], arguments: Any
    ) -> None:
        self._version, self._shared, self._task, self._arguments = version, shared, task, arguments

    def __call__(self) -> Any:
        _prepare_worker(self._version, self._shared)
        return self._task(*self._arguments)


@cache
def _prepare_worker(version: str, shared: tuple[Path, ...]) -> None:
    if code_version() != version:
        raise DinsiftError(
            "a worker has another version of dinsift or of its libraries; install the same on all"
        )
    for path in shared:
        if not path.exists():
            raise DinsiftError(f"a worker cannot see {path}; all must have it at the same path")
    threadpool_limits(1)

"""Independent tasks run here or in other processes, with the same results either way."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from dinsift.errors import SettingsError

type Progress = Callable[[str, int, int], None]
"""It is called with the name of the present stage, the steps done, and the steps in all."""

# Workers whose parent was killed leave after this long.
_IDLE_SECONDS = 20
_ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ],
    "1",
)


def no_progress(stage: str, done: int, steps: int) -> None:
    pass


def in_chunks[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class Workers:
    """Workers are any `concurrent.futures` executor, or this process when there is none."""

    executor: Executor | None = None
    count: int = 1

    def map[Item, Output](self, task: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
        """Yield results in the order of `items`. Only a few are in hand at once, so memory stays flat."""
        if self.executor is None:
            yield from map(task, items)
            return
        pending: deque[Future[Output]] = deque()
        for item in items:
            pending.append(self.executor.submit(task, item))
            if len(pending) > 2 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def local_workers(jobs: int | None, most: int) -> Iterator[Workers]:
    """Start `jobs` processes (by default one for each core), but no more than `most`.

    Each has one BLAS thread: more would fight over the cores, and could change the order of sums.
    """
    if jobs is not None and jobs < 1:
        raise SettingsError(f"jobs must be 1 or more, not {jobs}")
    with threadpool_limits(1):
        if jobs == 1 or most <= 1:
            yield Workers()
            return
        # Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again.
        import loky

        count = min(jobs or loky.cpu_count(), most)
        executor = loky.ProcessPoolExecutor(
            count, timeout=_IDLE_SECONDS, env=_ONE_THREAD, initializer=_leave_interrupts_to_parent
        )
        try:
            yield Workers(executor, count)
        finally:
            executor.shutdown()


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

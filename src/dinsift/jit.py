"""Loops are compiled only when they first run, because starting numba takes longer than most commands do."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from itertools import count
from typing import Any, cast

_interpreting = ContextVar("interpreting", default=False)
_jobs = count()


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` at its first call, and keep the machine code on disk. No bit of its result changes."""
    return _lazily_compiled(function, fastmath=False)


def reordering_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel whose sums may be taken in any order, so that they vectorise.

    It must not meet infinities.
    """
    return _lazily_compiled(function, fastmath=True)


def _lazily_compiled[**P, R](function: Callable[P, R], *, fastmath: bool) -> Callable[P, R]:
    @cache
    def compiled() -> Callable[P, R]:
        dispatcher = _numba().njit(function, nogil=True, fastmath=fastmath, error_model="numpy")
        with suppress(RuntimeError):  # no directory is writable, so each process compiles for itself
            dispatcher.enable_caching()
        return cast("Callable[P, R]", dispatcher)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return (function if _interpreting.get() else compiled())(*args, **kwargs)

    return call


@contextmanager
def interpreted() -> Iterator[None]:
    """Run kernels as plain Python, for a job that would be over before numba had started."""
    token = _interpreting.set(True)
    try:
        yield
    finally:
        _interpreting.reset(token)


def is_first_job() -> bool:
    """Tell the first caller alone that the compiler has not started. A process with a second job will have many."""
    return next(_jobs) == 0 and not _numba.cache_info().currsize


def lanes(number: int) -> Iterable[Any]:
    """Stand in for a loop whose turns are independent: as `range(number)` compiled, and one slice interpreted."""
    return [slice(number)]


@cache
def _numba() -> Any:
    import numba
    from numba.extending import overload

    overload(lanes, strict=False, inline="always")(lambda number: lambda number: range(number))
    return numba

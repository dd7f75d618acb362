"""Mapping a function over chunks: our own threads, each with single-threaded BLAS."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache, wraps
from operator import length_hint
from typing import Any, ParamSpec, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Parameters = ParamSpec("Parameters")
Item = TypeVar("Item")
Result = TypeVar("Result")

_KEPT_BYTES = 16 << 20
# Set where the cores are shared out already, so that a task starts no threads of its own.
_is_task = ContextVar("is_task", default=False)


class _SerialBlas:
    """Holds BLAS to one thread. Its own threads stall badly on a busy machine.

    The setting is process-wide, so the first caller in sets it and the last one out restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._libraries: list[Any] = []
        self._has_scipy = False
        # The libraries that are held, and what each was set to before.
        self._held: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._callers += 1
            self._hold()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            while self._held and self._callers == 0:
                _set_threads(*self._held.popitem()[1])

    def _hold(self) -> None:
        # SciPy brings a BLAS of its own. Looking for libraries is too slow to do on every call.
        has_scipy = "scipy.linalg.lapack" in sys.modules
        if not self._libraries or has_scipy > self._has_scipy:
            self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            self._has_scipy = has_scipy
        for library in self._libraries:
            if library.filepath not in self._held:
                self._held[library.filepath] = library, library.get_num_threads()
                _set_threads(library, 1)


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # From 3.8, threadpoolctl heeds only the thread that set the limit, until that lets go.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


_serial_blas = _SerialBlas()


def numerics(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Mark an entry point. Inside it overflow is silent, because results are checked instead."""

    @wraps(function)
    def wrapped(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with _serial_blas, np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return wrapped


@cache
def lapack() -> Any:
    """Imported on first use, since predicting needs none and it takes a tenth of a second."""
    from scipy.linalg import lapack

    with _serial_blas:  # A call that is under way now holds this library too.
        return lapack


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield results in the items' order, so that merging them is repeatable to the last bit."""
    count = length_hint(items, sys.maxsize)
    workers = min(count, free_cores()) if count > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise each block
    # of rows faults its pages in afresh, which can take a third of a pass.
    np.empty(_KEPT_BYTES, dtype=np.uint8)
    pool = ThreadPoolExecutor(workers)
    try:
        # The copied context carries NumPy's floating-point error settings to the worker.
        futures = (pool.submit(copy_context().run, _as_task, function, item) for item in items)
        for future in started_ahead(futures, 2 * workers):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def started_ahead(tasks: Iterable[Item], count: int) -> Iterator[Item]:
    """Each task once `count` more have started: threads stay busy, and few results are held."""
    pending: deque[Item] = deque()
    for task in tasks:
        pending.append(task)
        if len(pending) > count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


@numerics
def alone(function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a task on another scheduler's thread, and on that thread only."""
    return copy_context().run(_as_task, function, *arguments)


def _as_task(function: Callable[..., Result], *arguments: Any) -> Result:
    _is_task.set(True)
    return function(*arguments)


def free_cores() -> int:
    return 1 if _is_task.get() else cores()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

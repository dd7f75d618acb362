"""Mapping a function over chunks: our own threads, each with single-threaded BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import wraps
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
        self._settings: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._callers == 0:
                if not self._libraries:
                    self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
                self._settings = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._set(self._settings)

    def _set(self, settings: list[int]) -> None:
        for library, setting in zip(self._libraries, settings, strict=True):
            library.set_num_threads(setting)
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


def map_in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield results in the items' order, so that merging them is repeatable to the last bit."""
    workers = min(len(items), cores()) if len(items) > 1 and not _is_task.get() else 1
    if workers == 1:
        yield from map(function, items)
        return
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise each block
    # of rows faults its pages in afresh, which can take a third of a pass.
    np.empty(_KEPT_BYTES, dtype=np.uint8)
    pool = ThreadPoolExecutor(workers)
    try:
        pending: deque[Future[Result]] = deque()
        for item in items:
            # The copied context carries NumPy's floating-point error settings to the worker.
            pending.append(pool.submit(copy_context().run, _as_task, function, item))
            if len(pending) > 2 * workers:  # Bounds the results held in memory.
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@numerics
def alone(function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a task on another scheduler's thread, and on that thread only."""
    return copy_context().run(_as_task, function, *arguments)


def _as_task(function: Callable[..., Result], *arguments: Any) -> Result:
    _is_task.set(True)
    return function(*arguments)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

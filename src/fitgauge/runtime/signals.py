"""Starting other processes so that Ctrl-C and `kill` still end the run in order."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Signals wait until the end. Processes started here never get them, for we stop those.

    Some versions of Dask wait for ever for a worker that died while it was starting.
    """
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would unblock the signals.
    caught: list[int] = []
    try:
        with ExitStack() as restore:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, lambda number, _: caught.append(number))
                    restore.callback(signal.signal, number, handler)
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])

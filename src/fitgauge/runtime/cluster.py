"""A Dask cluster as the workers. Dask schedules, and redoes the work of a worker that is lost."""

import logging
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.runtime.signals import uninterrupted
from fitgauge.runtime.threads import Result, alone, cores, started_ahead
from fitgauge.runtime.workers import Kept

try:
    import cloudpickle
    import dask
    import distributed
    from dask.delayed import Delayed
except ImportError:
    raise FitgaugeError(
        'A cluster needs Dask. In a clone of fitgauge, run: pip install ".[dask]"'
    ) from None

_CONNECT_SECONDS = 5
_WORKERLESS_SECONDS = 20


def connect(client: Any, cleanup: ExitStack) -> "Cluster":
    """`client` is a Dask client, a scheduler's address, or "local". Only what is made is closed."""
    if isinstance(client, distributed.Client):
        return Cluster(client)
    if not isinstance(client, str):
        raise FitgaugeError(
            "client must be a Dask Client, a scheduler's address or 'local', not "
            f"{type(client).__name__}."
        )
    try:
        where = _start_locally(cleanup) if client == "local" else client
    except RuntimeError as error:
        raise FitgaugeError(
            f"A local cluster cannot be started: {quoted(error, 120)}. In a script, call fit under "
            'if __name__ == "__main__":'
        ) from None
    try:
        with warnings.catch_warnings():
            # The command keeps pandas from loading, which older Dask takes for a mismatch.
            warnings.filterwarnings("ignore", "(?s)Mismatched versions.*pandas")
            made = distributed.Client(where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FitgaugeError(
            f"Cannot reach a Dask scheduler at {quoted(client, 200)}: {quoted(error, 120)}. Check "
            "the address, such as tcp://10.0.0.5:8786, and that the scheduler is running."
        ) from None
    cleanup.callback(made.close)
    return Cluster(made)


@uninterrupted()
def _start_locally(cleanup: ExitStack) -> Any:
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fitgauge-"))
    cleanup.enter_context(dask.config.set({"temporary-directory": folder}))
    # Dask's own silence ends before the cluster has closed.
    logger = logging.getLogger("distributed")
    cleanup.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.CRITICAL)
    # A cluster runs whatever it is sent, so nothing of it may listen beyond this machine.
    return cleanup.enter_context(
        distributed.LocalCluster(
            n_workers=cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
    )


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self, function: Callable[[Any, int], Result], pieces: Sequence[Any], starts: Sequence[int]
    ) -> Iterator[Result]:
        with _explained():
            shared = self._sent(function)
            jobs = zip(map(self._argument, pieces), starts, strict=True)
            yield from self._in_order(self._submit(_call, shared, *job) for job in jobs)

    def keep(
        self, read: Callable[[Any], Kept], describe: Callable[[Kept], Result], pieces: Sequence[Any]
    ) -> Iterator[tuple[Any, Result]]:
        with _explained():
            reader, describer = self._sent(read), self._sent(describe)
            kept = [self._submit(_call, reader, self._argument(piece)) for piece in pieces]
            described = (self._submit(_call, describer, future) for future in kept)
            yield from zip(kept, self._in_order(described), strict=True)

    def hold(self, pieces: Sequence[Any]) -> Sequence[Any]:
        # Scattering would be lighter, but what is scattered dies with its worker.
        with _explained():
            return [self._submit(_unpacked, self._argument(piece)) for piece in pieces]

    def _sent(self, function: Callable[..., Any]) -> Any:
        return self._submit(bytes, cloudpickle.dumps(function))

    def _argument(self, piece: Any) -> Any:
        if isinstance(piece, Delayed):
            return self._client.compute(piece)
        return piece if isinstance(piece, distributed.Future) else cloudpickle.dumps(piece)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._check_connected()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _in_order(self, futures: Iterable[Any]) -> Iterator[Any]:
        return map(self._result, started_ahead(futures, 4 * max(self._threads(), 4)))

    def _result(self, future: Any) -> Any:
        staffed = time.monotonic()
        while True:
            try:
                result = future.result(timeout=2)
            except OSError as error:
                if future.status == "error":  # The task's own, and no fault of the connection.
                    raise FitgaugeError(
                        f"A worker cannot read its part of the table: {quoted(error, 300)}. A "
                        "cluster's workers must all see the files, under the same paths."
                    ) from None
                if not isinstance(error, TimeoutError):
                    raise
                staffed = time.monotonic() if self._threads() else staffed
                if time.monotonic() - staffed > _WORKERLESS_SECONDS:
                    raise FitgaugeError(
                        f"The Dask scheduler has had no workers for {_WORKERLESS_SECONDS} seconds. "
                        "Start some with: dask worker ADDRESS"
                    ) from None
            else:
                if isinstance(result, FitgaugeError):
                    raise result
                return result

    def _threads(self) -> int:
        self._check_connected()
        return sum(self._client.nthreads().values())

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise OSError("the client is not connected")


def _unpacked(argument: Any) -> Any:
    return cloudpickle.loads(argument) if isinstance(argument, bytes) else argument


def _call(function: bytes, piece: Any, *more: Any) -> Any:
    """An error in the user's table is a result, so that no worker logs a traceback for it."""
    try:
        piece = _unpacked(piece)
        if isinstance(piece, FitgaugeError):
            return piece
        return alone(_unpacked(function), piece, *more)
    except FitgaugeError as error:
        return FitgaugeError(str(error))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise FitgaugeError(
            "Workers keep dying on the same piece of the table, most likely for lack of memory. "
            "Give them more, or fewer threads each."
        ) from None
    except ImportError as error:
        raise FitgaugeError(
            f"The cluster cannot run fitgauge: {quoted(error, 120)}. Install the same version on "
            "the scheduler and on every worker."
        ) from None
    except (OSError, CancelledError) as error:
        raise FitgaugeError(
            f"Lost the Dask scheduler: {quoted(error, 120)}. Check that it is still running."
        ) from None

"""Results kept on the temporary disk between passes."""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

from fitgauge.errors import FitgaugeError, quoted


@contextmanager
def temporary_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FitgaugeError(
            f"Cannot write to the temporary folder {quoted(tempfile.tempdir, 200)}: "
            f"{error.strerror}. Free some space there, or name another folder in TMPDIR. A Parquet "
            "file needs no temporary space."
        ) from None


class Spool:
    """One file that has no name, so it is gone however the process ends, and none can swap it."""

    def __init__(self, cleanup: ExitStack) -> None:
        with temporary_disk():
            self._file: IO[bytes] = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        self._lock = threading.Lock()

    def put(self, value: Any) -> Callable[[], Any]:
        """Gives a function that reads the value back."""
        buffers: list[pickle.PickleBuffer] = []
        frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        blocks = [memoryview(frame), *(buffer.raw() for buffer in buffers)]
        with self._lock, temporary_disk():
            start = self._file.seek(0, 2)
            for block in blocks:
                write_all(self._file, block)
        return partial(self._get, start, tuple(map(len, blocks)))

    def _get(self, start: int, sizes: tuple[int, ...]) -> Any:
        with self._lock:
            self._file.seek(start)
            frame, *buffers = map(self._file.read, sizes)
        return pickle.loads(frame, buffers=buffers)


def write_all(unbuffered: IO[bytes], block: bytes | memoryview) -> None:
    """With no buffer, a full disk shows here and not again when the file is closed."""
    rest = memoryview(block)
    while rest:
        rest = rest[unbuffered.write(rest) :]

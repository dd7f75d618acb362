"""A file that is read again and again, perhaps by other processes, and must not change."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.runtime.spool import temporary_disk, write_all


@dataclass(frozen=True)
class LocalFile:
    path: str
    size: int
    modified: int
    # What messages call it.
    name: str

    @classmethod
    def at(cls, path: str, name: str) -> "LocalFile":
        status = os.stat(path)
        return cls(os.path.abspath(path), status.st_size, status.st_mtime_ns, name)

    @classmethod
    def copied(
        cls, blocks: Iterable[bytes | memoryview], name: str, cleanup: ExitStack
    ) -> "LocalFile":
        """A temporary copy, for input that can be read only once or only from its start."""
        with temporary_disk():
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fitgauge-"))
            copy = cleanup.enter_context(open(os.path.join(folder, "input"), "wb", buffering=0))  # noqa: SIM115
        for block in blocks:
            with temporary_disk():
                write_all(copy, block)
        copy.close()
        return cls.at(copy.name, name)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            stream = open(self.path, "rb")  # noqa: SIM115
        except OSError as error:
            raise FitgaugeError(
                f"Cannot read {quoted(self.path, 200)} again: {error.strerror}. Leave the file in "
                "place during the run. A cluster's workers must all see it, under the same path."
            ) from None
        with stream:
            self._check_unchanged(stream)
            try:
                yield stream
            finally:  # A change explains any other error, so it takes that error's place.
                self._check_unchanged(stream)

    def _check_unchanged(self, stream: IO[bytes]) -> None:
        status = os.fstat(stream.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise FitgaugeError(
                f"{quoted(self.name, 200)} changed while it was being read. Run again once nothing "
                "is writing to it, or use a copy."
            ) from None

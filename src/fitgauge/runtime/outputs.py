"""Writing a file so that a failure loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.runtime.parquet_files import is_parquet


def local_paths(*inputs: Any) -> tuple[str, ...]:
    """Those of the inputs that are paths, made absolute."""
    paths = (path for path in inputs if isinstance(path, str | os.PathLike))
    return tuple(os.path.abspath(os.path.expanduser(path)) for path in paths if path != "-")


def check_output(path: Any, inputs: Iterable[Any] = ()) -> str:
    """Refuse, before any work is done, a path that cannot be written or that is an input."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path) or not str(path):
        raise FitgaugeError(f"The output must be the path of a file, not {quoted(path)}.")
    target = os.path.realpath(os.path.expanduser(path))
    if os.path.isdir(target) or not os.path.isdir(os.path.dirname(target)):
        cause = "it is a folder" if os.path.isdir(target) else "its folder does not exist"
        raise FitgaugeError(f"Cannot write {quoted(path, 200)}: {cause}. Give another path.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise FitgaugeError(
            f"Cannot write {quoted(path, 200)}: it is read-only. Give another path."
        )
    if any(_holds(source, target) for source in inputs):
        raise FitgaugeError(
            f"{quoted(path, 200)} is an input, and would be lost. Write to another file."
        )
    return target


@contextmanager
def replacing(path: Any, inputs: Iterable[Any] = ()) -> Iterator[IO[bytes]]:
    """A stream whose bytes take the file's place only once they are all written."""
    target = check_output(path, inputs)
    try:
        with open(path, "ab") if _is_special(path) else _draft_of(target) as stream:
            yield stream
    except BrokenPipeError:
        raise  # The reader has gone, which is no failure to report.
    except OSError as error:
        raise FitgaugeError(
            f"Cannot write {quoted(path, 200)}: {error.strerror or error}. Nothing was changed."
        ) from None


def _is_special(path: Any) -> bool:
    """A device or a pipe, such as /dev/stdout, cannot be replaced and has nothing to lose."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def _draft_of(target: str) -> Iterator[IO[bytes]]:
    draft = os.path.join(os.path.dirname(target), f".fitgauge-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as stream:
            if os.path.exists(target):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _holds(source: Any, target: str) -> bool:
    """Whether an input is this file, or is a folder with this Parquet file in it."""
    if not isinstance(source, str | os.PathLike) or not os.path.exists(target):
        return False
    if source == "-":
        with suppress(OSError):
            return os.path.isfile(target) and os.path.samestat(os.fstat(0), os.stat(target))
    source = os.path.realpath(os.path.expanduser(source))
    if os.path.isdir(source):
        return target.startswith(source + os.sep) and is_parquet(target)
    return os.path.exists(source) and os.path.samefile(source, target)

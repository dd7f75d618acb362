"""Writing a file so that a failure loses nothing."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO, Any

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.runtime.parquet_files import is_parquet


def local_paths(*inputs: Any) -> tuple[str, ...]:
    """The files and folders that these inputs are read from, as far as that can be told."""
    paths: list[str] = []
    for source in inputs:
        if isinstance(source, tuple | list) and len(source) == 2:  # Test rows and their target.
            source = source[0]
        if isinstance(source, str) and source == "-":
            source = sys.stdin
        if isinstance(source, str | os.PathLike):
            paths.append(os.path.abspath(os.path.expanduser(os.fsdecode(source))))
        elif callable(getattr(source, "read", None)):
            paths += _paths_of_stream(source)
    return tuple(paths)


def _paths_of_stream(stream: Any) -> list[str]:
    """Its name may be a number, or relative to another folder, so the system is asked too."""
    name: Any = getattr(stream, "name", None)
    is_named = isinstance(name, str | bytes | os.PathLike)
    paths = [os.path.abspath(os.fsdecode(name))] if is_named else []
    with suppress(AttributeError, OSError, ValueError):
        link = f"/dev/fd/{stream.fileno()}"
        paths += [os.path.realpath(link)] * os.path.isfile(link)
    return paths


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
    _refuse_input(path, target, inputs)
    return target


def _refuse_input(path: Any, target: str, inputs: Iterable[Any]) -> None:
    if any(_holds(source, target) for source in local_paths(*inputs)):
        raise FitgaugeError(
            f"{quoted(path, 200)} is an input, and would be lost. Write to another file."
        )


def writing(output: Any, inputs: Iterable[Any]) -> AbstractContextManager[IO[bytes]]:
    """For a path or an open file. Neither may be an input."""
    if not hasattr(output, "write"):
        return replacing(output, inputs)
    for path in _paths_of_stream(output):
        _refuse_input(path, path, inputs)
    return nullcontext(output)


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
    draft = os.path.join(os.path.dirname(target), f".fitgauge-{os.urandom(8).hex()}.tmp")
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


def _holds(source: str, target: str) -> bool:
    """Whether an input is this file, or is a folder with this Parquet file in it."""
    if "\0" in source or not os.path.isfile(target):
        return False
    source = os.path.realpath(source)
    if os.path.isdir(source):
        return target.startswith(source + os.sep) and is_parquet(target)
    return os.path.exists(source) and os.path.samefile(source, target)

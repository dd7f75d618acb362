"""The one way in for every table."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from fitgauge.errors import FitgaugeError
from fitgauge.tables.cells import fold
from fitgauge.tables.column import Column
from fitgauge.tables.files import FileOpener
from fitgauge.tables.frames import read_memory
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.partitions import open_partitions
from fitgauge.tables.settling import TypedPieces, typed_pieces
from fitgauge.tables.source import Source
from fitgauge.tables.table import Table


def open_source(
    data: Any,
    options: ReadOptions,
    wanted: Iterable[str],
    cleanup: ExitStack,
    in_pieces: bool = False,
) -> Source:
    """`wanted` names columns that should be there, which helps to find the header and the sheet.

    The source can be read until `cleanup` closes. `in_pieces` asks for pieces even of a small file.
    """
    if isinstance(data, str | os.PathLike) or callable(getattr(data, "read", None)):
        return FileOpener(options, frozenset(map(fold, wanted)), cleanup, in_pieces).open(data)
    if hasattr(type(data), "to_delayed") and hasattr(type(data), "columns"):
        return open_partitions(data, options)
    return Source.of(read_memory(data, options))


@contextmanager
def read_columns(
    data: Any, options: ReadOptions, wanted: Iterable[str], typed: Callable[[Table], list[Column]]
) -> Iterator[TypedPieces]:
    """As `read_pieces`, with the columns that `typed` takes of each, read alike in all."""
    with ExitStack() as cleanup:
        pieces = typed_pieces(open_source(data, options, wanted, cleanup), typed)
        yield cleanup.enter_context(closing(pieces))


def read_pieces(data: Any, options: ReadOptions, wanted: Iterable[str] = ()) -> Iterator[Table]:
    """The rows in order, a bounded number at a time."""
    with ExitStack() as cleanup:
        yield from open_source(data, options, wanted, cleanup).tables()


def read_column(values: Any, options: ReadOptions) -> Column:
    """A target given as values instead of by name."""
    if isinstance(values, Column):
        return values
    table = read_memory(values, options)
    names = table.visible
    if len(names) != 1:
        raise FitgaugeError(
            f"The target must be a column's name or one number per row, but it has "
            f"{len(names):,} columns. Fit one target at a time."
        )
    name = "y" if table.positional else names[0]
    return replace(table, names=[name], cells=table.cells[:1]).column(name, "number")

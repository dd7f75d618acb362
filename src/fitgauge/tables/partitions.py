"""A Dask data frame, read by its partitions."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.tables.frames import read_memory
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import Source, sample_rows
from fitgauge.tables.table import NoRowsError, Table, frame_row


def open_partitions(frame: Any, options: ReadOptions) -> Source:
    import pandas as pd
    from dask.delayed import delayed

    pieces = frame.to_delayed()
    wanted, heads = sample_rows(len(frame.columns)), []
    for piece in pieces:
        if wanted > 0:
            heads.append(_computed(piece.head(wanted)))
            wanted -= len(heads[-1])
    head = read_memory(pd.concat(heads), options)
    if wanted > 0:
        return Source(head=head)
    pieces = [delayed(_numbered)(piece, number) for number, piece in enumerate(pieces)]
    return Source(head=head, pieces=pieces, read=partial(_read, options), costly=True)


def _read(options: ReadOptions, piece: Any, _: Sequence[str] | None) -> Iterator[Table]:
    # A cluster that we were given hands over the partition itself.
    if hasattr(type(piece), "dask"):
        piece = _computed(piece, scheduler=_active_client() or "synchronous")
    frame, number = piece
    with suppress(NoRowsError):
        table = read_memory(frame, options)
        table = replace(table, locate=lambda row: f"{frame_row(row)} of partition {number:,}")
        yield from Source.of(table).tables()


def _computed(piece: Any, **how: Any) -> Any:
    try:
        return piece.compute(**how)
    except OSError as error:
        raise FitgaugeError(
            f"The Dask frame cannot be read: {quoted(error, 300)}. Leave its files in place, "
            "where any workers see them too."
        ) from None


def _numbered(frame: Any, number: int) -> tuple[Any, int]:
    return frame, number


def _active_client() -> Any:
    """It may be holding a persisted frame's partitions."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return sys.modules["distributed"].default_client()
    return None

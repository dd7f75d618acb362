"""Where the user will find some rows of a table, such as "line 7"."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias

from fitgauge.tables.source import Source
from fitgauge.tables.table import Table, frame_row

# From rows' positions in their table to their places.
Locator: TypeAlias = Callable[[Sequence[int]], list[str]]


def in_memory(rows: Sequence[int]) -> list[str]:
    return list(map(frame_row, rows))


def locator(source: Source, sizes: Sequence[int] = ()) -> Locator:
    """Works while the source is open. With the pieces' exact `sizes`, few need be read again."""

    def tables(rows: Sequence[int]) -> Iterator[tuple[int, Table]]:
        if not (source.pieces and sizes):
            yield from _numbered(source.tables(), 0)
            return
        for piece, size, stop in zip(source.pieces, sizes, accumulate(sizes), strict=True):
            if any(stop - size <= row < stop for row in rows):
                yield from _numbered(source.read(piece, None), stop - size)

    def locate(rows: Sequence[int]) -> list[str]:
        places: dict[int, str] = {}
        for start, table in tables(rows):
            places |= {r: table.locate(r - start) for r in rows if 0 <= r - start < len(table)}
            if len(places) == len(rows):
                break
        return [places.get(row) or frame_row(row) for row in rows]

    return locate


def _numbered(tables: Iterator[Table], start: int) -> Iterator[tuple[int, Table]]:
    for table in tables:
        yield start, table
        start += len(table)

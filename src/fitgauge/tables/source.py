"""A table as pieces that can be read one at a time, in any process."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.table import Table

_SAMPLE_CELLS = 1 << 22
_PIECE_CELLS = 1 << 21
# The fewest and the most rows, whatever the width.
_SAMPLE_ROWS = (1 << 13, 1 << 17)
_PIECE_ROWS = (1 << 10, 1 << 18)


def sample_rows(columns: int) -> int:
    """A table with more rows than this is long: no step holds more of it, beyond one piece."""
    return min(max(_SAMPLE_CELLS // columns, _SAMPLE_ROWS[0]), _SAMPLE_ROWS[1])


def piece_rows(columns: int) -> int:
    return min(max(_PIECE_CELLS // columns, _PIECE_ROWS[0]), _PIECE_ROWS[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    # The first `sample_rows` rows. If there are no pieces, it is the whole table.
    head: Table
    pieces: Sequence[Any] = ()
    # From a piece, and the names of the columns needed if not all, to its rows in order.
    read: Callable[[Any, Sequence[str] | None], Iterator[Table]] = lambda piece, _: iter([piece])
    # The rows of each piece, or as good a guess as there is.
    sizes: Sequence[int] = ()
    # Whether a piece is so costly to read that its rows should be kept for the later passes.
    costly: bool = False
    # Whether the pieces are the rows themselves.
    in_memory: bool = False

    @classmethod
    def of(cls, table: Table) -> "Source":
        columns, rows = len(table.names), len(table)
        if rows <= sample_rows(columns):
            return cls(head=table)
        starts = range(0, rows, piece_rows(columns))
        pieces = [replace(table.rows(start, start + starts.step), notes=()) for start in starts]
        head = table.rows(0, sample_rows(columns))
        return cls(head=head, pieces=pieces, sizes=list(map(len, pieces)), in_memory=True)

    def tables(self) -> Generator[Table, None, None]:
        """All the rows, in order."""
        if not self.pieces:
            yield self.head
        elif self.costly and self.sizes:  # Such pieces are small, so a few can be read ahead.
            for tables in map_in_order(lambda piece: list(self.read(piece, None)), self.pieces):
                yield from tables
        else:
            for piece in self.pieces:
                yield from self.read(piece, None)

"""A long table as typed chunks of rows, to make passes over."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from fitgauge.arrays import check_lengths
from fitgauge.data.dataset import Dataset
from fitgauge.notes import Note
from fitgauge.runtime.progress import Progress
from fitgauge.runtime.threads import Result, map_in_order
from fitgauge.runtime.workers import Workers
from fitgauge.tables.column import Column
from fitgauge.tables.source import Source
from fitgauge.tables.table import Table

_MOST_NOTES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Chunks:
    workers: Workers
    pieces: Sequence[Any]
    sizes: Sequence[int]
    # From a piece to its chunks, and then the steps that each chunk goes through.
    load: Callable[[Any], Iterable[Dataset]] = iter
    steps: tuple[Callable[[Dataset], Dataset], ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def rows(self) -> int:
        """Before any step leaves some out."""
        return sum(self.sizes)

    def then(self, step: Callable[[Dataset], Dataset]) -> "Chunks":
        return replace(self, steps=(*self.steps, step))

    def with_target(self, target: Column) -> "Chunks":
        """For a target that was given as values, apart from the table."""
        check_lengths(data=self.rows, target=len(target.values))
        return self.then(lambda chunk: replace(chunk, target=target.take(chunk.row_numbers)))

    def reduce(
        self,
        function: Callable[[Dataset], Result | None],
        merge: Callable[[Result, Result], Result],
        doing: str,
    ) -> Result:
        """One pass, merged in the rows' order. None stands for a chunk with nothing to add."""
        load, steps = self.load, self.steps  # Workers get these, and not the list of pieces.

        def of_piece(piece: Any, start: int) -> Result | None:
            total = None
            for chunk in load(piece):
                chunk = replace(chunk, positions=np.arange(start, start := start + len(chunk)))
                for step in steps:
                    chunk = step(chunk)
                total = _merged(total, function(chunk) if len(chunk) else None, merge)
            return total

        total, starts = None, [0, *accumulate(self.sizes)][:-1]
        with Progress(doing, self.rows, "rows") as progress:
            results = self.workers.map(of_piece, self.pieces, starts)
            for size, result in zip(self.sizes, results, strict=True):
                total = _merged(total, result, merge)
                progress.advance(size)
        assert total is not None  # Nobody asks about a side that has no rows.
        return total


def _merged(
    first: Result | None, later: Result | None, merge: Callable[[Result, Result], Result]
) -> Result | None:
    return later if first is None else first if later is None else merge(first, later)


def open_chunks(
    source: Source, typed: Callable[[Table], Dataset], names: Sequence[str], workers: Workers
) -> Chunks:
    """`typed` makes a chunk of a piece's rows, from the columns in `names`."""
    read = source.read

    def load(piece: Any) -> Iterator[Dataset]:
        return (replace(typed(table), notes=tuple(table.notes)) for table in read(piece, names))

    if source.in_memory:
        typed_pieces = list(map_in_order(lambda piece: list(load(piece)), source.pieces))
        return Chunks(workers=workers, pieces=workers.hold(typed_pieces), sizes=source.sizes)
    if not source.costly:
        return Chunks(workers=workers, pieces=source.pieces, sizes=source.sizes, load=load)

    def describe(chunks: list[Dataset]) -> tuple[int, list[Note]]:
        return sum(map(len, chunks)), [note for chunk in chunks for note in chunk.notes]

    pieces, sizes, notes = [], [], []
    with Progress("Reading", sum(source.sizes) or None, "rows") as progress:
        for kept, (size, own) in workers.keep(lambda p: list(load(p)), describe, source.pieces):
            pieces.append(kept)
            sizes.append(size)
            notes += own
            progress.advance(size)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [Note("skipped_rows", "More such rows were left out further on.")]
    return Chunks(workers=workers, pieces=pieces, sizes=sizes, notes=tuple(notes))

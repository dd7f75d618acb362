"""From a sheet's or a text file's cells to a table: names, and only the rows that are data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Integers
from fitgauge.errors import FitgaugeError, counted, option
from fitgauge.notes import Note
from fitgauge.tables.cells import Texts, flags, tidy
from fitgauge.tables.comments import comment_note, comment_rows, is_comment
from fitgauge.tables.header import Header, Row, header_names, is_blank
from fitgauge.tables.options import ReadOptions, as_names
from fitgauge.tables.table import Table
from fitgauge.tables.totals import summary_notes


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells below the header. `locate` describes a position in them."""

    columns: Sequence[Any]
    locate: Callable[[int], str]
    notes: Sequence[Note] = ()

    def without_filler(self, header: Row | None, options: ReadOptions) -> "Grid":
        """Without blank rows, comments and the header again."""
        columns, notes = self.columns, []
        comments = comment_rows(columns)
        # In a single column, a row is blank because its value is missing.
        blank = _rows_like(columns, [""] * len(columns)) if len(columns) > 1 else comments[:0]
        repeats = _rows_like(columns, header) if header else comments[:0]
        if len(comments):
            notes.append(comment_note(len(comments), self.locate(int(comments[0]))))
        if len(repeats):
            place = self.locate(int(repeats[0]))
            message = f"The header comes again at {place}. The rows below are read as more data."
            notes.append(Note("skipped_rows", message))
        # Blank rows above the last full one: without them a copy's rows no longer line up.
        inner = int((blank + np.arange(len(blank), 0, -1) < len(columns[0])).sum())
        if options.verbatim and inner:
            notes.append(Note("skipped_rows", f"Left out {counted(inner, 'row')} with no cells."))
        return self._without(np.concatenate([comments, blank, repeats]), notes)

    def without_summaries(self, summaries: Mapping[int, str]) -> "Grid":
        notes = list(summary_notes(self.columns, summaries, self.locate))
        return self._without(np.array(list(summaries), dtype=np.intp), notes)

    def _without(self, left_out: Integers, notes: list[Note]) -> "Grid":
        if not len(left_out):
            return self
        rows, locate = np.delete(np.arange(len(self.columns[0])), left_out), self.locate
        columns = [column.take(rows) for column in self.columns]
        return Grid(columns, lambda row: locate(int(rows[row])), [*self.notes, *notes])


def given_names(options: ReadOptions, width: int) -> Row | None:
    names = as_names(options.names)
    if names and len(names) != width:
        raise FitgaugeError(
            f"{option('names')} has {counted(len(names), 'name')}, but the rows have "
            f"{counted(width, 'field')}. Give one name for each."
        )
    return names or None


def named_table(
    grid: Grid,
    names: Row | None,
    options: ReadOptions,
    separator: str | None = None,
    like: Table | None = None,
) -> Table:
    """`like` is the start of the same file, whose choice of columns stands."""
    columns, locate, notes = grid.columns, grid.locate, grid.notes
    if like is not None:
        return replace(like, cells=[columns[i] for i in like.places], locate=locate, notes=notes)
    headings = header_names(names) if names else [""] * len(columns)
    labels = list(map(tidy, headings))
    used = [i for i, label in enumerate(labels) if label or not _is_empty(columns[i])]
    if names is None and used:
        used = list(range(used[0], used[-1] + 1))  # An empty column inside keeps its number.
    return Table(
        names=[labels[i] or f"column_{i - used[0] + 1}" for i in used],
        cells=[columns[i] for i in used],
        options=options,
        locate=locate,
        separator=separator,
        unnamed_first=bool(names and used and not labels[used[0]]),
        headings=[headings[i] for i in used] if names else (),
        places=used,
        notes=notes,
    )


def header_notes(
    rows: Sequence[Row], header: Header, locate: Callable[[int], str], options: ReadOptions
) -> list[Note]:
    """Say what was passed over, or made up, at the top of the file."""
    if header.row is None:
        message = (
            f"The data starts at {locate(header.first_data)} with no header, so the columns are "
            "named column_1, column_2 and so on."
        )
        return [] if options.names else [Note("no_header", message)]
    notes = []
    above = sum(not is_blank(row) and not is_comment(row) for row in rows[: header.row])
    if above:
        message = (
            f"The header is at {locate(header.row)}; {counted(above, 'row')} above it left out."
        )
        notes.append(Note("skipped_rows", message))
    if header.first_data > header.row + 1:
        message = f"The data starts at {locate(header.first_data)}, below a row without numbers."
        notes.append(Note("skipped_rows", message))
    return notes


def _trimmed(cells: Texts) -> Texts:
    return pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), ""))


def _is_empty(cells: Texts) -> bool:
    return all(flags(pc.equal(_trimmed(part), "")).all() for part in (cells[:100], cells))


def _rows_like(columns: Sequence[Texts], cells: Row) -> Integers:
    """The first cell rules out most."""
    alike = np.flatnonzero(flags(pc.equal(_trimmed(columns[0]), cells[0].strip())))
    for column, cell in zip(columns[1:], cells[1:], strict=False):
        if len(alike):
            alike = alike[flags(pc.equal(_trimmed(column.take(alike)), cell.strip()))]
    return alike

"""Workbooks: xlsx, xls and ods."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, time, timedelta

import pyarrow as pa
from python_calamine import CalamineWorkbook, MergedCellsNotSupported

from fitgauge.errors import FitgaugeError, listed, option, quoted
from fitgauge.notes import Note
from fitgauge.tables.categories import number_label
from fitgauge.tables.cells import fold, strings
from fitgauge.tables.grid import Grid, given_names, header_notes, named_table
from fitgauge.tables.header import SAMPLE_ROWS, Header, Row, find_header, is_blank
from fitgauge.tables.limits import check_cells, check_columns
from fitgauge.tables.merged_cells import fill_down, ods_ranges
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.stacked import LOOKAHEAD_ROWS, stacked_note, starts_table
from fitgauge.tables.table import Table
from fitgauge.tables.times import duration_text
from fitgauge.tables.totals import find_summaries
from fitgauge.tables.workbook_size import check_workbook_size


@dataclass(frozen=True, eq=False)
class _Sheet:
    name: str
    # The rows that are not blank, and the number each has in the sheet.
    cells: list[list[object]]
    numbers: list[int]
    head: list[Row]
    header: Header

    def holds(self, wanted: frozenset[str]) -> bool:
        """Whether a wanted name heads a column of values, as it does not on a page of notes."""
        names = [] if self.header.row is None else self.head[self.header.row]
        has_rows = self.header.first_data < len(self.cells)
        return has_rows and any(fold(names[i]) in wanted for i in self.header.typed if names)

    def table_end(self) -> int | None:
        """The first row of a second table, if there is one."""
        header, numbers = self.header, self.numbers
        for row in range(header.first_data + 1, len(numbers)):
            if header.row is not None and numbers[row] > numbers[row - 1] + 1:
                below = (
                    [*map(_cell_text, cells)] for cells in self.cells[row : row + LOOKAHEAD_ROWS]
                )
                if starts_table(below, self.head[header.row], len(self.head[0]), header.typed):
                    return row
        return None

    def locate(self, row: int) -> str:
        return f"row {self.numbers[row]:,} of sheet {quoted(self.name)}"


def read_workbook(data: bytes, options: ReadOptions, wanted: frozenset[str]) -> Table:
    with _damage_explained():
        if data.startswith(b"PK"):
            check_workbook_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = book.sheet_names
    sheet, holders = None, []
    for name in names if options.sheet is None else [_named(names, options.sheet)]:
        candidate = _load(data, book, name, wanted)
        if candidate and candidate.holds(wanted):
            holders.append(name)
            sheet = candidate if len(holders) == 1 else sheet
        elif candidate and not holders and (not sheet or len(candidate.cells) > len(sheet.cells)):
            sheet = candidate
    if sheet is None:
        where = "The workbook" if options.sheet is None else f"Sheet {quoted(options.sheet)}"
        raise FitgaugeError(f"{where} is empty. Its sheets are {listed(names)}.")

    notes = header_notes(sheet.head, sheet.header, sheet.locate, options)
    if options.sheet is None and len(names) > 1 and (len(holders) != 1 or sheet.name != names[0]):
        message = f"Read sheet {quoted(sheet.name)}"
        if len(holders) > 1:
            message += f", the first of {len(holders)} sheets that hold the target"
        notes.insert(0, Note("sheet", f"{message}. Choose another with {option('sheet')}."))
    first, end, width = sheet.header.first_data, sheet.table_end(), len(sheet.head[0])
    if end:
        notes.append(stacked_note(f"row {sheet.numbers[end - 1] + 1:,}"))
    header = None if sheet.header.row is None else sheet.head[sheet.header.row]
    rows = sheet.cells[first:end]
    texts = ([_marked_text(row[i]) or None for row in rows] for i in range(width))
    columns = [pa.chunked_array([strings(cells)]) for cells in texts]
    grid = Grid(columns, lambda row: sheet.locate(first + row), notes)
    grid = grid.without_filler(header, options)
    for summaries in find_summaries(grid.columns, grid.columns, [grid.columns], options):
        grid = grid.without_summaries(summaries)
    table = named_table(grid, given_names(options, width) or header, options)
    return replace(table, marks_fractions=True)


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except (FitgaugeError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # A panic in the Rust reader is not an Exception.
        raise FitgaugeError(
            f"The file is not a workbook that can be read: {quoted(error, 120)}. If it is damaged "
            "or has a password, save a plain copy; if it is a zip archive, unpack it."
        ) from None


def _named(names: list[str], sheet: str | int) -> str:
    for name in sorted(names, key=lambda name: name != sheet):
        if fold(name) == fold(str(sheet)):
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise FitgaugeError(
        f"There is no sheet {quoted(sheet)}. Give one of {listed(names, 12)}, or its number from 1."
    )


def _load(data: bytes, book: CalamineWorkbook, name: str, wanted: frozenset[str]) -> _Sheet | None:
    with _damage_explained():
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges or []
        except MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            merged = list(ods_ranges(data, name))
        if sheet.start is None:
            return None
        check_columns(sheet.width)
        check_cells(sheet.height, sheet.width)
        all_rows = sheet.to_python()
    numbered = {
        number: list[object](row)
        for number, row in enumerate(all_rows, start=sheet.start[0] + 1)
        if row.count("") < len(row)
    }
    cells = list(numbered.values())
    head: list[Row] = [list(map(_cell_text, row)) for row in cells[:SAMPLE_ROWS]]
    if all(map(is_blank, head)):
        return None
    header, numbers = find_header(head, len(head[0]), wanted), list(numbered)
    # A heading that is merged over two rows is no value of the second.
    below = {number: numbered[number] for number in numbers[header.first_data :]}
    fill_down(below, merged, sheet.start[1])
    return _Sheet(name, cells, numbers, head, header)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return number_label(cell)
    if isinstance(cell, timedelta):
        return duration_text(cell)
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _marked_text(cell: object) -> str:
    """Cells go the way of text, so that one set of rules types every column."""
    text = _cell_text(cell)
    # The exponent says that this point is a decimal point, whatever mark the text cells use.
    is_fraction = isinstance(cell, float) and "." in text and "e" not in text
    return text + "e0" if is_fraction else text

"""Text files. Arrow splits them; a slower scan runs only to explain what it cannot."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from fitgauge.errors import FitgaugeError, counted, option, quoted
from fitgauge.notes import Note
from fitgauge.tables.cells import Texts, fold, is_value
from fitgauge.tables.dialect import choose_dialect, records
from fitgauge.tables.grid import TOTAL_LABEL, build_table, header_notes, text_columns
from fitgauge.tables.header import SAMPLE_ROWS, Row, find_header, is_blank, is_comment, is_rule
from fitgauge.tables.limits import MAX_LINE_BYTES, check_columns
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.table import Table

_SAMPLE_BYTES = 1 << 18


def read_delimited(data: bytes, options: ReadOptions, wanted: frozenset[str]) -> Table:
    """`data` is UTF-8."""
    lines = _first_lines(data)
    sample = choose_dialect(lines, options.delimiter, wanted)
    if all(map(is_blank, sample.rows)):
        raise FitgaugeError("The file is empty. Check that it is the right one and is complete.")
    check_columns(sample.width)
    header = find_header(sample.rows, sample.width, wanted)
    starts = [*sample.starts, len(lines)]
    notes = header_notes(sample.rows, header, lambda row: f"line {starts[row] + 1:,}")
    first_line, separator = starts[header.first_data], sample.dialect.separator

    names, width = None, sample.width
    if header.row is not None:
        data_rows = [row for row in sample.rows[header.first_data :] if not is_blank(row)]
        names = _names(sample.rows[header.row], data_rows, width, starts[header.row] + 1)
        width = len(names)

    text: bytes | memoryview = memoryview(data)[len("".join(lines[:first_line]).encode()) :]
    if sample.dialect.realign:
        text = "\n".join(map(sample.dialect.realign, _lines(text))).encode()
    elif f'{separator} "' in "".join(lines) or any(re.match(' +"', line) for line in lines):
        # Arrow honours a quote only at the very start of a field.
        text = re.sub(rb'(?m)(^|%b) +"' % re.escape(separator.encode()), rb'\1"', bytes(text))
    body = _Body(text, separator, width, first_line, header.typed)
    columns, footer = body.columns(quotes=b'"' in data)
    return build_table(columns, names, body.locate, options, notes + footer, separator)


def _lines(text: bytes | memoryview) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(pa.py_buffer(text)), encoding="utf-8", newline="")


def _first_lines(data: bytes) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    for line in islice(_lines(data), 100 * SAMPLE_ROWS):
        lines.append(line)
        size += len(line)
        filled += bool(line.strip(" \t\r\n,;"))
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_BYTES and filled >= 6):
            break
    return lines


def _names(header: Row, rows: Sequence[Row], width: int, line: int) -> Row:
    """The header, made as wide as the rows where the difference has only one meaning."""
    full = [row for row in rows if len(row) == width]
    as_header = sum(len(row) == len(header) for row in rows)
    if not full or as_header >= len(full) / 2:
        return header
    if len(header) > width and is_blank(header[width:]):
        return header[:width]
    if len(header) < width and all(is_blank(row[len(header) :]) for row in full):
        return [*header, *[""] * (width - len(header))]
    firsts = [row[0] for row in full]
    if len(header) == width - 1 and len(set(firsts)) == len(firsts) and _are_row_names(firsts):
        return ["", *header]  # R and pandas give row names no heading.
    raise FitgaugeError(
        f"The header on line {line:,} has {counted(len(header), 'name')}, but the rows below it "
        f"have {counted(width, 'field')}. Give each column one name, and quote any name or value "
        f"that holds the separator, or name another with {option('separator')}."
    )


def _are_row_names(cells: Sequence[str]) -> bool:
    """Words, or rising row numbers; not the whole part of a number split at its decimal comma."""
    if not any(map(is_value, cells)):
        return True
    numbers = [int(cell) for cell in cells if cell.strip().isdecimal() and len(cell) < 12]
    return len(numbers) == len(cells) and numbers == sorted(numbers) and numbers[0] <= 1


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    text: bytes | memoryview
    separator: str
    width: int
    first_line: int
    typed: tuple[int, ...]

    def columns(self, quotes: bool) -> tuple[list[Texts], list[Note]]:
        try:
            columns = self._split(self.text, quotes)
            # Arrow swallows the rows after an unclosed quote without complaint.
            if not (quotes and any(map(_spans_lines, columns))):
                return columns, []
        except pa.ArrowInvalid:
            pass
        skipped, notes = self._scan()
        kept = (line for number, line in enumerate(_lines(self.text)) if number not in skipped)
        try:
            return self._split("".join(kept).encode() + b"\n", quotes), notes
        except pa.ArrowInvalid as error:
            raise FitgaugeError(
                f"The file cannot be split into columns: {quoted(error, 200)}. Check its quotes."
            ) from None

    def locate(self, row: int) -> str:
        starts = (start for start, _, cells in self._records() if len(cells) == self.width)
        return self._line(next(islice(starts, row, None), row))

    def _line(self, index: int) -> str:
        return f"line {self.first_line + index + 1:,}"

    def _records(self) -> Iterator[tuple[int, int, Row]]:
        return records(_lines(self.text), self.separator)

    def _split(self, text: bytes | memoryview, quotes: bool) -> list[Texts]:
        if len(text) < 3 and not bytes(text).strip():
            return text_columns([], self.width)
        names = list(map(str, range(self.width)))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_LINE_BYTES + 2),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=quotes),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return list(table.columns)

    def _scan(self) -> tuple[set[int], list[Note]]:
        """Find the lines that are no part of the table, or raise at the first broken one."""
        skipped: set[int] = set()
        remark: tuple[int, Row] | None = None
        for start, stop, cells in self._records():
            if stop - start > 1 and (cells == ['"'] or self._swallowed_rows(cells)):
                raise FitgaugeError(
                    f"A quote that opens on {self._line(start)} is never closed, so the lines "
                    "after it run together. Close the quote or remove it."
                )
            if len(cells) == self.width:
                if remark and not is_blank(cells):
                    raise self._ragged(*remark)
                continue
            if not (is_blank(cells) or is_comment(cells) or is_rule(cells)):
                is_total = any(TOTAL_LABEL.fullmatch(fold(cell)) for cell in cells)
                if any(map(is_value, cells)) and not is_total:
                    raise self._ragged(start, cells)
                remark = remark or (start, cells)
            skipped.update(range(start, stop))
        if remark is None:
            return skipped, []
        message = (
            f"Left out the text below the table: {quoted(remark[1][0])} at {self._line(remark[0])}."
        )
        return skipped, [Note("skipped_rows", message)]

    def _swallowed_rows(self, cells: Row) -> bool:
        inner = (line.split(self.separator) for cell in cells for line in cell.splitlines()[1:])
        return any(
            len(row) == self.width
            and any(is_value(row[i].strip('"')) for i in self.typed if i < len(row))
            for row in inner
        )

    def _ragged(self, start: int, cells: Row) -> FitgaugeError:
        fix = "Add the missing fields, empty if need be, or remove the line."
        if len(cells) > self.width:
            fix = "Remove the extra field, or quote the value that holds a separator."
        if any("\n" in cell or "\r" in cell for cell in cells):
            fix = "A quote on it may be unclosed: close it or remove it."
        return FitgaugeError(
            f"There {'is' if len(cells) == 1 else 'are'} {counted(len(cells), 'field')} on "
            f"{self._line(start)}, but the table has {counted(self.width, 'column')}. {fix}"
        )


def _spans_lines(column: Texts) -> bool:
    blocks = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    return any(b"\n" in block or b"\r" in block for block in blocks)

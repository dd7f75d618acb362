"""Splitting a text file's lines into columns. Arrow does it; a slower scan explains failures."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fitgauge.errors import FitgaugeError, counted, quoted
from fitgauge.notes import Note
from fitgauge.runtime.threads import free_cores, map_in_order
from fitgauge.tables.cells import Texts, holds
from fitgauge.tables.comments import SURE_MARK, comment_note, comment_rows, is_comment
from fitgauge.tables.dialect import records
from fitgauge.tables.header import Row, is_blank, is_rule
from fitgauge.tables.limits import LINE_END, MAX_LINE_BYTES
from fitgauge.tables.numbers import EITHER_WAY, PLAIN
from fitgauge.tables.totals import is_total_label
from fitgauge.tables.values import is_value, is_word

_LEAST_PIECE_BYTES = 1 << 19
_GAPS = ["", "NA", "N/A", "NaN", "nan", "NULL", "null", "?"]
_WHOLE = re.compile(r"-?[0-9]{1,18}")
_ROW_COUNT = re.compile(r"\(\d+\s+rows?\b.*")
_DECIMAL = re.compile(rf"(?!0[0-9]){PLAIN}", re.ASCII)


def text_lines(text: bytes | memoryview) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(pa.py_buffer(text)), encoding="utf-8", newline="")


def open_quote(text: bytes, marks: bytes) -> int | None:
    """Where a quoted field starts that the text ends within. `marks` may come before a field."""
    if b'"' not in text:
        return None
    codes = np.frombuffer(text, dtype=np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # Counting quotes will do, unless one lies within a field, as in 5" pipe.
    if np.isin(codes[quotes[::2] - 1], list(marks + b'"')).all():
        return int(quotes[-1]) if len(quotes) % 2 else None
    fields = re.finditer(rb'(?<![^%b])"[^"]*(?:""[^"]*)*("?)' % re.escape(marks), text)
    return next((field.start() for field in fields if not field[1]), None)


def blank_lines(text: bytes | memoryview, size: int, marks: bytes) -> Iterator[tuple[int, int]]:
    """The number and the start of each line, within `size` bytes, that holds only marks."""
    end = ord("\n" if b"\n" in bytes(text[: 1 << 16]) else "\r")
    codes, is_mark = np.frombuffer(text, np.uint8), np.isin(np.arange(256), list(marks + b'"'))
    blank = re.compile(b'(?:[%b]|"")*' % re.escape(marks))
    ends = np.flatnonzero(codes[:size] == end)
    starts = np.append(0, ends[:-1] + 1)[: len(ends)]
    # Few lines both start and end with a mark, which spares matching them all.
    numbers = np.flatnonzero(is_mark.take(codes.take(starts)))
    for back in (1, 2):
        numbers = numbers[is_mark[codes[np.maximum(ends[numbers] - back, starts[numbers])]]]
    for number in numbers.tolist():
        if blank.fullmatch(text, starts[number], ends[number]):
            yield number, int(starts[number])


def plain_types(sample: Sequence[Row], decimal: str | None) -> tuple[list[Any], str]:
    """What the first rows propose: each column's type, and the decimal mark of most."""
    columns = list(zip(*sample, strict=True))
    proposals = [([_plain_type(c, mark) for c in columns], mark) for mark in decimal or ".,"]
    return max(proposals, key=lambda proposal: proposal[0].count(pa.float64()))


@dataclass(frozen=True)
class Body:
    """The lines below the header."""

    text: bytes | memoryview
    separator: str
    width: int
    first_line: int
    typed: tuple[int, ...]
    decimal: str
    notes: Sequence[Note] = ()

    def clean_columns(self, types: Sequence[Any]) -> list[Any] | None:
        """Parse plain numbers while splitting, which is twice as quick as going by way of text.

        Arrow enforces the types on every cell. This gives None at any sign of a cell or a row that
        needs a closer look.
        """
        step = max(len(self.text) // free_cores() + 1, _LEAST_PIECE_BYTES)
        found = (LINE_END.search(self.text, i) for i in range(step, len(self.text), step))
        cuts = sorted({0, len(self.text), *(end.end() for end in found if end)})
        pieces = [self.text[start:stop] for start, stop in pairwise(cuts)]
        try:
            tables = map_in_order(lambda piece: self._split(piece, types), pieces)
            columns = pa.concat_tables(list(tables)).columns
        except pa.ArrowInvalid:
            return None
        # A number in every row rules out blank rows and remarks.
        full = any(pa.types.is_primitive(c.type) and not c.null_count for c in columns)
        suspect = any(holds(column, b"\n", b"\r") for column in columns)
        suspect |= holds(columns[0], SURE_MARK.encode()) and len(comment_rows(columns)) > 0
        return columns if full and not suspect else None

    def columns(self) -> tuple[list[Texts], list[Note]]:
        try:
            columns = self._split(self.text).columns
            # Arrow swallows the rows after an unclosed quote without complaint.
            if not any(holds(column, b"\n", b"\r") for column in columns):
                return columns, []
        except pa.ArrowInvalid:
            pass
        skipped, notes = self._scan()
        kept = (line for number, line in enumerate(text_lines(self.text)) if number not in skipped)
        try:
            return self._split("".join(kept).encode()).columns, notes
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
        return records(text_lines(self.text), self.separator)

    def _split(self, text: bytes | memoryview, types: Sequence[Any] = ()) -> Any:
        names = list(map(str, range(self.width)))
        # Arrow's threads let go of their input late. If that were Python's memory, and Python
        # were exiting by then, the process would abort.
        copy = pa.allocate_buffer(len(text := text or b"\n"))
        pa.FixedSizeBufferWriter(copy).write(text)
        return pyarrow.csv.read_csv(
            copy,
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=2 * MAX_LINE_BYTES, use_threads=not types
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=not types),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                decimal_point=self.decimal,
                column_types=dict(zip(names, types or [pa.string()] * self.width, strict=True)),
                null_values=_GAPS if types else [""],
                strings_can_be_null=not types,
            ),
        )

    def _scan(self) -> tuple[set[int], list[Note]]:
        """Find the lines that are no part of the table, or raise at the first broken one."""
        skipped: set[int] = set()
        comments: list[int] = []
        remark: tuple[int, Row] | None = None
        lines = list(text_lines(self.text))
        for start, stop, cells in records(lines, self.separator):
            if stop - start > 1 and (cells == ['"'] or self._runs_on(lines[start:stop], cells)):
                raise FitgaugeError(
                    f"A quote that opens on {self._line(start)} is never closed, so the lines "
                    "after it run together. Close the quote or remove it."
                )
            if len(cells) == self.width:
                if remark and not is_blank(cells):
                    raise self._ragged(*remark)
                continue
            if is_comment(cells):
                comments.append(start)
            elif not (is_blank(cells) or is_rule(cells)):
                is_count = _ROW_COUNT.fullmatch(" ".join(cells))
                is_summary = is_count or any(map(is_total_label, cells))
                if any(map(is_value, cells)) and not is_summary:
                    raise self._ragged(start, cells)
                remark = remark or (start, cells)
            skipped.update(range(start, stop))
        notes = [comment_note(len(comments), self._line(comments[0]))] if comments else []
        if remark:
            where = f"{quoted(remark[1][0])} at {self._line(remark[0])}"
            notes.append(Note("skipped_rows", f"Left out the text below the table: {where}."))
        return skipped, notes

    def _runs_on(self, lines: list[str], cells: Row) -> bool:
        """Whether a record of several lines is rows of the table, joined by a stray quote."""
        rows = [line.rstrip("\r\n").replace('"', "").split(self.separator) for line in lines]
        like_rows = sum(
            len(row) == self.width and any(is_value(row[i]) for i in self.typed if i < len(row))
            for row in rows
        )
        if like_rows < 2:
            return False
        try:
            list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
        # It is as RFC 4180 has it, unless the quotes are ditto marks or enclose a number.
        broken = [i for i, cell in enumerate(cells) if "\n" in cell or "\r" in cell]
        is_odd = any(i in self.typed or cells[i].startswith(self.separator) for i in broken)
        whole = [row for row in rows if len(row) == self.width]
        is_rows = sum(not any(is_word(row[i]) for i in self.typed if i < len(row)) for row in whole)
        return is_odd or len(cells) != self.width or is_rows == len(rows) > 2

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


def _plain_type(cells: Sequence[str], mark: str) -> Any:
    as_point = str.maketrans(".,", ",.") if mark == "," else {}
    filled = [cell.translate(as_point) for cell in cells if cell not in _GAPS]
    if filled and all(map(_WHOLE.fullmatch, filled)):
        return pa.int64()
    shows_mark = any("." in c and not re.fullmatch(f"[-+]?{EITHER_WAY}", c) for c in filled)
    if shows_mark and all(map(_DECIMAL.fullmatch, filled)):
        return pa.float64()
    repeats = 4 * len(set(cells)) < len(cells)
    return pa.dictionary(pa.int32(), pa.string()) if repeats else pa.string()

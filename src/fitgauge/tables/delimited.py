"""Text files: the first lines settle the layout, and then the rest is split."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from fitgauge.errors import FitgaugeError, counted, option
from fitgauge.notes import Note
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables import arff
from fitgauge.tables.cells import tidy
from fitgauge.tables.comments import SURE_MARK, is_comment
from fitgauge.tables.dialect import Dialect, choose_dialect
from fitgauge.tables.encodings import as_utf8
from fitgauge.tables.grid import Grid, given_names, header_notes, named_table
from fitgauge.tables.header import SAMPLE_ROWS, Row, find_header, is_blank
from fitgauge.tables.limits import check_columns
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.splitting import Body, blank_lines, open_quote, plain_types, text_lines
from fitgauge.tables.stacked import LOOKAHEAD_ROWS, stacked_note, starts_table
from fitgauge.tables.table import Table
from fitgauge.tables.totals import END_ROWS, find_summaries, may_be_summary

_SAMPLE_BYTES = 1 << 18
# What a blank line may hold, and what may come before a field.
_MARKS = b",;|\t \r\n"
# In each piece. A file with more is merely spaced out, and its blank lines end no table.
_MOST_BLANK_LINES = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What the first lines show. It serves for any run of whole lines below the header."""

    options: ReadOptions
    dialect: Dialect
    # The file's own header, and the names to use.
    header: Row | None = None
    names: Row | None
    nominal: frozenset[str] = frozenset()
    width: int
    # As in `Header`.
    typed: tuple[int, ...] = ()
    first_row: Row = ()
    # If the first rows are plain, each column's type, and the mark of those with decimals.
    types: Sequence[Any] = ()
    decimal: str = "."
    spaces_before_quotes: bool = False
    # How many lines, and how many bytes of UTF-8, lie above the data.
    first_line: int
    first_byte: int
    notes: Sequence[Note] = ()

    def whole(self, data: memoryview) -> Table:
        notes, text = [*self.notes], data[self.first_byte :]
        if end := self.table_end(text, len(text), self.first_line):
            text = text[: end[0]]
            notes.append(end[1])
        grid = cache(lambda _: self.grid(text, self.first_line))
        summaries = self.summaries(text, grid, [0])
        rows = grid(0).without_summaries(summaries[0]) if summaries else None
        table = self._named(rows) if rows else self.table(text, self.first_line, {})
        return replace(table, notes=[*notes, *table.notes])

    def table(
        self,
        text: memoryview,
        first_line: int,
        summaries: Mapping[int, str],
        like: Table | None = None,
    ) -> Table:
        body = self._body(text, first_line)
        if self.types and not summaries and (clean := body.clean_columns(self.types)):
            return self._named(Grid(clean, body.locate, body.notes), like)
        return self._named(self._grid(body).without_summaries(summaries), like)

    def grid(self, text: memoryview, first_line: int) -> Grid:
        return self._grid(self._body(text, first_line))

    def summaries(
        self, ending: memoryview, grid: Callable[[Any], Grid], pieces: Sequence[Any]
    ) -> list[dict[int, str]]:
        """As `find_summaries`. Nothing is split unless the first row or `ending` hints at one."""
        lines = bytes(ending[-_SAMPLE_BYTES:]).rstrip(self.marks).splitlines()[-2 * END_ROWS :]
        # A line by itself, because these may start within quotes.
        found = (self.dialect.split([line.decode(errors="ignore")]) for line in lines)
        if not any(map(may_be_summary, [self.first_row, *(r for one in found for *_, r in one)])):
            return []
        columns = (own.columns for own in map_in_order(grid, pieces))
        first, last = grid(pieces[0]), grid(pieces[-1])
        return find_summaries(first.columns, last.columns, columns, self.options)

    def table_end(self, text: bytes | memoryview, size: int, line: int) -> tuple[int, Note] | None:
        """Where a second table follows, within `size` bytes. The text starts at `line`."""
        if not self.header:
            return None
        blanks = blank_lines(text, size, self.marks)
        for number, start in islice(blanks, _MOST_BLANK_LINES):
            below = bytes(text[start : start + _SAMPLE_BYTES]).splitlines(True)[:LOOKAHEAD_ROWS]
            lines = text_lines(as_utf8(memoryview(b"".join(below))))
            rows = (row for *_, row in self.dialect.split(lines))
            is_end = line + number > self.first_line
            is_end = is_end and starts_table(rows, self.header, self.width, self.typed)
            if is_end and open_quote(bytes(text[:start]), self.marks) is None:
                return start, stacked_note(f"line {line + number + 1:,}")
        return None

    @property
    def marks(self) -> bytes:
        return marks_before_fields(self.options)

    def _body(self, text: bytes | memoryview, first_line: int) -> Body:
        separator, notes = self.dialect.separator, []
        if self.dialect.realign:
            text = "\n".join(map(self.dialect.realign, text_lines(text))).encode()
            # Weather services write words such as Provisional after a row's last number.
            row = rb"(?:[^\t\n]*\t){%d}[-.\d]\S*" % (self.width - 1)
            text, count = re.subn(
                rb"(?m)^(%b)(?:\t| {2,})[A-Za-z]{4}[A-Za-z\t ]*$" % row, rb"\1", text
            )
            message = f"Left out the words after the last column of {counted(count, 'row')}."
            notes = [Note("spelling", message)] * bool(count)
        elif self.spaces_before_quotes:
            # Arrow honours a quote only at the very start of a field.
            field = rb'(?m)(^|%b) *("[^"]*(?:""[^"]*)*"?)' % re.escape(separator.encode())
            text = re.sub(field, rb"\1\2", bytes(text))
        return Body(text, separator, self.width, first_line, self.typed, self.decimal, notes)

    def _grid(self, body: Body) -> Grid:
        columns, notes = body.columns()
        grid = Grid(columns, body.locate, [*body.notes, *notes])
        return grid.without_filler(self.header, self.options)

    def _named(self, grid: Grid, like: Table | None = None) -> Table:
        table = named_table(grid, self.names, self.options, self.dialect.separator, like)
        return replace(table, nominal=self.nominal, parsed_mark=self.decimal)


def marks_before_fields(options: ReadOptions) -> bytes:
    return _MARKS + (options.delimiter or "").encode()


def find_layout(data: memoryview, options: ReadOptions, wanted: frozenset[str]) -> Layout:
    """`data` is the start of a file, in UTF-8."""
    if declared := arff.read_declarations(text_lines(data)):
        return Layout(
            options=replace(options, decimal="."),
            dialect=Dialect("\t", arff.with_tabs),
            names=given_names(options, len(declared.names)) or declared.names,
            nominal=frozenset(map(tidy, declared.nominal)),
            width=len(declared.names),
            first_line=len(declared.lines),
            first_byte=len("".join(declared.lines).encode()),
        )
    lines = _first_lines(data)
    sample = choose_dialect(lines, options.delimiter, wanted)
    if all(map(is_blank, sample.rows)):
        raise FitgaugeError("The file is empty. Check that it is the right one and is complete.")
    check_columns(sample.width)
    header = find_header(sample.rows, sample.width, wanted)
    starts = [*sample.starts, len(lines)]
    notes = header_notes(sample.rows, header, lambda row: f"line {starts[row] + 1:,}", options)
    first_line, separator = starts[header.first_data], sample.dialect.separator

    own, width = None if header.row is None else sample.rows[header.row], sample.width
    if header.row is not None and not sample.dialect.realign:
        # Splitting drops the spaces before a heading, which other programs keep.
        spelled = lines[starts[header.row]].rstrip("\r\n").split(separator)
        own = spelled if [cell.lstrip(" ") for cell in spelled] == own else own
    below = sample.rows[header.first_data :]
    for index, row in enumerate(below):
        # A second table must have no say in the first one's layout.
        is_break = index > 0 and is_blank(row)
        if own and is_break and starts_table(below[index:], own, width, header.typed):
            size = len("".join(lines[: starts[header.first_data + index]]).encode())
            return find_layout(data[:size], options, wanted)
    data_rows = [row for row in below if not is_blank(row)]
    names = given_names(options, width)
    if own and header.row is not None and not names:
        # Between commas, a field too many is more likely a number's own comma than a row's name.
        row_names = separator != "," or "".join(lines[first_line:]).startswith('"')
        own = names = _names(own, data_rows, width, starts[header.row] + 1, row_names)
        width = len(names)

    needs_text = options.date_format or options.verbatim
    is_plain = not needs_text and {*map(len, data_rows)} == {width}
    types, decimal = plain_types(data_rows, options.decimal) if is_plain else ([], ".")
    spaced = f'{separator} "' in "".join(lines) or any(re.match(' +"', line) for line in lines)
    return Layout(
        options=options,
        dialect=sample.dialect,
        header=own,
        names=names,
        width=width,
        typed=header.typed,
        first_row=next((row for row in data_rows if not is_comment(row)), ()),
        types=types,
        decimal=decimal,
        spaces_before_quotes=spaced,
        first_line=first_line,
        first_byte=len("".join(lines[:first_line]).encode()),
        notes=notes,
    )


def _first_lines(data: memoryview) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    for line in islice(text_lines(data), 100 * SAMPLE_ROWS):
        lines.append(line)
        size += len(line)
        filled += bool(line.strip(" \t\r\n,;")) and not line.lstrip().startswith(SURE_MARK)
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_BYTES and filled >= 6):
            break
    return lines


def _names(header: Row, rows: Sequence[Row], width: int, line: int, row_names: bool) -> Row:
    """The header, made as wide as the rows where the difference has only one meaning."""
    full = [row for row in rows if len(row) == width]
    as_header = sum(len(row) == len(header) for row in rows)
    if not full or as_header >= len(full) / 2:
        return header
    if len(header) > width and is_blank(header[width:]):
        return header[:width]
    if len(header) < width and all(is_blank(row[len(header) :]) for row in full):
        return [*header, *[""] * (width - len(header))]
    if row_names and len(header) == width - 1 and len({row[0] for row in full}) == len(full):
        return ["", *header]  # R and pandas give row names no heading.
    unnamed = (f"column_{place + 1}" for place in range(len(header), width))
    example = ",".join([*map(tidy, header[:width]), *unnamed])
    raise FitgaugeError(
        f"The header on line {line:,} has {counted(len(header), 'name')}, but the rows below it "
        f"have {counted(width, 'field')}. If the rows are right, name their columns in order, as "
        f"in {option('names', example)}. Otherwise quote any value that holds the separator, or "
        f"name another with {option('separator')}."
    )

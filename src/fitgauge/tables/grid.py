"""From a sheet's or a text file's cells to a table: names, and only the rows that are data."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import counted, quoted
from fitgauge.notes import Note
from fitgauge.tables.cells import Texts, flags, fold, is_value, is_word, strings, tidy
from fitgauge.tables.column import CellError
from fitgauge.tables.header import Header, Row, header_names, is_blank, is_comment
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.table import Table
from fitgauge.tables.text_column import read_text

_SUM_WORDS = "(?:grand |sub-? ?)?(?:totals?|sum|summe|gesamt|gesamtsumme|totaal|totale|somme|suma)"
TOTAL_LABEL = re.compile(rf"(?:{_SUM_WORDS}|average|mean):?")
_LOOSE_LABEL = rf"(?:^|\s){_SUM_WORDS}(?:$|[\s:])"
_END_ROWS = 8


def build_table(
    columns: Sequence[Texts],
    names: Row | None,
    locate: Callable[[int], str],
    options: ReadOptions,
    notes: Sequence[Note],
    separator: str | None = None,
) -> Table:
    """`columns` hold the cells below the header, and `locate` describes a position in them."""
    rows = _without_filler(columns, names)
    extra, extra_notes = _totals_and_footers(columns, rows, locate, options)
    rows = np.delete(rows, extra) if extra else rows
    if len(rows) < len(columns[0]):
        columns = [column.take(rows) for column in columns]
    all_notes = [*notes, *extra_notes]
    return named_table(
        columns, names, lambda row: locate(int(rows[row])), options, all_notes, separator
    )


def named_table(
    columns: Sequence[Any],
    names: Row | None,
    locate: Callable[[int], str],
    options: ReadOptions,
    notes: Sequence[Note],
    separator: str | None,
) -> Table:
    labels = list(map(tidy, header_names(names))) if names else [""] * len(columns)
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
        notes=notes,
    )


def header_notes(rows: Sequence[Row], header: Header, locate: Callable[[int], str]) -> list[Note]:
    """Say what was passed over, or made up, at the top of the file."""
    if header.row is None:
        message = (
            f"The data starts at {locate(header.first_data)} with no header, so the columns are "
            "named column_1, column_2 and so on."
        )
        return [Note("no_header", message)]
    notes = []
    above = sum(not is_blank(row) and not is_comment(row) for row in rows[: header.row])
    if above:
        message = (
            f"The header is at {locate(header.row)}; {counted(above, 'row')} above it left out."
        )
        notes.append(Note("skipped_rows", message))
    if header.first_data > header.row + 1:
        message = f"Left out {locate(header.first_data - 1)}, below the header: it has no numbers."
        notes.append(Note("skipped_rows", message))
    return notes


def mentions_total(text: str) -> bool:
    return re.search(rf"\b(?:{_SUM_WORDS}|average|mean)\b", text.casefold()) is not None


def _trimmed(cells: Texts) -> Texts:
    return pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), ""))


def _is_empty(cells: Texts) -> bool:
    return all(flags(pc.equal(_trimmed(part), "")).all() for part in (cells[:100], cells))


def _row(columns: Sequence[Texts], index: int) -> list[str]:
    return [column[index].as_py() or "" for column in columns]


def _without_filler(columns: Sequence[Texts], names: Row | None) -> Integers:
    """The rows that are not blank, comments or the header again. The first cell rules out most."""
    lead = _trimmed(columns[0])
    keep = np.ones(len(lead), dtype=bool)
    # In a single column, a row is blank because its value is missing.
    for cells in [[""] * len(columns)] * (len(columns) > 1) + ([names] if names else []):
        alike = np.flatnonzero(flags(pc.equal(lead, cells[0].strip())))
        for column, cell in zip(columns[1:], cells[1:], strict=True):
            if len(alike):
                alike = alike[flags(pc.equal(_trimmed(column.take(alike)), cell.strip()))]
        keep[alike] = False
    comments = np.flatnonzero(flags(pc.starts_with(lead, "#")))
    for column in columns:  # A row such as "#12,3.5" is data.
        if len(comments):
            cells = pc.fill_null(column.take(comments), "").to_pylist()
            comments = comments[[not is_value(cell) for cell in cells]]
    if len(comments) and len(columns) > 1:
        keep[comments[flags(pc.starts_with(lead.take(comments), "# "))]] = False
    return np.flatnonzero(keep)


def _totals_and_footers(
    columns: Sequence[Texts], rows: Integers, locate: Callable[[int], str], options: ReadOptions
) -> tuple[list[int], list[Note]]:
    """Positions in `rows`. A category may be called Total too, so the label alone is not proof."""
    if len(rows) < 3 or len(columns) < 2:
        return [], []
    ends = np.unique(np.concatenate([rows[:1], rows[-_END_ROWS:]]))
    labelled = [
        column
        for column in columns
        if any(re.search(_LOOSE_LABEL, fold(text or "")) for text in column.take(ends).to_pylist())
    ]
    found = dict.fromkeys(_rows_that_add_up(columns, rows, labelled, options), "total_row")

    def is_unique(column: int, text: str) -> bool:
        return bool(np.count_nonzero(flags(pc.equal(columns[column], text))) == 1)

    for position in range(len(rows) - 1, max(len(rows) - 1 - _END_ROWS, 1), -1):
        cells = {i: cell for i, cell in enumerate(_row(columns, rows[position])) if cell.strip()}
        words = [i for i, cell in cells.items() if is_word(cell)]
        if position in found:
            continue
        if any(TOTAL_LABEL.fullmatch(fold(cells[i])) and is_unique(i, cells[i]) for i in words):
            found[position] = "total_row"
        elif len(cells) == len(words) == 1 and is_unique(words[0], cells[words[0]]):
            found[position] = "skipped_rows"
        else:
            break

    notes = []
    for code, what in (("total_row", "total or summary row"), ("skipped_rows", "closing remark")):
        positions = sorted(position for position, kind in found.items() if kind == code)
        if positions:
            first = int(rows[positions[0]])
            label = next(filter(is_word, _row(columns, first)), "")
            where = f"{quoted(tidy(label))} at {locate(first)}"
            message = f"Left out {counted(len(positions), what)}: {where}."
            notes.append(Note(code, message))
    return list(found), notes


def _rows_that_add_up(
    columns: Sequence[Texts], rows: Integers, labelled: list[Texts], options: ReadOptions
) -> list[int]:
    """Rows labelled as totals that equal the sum of their section, or of the whole table."""
    if not labelled:
        return []
    has_label = np.logical_or.reduce(
        [
            flags(pc.match_substring_regex(c.take(rows), _LOOSE_LABEL, ignore_case=True))
            for c in labelled
        ]
    )
    marked = np.flatnonzero(has_label)
    agree, differ = np.zeros((2, len(marked)))
    for column in columns:
        values = _numbers(column.take(rows), options)
        if values is None:
            continue
        running = np.concatenate([[0], np.cumsum(np.where(has_label, 0, np.nan_to_num(values)))])
        section = np.diff(running[marked], prepend=0)
        totals = values[marked]
        adds_up = np.isclose(totals, running[-1], rtol=1e-3, atol=0)
        adds_up |= np.isclose(totals, section, rtol=1e-3, atol=0) & (
            np.diff(marked, prepend=-1) > 1
        )
        agree += adds_up & (totals != 0)
        differ += ~adds_up & ~np.isnan(totals)
    # A true total agrees in most columns; chance does so in a few rows among many.
    verified = (agree > 0) & (agree >= differ / 2)
    return marked[verified].tolist() if 2 * verified.sum() >= len(marked) else []


def _numbers(cells: Texts, options: ReadOptions) -> Floats | None:
    with suppress(CellError):
        # Either decimal mark will do where both fit, since it scales the parts and the sum alike.
        column = read_text("", cells, None, options, lambda _: ".")
        if column.kind == "number":
            return column.values
    return None


def text_columns(rows: Sequence[Row], width: int) -> list[Texts]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([strings([cell or None for cell in cells])]) for cells in columns]

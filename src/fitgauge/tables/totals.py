"""Rows that sum up a table, or remark on it, and so are not data."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import counted, quoted
from fitgauge.notes import Note
from fitgauge.tables.cells import Texts, flags, fold, is_value, is_word, tidy
from fitgauge.tables.column import CellError
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.text_column import read_text

_SUM = (
    r"(?:grand |sub-? ?)?(?:total[est]?|totaal|sum|summa|summe|somme|suma|gesamt[a-z]*|overall"
    r"|razem|toplam|итого|всего|合计|合計|总计)"
)
_TOTAL = re.compile(rf"(?:{_SUM}|average|avg|mean)[:*]?")
# These are statistics only in the company of a total or a mean: Max is a name too.
_STATISTIC = re.compile(r"(?:sd|std|stdev|std\.? dev\.?|se|min|max|median|count|n|var|variance):?")
_WITHIN_TEXT = rf"(?:^|\s)(?:{_SUM}|all)(?:$|[\s:*])"
_END_ROWS = 8


def is_total_label(cell: str) -> bool:
    return _TOTAL.fullmatch(fold(cell)) is not None


def mentions_total(text: str) -> bool:
    return re.search(rf"\b(?:{_SUM}|all|average|avg|mean)\b", text.casefold()) is not None


def totals_and_remarks(
    columns: Sequence[Texts], rows: Integers, locate: Callable[[int], str], options: ReadOptions
) -> tuple[list[int], list[Note]]:
    """Positions in `rows`. A category may be called Total too, so the label alone is not proof."""
    if len(rows) < 3 or len(columns) < 2:
        return [], []
    totals = _rows_that_add_up(columns, rows, options)
    closing, remarks = _closing_rows(columns, rows, totals)
    totals = sorted({*totals, *closing})
    notes = []
    for positions, code, what in (
        (totals, "total_row", "total or summary row"),
        (remarks, "skipped_rows", "closing remark"),
    ):
        if positions:
            first = int(rows[min(positions)])
            label = tidy(next(filter(is_word, _cells(columns, first).values()), ""))
            where = f"{quoted(label)} at {locate(first)}"
            notes.append(Note(code, f"Left out {counted(len(positions), what)}: {where}."))
    return totals + remarks, notes


def _cells(columns: Sequence[Texts], row: int) -> dict[int, str]:
    cells = enumerate(column[row].as_py() or "" for column in columns)
    return {column: cell for column, cell in cells if cell.strip()}


def _closing_rows(
    columns: Sequence[Texts], rows: Integers, totals: list[int]
) -> tuple[list[int], list[int]]:
    """From the bottom up, the rows with a summary's label, and those that are only a remark."""
    summaries, remarks, has_total = [], [], False
    for position in range(len(rows) - 1, max(len(rows) - 1 - _END_ROWS, 1), -1):
        cells = _cells(columns, rows[position])
        labels = {
            column: fold(cell)
            for column, cell in cells.items()
            if is_word(cell) and np.count_nonzero(flags(pc.equal(columns[column], cell))) == 1
        }
        is_total = position in totals or any(map(_TOTAL.fullmatch, labels.values()))
        if is_total or any(map(_STATISTIC.fullmatch, labels.values())):
            summaries.append(position)
            has_total |= is_total
        elif len(cells) == len(labels) == 1 and _holds_values(columns[next(iter(labels))]):
            remarks.append(position)  # In a column of text it could be a row full of gaps.
        else:
            break
    return summaries if has_total else [], remarks


def _holds_values(column: Texts) -> bool:
    cells = column[:20].drop_null().to_pylist()
    return sum(map(is_value, cells)) >= sum(map(is_word, cells))


def _rows_that_add_up(columns: Sequence[Texts], rows: Integers, options: ReadOptions) -> list[int]:
    """Rows labelled as totals that equal the sum of their section, or of the whole table."""
    ends = np.concatenate([rows[:1], rows[-_END_ROWS:]])
    labelled = [
        flags(pc.match_substring_regex(column.take(rows), _WITHIN_TEXT, ignore_case=True))
        for column in columns
        if any(re.search(_WITHIN_TEXT, fold(cell or "")) for cell in column.take(ends).to_pylist())
    ]
    if not labelled:
        return []
    has_label = np.logical_or.reduce(labelled)
    marked = np.flatnonzero(has_label)
    has_section = np.diff(marked, prepend=-1) > 1
    agree, differ = np.zeros((2, len(marked)))
    for column in columns:
        values = _numbers(column.take(rows), options)
        if values is None:
            continue
        running = np.cumsum(np.where(has_label, 0, np.nan_to_num(values)))
        totals, sections = values[marked], np.diff(running[marked], prepend=0)
        adds_up = np.isclose(totals, running[-1], rtol=1e-3, atol=0)
        adds_up |= np.isclose(totals, sections, rtol=1e-3, atol=0) & has_section
        agree += adds_up & (totals != 0)
        differ += ~adds_up & ~np.isnan(totals)
    # A true total agrees in most columns; chance does so in a few rows among many.
    verified = (agree > 0) & (agree >= differ / 2)
    return marked[verified].tolist() if 2 * verified.sum() >= len(marked) else []


def _numbers(cells: Texts, options: ReadOptions) -> Floats | None:
    with suppress(CellError):
        # Either decimal mark will do where both fit, since it scales the parts and the sum alike.
        column = read_text("", cells, None, options, lambda *_: ".")
        if column.kind == "number":
            return column.values
    return None

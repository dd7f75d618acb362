"""Rows that sum up a table, or remark on it, and so are not data."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import counted, quoted
from fitgauge.notes import Note
from fitgauge.tables.cells import Texts, flags, fold, tidy
from fitgauge.tables.column import CellError
from fitgauge.tables.distinct import Distinct
from fitgauge.tables.options import ColumnPlan, ReadOptions
from fitgauge.tables.text_column import read_text
from fitgauge.tables.values import is_value, is_word

Columns: TypeAlias = Sequence[Texts]

_TOTAL_ROW, _REMARK = "total_row", "skipped_rows"
_SUM = (
    r"(?:grand |sub-? ?)?(?:total[est]?|totaal|sum|summa|summe|somme|suma|gesamt[a-z]*|overall"
    r"|razem|toplam|итого|всего|合计|合計|总计)"
)
_TOTAL = re.compile(rf"(?:{_SUM}|average|avg|mean)[:*]?")
# These are statistics only in the company of a total or a mean: Max is a name too.
_STATISTIC = re.compile(r"(?:sd|std|stdev|std\.? dev\.?|se|min|max|median|count|n|var|variance):?")
_WITHIN_TEXT = rf"(?:^|\s)(?:{_SUM}|all)(?:$|[\s:*])"
END_ROWS = 8
# More rows than this with such a label are a category.
_MOST_TOTALS = 100_000


def is_total_label(cell: str) -> bool:
    return _TOTAL.fullmatch(fold(cell)) is not None


def may_be_summary(row: Sequence[str]) -> bool:
    """A glance at a row at one end of a table, which spares looking at all the others."""
    cells = [fold(cell) for cell in row if cell.strip()]
    is_remark = len(cells) == 1 < len(row) and is_word(cells[0])
    return is_remark or any(re.search(_WITHIN_TEXT, c) or is_total_label(c) for c in cells)


def find_summaries(
    first: Columns, last: Columns, pieces: Iterable[Columns], options: ReadOptions
) -> list[dict[int, str]]:
    """For each piece of a table, its rows that are totals or remarks, with their notes' codes.

    A category may be called Total too, so the label alone is not proof. `first` and `last` are the
    pieces at the table's ends. The list is empty if no row is of either kind.
    """
    ends = [_cells(last, row) for row in range(len(last[0]))[-END_ROWS:]]
    labelled = {
        column
        for cells in [*ends, *(_cells(first, row) for row in range(len(first[0]))[:1])]
        for column, cell in cells.items()
        if re.search(_WITHIN_TEXT, fold(cell))
    }
    repeats = {pair: 0 for cells in ends for pair in cells.items() if _may_close(pair[1], cells)}
    if len(last) < 2 or not (labelled or repeats):
        return []
    sums, starts = _Sums(sorted(labelled), np.zeros(len(last)), options), [0]
    for columns in pieces:
        sums.add(columns, starts[-1])
        for column, cell in repeats:
            repeats[column, cell] += int(flags(pc.equal(columns[column], cell)).sum())
        starts.append(starts[-1] + len(columns[0]))
        if not sums.labelled and min(repeats.values(), default=2) > 1:
            return []
    found = dict.fromkeys(sums.rows_that_add_up() if starts[-1] > 2 else [], _TOTAL_ROW)
    unique = {pair for pair, count in repeats.items() if count == 1}
    closing = dict(zip(range(starts[-1] - len(ends), starts[-1]), ends, strict=True))
    found |= _closing_rows(closing, unique, found, last)
    return [
        {row - start: code for row, code in found.items() if start <= row < stop}
        for start, stop in pairwise(starts)
    ]


def summary_notes(
    columns: Columns, summaries: Mapping[int, str], locate: Callable[[int], str]
) -> Iterator[Note]:
    for code, what in ((_TOTAL_ROW, "total or summary row"), (_REMARK, "closing remark")):
        if rows := [row for row, own in summaries.items() if own == code]:
            label = tidy(next(filter(is_word, _cells(columns, min(rows)).values()), ""))
            where = f"{quoted(label)} at {locate(min(rows))}"
            yield Note(code, f"Left out {counted(len(rows), what)}: {where}.")


def _cells(columns: Columns, row: int) -> dict[int, str]:
    cells = enumerate(column[row].as_py() or "" for column in columns)
    return {column: cell for column, cell in cells if cell.strip()}


def _may_close(cell: str, row: dict[int, str]) -> bool:
    is_label = is_total_label(cell) or _STATISTIC.fullmatch(fold(cell)) is not None
    return is_label or (len(row) == 1 and is_word(cell))


def _closing_rows(
    rows: dict[int, dict[int, str]],
    unique: set[tuple[int, str]],
    totals: Container[int],
    last: Columns,
) -> dict[int, str]:
    """From the bottom up, the rows with a summary's label, and those that are only a remark."""
    summaries, remarks, has_total = [], [], False
    for row, cells in reversed([item for item in rows.items() if item[0] > 1]):
        labels = [fold(cell) for column, cell in cells.items() if (column, cell) in unique]
        is_total = row in totals or any(map(_TOTAL.fullmatch, labels))
        if is_total or any(map(_STATISTIC.fullmatch, labels)):
            summaries.append(row)
            has_total |= is_total
        elif len(cells) == len(labels) == 1 and _holds_values(last[next(iter(cells))]):
            remarks.append(row)  # In a column of text it could be a row full of gaps.
        else:
            break
    found = dict.fromkeys(summaries if has_total else [], _TOTAL_ROW)
    return found | dict.fromkeys(remarks, _REMARK)


def _holds_values(column: Texts) -> bool:
    cells = column[:20].drop_null().to_pylist()
    return sum(map(is_value, cells)) >= sum(map(is_word, cells))


@dataclass
class _Sums:
    """The rows that are labelled as totals, and each column's sum over the other rows."""

    # The columns that may hold such labels.
    labelled: list[int]
    running: Floats
    options: ReadOptions
    rows: list[int] = field(default_factory=list)
    # For each piece, by column and labelled row: its value, and the running sum up to it.
    values: list[Floats] = field(default_factory=list)
    sums: list[Floats] = field(default_factory=list)

    def add(self, columns: Columns, start: int) -> None:
        if not self.labelled or not len(columns[0]):
            return
        has_label = np.logical_or.reduce([_has_label(columns[i]) for i in self.labelled])
        marked = np.flatnonzero(has_label)
        self.rows += (start + marked).tolist()
        if len(self.rows) > _MOST_TOTALS:
            self.labelled = []
            return
        values, sums = np.empty((2, len(columns), len(marked)))
        for i, column in enumerate(columns):
            numbers = _numbers(column, self.options)
            running = self.running[i] + np.cumsum(np.where(has_label, 0, np.nan_to_num(numbers)))
            values[i], sums[i], self.running[i] = numbers[marked], running[marked], running[-1]
        self.values.append(values)
        self.sums.append(sums)

    def rows_that_add_up(self) -> list[int]:
        """Those that equal the sum of their section, or of the whole table."""
        if not self.labelled:
            return []
        rows, totals = np.array(self.rows), np.hstack(self.values)
        sections = np.diff(np.hstack(self.sums), prepend=0)
        has_section = np.diff(rows, prepend=-1) > 1
        adds_up = np.isclose(totals, self.running[:, None], rtol=1e-3, atol=0)
        adds_up |= np.isclose(totals, sections, rtol=1e-3, atol=0) & has_section
        agree = (adds_up & (totals != 0)).sum(axis=0)
        differ = (~adds_up & ~np.isnan(totals)).sum(axis=0)
        # A true total agrees in most columns; chance does so in a few rows among many.
        verified = (agree > 0) & (agree >= differ / 2)
        return rows[verified].tolist() if 2 * verified.sum() >= len(rows) else []


def _has_label(column: Texts) -> Flags:
    distinct = Distinct.of(column)
    found = pc.match_substring_regex(distinct.written, _WITHIN_TEXT, ignore_case=True)
    return flags(found)[distinct.codes]


def _numbers(cells: Texts, options: ReadOptions) -> Floats:
    if _holds_values(cells):
        with suppress(CellError):
            # Either mark will do where both fit, since it scales the parts and the sum alike.
            return read_text(
                cells, ColumnPlan("", options, "number"), lambda *_: (".", True)
            ).values
    return np.full(len(cells), np.nan)

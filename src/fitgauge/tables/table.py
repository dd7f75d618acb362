"""A table whose columns are typed on request, so that an unused one can never be an error."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from fitgauge.errors import FitgaugeError, listed, option, quoted
from fitgauge.notes import Note
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.cell_types import type_cells
from fitgauge.tables.cells import fold, is_coded, is_text
from fitgauge.tables.column import CellError, Column, DoubtError, Request, UnsettledError
from fitgauge.tables.dates import is_date
from fitgauge.tables.distinct import Distinct
from fitgauge.tables.limits import check_columns
from fitgauge.tables.numbers import is_number
from fitgauge.tables.options import ColumnPlan, ReadOptions
from fitgauge.tables.style import NO_STYLE, Kind, Style
from fitgauge.tables.text_column import TextColumn, evident_mark
from fitgauge.tables.values import is_value

_THREADED_ROWS = 20_000


class NoRowsError(FitgaugeError):
    """An error for a whole table, though a piece of one may well be empty."""


def frame_row(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    names: Sequence[str]
    # Per column, a float64 NumPy array or a chunked Arrow array.
    cells: Sequence[Any]
    options: ReadOptions
    # Where the user will find a row, such as "line 7".
    locate: Callable[[int], str] = frame_row
    separator: str | None = None
    # Columns that are used only when asked for: a data frame's index.
    hidden: frozenset[str] = frozenset()
    unnamed_first: bool = False
    # An array's columns have positions, but no names of their own.
    positional: bool = False
    # Columns that a text file declares to hold categories.
    nominal: frozenset[str] = frozenset()
    # The decimal mark of a text file's columns that were parsed as it was split.
    parsed_mark: str | None = None
    # Whether these are only some of a table's rows, which cannot settle a column by themselves.
    is_part: bool = False
    # How columns are written, by all of the table's rows and by the earlier ones.
    settled: Mapping[Request, Style] = field(default_factory=dict)
    expected: Mapping[Request, Style] = field(default_factory=dict)
    # The names as a file's header has them, before they are tidied.
    headings: Sequence[str] = ()
    # Whether each fraction's text ends in e0, as a workbook's does to show its decimal point.
    marks_fractions: bool = False
    # Where each column lies in a file's rows, which may hold empty ones too.
    places: Sequence[int] = ()
    notes: Sequence[Note] = ()

    def __post_init__(self) -> None:
        check_columns(len(self.names))
        if len(set(self.names)) < len(self.names):
            name = next(name for name, count in Counter(self.names).items() if count > 1)
            places = [i + 1 for i, other in enumerate(self.names) if other == name]
            raise FitgaugeError(
                f"The column name {quoted(name)} is repeated (columns {places[0]} and "
                f"{places[1]}). Give each column a name of its own."
            )
        if not self.names or not len(self):
            raise NoRowsError(
                "The table has no rows of data. Check that it is the right one and is complete."
            )

    def __len__(self) -> int:
        return len(self.cells[0])

    @property
    def visible(self) -> list[str]:
        return [name for name in self.names if name not in self.hidden]

    def rows(self, start: int, stop: int) -> "Table":
        locate, cells = self.locate, [cells[start:stop] for cells in self.cells]
        return replace(self, cells=cells, locate=lambda row: locate(start + row))

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        return dict(zip(self.names, self.cells, strict=True))

    def matching(self, name: str) -> list[str]:
        """The exact name if there is one; otherwise those that differ only in case or spacing."""
        if name in self._by_name:
            return [name]
        return [own for own in self.names if fold(own) == fold(name)]

    def find(self, name: str) -> str:
        found = self.matching(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise FitgaugeError(f"{quoted(name)} matches {listed(found)}. Spell it as one of them.")
        folded = {fold(own): own for own in self.names}
        nearest = get_close_matches(fold(name), folded, n=1, cutoff=0.5)
        nearest = nearest or [own for own in folded if fold(name) in own]
        hint = f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""
        if self.separator and not name.isascii():
            hint += f" If the names look garbled, give {option('encoding')}."
        raise FitgaugeError(
            f"There is no column named {quoted(name)}.{hint} "
            f"The columns are {listed(self.names, 12)}."
        )

    def find_all(self, names: Sequence[str]) -> list[str]:
        """Each entry is a name or several joined by commas, though a name may hold commas too."""
        found = []
        for entry in names:
            parts = entry.split(",")
            while parts:
                joins = (",".join(parts[:count]) for count in range(len(parts), 0, -1))
                name = next(filter(self.matching, joins), parts[0])
                found.append(self.find(name))
                parts = parts[name.count(",") + 1 :]
        return list(dict.fromkeys(found))

    def may_hold_dates(self, name: str) -> bool:
        """A glance at the first cells, which spares typing a whole column."""
        cells = self._by_name[name]
        if isinstance(cells, np.ndarray):
            return False
        first = cells[:20].drop_null()[:1].to_pylist() if is_text(cells) else []
        texts = [fold(str(cell)) for cell in first]
        has_date = any(is_date(text) and not is_number(text) for text in texts)
        return has_date or pa.types.is_temporal(cells.type)

    def columns(
        self, wanted: Mapping[str, Kind | None], usual: Mapping[str, Style] | None = None
    ) -> dict[str, Column]:
        """Type these columns, each as the kind given or else as whatever it holds."""
        run = map_in_order if len(self) >= _THREADED_ROWS else map
        typed = run(
            lambda name: self.column(name, wanted[name], (usual or {}).get(name)), [*wanted]
        )
        return dict(zip(wanted, typed, strict=True))

    def column(
        self,
        name: str,
        wanted: Kind | None = None,
        usual: Style | None = None,
        expected: Style | None = None,
    ) -> Column:
        """Raises `UnsettledError` if these rows are only a part, and unlike the `expected` ones."""
        request, cells = Request(name, wanted, usual), self._by_name[name]
        settled, expected = self.settled.get(request), expected or self.expected.get(request)
        is_unsettled = self.is_part and settled is None
        known = expected.merge(settled) if expected and settled else settled or expected
        plan = self.plan(request, known or NO_STYLE)
        if self.separator and is_coded(cells):
            cells = Distinct.of(cells)  # In a text file this saves work, and implies no category.
        try:
            column = type_cells(cells, plan, partial(self._guess_decimal_mark, plan.usual))
        except CellError as error:
            if is_unsettled and (expected or not plan.wanted or isinstance(error, DoubtError)):
                raise UnsettledError(request) from None
            place = self.locate(int(error.row))
            raise FitgaugeError(f"At {place}, column {quoted(name)} {error.problem}") from None
        style = column.style
        if name in self._headings:
            style = replace(style, heading=self._headings[name])
        if column.kind == "number" and (mark := self._mark_of(name)):
            style = replace(style, decimal=mark).with_traits(*["formatted"] * (mark == ","))
        may_spell_gaps = (
            not usual and column.kind != "category" and (self.separator or is_text(cells))
        )
        if may_spell_gaps and np.isnan(column.values).any():
            style = style.with_traits("text_gaps")
        if is_unsettled and expected:
            is_new = expected.merge(style).facts != expected.facts
            is_new |= style.form == "words" != expected.form
            if is_new or (not plan.wanted and self._may_be_values(column)):
                raise UnsettledError(request)
        return replace(column, style=style, request=request)

    def plan(self, request: Request, known: Style) -> ColumnPlan:
        name, wanted, usual = request
        is_nominal = name in self.nominal or (not self.separator and is_coded(self._by_name[name]))
        wanted = wanted or ("category" if is_nominal else None)
        return ColumnPlan(name, self.options, wanted, usual or NO_STYLE, known)

    def _mark_of(self, name: str) -> str | None:
        """A text file's column is parsed as it is split only where it shows its decimal mark."""
        is_parsed = self.parsed_mark and self._by_name[name].type == pa.float64()
        return self.parsed_mark if is_parsed else None

    def _may_be_values(self, column: Column) -> bool:
        """Whether rows that were read as categories would be numbers or dates by themselves."""
        if not any(map(is_value, column.labels[:100])):
            return False
        labels = Distinct(pa.array(column.labels), column.present().astype(np.intp))
        return TextColumn(labels, ColumnPlan("", self.options)).style.kind in ("number", "date")

    @cached_property
    def _headings(self) -> dict[str, str]:
        pairs = zip(self.names, self.headings, strict=False)
        return {name: heading for name, heading in pairs if heading != name}

    def _guess_decimal_mark(
        self, usual: Style, mark: str, like_thousands: bool
    ) -> tuple[str | None, bool]:
        """For a number like 1,234: go by the other columns, the training data, or the separator."""
        marks = self.evident_marks
        if len(marks) == 1:
            return next(iter(marks)), False
        # Bare training numbers do not show what their writer would group thousands with.
        is_telling = usual.is_legacy or "formatted" in usual.traits
        if usual.decimal and (is_telling or (mark == "." and self.separator != ";")):
            return usual.decimal, not (self.separator == "," and mark == usual.decimal == ".")
        if self.separator == ",":
            return "." if mark == "." or not marks else None, mark != "."
        is_decimal = mark == "." and self.separator != ";" and not like_thousands
        return "." if is_decimal and not marks else None, True

    @cached_property
    def evident_marks(self) -> set[str]:
        marks = {style.decimal for style in self.settled.values()}
        marks |= set(map(self._mark_of, self.names))
        arrow = [cells for cells in self.cells if not isinstance(cells, np.ndarray)]
        texts = (pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()))
        marks |= {evident_mark(cells) for cells in arrow if cells.type in texts}
        return {mark for mark in marks if mark}

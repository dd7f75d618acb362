"""A table whose columns are typed on request, so that an unused one can never be an error."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fitgauge.errors import FitgaugeError, listed, option, quoted
from fitgauge.execution import map_in_order
from fitgauge.notes import Note
from fitgauge.tables import categories, dates
from fitgauge.tables.cells import fold
from fitgauge.tables.column import CellError, Column, Kind
from fitgauge.tables.limits import check_columns
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.text_column import Distinct, evident_mark, read_distinct, read_text

_DATE_NAME = re.compile(r"date|day|datum|fecha", re.IGNORECASE)
_DATE_TEXT = re.compile(r"\d[-/.]\d+[-/.]\d|\d{4}[-/]\d|[a-zA-Z]{3}.*\d{4}|\d-[a-zA-Z]{3}")
_THREADED_ROWS = 20_000


def _frame_row(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    names: Sequence[str]
    # Per column, a float64 NumPy array or a chunked Arrow array.
    cells: Sequence[Any]
    options: ReadOptions
    # Where the user will find a row, such as "line 7".
    locate: Callable[[int], str] = _frame_row
    separator: str | None = None
    # Columns that are used only when asked for: a data frame's index.
    hidden: frozenset[str] = frozenset()
    unnamed_first: bool = False
    # An array's columns have positions, but no names of their own.
    positional: bool = False
    notes: Sequence[Note] = field(default_factory=tuple)

    def __post_init__(self) -> None:
        check_columns(len(self.names))
        for name, count in Counter(self.names).items():
            if count > 1:
                places = [str(i + 1) for i, other in enumerate(self.names) if other == name]
                raise FitgaugeError(
                    f"The column name {quoted(name)} is repeated (columns {places[0]} and "
                    f"{places[1]}). Give each column a name of its own."
                )
        if not self.names or not len(self):
            raise FitgaugeError(
                "The table has no rows of data. Check that it is the right one and is complete."
            )

    def __len__(self) -> int:
        return len(self.cells[0])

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
        first = cells[:20].drop_null()[:1].to_pylist() if "string" in str(cells.type) else []
        return pa.types.is_temporal(cells.type) or any(_DATE_TEXT.search(str(x)) for x in first)

    def columns(self, wanted: dict[str, Kind | None]) -> dict[str, Column]:
        """Type these columns, each as the kind given or else as whatever it holds."""
        run = map_in_order if len(self) >= _THREADED_ROWS else map
        typed = run(lambda name: self.column(name, wanted[name]), list(wanted))
        return dict(zip(wanted, typed, strict=True))

    def column(self, name: str, wanted: Kind | None = None) -> Column:
        try:
            column = self._typed(name, self._by_name[name], wanted)
            if column.kind == "number":
                column = self._finished_numbers(column, wanted)
            if wanted not in (None, column.kind):
                raise CellError(0, f"should hold a {wanted}, but holds a {column.kind}.")
        except CellError as error:
            raise FitgaugeError(
                f"At {self.locate(int(error.row))}, column {quoted(name)} {error.problem}"
            ) from None
        return column

    def _typed(self, name: str, cells: Any, wanted: Kind | None) -> Column:
        if isinstance(cells, np.ndarray):
            return Column(name, "number", cells)
        kind = cells.type
        if pa.types.is_dictionary(kind) and self.separator:  # A text file's, only to save work.
            return read_distinct(
                name, Distinct.of(cells), wanted, self.options, self._guess_decimal_mark
            )
        if pa.types.is_dictionary(kind):
            # Arrow can neither cast nor index a dictionary of the string views that Polars uses.
            plain = pa.string() if "string" in str(kind.value_type) else kind.value_type
            chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in cells.chunks]
            return self._typed(name, pa.chunked_array(chunks, plain), wanted or "category")
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            days = dates.from_arrow(cells)
            if wanted != "category":
                return Column(name, "date", days)
            coded = categories.from_numbers(name, days)
            return replace(coded, labels=tuple(dates.as_text(float(x)) for x in coded.labels))
        if pa.types.is_duration(kind):
            ticks = np.asarray(cells.cast(pa.int64()).cast(pa.float64(), safe=False))
            seconds = ticks / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
            note = Note("unit", f"{quoted(name)} is read in seconds.")
            return Column(name, "number", seconds, notes=(note,))
        if pa.types.is_integer(kind) and wanted == "category":  # Long ids do not survive as floats.
            distinct = Distinct.of(cells.cast(pa.string()))
            return categories.from_texts(
                name, distinct.written.to_pylist(), distinct.codes, self.options
            )
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            return Column(name, "number", np.asarray(cells.cast(pa.float64(), safe=False)))
        try:
            texts = cells.cast(pa.string())
        except pa.ArrowException:
            raise FitgaugeError(
                f"Column {quoted(name)} holds {quoted(kind)}, which is not numbers, dates or "
                f"text. Leave it out with {option('drop')}."
            ) from None
        options = replace(self.options, decimal=".") if pa.types.is_decimal(kind) else self.options
        return read_text(name, texts, wanted, options, self._guess_decimal_mark)

    def _finished_numbers(self, column: Column, wanted: Kind | None) -> Column:
        values = column.values
        if self.options.missing_numbers:
            values = np.where(np.isin(values, self.options.missing_numbers), np.nan, values)
        if wanted == "category":
            return categories.from_numbers(column.name, values)
        infinite = np.isinf(values)
        if infinite.any():
            marker = option("missing", str(values[infinite][0]))
            raise CellError(
                int(infinite.argmax()),
                f"has an infinite number. Correct the cell, or mark it as a gap with {marker}.",
            )
        may_be_dates = wanted is None and _DATE_NAME.search(column.name) and not values[0] < 1e7
        if wanted == "date" or may_be_dates:
            days = dates.from_digits(values)
            gaps = np.isnan(values)
            if np.array_equal(np.isnan(days), gaps) and (wanted or not gaps.all()):
                return replace(column, kind="date", values=days)
        return replace(column, values=values)

    def _guess_decimal_mark(self, example: str) -> str | None:
        """For a number like 1,234, go by the other columns, and failing that by the separator."""
        if "." in example and self.separator == ",":
            return "." if "," not in self._evident_marks or "." in self._evident_marks else ","
        if self._evident_marks:
            return next(iter(self._evident_marks)) if len(self._evident_marks) == 1 else None
        if "." in example:
            return None if self.separator == ";" else "."
        return "." if self.separator == "," else None

    @cached_property
    def _evident_marks(self) -> set[str]:
        arrow = (cells for cells in self.cells if not isinstance(cells, np.ndarray))
        texts = (
            c
            for c in arrow
            if getattr(c.type, "value_type", c.type) == pa.string() and not c.type.num_fields
        )
        marks = {mark for mark in map(evident_mark, texts) if mark}
        # A text file's column is parsed at once only where it shows a decimal point.
        parsed = self.separator and any(cells.type == pa.float64() for cells in self.cells)
        return marks | {"."} if parsed else marks

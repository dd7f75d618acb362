"""A table whose columns are typed on request, so that an unused one can never be an error."""

import re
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
from fitgauge.tables.cells import fold
from fitgauge.tables.column import CellError, Column, Kind, Style
from fitgauge.tables.limits import check_columns
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.text_column import Distinct, evident_mark

_DATE_TEXT = re.compile(r"\d[-/.]\d+[-/.]\d|\d{4}[-/]\d|[a-zA-Z]{3}.*\d{4}|\d-[a-zA-Z]{3}")
_THREADED_ROWS = 20_000


class NoRowsError(FitgaugeError):
    """An error for a whole table, though a piece of one may well be empty."""


class UnreadableCellError(FitgaugeError):
    column = ""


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
    # How columns are written further on in the file, where these rows leave it open.
    styles: Mapping[str, Style] = field(default_factory=dict)
    # The names as a file's header has them, before they are tidied.
    headings: Sequence[str] = ()
    # Where each column lies in a file's rows, which may hold empty ones too.
    places: Sequence[int] = ()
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
        first = cells[:20].drop_null()[:1].to_pylist() if "string" in str(cells.type) else []
        return pa.types.is_temporal(cells.type) or any(_DATE_TEXT.search(str(x)) for x in first)

    def columns(
        self, wanted: Mapping[str, Kind | None], usual: Mapping[str, Style] | None = None
    ) -> dict[str, Column]:
        """Type these columns, each as the kind given or else as whatever it holds."""
        run = map_in_order if len(self) >= _THREADED_ROWS else map
        typed = run(
            lambda name: self.column(name, wanted[name], (usual or {}).get(name)), [*wanted]
        )
        return dict(zip(wanted, typed, strict=True))

    def column(self, name: str, wanted: Kind | None = None, usual: Style | None = None) -> Column:
        cells = self._by_name[name]
        if self.separator and pa.types.is_dictionary(cells.type):
            cells = Distinct.of(cells)  # In a text file this saves work, and implies no category.
        usual = usual or self.styles.get(name)
        options = replace(self.options, usual=usual) if usual else self.options
        guess = partial(self._guess_decimal_mark, options.usual.decimal)
        try:
            return type_cells(name, cells, wanted, options, guess)
        except CellError as error:
            place = self.locate(int(error.row))
            failure = UnreadableCellError(f"At {place}, column {quoted(name)} {error.problem}")
        failure.column = name
        raise failure

    def _guess_decimal_mark(self, usual: str | None, mark: str, like_thousands: bool) -> str | None:
        """For a number like 1,234: go by the other columns, the training data, or the separator."""
        if len(self._evident_marks) == 1:
            return next(iter(self._evident_marks))
        if usual:
            return usual
        if self.separator == ",":
            return "." if mark == "." or not self._evident_marks else None
        is_decimal = mark == "." and self.separator != ";" and not like_thousands
        return "." if is_decimal and not self._evident_marks else None

    @cached_property
    def _evident_marks(self) -> set[str]:
        arrow = [cells for cells in self.cells if not isinstance(cells, np.ndarray)]
        texts = (pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()))
        marks = {evident_mark(cells) for cells in arrow if cells.type in texts}
        # A text file's column is parsed at once only where it shows a decimal point.
        if self.separator and any(cells.type == pa.float64() for cells in arrow):
            marks.add(".")
        return {mark for mark in marks if mark}

"""A typed column, and the ways typing one can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import option, quoted
from fitgauge.notes import Note
from fitgauge.tables.style import NO_STYLE, Kind, Style

_READINGS = {
    "gap_marks": "has marks such as *** among its values. They are read as gaps.",
    "flag": "has footnote flags after some numbers. The numbers are read without them.",
    "suffix": "is read with K for thousands, M for millions, B for billions and T for trillions.",
}


class Request(NamedTuple):
    """A column to type: as the kind `wanted` if any, and in the light of a model's `usual`."""

    name: str
    wanted: Kind | None = None
    usual: Style | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, days since 1970, or positions in `labels`. NaN is a gap."""

    name: str
    kind: Kind
    values: Floats
    labels: tuple[str, ...] = ()
    style: Style = NO_STYLE
    # What it was typed from, so that the table's later rows can be typed alike.
    request: Request | None = None

    def take(self, rows: Integers) -> "Column":
        values = self.values[rows]
        return Column(self.name, self.kind, values, self.labels, self.style, self.request)

    def blanked(self, numbers: Sequence[float]) -> "Column":
        """With these numbers as gaps."""
        if not numbers or self.kind != "number":
            return self
        return replace(self, values=np.where(np.isin(self.values, numbers), np.nan, self.values))

    def present(self) -> Floats:
        gaps = np.isnan(self.values)
        return self.values[~gaps] if gaps.any() else self.values

    @property
    def notes(self) -> list[Note]:
        """Where the values are not simply what the cells say."""
        style, name = self.style, quoted(self.name)
        said = [text for trait, text in _READINGS.items() if trait in style.traits]
        if style.first_year:
            said.append(f"has two-digit years, which are read as {style.first_year} or later.")
        notes = [Note("spelling", f"{name} {text}") for text in said]
        if style.form == "clock":
            how = "in hours"
            if style.clock:
                how += f", taking 12:30 as {style.clock}, which {option('clock')} can change"
        elif style.unit == "%":
            how = "as fractions, so 12% is 0.12"
        else:
            how = style.unit and f"as it is written, in {quoted(style.unit)}"
        return notes + [Note("unit", f"{name} is read {how}.")] * bool(how)


class CellError(Exception):
    """A cell that cannot be read. The table adds the column's name and where the row is."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row
        self.problem = problem


class DoubtError(CellError):
    """A cell that reads two ways. Other rows may tell which is meant."""


class UnsettledError(Exception):
    """Some of a table's rows cannot tell how a column is written. It holds the `Request`."""

"""A typed column, and the ways typing one can fail."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.notes import Note

Kind: TypeAlias = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Style:
    """How a column was written. A model's new data is read in the light of its training data."""

    unit: str = ""
    decimal: str | None = None
    date_order: str | None = None
    # Categories spelled like gaps, such as NA.
    gap_like: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, days since 1970, or positions in `labels`. NaN is a gap."""

    name: str
    kind: Kind
    values: Floats
    labels: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    style: Style = field(default_factory=Style)

    def take(self, rows: Integers) -> "Column":
        return replace(self, values=self.values[rows])

    def present(self) -> Floats:
        gaps = np.isnan(self.values)
        return self.values[~gaps] if gaps.any() else self.values


class CellError(Exception):
    """A cell that cannot be read. The table adds the column's name and where the row is."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row
        self.problem = problem

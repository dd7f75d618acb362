"""The columns in use, to type each piece of a long table as its first rows were typed."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.data.dataset import Dataset
from fitgauge.errors import FitgaugeError
from fitgauge.tables.column import Column, Request
from fitgauge.tables.style import Style
from fitgauge.tables.table import Table


@dataclass(frozen=True)
class Field:
    request: Request
    # Of the first rows.
    style: Style

    @classmethod
    def of(cls, column: Column) -> "Field":
        assert column.request  # It came from a table.
        return cls(column.request, column.style)

    @property
    def name(self) -> str:
        return self.request.name

    def read(self, table: Table) -> Column:
        return table.column(*self.request, expected=self.style)

    def read_if_possible(self, table: Table) -> Column:
        with suppress(FitgaugeError):
            return self.read(table)
        return self.gaps(len(table))

    def gaps(self, rows: int) -> Column:
        return Column(self.name, self.style.kind or "number", np.full(rows, np.nan))


@dataclass(frozen=True, eq=False)
class Schema:
    # The first rows' columns without their values, so that it is light to send to workers.
    pattern: Dataset
    needed: tuple[Field, ...]
    # These are never an error, since no model needs them.
    optional: tuple[Field, ...]

    @classmethod
    def of(cls, head: Dataset, has_target: bool) -> "Schema":
        """A target that is not in the table is read as gaps, for its values to replace."""
        head = head if has_target else replace(head, target=replace(head.target, request=None))
        needed = (*head.features, head.target, head.group, head.order, head.weights)
        return cls(
            head.map_columns(lambda column: replace(column, values=np.empty(0), labels=())),
            tuple(dict.fromkeys(Field.of(c) for c in needed if c and c.request)),
            tuple(map(Field.of, head.clocks + head.identifiers)),
        )

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(field.name for field in self.needed + self.optional))

    def read(self, table: Table) -> Dataset:
        typed = {field.request: field.read(table) for field in self.needed}
        for field in self.optional:
            typed[field.request] = typed.get(field.request) or field.read_if_possible(table)
        gaps = Column("", "number", np.full(len(table), np.nan))
        return self.pattern.map_columns(lambda like: typed[like.request] if like.request else gaps)

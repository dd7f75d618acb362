"""The columns in use, to type each piece of a long table as its first rows were typed."""

from contextlib import suppress
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Schema:
    features: tuple[Field, ...]
    # None if the target was given as values.
    target: Field | None
    group: Field | None
    order: Field | None
    weights: Field | None
    clocks: tuple[Field, ...]
    identifiers: tuple[Field, ...]

    @classmethod
    def of(cls, head: Dataset, has_target: bool) -> "Schema":
        return cls(
            tuple(map(Field.of, head.features)),
            Field.of(head.target) if has_target else None,
            Field.of(head.group) if head.group else None,
            Field.of(head.order) if head.order else None,
            Field.of(head.weights) if head.weights else None,
            tuple(map(Field.of, head.clocks)),
            tuple(map(Field.of, head.identifiers)),
        )

    @property
    def names(self) -> list[str]:
        fields = (*self.features, self.target, self.group, self.order, self.weights)
        fields += self.clocks + self.identifiers
        return list(dict.fromkeys(field.name for field in fields if field))

    def read(self, table: Table) -> Dataset:
        needed = (*self.features, self.target, self.group, self.order, self.weights)
        typed = {field: field.read(table) for field in dict.fromkeys(needed) if field}
        return Dataset(
            features=tuple(typed[field] for field in self.features),
            target=typed[self.target]
            if self.target
            else Column("", "number", np.zeros(len(table))),
            group=typed[self.group] if self.group else None,
            order=typed[self.order] if self.order else None,
            weights=typed[self.weights] if self.weights else None,
            clocks=tuple(typed.get(f) or f.read_if_possible(table) for f in self.clocks),
            identifiers=tuple(field.read_if_possible(table) for field in self.identifiers),
        )

"""One way of typing a long table's columns, settled on its first rows and enforced on the rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.data.dataset import Dataset
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.runtime.threads import Result
from fitgauge.tables.column import Column, Kind, Style
from fitgauge.tables.source import Source
from fitgauge.tables.table import Table, UnreadableCellError

_PROBES = 8


@dataclass(frozen=True)
class Field:
    name: str
    # None while the column has shown no value.
    kind: Kind | None
    style: Style

    @classmethod
    def of(cls, column: Column) -> "Field":
        known = column.kind == "category" or not np.isnan(column.values).all()
        return cls(column.name, column.kind if known else None, column.style)

    def read(self, table: Table) -> Column:
        column = table.column(table.find(self.name), self.kind, self.style)
        for own, usual, way_out in (
            (column.style.date_order, self.style.date_order, "date_format"),
            (column.style.decimal, self.style.decimal, "decimal"),
        ):
            if own and usual and own != usual:
                raise FitgaugeError(
                    f"From {table.locate(0)} on, column {quoted(self.name)} is written another way "
                    f"than in the first rows. Write it one way, or give {option(way_out)}."
                )
        return column

    def read_if_possible(self, table: Table) -> Column:
        with suppress(FitgaugeError):
            return self.read(table)
        return Column(self.name, self.kind or "number", np.full(len(table), np.nan))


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
            Field(head.target.name, "number", head.target.style) if has_target else None,
            Field.of(head.group) if head.group else None,
            Field.of(head.order) if head.order else None,
            Field(head.weights.name, "number", head.weights.style) if head.weights else None,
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


def from_head(source: Source, build: Callable[[Table], Result]) -> Result:
    """Where the first rows leave a spelling open, as the first days of a month do, look further."""
    head = source.head
    while True:
        try:
            return build(head)
        except UnreadableCellError as error:
            style = None if error.column in head.styles else _later_style(source, error.column)
            if style is None:
                raise
            head = replace(head, styles={**head.styles, error.column: style})


def _later_style(source: Source, name: str) -> Style | None:
    for piece in source.pieces[:: -(len(source.pieces) // _PROBES + 1)]:
        with suppress(FitgaugeError):
            for table in source.read(piece, [name]):
                style = table.column(name).style
                if style.date_order or style.decimal:
                    return style
    return None

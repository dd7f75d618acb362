"""Which columns of a table play which role, and which of its rows can be used."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgauge.arrays import Flags, Integers, check_lengths, is_constant
from fitgauge.errors import NO_SHUFFLE, FitgaugeError, counted, listed, option, quoted
from fitgauge.features.clocks import find_clocks
from fitgauge.features.screening import (
    is_free_text,
    is_id,
    named_as_id,
    set_aside_notes,
)
from fitgauge.notes import Note
from fitgauge.settings import Settings
from fitgauge.tables.column import Column, Kind, Style
from fitgauge.tables.reader import read_column
from fitgauge.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The user's names for the columns. `target` is a name or the values themselves."""

    target: Any
    features: Sequence[str] | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    order_by: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    features: tuple[Column, ...]
    target: Column
    group: Column | None = None
    order: Column | None = None
    # Columns that may tell the time, whether or not they are features.
    clocks: tuple[Column, ...] = ()
    # The features before any were set aside: the columns of an array to predict from.
    offered: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.target.values)

    def take(self, rows: Integers) -> "Dataset":
        return replace(
            self,
            features=tuple(column.take(rows) for column in self.features),
            target=self.target.take(rows),
            group=self.group and self.group.take(rows),
            order=self.order and self.order.take(rows),
            clocks=tuple(column.take(rows) for column in self.clocks),
        )


def build_dataset(table: Table, roles: Roles, settings: Settings) -> Dataset:
    target = read_target(table, roles.target)
    group, order = (name and table.find(name) for name in (roles.group, roles.order_by))
    categorical = table.find_all(roles.categorical)
    offered = _offered(table, roles, _column_of(table, target, roles), group)

    columns = _typed(table, offered, categorical)
    insisted = {*categorical, *(offered if roles.features is not None else ())}
    reasons = {}
    for name, column in columns.items():
        unnamed_first = table.unnamed_first and name == table.names[0]
        if reason := _reason_to_set_aside(column, settings, name in insisted, unnamed_first):
            reasons[name] = reason
    features = tuple(column for name, column in columns.items() if name not in reasons)
    aside = set_aside_notes(reasons)
    if not features:
        cause = " ".join(note.message for note in aside)
        if len(table.names) == 1 and table.separator:
            cause = (
                f"The file has only one column; if it should have more, give {option('separator')}."
            )
        raise FitgaugeError(
            f"There is no column to predict {quoted(target.name)} from. "
            + (cause or "Keep at least one other column.")
        )

    notes = [
        *table.notes,
        *(note for column in (target, *features) for note in column.notes),
        *aside,
    ]
    if spelled_na := [column.name for column in features if "NA" in column.labels]:
        message = (
            f"'NA' is read as a category in {listed(spelled_na, 3)}. If it marks a gap, say so "
            f"with {option('missing', 'NA')}."
        )
        notes.append(Note("na_category", message))
    dataset = Dataset(
        features=features,
        target=target,
        group=table.column(group, "category") if group else None,
        order=_order_column(table, order, columns) if order else None,
        clocks=() if order else find_clocks(table, columns, target.name),
        offered=tuple(offered),
        notes=tuple(notes),
    )
    return usable_rows(dataset, settings, "row")


def read_target(table: Table, target: Any, usual: Style | None = None) -> Column:
    if isinstance(target, str):
        return table.column(table.find(target), "number", usual)
    column = read_column(target, table.options)
    check_lengths(data=len(table), target=len(column.values))
    return column


def usable_rows(dataset: Dataset, settings: Settings, noun: str) -> Dataset:
    """Leave out, and count, the rows that cannot be fitted or scored."""
    gaps = {column.name: np.isnan(column.values) for column in dataset.features}
    with_gaps = [name for name, missing in gaps.items() if missing.any()]
    rules: list[tuple[str, Flags, str]] = [
        (
            "missing_target",
            np.isnan(dataset.target.values),
            f"with no {quoted(dataset.target.name)}",
        )
    ]
    if len(with_gaps) == len(gaps):
        empty = np.logical_and.reduce(list(gaps.values()))
        what = quoted(with_gaps[0]) if len(gaps) == 1 else "feature at all"
        rules.append(("missing_features", empty, f"with no {what}"))
    if with_gaps and settings.textbook:
        incomplete = np.logical_or.reduce([gaps[name] for name in with_gaps])
        reason = f"with a gap in {listed(with_gaps, 3)}: the textbook fit fills none"
        rules.append(("incomplete_rows", incomplete, reason))
    if dataset.order:
        reason = f"with no {quoted(dataset.order.name)} to be ordered by"
        rules.append(("missing_order", np.isnan(dataset.order.values), reason))

    keep, notes = np.ones(len(dataset), dtype=bool), []
    for code, breaks, reason in rules:
        if count := int(np.count_nonzero(keep & breaks)):
            notes.append(Note(code, f"Left out {counted(count, noun)} {reason}."))
            keep &= ~breaks
    if not keep.any():
        causes = " ".join(note.message for note in notes)
        raise FitgaugeError(f"No {noun}s are left. {causes} Fill those columns or drop them.")
    if not notes:
        return dataset
    return replace(dataset.take(np.flatnonzero(keep)), notes=(*dataset.notes, *notes))


def _column_of(table: Table, target: Column, roles: Roles) -> str | None:
    """The table's column that is the target, even if it was passed as values."""
    if isinstance(roles.target, str):
        return target.name
    if target.name in table.names and not table.positional:
        with suppress(FitgaugeError):
            if np.array_equal(table.column(target.name).values, target.values, equal_nan=True):
                return target.name
    return None


def _offered(table: Table, roles: Roles, target: str | None, group: str | None) -> list[str]:
    dropped = set(table.find_all(roles.drop))
    if roles.features is None:
        dropped |= {*table.hidden, *filter(None, (target, group))}
    named = table.names if roles.features is None else table.find_all(roles.features)
    offered = [name for name in named if name not in dropped]
    if target in offered:
        raise FitgaugeError(f"{quoted(target)} is the target. Take it out of the features.")
    return offered


def _typed(table: Table, names: list[str], categorical: list[str]) -> dict[str, Column]:
    kinds: dict[str, Kind | None] = {n: "category" if n in categorical else None for n in names}
    typed = {}
    for name in filter(named_as_id, names):
        try:
            typed[name] = table.column(name, kinds[name])
        except FitgaugeError:  # Ids often mix digits and letters.
            kinds[name] = "category"
    typed |= table.columns({name: kind for name, kind in kinds.items() if name not in typed})
    return {name: typed[name] for name in names}


def _reason_to_set_aside(
    column: Column, settings: Settings, insisted: bool, unnamed_first: bool
) -> str | None:
    values = column.present()
    if not len(values):
        return "empty_column"
    # Its gaps may still predict; and without an intercept, a constant stands in for one.
    informative = not settings.intercept or (
        len(values) < len(column.values) and not settings.textbook
    )
    if not informative and is_constant(values):
        return "constant_column"
    if insisted:
        return None
    if is_id(column, unnamed_first):
        return "id_column"
    return "free_text" if is_free_text(column) else None


def _order_column(table: Table, name: str, typed: dict[str, Column]) -> Column:
    if name in typed and typed[name].kind != "category":
        return typed[name]
    column = table.column(name)
    if column.kind == "category":
        with suppress(FitgaugeError):  # A data frame's categories may be numbers.
            return table.column(name, "number")
        raise FitgaugeError(
            f"The rows cannot be ordered by {quoted(name)}, which holds text such as "
            f"{quoted(column.labels[0] if column.labels else '')}. If those are dates, give "
            f"{option('date_format')}; or sort the rows and use {NO_SHUFFLE}."
        )
    return column

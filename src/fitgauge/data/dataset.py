"""Which columns of a table play which role."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers, check_lengths
from fitgauge.data.clocks import find_clocks
from fitgauge.data.identifiers import find_identifiers
from fitgauge.data.profile import Profile
from fitgauge.data.raw_rows import RawRows
from fitgauge.data.screening import SET_ASIDE, is_free_text, is_id, named_as_id, set_aside_notes
from fitgauge.data.settings import Settings
from fitgauge.errors import NO_SHUFFLE, FitgaugeError, listed, option, quoted
from fitgauge.notes import Note
from fitgauge.tables.column import Column, Request
from fitgauge.tables.joining import join_columns
from fitgauge.tables.reader import read_column
from fitgauge.tables.style import Kind, Style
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
    # The column that holds the rows' weights.
    weights: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    features: tuple[Column, ...]
    target: Column
    group: Column | None = None
    order: Column | None = None
    weights: Column | None = None
    # Columns that may tell the time, whether or not they are features.
    clocks: tuple[Column, ...] = ()
    # Columns of repeated labels that are no features: ids, and those that were dropped.
    identifiers: tuple[Column, ...] = ()
    # The features before any were set aside: the columns of an array to predict from.
    offered: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    # Where the rows of a chunk or a sample lie in their table.
    positions: Integers | None = None
    # The same rows as someone else's estimator takes them.
    raw: RawRows | None = None
    # Where a short table's rows lay before any were left out. No split depends on it.
    origins: Integers | None = None
    # By column, the numbers that were read as gaps.
    gap_codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def table_rows(self) -> Integers:
        """The rows' positions in the table as it was read."""
        if self.positions is None and self.origins is not None:
            return self.origins
        return self.row_numbers

    @property
    def row_numbers(self) -> Integers:
        return np.arange(len(self)) if self.positions is None else self.positions

    @property
    def weight_values(self) -> Floats | None:
        return self.weights.values if self.weights else None

    @property
    def X(self) -> Any:
        assert self.raw is not None
        return self.raw.get()

    def weights_of(self, rows: Integers) -> Floats:
        return self.weights.values[rows] if self.weights else np.ones(len(rows))

    def map_columns(self, change: Callable[[Column], Column], **others: Any) -> "Dataset":
        """With every column changed, whatever its role, and these other fields replaced."""
        return replace(
            self,
            features=tuple(map(change, self.features)),
            target=change(self.target),
            group=self.group and change(self.group),
            order=self.order and change(self.order),
            weights=self.weights and change(self.weights),
            clocks=tuple(map(change, self.clocks)),
            identifiers=tuple(map(change, self.identifiers)),
            **others,
        )

    def take(self, rows: Integers) -> "Dataset":
        return self.map_columns(
            lambda column: column.take(rows),
            raw=self.raw and self.raw.take(rows),
            positions=None if self.positions is None else self.positions[rows],
            origins=rows if self.origins is None else self.origins[rows],
        )


def join_datasets(parts: Sequence[Dataset]) -> Dataset:
    first = parts[0]
    if len(parts) == 1:
        return first

    def joined(columns: Iterable[Column | None]) -> Column:
        return join_columns([column for column in columns if column])

    return replace(
        first,
        features=tuple(map(joined, zip(*(part.features for part in parts), strict=True))),
        target=joined(part.target for part in parts),
        group=first.group and joined(part.group for part in parts),
        order=first.order and joined(part.order for part in parts),
        weights=first.weights and joined(part.weights for part in parts),
        clocks=tuple(map(joined, zip(*(part.clocks for part in parts), strict=True))),
        identifiers=tuple(map(joined, zip(*(part.identifiers for part in parts), strict=True))),
        positions=np.concatenate([part.row_numbers for part in parts]),
        origins=None,
    )


def choose_columns(table: Table, roles: Roles, is_head: bool = False) -> Dataset:
    """Typed, and without ids or free text. `is_head` says that the table goes on."""
    target = read_target(table, roles.target)
    group, order = (name and table.find(name) for name in (roles.group, roles.order_by))
    weights = table.column(table.find(roles.weights), "number") if roles.weights else None
    categorical = table.find_all(roles.categorical)
    offered = _offered(table, roles, _column_of(table, target, roles), group)
    offered = [name for name in offered if not (weights and name == weights.name)]
    if len(table.names) == 1 and table.separator and not offered:
        way_out = f"if it should have more, give {option('separator')}."
        raise _nothing_to_predict_from(target, f"The file has only one column; {way_out}")

    columns = _typed(table, offered, categorical)
    dataset = Dataset(
        features=tuple(columns.values()),
        target=target,
        group=_group_column(table, group, is_head and group not in categorical) if group else None,
        order=_order_column(table, order, columns) if order else None,
        weights=weights,
        clocks=() if order else find_clocks(table, columns, target.name),
        offered=tuple(offered),
        notes=tuple(table.notes),
    )
    dataset = without_ids(dataset, table, roles)
    if group or order:
        return dataset
    used = {column.name for column in (*dataset.features, target, weights) if column}
    return replace(dataset, identifiers=find_identifiers(table, columns, used, is_head))


def without_ids(dataset: Dataset, table: Table, roles: Roles) -> Dataset:
    """Set aside ids and free text, unless the user named them."""
    reasons, categorical = {}, table.find_all(roles.categorical)
    for column in dataset.features if roles.features is None else ():
        if column.name in categorical:
            continue
        if is_id(column, table.unnamed_first and column.name == table.names[0]):
            reasons[column.name] = "id_column"
        elif is_free_text(column):
            reasons[column.name] = "free_text"
    return _set_aside(dataset, reasons)


def without_idle_columns(
    dataset: Dataset, profiles: Sequence[Profile], settings: Settings
) -> Dataset:
    """Set aside the features that are empty or constant, by their profiles in the whole table."""
    reasons = {}
    for profile in profiles:
        # Its gaps may still predict; and without an intercept, a constant stands in for one.
        informative = not settings.intercept or (profile.gaps and not settings.textbook)
        if not profile.filled:
            reasons[profile.name] = "empty_column"
        elif profile.is_constant and not informative:
            reasons[profile.name] = "constant_column"
    dataset = _set_aside(dataset, reasons)
    notes = [note for column in (dataset.target, *dataset.features) for note in column.notes]
    if spelled_na := [column.name for column in dataset.features if "NA" in column.labels]:
        message = (
            f"'NA' is read as a category in {listed(spelled_na, 3)}. If it marks a gap, say so "
            f"with {option('missing', 'NA')}."
        )
        notes.append(Note("na_category", message))
    return replace(dataset, notes=(*dataset.notes, *notes)) if notes else dataset


def read_target(table: Table, target: Any, usual: Style | None = None) -> Column:
    if isinstance(target, str):
        return table.column(table.find(target), "number", usual)
    column = read_column(target, table.options)
    check_lengths(data=len(table), target=len(column.values))
    return column


def _set_aside(dataset: Dataset, reasons: dict[str, str]) -> Dataset:
    features = tuple(column for column in dataset.features if column.name not in reasons)
    notes = (*dataset.notes, *set_aside_notes(reasons))
    if not features:
        cause = " ".join(note.message for note in notes if note.code in SET_ASIDE)
        raise _nothing_to_predict_from(dataset.target, cause or "Keep at least one other column.")
    return replace(dataset, features=features, notes=notes) if reasons else dataset


def _nothing_to_predict_from(target: Column, cause: str) -> FitgaugeError:
    return FitgaugeError(f"There is no column to predict {quoted(target.name)} from. {cause}")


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


def _group_column(table: Table, name: str, prefer_numbers: bool) -> Column:
    """A long table may have millions of groups, too many to spell out as categories."""
    if prefer_numbers and Request(name, "number") not in table.settled:  # Or a later one is not.
        with suppress(FitgaugeError):
            return table.column(name, "number")
    return table.column(name, "category")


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

"""What a look at some rows comes to: which are named, and which of those must stay."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.encoding import learn_encoding
from fitgauge.data.profile import profile_columns
from fitgauge.data.settings import Settings
from fitgauge.tables.column import Column
from fitgauge.validation.outliers.columns import NO_INPUT
from fitgauge.validation.outliers.look import Look, look_at
from fitgauge.validation.outliers.recurrence import clock_of, in_runs, latest, recurring

# A slip may be left out. The others stay: one row that decides a slope, too many for slips, rows
# that recur, and a series' latest.
Reading: TypeAlias = Literal["slip", "lone", "many", "recurring", "latest"]
_FILLING = Settings()


@dataclass(frozen=True, kw_only=True)
class Outlier:
    """A row that no plausible noise explains."""

    # Its position among the table's rows of data, from 0.
    row: int
    # The target, or the feature whose value lies far from the column's others.
    column: str
    value: float
    # For the target: what the other rows suggest.
    expected: float | None
    reading: Reading
    # Whether the model to use was fitted without it.
    left_out: bool = False
    in_test_table: bool = False


@dataclass(frozen=True, eq=False)
class Finding:
    outliers: tuple[Outlier, ...] = ()
    # Those rows, in the same order.
    rows: Dataset | None = None

    @property
    def slips(self) -> Integers:
        return np.array([o.row for o in self.outliers if o.reading == "slip"], dtype=np.intp)

    @property
    def may_be_wrong(self) -> Integers:
        return np.array([o.row for o in self.outliers if o.reading != "lone"], dtype=np.intp)

    def only(self, places: list[int]) -> "Finding":
        if not (places and self.rows):
            return Finding()
        outliers = tuple(self.outliers[place] for place in places)
        return replace(self, outliers=outliers, rows=self.rows.take(np.array(places)))

    def with_others_of(self, other: "Finding") -> "Finding":
        known = {outlier.row for outlier in self.outliers}
        more = other.only([i for i, o in enumerate(other.outliers) if o.row not in known])
        if not (self.rows and more.rows):
            return self if self.rows else more
        return Finding(self.outliers + more.outliers, joined(self.rows, more.rows))


def joined(*parts: Dataset) -> Dataset:
    """With an order, and with weights, only if every part has them."""
    if not all(part.order for part in parts):
        parts = tuple(replace(part, order=None) for part in parts)
    if not all(part.weights for part in parts):
        parts = tuple(replace(part, weights=None) for part in parts)
    return join_datasets(parts)


def as_looked_at(rows: Dataset, forward: bool = False) -> Dataset:
    """Only what a look needs: with any times as the order, and places in the table as positions."""
    positions, clock = rows.table_rows, clock_of(rows)
    if forward and not rows.order:
        clock = Column("", "number", positions.astype(np.float64))
    features = rows.features or (Column("", "number", np.zeros(len(rows))),)
    return Dataset(
        features=features,
        target=rows.target,
        order=clock,
        weights=rows.weights,
        positions=positions,
    )


def find(rows: Dataset, most: int, is_followed: bool = False) -> tuple[Finding, Look | None]:
    """`most` slips can be left out. `is_followed` says that a series goes on after these rows."""
    profiles = profile_columns(rows.features)
    encoding, _ = learn_encoding(rows.features, np.arange(len(rows)), profiles, _FILLING)
    look = look_at(rows, encoding, most)
    if look is None:
        return Finding(), None
    # Several lone rows bear each other out.
    places = np.flatnonzero(look.wild | (look.lone & (np.count_nonzero(look.lone) == 1)))
    if not len(places):
        return Finding(), look
    readings = _readings(rows, look, most, is_followed)
    columns = {column.name: column for column in rows.features}

    def outlier(place: int) -> Outlier:
        far = look.far_input[place]
        column = rows.target if far == NO_INPUT else columns[encoding.inputs[far].column]
        return Outlier(
            row=int(rows.row_numbers[place]),
            column=column.name,
            value=float(column.values[place]),
            expected=float(look.expected[place]) if far == NO_INPUT else None,
            reading=readings[place],
        )

    return Finding(tuple(map(outlier, places.tolist())), rows.take(places)), look


def _readings(rows: Dataset, look: Look, most: int, is_followed: bool) -> list[Reading]:
    readings = np.where(look.lone, "lone", "slip").astype(object)
    if is_many := np.count_nonzero(look.wild) > most:
        readings[look.wild] = "many"
    by_target = look.wild & (look.far_input == NO_INPUT)
    if by_target.any():
        places = np.flatnonzero(by_target)
        errors = (rows.target.values - look.expected)[places]
        readings[places[recurring(rows, places, errors)]] = "recurring"
        if not is_many:
            readings[places[in_runs(rows, places, errors)]] = "recurring"
        if rows.order and not is_followed:
            readings[latest(rows.order.values, by_target)] = "latest"
    return list(readings)

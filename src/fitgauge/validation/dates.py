"""What a training set's dates offer: a clock to forecast along, and cycles."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import Split
from fitgauge.linalg.rows import HeldRows
from fitgauge.metrics import correlation
from fitgauge.tables.column import Column
from fitgauge.validation.cycles import Cycle, find_cycles, residuals_of
from fitgauge.validation.thresholds import FEW_ROWS, FEWEST_TIMES
from fitgauge.validation.training import TrainingSet

# A calendar has a few hundred terms at most, for which this many rows are ample.
SAMPLE_ROWS = 1 << 15
_MOST_DATES, _MOST_INPUTS = 3, 200


class Clock(NamedTuple):
    """The input that holds a date, and the one that holds its time of day if that stands apart."""

    date: int
    hours: int | None = None

    def days(self, x: Floats) -> Floats:
        days: Floats = x[self.date] if self.hours is None else x[self.date] + x[self.hours] / 24
        return days


class Dated(NamedTuple):
    """A sample of the rows that have a date, and what it shows."""

    clock: Clock
    rows: HeldRows
    cycles: list[Cycle]
    # The other inputs, those that go most with the target first.
    telling: list[int]
    is_forecast: bool


def forecast_date(data: SplitData) -> Column | None:
    """The feature by whose dates each fold comes after all the rows that it learns from."""
    dataset, split = data.dataset, data.split
    if not (split.forward and split.folds):
        return None
    dates = [column for column in dataset.features if column.kind == "date"]
    dates.sort(key=lambda column: not (dataset.order and column.name == dataset.order.name))
    for column in dates:
        parts = [column.take(rows).present() for rows in split.parts]
        if all(map(len, parts)) and all(a.max() <= b.min() for a, b in pairwise(parts)):
            return column if parts[0].max() < parts[-1].max() else None
    return None


def origins_of(split: Split, date: Column) -> Floats:
    """For each row of a fold or the test, the last date that its forecast had seen."""
    origins = np.full(len(date.values), np.nan)
    for before, rows in pairwise([*split.parts, split.test]):
        origins[rows] = date.take(before).present().max()
    return origins


def are_alike(values: Floats, needed: float) -> bool:
    """Whether each value goes with the one before it, by this much and beyond chance."""
    by_chance = 3 / math.sqrt(len(values))
    return correlation(values[:-1], values[1:]) > max(needed, by_chance)


def look_at_dates(training: TrainingSet) -> list[Dated]:
    """The date of a forecast, or else each of the first few."""
    if not any(column.kind == "date" for column in training.data.dataset.features):
        return []
    inputs, forecast = training.encoding.inputs, forecast_date(training.data)
    dates = [j for j, item in enumerate(inputs) if item.kind == "date"]
    dates = [j for j in dates if forecast is None or inputs[j].column == forecast.name]
    looks = (_look(training, date, forecast is not None) for date in dates[:_MOST_DATES])
    return [look for look in looks if look]


def dated_rows(training: TrainingSet, date: int) -> HeldRows:
    """Without the rows whose date is a gap, as the date that fills it would mislead."""
    rows, name = training.rows.thinned(SAMPLE_ROWS), training.encoding.inputs[date].column
    column = training.data.dataset.features[list(training.encoding.kinds).index(name)]
    return rows.only(np.flatnonzero(~np.isnan(column.values[rows.order])))


def _look(training: TrainingSet, date: int, is_forecast: bool) -> Dated | None:
    rows = dated_rows(training, date)
    if len(rows) < FEW_ROWS:
        return None
    x, y, *_ = rows.batch(0, len(rows))
    clock = Clock(date, None if (x[date] % 1).any() else _time_of_day(training))
    days = clock.days(x)
    if len(np.unique(days)) < FEWEST_TIMES:
        return None
    others = [j for j in range(len(x)) if j not in clock and np.ptp(x[j])]
    others.sort(key=lambda j: -abs(correlation(x[j], y)))
    telling = others[: min(_MOST_INPUTS, len(y) // 4)]
    lines = np.vstack([days, x[telling]])
    lines = (lines - lines.mean(axis=1)[:, None]) / np.ptp(lines, axis=1)[:, None]
    cycles = find_cycles(days, residuals_of(lines, y - y.mean()))
    return Dated(clock, rows, cycles, telling, is_forecast)


def _time_of_day(training: TrainingSet) -> int | None:
    encoding = training.encoding
    for place, item in enumerate(encoding.inputs):
        is_time = item.kind == "number" and encoding.styles[item.column].form == "clock"
        if is_time and 0 <= item.low < item.high <= 24:
            return place
    return None

"""Noticing that shuffled rows are a time series, whose neighbours make a test too easy."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fitgauge.arrays import Floats, group_means, is_sorted
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.split import Split
from fitgauge.errors import NO_SHUFFLE, option, quoted
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores, standard_deviation
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation import thresholds
from fitgauge.validation.dates import are_alike

# Row order is judged on a stretch of this many rows.
_STRETCH = 4000


def find_clock(dataset: Dataset, predict: Callable[[Dataset], Floats]) -> Column | None:
    """The column along which the target moves smoothly. It is nameless if the row order is."""
    y = dataset.target.values
    years = [c for c in dataset.features if are_years(c) and is_sorted(c.values)]
    for clock in (*dataset.clocks, *years):
        if _follows_clock(y, clock):
            return clock
    stretch = dataset.take(np.arange(min(len(y), _STRETCH)))
    if _follows_calendar(stretch) or _follows_row_order(stretch, predict):
        return Column("", "number", np.arange(len(y), dtype=np.float64))
    return None


def are_years(column: Column) -> bool:
    if column.kind != "number" or column.values[0] % 1:
        return False
    first, last = thresholds.YEARS
    return bool(first <= column.values.min() and column.values.max() <= last)


def _follows_clock(y: Floats, clock: Column) -> bool:
    known = ~np.isnan(clock.values)
    times, members = np.unique(clock.values[known], return_inverse=True)
    if len(times) < thresholds.FEWEST_TIMES:
        return False
    means = group_means(members, y[known])
    return _runs_like_time(clock, times) and are_alike(means, thresholds.ALIKE_BY_CLOCK)


def _runs_like_time(clock: Column, times: Floats) -> bool:
    """A number called time may be a duration, and times that repeat may be those of a design."""
    values, is_date = clock.present(), clock.kind == "date"
    in_order, steps = is_sorted(values), np.diff(times)
    if 4 * len(times) > 3 * len(values):
        return is_date or in_order or bool(steps.max() < 1.5 * steps.min())
    if len(times) >= thresholds.MANY_TIMES:
        return is_date or in_order
    return in_order and (is_date or are_years(clock))


def _follows_calendar(rows: Dataset) -> bool:
    """Whether several columns, such as a year and a month, together put the rows in order."""
    times = [clock.values for clock in rows.clocks]
    if len(times) < 2 or len(rows) < thresholds.FEWEST_TIMES or not any(map(is_sorted, times)):
        return False
    are_distinct = len(np.unique(np.column_stack(times), axis=0)) == len(rows)
    return are_distinct and are_alike(rows.target.values, thresholds.ALIKE_BY_CLOCK)


def _follows_row_order(rows: Dataset, predict: Callable[[Dataset], Floats]) -> bool:
    """Whether neighbours err alike, and not because of how the table is laid out."""
    y = rows.target.values
    if len(y) < thresholds.FEWEST_TIMES or is_sorted(y):
        return False
    counters = [column for column in rows.features if _counts_steps(column.values)]
    errors = y - predict(rows)
    needed = thresholds.ALIKE_BY_CLOCK if counters else thresholds.ALIKE_BY_ROW
    if np.abs(errors).mean() <= 1e-9 * standard_deviation(y) or not are_alike(errors, needed):
        return False
    others = [column for column in rows.features if column not in counters]
    return not (
        any(is_sorted(column.values) and not _is_coarse(column) for column in others)
        or _is_design(others)
        or any(_breaks_errors(column, errors) for column in (*others, *rows.identifiers))
        or any(_explains_errors(column, errors) for column in rows.identifiers)
    )


def _counts_steps(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(steps[0] and steps[0] % 1 == 0 and (steps == steps[0]).all())


def _is_coarse(column: Column) -> bool:
    return 2 * len(np.unique(column.values)) <= len(column.values)


def _is_design(features: Sequence[Column]) -> bool:
    """Every feature is set to a few levels, and one of them to each equally often."""
    counts = (np.unique(column.values, return_counts=True)[1] for column in features)
    return all(map(_is_coarse, features)) and any(np.ptp(own) == 0 for own in counts)


def _breaks_errors(column: Column, errors: Floats) -> bool:
    """Whether the errors start afresh with each block or sweep of a column. A series runs on."""
    steps, jumps = np.diff(column.values), np.diff(errors) ** 2
    for starts in (steps < 0, steps > 0):
        if 0 < (count := np.count_nonzero(starts)) <= len(errors) / 3:
            by_chance = 8 / count  # A jump or two may well be large.
            if jumps[starts].mean() > (thresholds.BLOCK_JUMP + by_chance) * jumps[~starts].mean():
                return True
    return False


def _explains_errors(column: Column, errors: Floats) -> bool:
    """Whether neighbours err alike only for sharing a label that the model was not given."""
    members = np.unique(column.values, return_inverse=True)[1]
    return not are_alike(errors - group_means(members, errors)[members], thresholds.ALIKE_BY_CLOCK)


def time_series_note(clock: Column, forward: Scores, is_estimator: bool) -> Note:
    opening = "Neighbouring rows err alike, as in a time series"
    way_out = NO_SHUFFLE
    if clock.name:
        opening = f"The rows are a time series in {quoted(clock.name)}"
        sort_first = "shuffle=False on rows in that order"
        way_out = sort_first if is_estimator else option("order_by", clock.name)
    return Note(
        "time_series",
        f"{opening}, so the shuffled scores are for filling gaps, not for forecasting. Trained on "
        f"earlier rows, this model has a forward R² of {show_r2(forward.r2)} (RMSE "
        f"{show_error(forward.rmse)}) on the last {forward.rows:,}. To forecast, use {way_out}.",
    )


def about_forward_split(dataset: Dataset, split: Split) -> Iterator[Note]:
    """Warn where the test rows of an ordered split are not, after all, the latest."""
    dates = [clock for clock in dataset.clocks if clock.kind == "date"]
    clock = dataset.order or (dates[0] if dates else None)
    if clock is None or not len(split.test):
        return
    train, test = (clock.take(rows).present() for rows in (split.train, split.test))
    if not (len(train) and len(test)) or test.min() >= train.max():
        return
    if dataset.order:
        yield Note(
            "not_latest",
            f"The groups overlap in {quoted(clock.name)}, so these scores are for new groups, not "
            f"for later times. To forecast the same groups, leave out {option('group')}.",
        )
    elif test.max() <= train.min():
        yield Note(
            "not_latest",
            "The newest rows come first, so the test rows are the oldest. To test on the latest, "
            f"use {option('order_by', clock.name)}.",
        )

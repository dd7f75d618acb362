"""Noticing that shuffled rows are a time series, whose neighbours make a test too easy."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fitgauge.arrays import Floats, is_sorted
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.split import Split
from fitgauge.errors import NO_SHUFFLE, option, quoted
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores, correlation, standard_deviation
from fitgauge.notes import Note
from fitgauge.tables.column import Column

_FEWEST_TIMES = 15
_SAMPLE_PAIRS = 2000
# With no column to tell the time, neighbours' errors must be this alike; less if one counts them.
_WITHOUT_CLOCK = 0.7
_WITH_COUNTER = 0.4


def find_clock(dataset: Dataset, predict: Callable[[Dataset], Floats]) -> Column | None:
    """The column along which the target moves smoothly. It is nameless if the row order is."""
    y = dataset.target.values
    for clock in dataset.clocks:
        known = ~np.isnan(clock.values)
        times, inverse, counts = np.unique(
            clock.values[known], return_inverse=True, return_counts=True
        )
        if len(times) < _FEWEST_TIMES or 2 * len(inverse) < len(y):
            continue
        if clock.kind == "date" or _runs_like_time(clock.values[known], times, counts.max()):
            means = np.bincount(inverse, y[known]) / counts
            if correlation(means[:-1], means[1:]) > max(0.3, 3 / math.sqrt(len(times))):
                return clock

    if len(y) < 2 * _FEWEST_TIMES:
        return None
    # Rows sorted by a measurement have like neighbours too, for a reason other than time.
    in_order = [c.values for c in (dataset.target, *dataset.features) if is_sorted(c.values)]
    steps = [np.abs(np.diff(values)) for values in in_order]
    counters = [
        bool(step[0] >= 1 and step[0] % 1 == 0 and (step == step[0]).all()) for step in steps
    ]
    coarse = [2 * np.count_nonzero(step) < len(step) for step in steps]
    if not all(map(max, counters, coarse)):
        return None
    rows = np.arange(0, len(y) - 1, -(-len(y) // _SAMPLE_PAIRS))
    errors = [y[r] - predict(dataset.take(r)) for r in (rows, rows + 1)]
    beyond_rounding = np.abs(errors[0]).mean() > 1e-9 * standard_deviation(y)
    needed = _WITH_COUNTER if any(counters) else _WITHOUT_CLOCK
    if beyond_rounding and correlation(*errors) > max(needed, 4 / math.sqrt(len(rows))):
        return Column("", "number", np.arange(len(y), dtype=np.float64))
    return None


def time_series_note(clock: Column, forward: Scores) -> Note:
    opening = "Neighbouring rows err alike, as in a time series"
    way_out = NO_SHUFFLE
    if clock.name:
        opening = f"The rows are a time series in {quoted(clock.name)}"
        way_out = option("order_by", clock.name)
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
            "for later times. To forecast the same groups, leave out --group.",
        )
    elif test.max() <= train.min():
        yield Note(
            "not_latest",
            f"The newest rows come first, so the test rows are the oldest. To test on the latest, "
            f"use {option('order_by', clock.name)}.",
        )


def _runs_like_time(values: Floats, times: Floats, most_repeats: int) -> bool:
    """A number called time may be a duration. A clock runs in row order, or in even steps."""
    steps = np.diff(times)
    return is_sorted(values) or (most_repeats == 1 and bool(steps.max() < 1.5 * steps.min()))

"""How a model's prediction moves along one column, for the page and the terminal alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis
from fitgauge.report.charts.columns import commonest
from fitgauge.report.charts.scales import column_axis, steps_along
from fitgauge.report.sample import pick_rows
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.validation.mid_ranks import mid_ranks

MOST_CATEGORIES = 8
# A curve is put together from stretches, each of a few steps.
_STRETCHES, _STEPS = 20, 5
# The rows that are moved along each stretch, and that are given each category.
_NEAR_ROWS, _CATEGORY_ROWS = 64, 200
# Up to this many days are drawn one by one. More go by whole weeks, or the weekdays would beat.
_MOST_DAYS = 800
# Predictions for these rows, with the column set to these values.
_Predict = Callable[[Integers, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Effect:
    """The prediction `y` at values `x` of a column, which are codes if it holds categories."""

    column: Column
    x: Floats
    y: Floats
    # How much the averages vary, for a model that is known only by its predictions.
    strength: float = 0.0
    # The average actual value at each `x`, where `y` is the average prediction.
    actual: Floats | None = None
    # A sentence on where those two clearly part, if they do.
    miss: str = ""
    axis: Axis | None = None
    # What a gap in the column does to the prediction, where that is as much as any value does.
    gap: float = 0.0


@numerics
def local_effect(model: Model, columns: Sequence[Column], index: int) -> Effect:
    column, rows = columns[index], pick_rows(len(columns[index].values), _CATEGORY_ROWS)
    usual = model.predict_rows(columns, rows)
    reach = np.nanmax(usual) - np.nanmin(usual)

    def with_value(rows: Integers, values: Floats) -> Floats:
        changed = [other.take(rows) for other in columns]
        changed[index] = replace(column, values=values)
        found = model.predict_rows(changed)
        # A formula may have no value at a new mix of values, or a pole beside it.
        is_wild = bool(model.formula) & (np.abs(found - np.nanmedian(usual)) > 2 * reach)
        return np.where(is_wild, np.nan, found)

    effect = (_by_category if column.kind == "category" else _accumulated)(column, with_value)
    if len(present := column.present()) == len(column.values):
        return effect
    values = np.full(len(rows), np.nan), present[pick_rows(len(present), len(rows))]
    without, filled = (with_value(rows, np.resize(own, len(rows))).mean() for own in values)
    gap = float(without - filled)
    return replace(effect, gap=gap) if abs(gap) > np.ptp(effect.y) / 2 else effect


def _by_category(column: Column, with_value: _Predict) -> Effect:
    x = commonest(column, MOST_CATEGORIES).astype(float)
    rows = pick_rows(len(column.values), _CATEGORY_ROWS)
    y = with_value(np.tile(rows, len(x)), np.repeat(x, len(rows))).reshape(len(x), -1).mean(axis=1)
    counts = [np.count_nonzero(column.values == code) for code in x]
    return Effect(column, x, y - np.average(y, weights=counts))


def _accumulated(column: Column, with_value: _Predict) -> Effect:
    """Accumulated local effects: each stretch of the column is crossed by the rows nearest it.

    Moving every row over the whole range would ask a polynomial about rows like none it has seen.
    """
    # Shuffled first, so that among equal values the table's order favours no rows.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(column.values)))
    rows = rows[np.argsort(column.values[rows])]
    values, cut = column.values[rows], len(rows) // 100
    usual = values[cut : len(values) - cut]
    axis = column_axis(column, usual if np.ptp(usual) else values)
    is_daily = column.kind == "date" and not (values % 1).any()
    x = _days_along(axis) if is_daily else steps_along(axis, _STRETCHES * _STEPS)
    steps = len(x) // _STRETCHES
    count = min(len(rows), _NEAR_ROWS * _STEPS // steps)
    stretches = np.lib.stride_tricks.sliding_window_view(x, steps + 1)[::steps]
    firsts = np.interp(stretches.mean(axis=1), values, mid_ranks(values)) - count / 2
    firsts = np.clip(firsts, 0, len(rows) - count).astype(np.intp)
    near = rows[firsts.repeat(steps + 1)[:, None] + np.arange(count)]
    heights = with_value(near.ravel(), stretches.repeat(count)).reshape(_STRETCHES, -1, count)
    changes = np.diff(heights, axis=1)
    known = np.maximum(np.count_nonzero(~np.isnan(changes), axis=2), 1)
    y = np.append(0, np.cumsum(np.nansum(changes, axis=2) / known))
    return Effect(column, x, y - np.interp(values, x, y).mean(), axis=axis)


def _days_along(axis: Axis) -> Floats:
    """Whole days, as a calendar's waves mean nothing between them."""
    first, span = math.ceil(axis.low), math.floor(axis.high) - math.ceil(axis.low)
    unit = 1 if span <= _MOST_DAYS else 7
    steps = min(max(math.ceil(span / unit / _STRETCHES), _STEPS), _MOST_DAYS // _STRETCHES)
    return first + unit * np.linspace(0, span // unit, _STRETCHES * steps + 1).round()

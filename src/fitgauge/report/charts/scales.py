"""What an axis shows of some values: which range, and on which scale."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fitgauge.arrays import Floats
from fitgauge.report.charts.chart import Axis
from fitgauge.tables.column import Column

# A value this many times the bulk's width beyond it would squash all the others.
_FAR_OUT = 2.5
# A log scale is for a largest value this many times the least, and a median in this first share.
_LOG_RATIO, _CROWDED = 30, 0.3


def bulk(*values: ArrayLike) -> tuple[float, float]:
    """The range of the values, less any that lie far out."""
    joined = np.concatenate([np.ravel(part) for part in values])
    joined = joined[np.isfinite(joined)]
    if not len(joined):
        return 0.0, 0.0
    low, high = np.quantile(joined, [0.05, 0.95], method="nearest")
    reach = _FAR_OUT * (high - low) or math.inf
    near = joined[(joined >= low - reach) & (joined <= high + reach)]
    return float(near.min()), float(near.max())


def axis_for(label: str, values: Floats, with_zero: bool = False) -> Axis:
    """Logarithmic where the values span decades, and a plain scale would crowd them at one end."""
    distinct = np.unique(values[np.isfinite(values)])
    above = distinct[distinct != 0] if with_zero else distinct
    if len(above) > 2 and 0 < above[0] < above[-1] / _LOG_RATIO:
        # Without the very ends, so that one far-out value does not decide.
        near, middle, far = np.quantile(above, [0.1, 0.5, 0.9])
        if middle - near <= _CROWDED * (far - near):
            return Axis(label, distinct[0], distinct[-1], "log", least=above[0])
    return Axis(label, *bulk(values))


def column_axis(column: Column, values: Floats) -> Axis:
    """For some of a feature's values. A dose of zero has a place on a log scale."""
    if column.kind == "date":
        return Axis(column.name, *bulk(values), "date")
    axis = axis_for(column.name, values, with_zero=True)
    return axis if axis.least or (column.present() % 1).any() else axis._replace(scale="whole")


def with_room_for(values: ArrayLike, axis: Axis) -> Axis:
    """The axis widened a little, as far as these values need. Wild ones stay beyond it."""
    room = (axis.high - axis.low) / 4 or math.inf
    limits = (axis.low / 2, axis.high * 2) if axis.least else (axis.low - room, axis.high + room)
    edges = np.append(np.clip(values, *limits), [axis.low, axis.high])
    return axis._replace(low=np.nanmin(edges), high=np.nanmax(edges))


def steps_along(axis: Axis, count: int) -> Floats:
    """From end to end, about evenly as they are drawn."""
    if not axis.least:
        return np.linspace(axis.low, axis.high, count + 1)
    low, high = np.arcsinh(np.array([axis.low, axis.high]) / axis.least)
    return np.sinh(np.linspace(low, high, count + 1)) * axis.least

"""What each column shows by itself, before any fit: far values, and rows that are simply data."""

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.validation import thresholds
from fitgauge.validation.outliers.tail import far_values, has_step, sole_exception

# In place of an input's position, for a row that has no far value.
NO_INPUT = -1


def most_left_out(rows: int) -> int:
    return max(thresholds.MOST_LEFT_OUT, int(thresholds.MOST_LEFT_OUT_SHARE * rows))


def piles(y: Floats) -> tuple[Flags, Flags]:
    """The rows whose target is too common to be a slip, and those at zero or at either end."""
    ordered, most = np.sort(y), most_left_out(len(y))
    common = ordered[most:][ordered[most:] == ordered[:-most]]
    piled = np.isin(y, common) if len(common) else np.zeros(len(y), dtype=bool)
    return piled, piled & ((y == ordered[0]) | (y == ordered[-1]) | (y == 0))


def far_inputs(x: Floats, indicators: Flags, most: int) -> Integers:
    """Many far values in a column are a cluster of its own, and none of them counts."""
    found = np.full(x.shape[1], NO_INPUT)
    numbers = np.flatnonzero(~indicators)
    for place in numbers[has_step(x[numbers])]:
        far = far_values(x[place], tests=len(numbers))
        if len(x) == 1:
            far |= sole_exception(x[place])
        if np.count_nonzero(far) <= most:
            found[far] = place
    return found


def has_gap(rows: Dataset) -> Flags:
    gaps = np.zeros(len(rows), dtype=bool)
    for column in rows.features:
        if column.kind != "category":
            gaps |= np.isnan(column.values)
    return gaps


def in_rare_category(x: Floats, indicators: Flags) -> Flags:
    levels = x[indicators]
    found: Flags = levels[levels.sum(axis=1) < thresholds.FEWEST_CATEGORY_ROWS].any(axis=0)
    return found


def usual_ends(x: Floats, indicators: Flags) -> tuple[Floats, Floats]:
    """Half a range beyond each input's own, but never with a sign that the input lacks."""
    low, high = x.min(axis=1), x.max(axis=1)
    room = (high - low) / 2 + indicators
    lowest = np.maximum(low - room, np.where(low < 0, -np.inf, 0))
    highest = np.minimum(high + room, np.where(high < 0, 0, np.inf))
    return lowest[:, None], highest[:, None]

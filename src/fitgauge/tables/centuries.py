"""Which century a two-digit year lies in."""

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.tables.style import Style

# As strptime's %y has it.
USUAL_FIRST_YEAR = 1969
# People write these for either century. Lower ones are in the 2000s, and higher in the 1900s.
DOUBTFUL = range(40, 69)


def two_digits(days: Floats) -> Integers:
    """The year of each. No day is NaN."""
    return (_months(days).astype(np.int64) // 12 + 1970) % 100


def first_year_by_order(years: Integers) -> int | None:
    """Where the years run in order, up or down, through some that are surely in the 1900s."""
    distinct = years[np.sort(np.unique(years, return_index=True)[1])]
    for run in (distinct, distinct[::-1]):
        steps = np.diff(run) % 100
        if steps.max(initial=0) < 50 and steps.sum() < 100:
            last = 1900 + run[0] + steps.sum()
            return 1900 + int(run[0]) if 0 <= last - USUAL_FIRST_YEAR < 100 else None
    return None


def first_year_of_model(usual: Style) -> int | None:
    """The hundred years around the training dates. Most of the slack lies after them."""
    if usual.is_legacy or not usual.span:
        return USUAL_FIRST_YEAR if usual.is_legacy else None
    first, last = (1970 + int(day // 365.2425) for day in usual.span)
    return first - (100 - (last - first)) // 4 if last - first < 100 else None


def in_century(days: Floats, first_year: int) -> Floats:
    """The same dates, in the hundred years from `first_year`."""
    months = _months(days)
    years = months.astype(np.int64) // 12 + 1970
    moved = months + ((first_year + (years - first_year) % 100 - years) * 12).astype("m8[M]")
    shift: Floats = (moved.astype("M8[D]") - months.astype("M8[D]")).astype(np.float64)
    return days + shift


def _months(days: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.datetime64]]:
    return np.floor(days).astype(np.int64).astype("M8[D]").astype("M8[M]")

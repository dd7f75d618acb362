"""Which of Matplotlib's locators and formatters suit an axis."""

# mypy: allow-untyped-calls

from datetime import UTC

import numpy as np
from matplotlib import dates, ticker

from fitgauge.report.charts.chart import Axis
from fitgauge.report.shortening import text_width
from fitgauge.tables.dates import as_text

_ROUND = [1, 2, 5, 10]
# About how long a level axis is.
_EMS = 27
# Matplotlib's calendar, in days since 1970, and the shortest span that it divides in seconds.
_CALENDAR = np.array(["0002", "9999"], "datetime64[D]").astype(float)
_FEW_SECONDS = 1e-4


def places_for(names: list[str]) -> list[int]:
    """Which names to write, if they are to stand side by side."""
    room = int(_EMS / (max(map(text_width, names)) + 0.6))
    places = ticker.MaxNLocator(max(room - 1, 1), steps=_ROUND, integer=True, min_n_ticks=1)
    return [int(at) for at in places.tick_values(0, len(names) - 1) if 0 <= at < len(names)]


def ticks_for(
    axis: Axis, low: float, high: float, steps: int, is_level: bool
) -> tuple[ticker.Locator, ticker.Formatter]:
    """`low` to `high` is in view. Plain numbers divide it into at most `steps`."""
    thousands = ticker.EngFormatter(sep="")
    if axis.scale == "log":
        low = low if axis.low else axis.least
        # Labels need more room side by side than one above another.
        subs = (1, 2, 5) if high < (15 * steps if is_level else 500) * low else (1,)
        most = steps + 1 if high < 1e8 * low else 5
        ticks = ticker.LogLocator(subs=subs, numticks=most).tick_values(low, high)
        shown = [0.0] * (not axis.low) + [at for at in ticks if 0.99 * low <= at <= high]
        is_large = 1e4 <= high < 1e12
        names = [thousands(at) if is_large and at >= 1000 else f"{at:g}" for at in shown]
        return ticker.FixedLocator(shown), ticker.FixedFormatter(names)
    if axis.scale == "date":
        # The caller may have moved Matplotlib's epoch, which cannot be moved back.
        is_usual = dates.date2num(np.datetime64(0, "D")) == 0
        if is_usual and _CALENDAR[0] < low < high - _FEW_SECONDS < _CALENDAR[1]:
            calendar = dates.AutoDateLocator(UTC, minticks=2, maxticks=7)
            return calendar, dates.ConciseDateFormatter(calendar, UTC)
        return ticker.MaxNLocator(2), ticker.FuncFormatter(lambda day, _: as_text(round(day)))
    numbers = ticker.MaxNLocator(steps, steps=_ROUND, integer=axis.scale == "whole")
    is_large = 1e4 <= max(-low, high) < min(1e12, 10 * (high - low))
    return numbers, thousands if is_large else ticker.ScalarFormatter()

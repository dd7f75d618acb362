"""Wild rows that are likelier news than slips: those that recur, and a series' latest."""

from collections.abc import Sequence

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.hashing import hash_rows
from fitgauge.tables.column import Column
from fitgauge.tables.joining import identities

# A holiday that goes by the weekday moves by up to a week.
_YEAR, _WEEK = 365.25, 7
# Months differ in length by this share.
_UNEVEN = 0.11


def clock_of(rows: Dataset) -> Column | None:
    """The column that makes the rows a series: their order, or a time that no two rows share."""
    if rows.order or not rows.clocks:
        return rows.order
    clock = rows.clocks[0]
    return clock if clock.kind == "date" or len(np.unique(clock.values)) == len(rows) else None


def recurring(rows: Dataset, places: Integers, errors: Floats) -> Flags:
    """Slips do not repeat: not with the same target, at the same features, or by the calendar."""
    wild, sides = rows.take(places), np.sign(errors)
    found = _shared([wild.target.values]) | _shared([sides, *map(identities, wild.features)])
    if clock := rows.order:
        for own in (sides == side for side in (-1, 1)):
            times = clock.values[places[own]]
            found[own] |= _is_periodic(times, clock.values) or (
                clock.kind == "date" and _is_yearly(times)
            )
    return found


def in_runs(rows: Dataset, places: Integers, errors: Floats) -> Flags:
    """Along a sole feature, neighbours that miss alike may be a peak or a step in the curve."""
    found = np.zeros(len(places), dtype=bool)
    if len(rows.features) == 1 and rows.features[0].kind != "category":
        ranks = np.argsort(np.argsort(rows.features[0].values))[places]
        for own in (errors < 0, errors > 0):
            found[own] = np.isin(ranks[own] + 1, ranks[own]) | np.isin(ranks[own] - 1, ranks[own])
    return found


def latest(times: Floats, wild: Flags) -> Flags:
    """The wild rows that no ordinary row follows, with which a change may have begun."""
    return wild & (times > float(np.fmax.reduce(times[~wild], initial=-np.inf)))


def _shared(columns: Sequence[Floats]) -> Flags:
    _, members, counts = np.unique(hash_rows(columns), return_inverse=True, return_counts=True)
    found: Flags = counts[members] > 1
    return found


def _is_periodic(times: Floats, all_times: Floats) -> bool:
    """Whether they come at even steps, with other rows between them."""
    steps = np.diff(distinct := np.unique(times))
    if len(steps) < 2 or not np.ptp(steps) < _UNEVEN * steps.min():
        return False
    return bool(((distinct[0] < all_times) & (all_times < distinct[1])).any())


def _is_yearly(days: Floats) -> bool:
    """Whether most fall in the same week as one of another year, and oftener than by chance."""
    if not 2 <= len(days) <= _YEAR:
        return False
    apart = np.abs(days[:, None] - days)
    years = np.round(apart / _YEAR)
    matches = (years > 0) & (np.abs(apart - years * _YEAR) <= _WEEK)
    by_chance = np.count_nonzero(years) * 2 * _WEEK / _YEAR
    return bool(matches.any(axis=1).mean() > 0.5 and np.count_nonzero(matches) > 2 * by_chance)

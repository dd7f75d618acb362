"""Reading x back from a measured y, for a model of one numeric feature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers

_STEPS = 400
# Beyond the fitted range, x is sought up to a million times that range away.
_BEYOND = np.geomspace(1e-4, 1e6, _STEPS)
# A root is found to this many binary places of its cell.
_BITS = 45
_POINTS_AT_ONCE = 512


class Inverted(NamedTuple):
    x: Floats
    lower: Floats
    upper: Floats
    outside_range: Flags
    # Where x is NaN because the curve has that y in several places.
    ambiguous: Flags


@dataclass(frozen=True, eq=False)
class Inverse:
    """The interval holds each x, around the estimate, whose prediction interval holds the y."""

    predict: Callable[[Floats], Floats]
    # Three rows: the predictions, and their intervals' lower and upper ends.
    bands: Callable[[Floats], Floats]
    # The fitted range.
    low: float
    high: float

    def __call__(self, y: Floats) -> Inverted:
        grid, (curve, *_) = self._grid, self._heights
        inside, beyond = np.zeros((2, len(y)), dtype=np.intp)
        cells = np.zeros(len(y), dtype=np.intp)
        for rows, found in _crossings(curve, y):
            is_in = (grid[found + 1] >= self.low) & (grid[found] <= self.high)
            is_taken = is_in | (inside[rows] == 0)
            cells[rows[is_taken]] = found[is_taken]
            inside[rows] += is_in
            beyond[rows] += ~is_in
        count = np.where(inside > 0, inside, beyond)
        known = np.flatnonzero(count == 1)
        x, lower, upper = np.full((3, len(y)), np.nan)
        x[known] = self._root(self.predict, curve, cells[known], y[known])
        lower[known], upper[known] = self._interval(x[known], y[known])
        room = 1e-9 * (self.high - self.low)
        return Inverted(x, lower, upper, (x < self.low - room) | (x > self.high + room), count > 1)

    @cached_property
    def _grid(self) -> Floats:
        """Over the fitted range, and then outward for as long as the curve keeps its course."""
        low, high = self.low, self.high
        inner, below = np.linspace(low, high, _STEPS), low - (high - low) * _BEYOND
        if low >= 0:  # Doses and sizes may span many powers of ten.
            near_zero = np.geomspace(1e-6 * (low or 1e-3 * high), high, _STEPS, endpoint=False)
            inner = np.union1d(inner, near_zero[near_zero > low])
            down_to_zero = np.append(near_zero[near_zero < low], [0.0] * (low > 0))
            below = np.union1d(below, down_to_zero)[::-1]
        above = self._on_course(inner[-2:], high + (high - low) * _BEYOND)
        return np.concatenate([self._on_course(inner[1::-1], below)[::-1], inner, above])

    def _on_course(self, last_two: Floats, further: Floats) -> Floats:
        steps = np.diff(self.predict(np.append(last_two, further)))
        keeps_on = (np.sign(steps[1:]) == np.sign(steps[0])) & np.isfinite(steps[1:])
        return further[np.logical_and.accumulate(keeps_on & (steps[1:] != 0))]

    @cached_property
    def _heights(self) -> Floats:
        return self.bands(self._grid)

    def _interval(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Infinite on a side where the rows rule out no x."""
        lower, upper = np.full(len(x), -np.inf), np.full(len(x), np.inf)
        for edge in (1, 2):
            heights = self._heights[edge]
            for rows, cells in _crossings(heights, y):
                ends = self._root(lambda at, e=edge: self.bands(at)[e], heights, cells, y[rows])
                lower[rows] = np.fmax(lower[rows], np.where(ends <= x[rows], ends, np.nan))
                upper[rows] = np.fmin(upper[rows], np.where(ends >= x[rows], ends, np.nan))
        return lower, upper

    def _root(
        self, function: Callable[..., Floats], heights: Floats, cells: Integers, y: Floats
    ) -> Floats:
        """Within these cells of the grid, by cutting each up: finely, where they are few."""
        left, width = self._grid[cells], self._grid[cells + 1] - self._grid[cells]
        sign, short = np.sign(heights[cells + 1] - heights[cells]), np.zeros(len(y))
        bits = max((_POINTS_AT_ONCE // max(len(y), 1)).bit_length() - 1, 1)
        # `short` is the share of the cell that is known to fall short of y.
        for known in range(0, _BITS if len(y) else 0, bits):
            cuts = 2 ** min(bits, _BITS - known)
            step = 0.5**known / cuts
            at = left + width * (short + step * np.arange(1, cuts)[:, None])
            is_past = sign * (function(at.ravel()).reshape(at.shape) - y) >= 0
            short += step * np.logical_and.accumulate(~is_past).sum(axis=0)
        return left + width * (short + 0.5**_BITS)


def _crossings(heights: Floats, y: Floats) -> Iterator[tuple[Integers, Integers]]:
    """For each stretch that only rises or only falls: the rows it reaches, and in which cells."""
    signs = np.sign(np.nan_to_num(np.diff(heights), posinf=0, neginf=0))
    moving = np.flatnonzero(signs)
    turns = np.flatnonzero(np.diff(signs[moving])) + 1
    for first, stop in pairwise([0, *turns, len(moving)] if len(moving) else []):
        cells = moving[first:stop]
        sign = signs[cells[0]]
        ends = sign * heights[cells + 1]
        rows = np.flatnonzero((sign * y >= sign * heights[cells[0]]) & (sign * y <= ends[-1]))
        yield rows, cells[np.searchsorted(ends, sign * y[rows])]

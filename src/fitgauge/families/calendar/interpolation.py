"""Filling in dates among known ones, where the folds choose how freely the trend may wander."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.families.calendar.regression import TREND_TERMS, Series, Solution

# From a trend that follows every swing to a straight line.
_STIFFNESSES = (0.03, 1.0, 30.0, 1e9)


@dataclass(frozen=True, eq=False)
class Interpolation:
    series: Series
    # Each row's part, and each fold's part with those that it learns from.
    parts: Integers
    folds: Sequence[tuple[int, list[int]]]

    def losses(self, used: Integers) -> Floats:
        """Of each row that is held out."""
        losses = (self.held_out(used) - self.series.y) ** 2 * self.series.weights
        return np.nan_to_num(losses)

    def held_out(self, used: Integers) -> Floats:
        return self.best(used)[0]

    def best(self, used: Integers) -> tuple[Floats, float, bool]:
        """The held-out predictions, the stiffness that gives them, and whether it takes logs."""
        series, products = self.series, self._products
        fits = np.full((len(series.targets), len(_STIFFNESSES), len(series.y)), np.nan)
        weights = [series.solve(products, used, stiffness) for stiffness in _STIFFNESSES]
        lifts = np.array([series.lifts(products, used, own) for own in weights])
        for number, (part, _) in enumerate(self.folds):
            rows = np.flatnonzero(self.parts == part)
            own = np.array(weights)[:, number].transpose(2, 0, 1)
            fits[..., rows] = (
                own @ series.table[used[:, None], rows] + lifts[:, number].T[..., None]
            )
        losses = np.nansum((series.restore(fits) - series.y) ** 2 * series.weights, axis=-1)
        scale, place = np.unravel_index(losses.argmin(), losses.shape)
        return fits[scale, place], _STIFFNESSES[place], bool(scale)

    @cached_property
    def _products(self) -> Floats:
        """Of each fold's training rows."""
        count = 1 + max(max(part, *others) for part, others in self.folds)
        each = [self.series.products(np.flatnonzero(self.parts == part)) for part in range(count)]
        return np.array([sum(each[part] for part in others) for _, others in self.folds])


def interpolating(series: Series, stiffness: float, is_log: bool) -> Solution:
    scale = int(is_log and series.may_log)
    used, products = np.arange(TREND_TERMS + len(series.terms)), series.products(slice(None))
    weights = series.solve(products, used, stiffness)
    lift = series.lifts(products, used, weights)[scale]
    levels = lift + weights[:TREND_TERMS, scale] @ series.trend(series.knots)
    return Solution(bool(scale), series.knots, levels, weights[TREND_TERMS:, scale])

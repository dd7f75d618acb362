"""Least squares on a wandering trend and some terms: what filling in and forecasting share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers

# The trend is a constant, a line, and a ramp between each two knots. The ramps are shrunk, which
# makes it a random walk with drift.
RAMPS = 24
LINE, TREND_TERMS = 1, RAMPS + 2
# In rows' worth of evidence.
RAMP_SHRINKAGE, _TERM_SHRINKAGE = 10.0, 0.03


class Solution(NamedTuple):
    """On the scale of the target or its logarithm: a trend through knots, and terms' weights."""

    is_log: bool
    knots: Floats
    levels: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in the order of their dates. `terms` is terms by rows."""

    days: Floats
    terms: Floats
    y: Floats
    weights: Floats
    may_log: bool

    @cached_property
    def span(self) -> float:
        return float(self.days[-1] - self.days[0]) or 1.0

    @cached_property
    def knots(self) -> Floats:
        return np.linspace(0, self.span, RAMPS + 1) + float(self.days[0])

    def trend(self, days: Floats) -> Floats:
        line = (days - self.days[0]) / self.span
        return np.vstack([np.ones(len(days)), line, (line * RAMPS - np.c_[:RAMPS]).clip(0, 1)])

    @cached_property
    def targets(self) -> Floats:
        """The target and perhaps its logarithm, which are the scales to choose between."""
        return np.array([self.y, np.log(self.y)] if self.may_log else [self.y])

    @cached_property
    def centres(self) -> Floats:
        centres: Floats = self.targets.mean(axis=1)
        return centres

    @cached_property
    def table(self) -> Floats:
        """The trend's terms, the others, and last the centred targets, by rows."""
        return np.vstack([self.trend(self.days), self.terms, self.targets - self.centres[:, None]])

    def products(self, rows: Integers | slice, fading: Floats | float = 1.0) -> Floats:
        scaled = self.table[:, rows] * np.sqrt(self.weights[rows] * fading)
        products: Floats = scaled @ scaled.T
        return products

    def solve(self, products: Floats, used: Integers, stiffness: float = RAMP_SHRINKAGE) -> Floats:
        """For a stack of `products`: the weights of the `used` rows of the table, by targets."""
        shrinkage = np.where(used < TREND_TERMS, stiffness, _TERM_SHRINKAGE)
        shrinkage[: LINE + 1] = 1e-9
        moments = products[..., used, -len(self.targets) :]
        weights: Floats = np.linalg.solve(
            products[..., used[:, None], used] + np.diag(shrinkage), moments
        )
        return weights

    def lifts(self, products: Floats, used: Integers, weights: Floats) -> Floats:
        """What to add to each centred fit. Undoing a logarithm would fall short of the mean."""
        lifts = np.broadcast_to(self.centres, (*products.shape[:-2], len(self.targets))).copy()
        if self.may_log:
            explained = np.sum(weights[..., -1] * products[..., used, -1], axis=-1)
            lifts[..., -1] += (products[..., -1, -1] - explained) / products[..., 0, 0] / 2
        return lifts

    def restore(self, fits: Floats) -> Floats:
        """In place, from each scale (the first axis) to the target's own."""
        if self.may_log:
            fits[-1] = np.exp(np.minimum(fits[-1], self.targets[-1].max() + 20))
        return fits

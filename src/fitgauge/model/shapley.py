"""Shapley values: the way from a typical row's prediction to another's, shared among the columns.

A coalition of columns takes the row's own values while the others stay typical. A column's part is
what it adds on joining, averaged over the orders in which the columns could join. This is Baseline
Shapley (Sundararajan and Najmi, 2020). It needs only predictions, so it serves every family, and
shares out interactions, a transformed target and bounds alike.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers

# Of up to this many columns, every coalition is predicted.
_EXACT_COLUMNS = 8
# Of more, orders are drawn, each with its reverse: this many over the root of the columns. One
# such pair is already exact where no three columns interact.
_PAIRS = 40
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Game:
    # From coalitions (columns by cases) and the row of each case, to their predictions.
    predict: Callable[[Flags, Integers], Floats]
    # Columns by rows: where the row is not typical. Nothing else needs a prediction.
    differs: Flags
    # The typical row's prediction.
    base: float
    # How many numbers a row is to the model, which sets how many cases are held at once.
    width: int

    def parts(self) -> Floats:
        """Columns by rows. With the base, a row's parts add up to its prediction."""
        return self._exact() if len(self.differs) <= _EXACT_COLUMNS else self._sampled()

    def _exact(self) -> Floats:
        bits = 1 << np.arange(len(self.differs))
        coalitions = np.arange(2 * bits[-1])
        members = (coalitions & bits[:, None]) > 0
        # A column with its typical value changes nothing by joining.
        same_as = np.bitwise_and(coalitions, (bits @ self.differs)[:, None], dtype=np.intp)
        rows, needed = np.nonzero(same_as == coalitions)
        gains = np.empty(same_as.shape)
        gains[rows, needed] = self._gains(lambda span: members[:, needed[span]], rows)
        parts = _weights(members) @ np.take_along_axis(gains, same_as, axis=1).T
        return np.where(self.differs, parts, 0.0)

    def _sampled(self) -> Floats:
        """The mean of what each column adds, over some orders of joining."""
        (columns, count), orders = self.differs.shape, _orders(len(self.differs))
        turns = np.argsort(orders).T
        rows, order, steps = np.nonzero(self.differs.T[:, orders])
        gains = self._gains(lambda span: turns.take(order[span], axis=1) <= steps[span], rows)
        is_first = np.diff(rows * len(orders) + order, prepend=-1) > 0
        added = np.where(is_first, gains, np.diff(gains, prepend=0.0))
        sums = np.bincount(orders[order, steps] * count + rows, added, self.differs.size)
        return np.divide(sums.reshape(columns, count), len(orders), dtype=np.float64)

    def _gains(self, members: Callable[[slice], Flags], rows: Integers) -> Floats:
        """Each case's prediction less the base. A formula may have no value for a mix: no gain."""
        gains, step = np.empty(len(rows)), max(_BLOCK_CELLS // self.width, 1)
        for span in (slice(first, first + step) for first in range(0, len(rows), step)):
            gains[span] = self.predict(members(span), rows[span]) - self.base
        return np.where(np.isfinite(gains), gains, 0.0)


def cost(columns: int) -> int:
    """The most predictions that it takes to explain a row."""
    if columns <= _EXACT_COLUMNS:
        return 1 << columns
    return 2 * columns * max(round(_PAIRS / math.sqrt(columns)), 1)


@lru_cache(maxsize=1)
def _orders(columns: int) -> Integers:
    """The same for every row, so that no row's parts depend on the others."""
    random = np.random.default_rng(0)
    drawn = [random.permutation(columns) for _ in range(cost(columns) // (2 * columns))]
    return np.vstack([drawn, np.fliplr(drawn)])


def _weights(members: Flags) -> Floats:
    """Columns by coalitions: how each coalition's gain counts towards each column's part."""
    count, sizes = len(members), members.sum(axis=0)
    # The chance that a column joins just after a given coalition of each size.
    chances = np.array([*(1 / (count * math.comb(count - 1, size)) for size in range(count)), 0])
    weights: Floats = np.where(members, chances[sizes - 1], -chances[sizes])
    return weights

"""Looking in the residuals for terms that were not tried.

On a wide table there are too many to try, and a pair may matter where neither column does alone.
"""

import math

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.families.flexible.prior import Prior, TermList
from fitgauge.linalg.axes import Axes

_MOST_PAIRS = 2_000_000
_HIGHEST_POWER = 5


def screen(prior: Prior, axes: Axes, u: Floats, residuals: Floats) -> Prior:
    """Favour each input, curve and pair that follows the residuals beyond all chance."""
    ones = np.ones((1, len(residuals)))
    centred = u - u.mean(axis=1, keepdims=True)
    sizes = _clear_sizes(ones, centred, residuals)[0]

    curved = np.zeros(len(u), dtype=bool)
    numbers = np.flatnonzero(prior.caps > 1)
    before, last = ones, (v := axes.bent(u, numbers))
    for _ in range(2, _HIGHEST_POWER + 1):
        before, last = last, 2 * v * last - before
        found = _clear_sizes(ones, last - last.mean(axis=1, keepdims=True), residuals)[0]
        curved[numbers] |= found > 0
        sizes[numbers] = np.maximum(sizes[numbers], found)

    pairs = _clear_sizes(centred[: _MOST_PAIRS // len(u)], centred, residuals)
    first, second = np.nonzero(pairs * (prior.owners[: len(pairs), None] < prior.owners))
    alone = np.flatnonzero(sizes)
    inputs = np.column_stack([np.append(alone, first), np.append(0 * alone, second)])
    powers = np.ones_like(inputs)
    powers[: len(alone), 1] = 0
    found = np.append(sizes[alone], pairs[first, second])
    return prior.favouring(TermList(inputs, powers), found, np.flatnonzero(curved))


def _clear_sizes(left: Floats, right: Floats, residuals: Floats) -> Floats:
    """The squared weight of each product of a left and a right row; 0 if it could be chance."""
    # Single precision is twice as quick, and ample for a test.
    weighted, right = (left * residuals).astype(np.float32), right.astype(np.float32)
    squares = right * right
    sums = (weighted @ right.T) ** 2
    clear = sums > (2 * math.log(sums.size + 1) + 6) * (weighted**2 @ squares.T)
    lengths = np.outer((left * left).mean(axis=1), squares.sum(axis=1))
    return np.where(clear, sums / lengths**2, 0.0)

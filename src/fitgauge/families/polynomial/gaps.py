"""Whether a polynomial stays sensible where its rows leave a gap, which no fold can show."""

import numpy as np

from fitgauge.arrays import Flags
from fitgauge.linalg.factor import Factor, solve_leading
from fitgauge.linalg.rows import Batch
from fitgauge.validation import thresholds

_ROWS, _STEPS = 16, 7
# A narrower gap, as a share of its column's range, leaves a polynomial no room to stray.
_WIDE = 0.08


def straying_degrees(factor: Factor, sample: Batch, indicators: Flags) -> set[int]:
    """The degrees that, inside some gap, go far past their own values at both of its ends."""
    basis, straying = factor.basis, np.zeros(len(factor.ranks), dtype=bool)
    weights = solve_leading(factor.triangle, factor.ranks)
    allowed = thresholds.OVERSHOOT * np.ptp(sample.y) * basis.y_scale
    for column in np.flatnonzero(~indicators):
        order = np.argsort(sample.x[column], kind="stable")
        values = sample.x[column, order]
        for place in np.flatnonzero(np.diff(values) > _WIDE * np.ptp(values)):
            # The rows on either side, moved across the gap.
            beside = order[max(place + 1 - _ROWS // 2, 0) : place + 1 + _ROWS // 2]
            x = np.repeat(sample.x[:, beside], _STEPS, axis=1)
            x[column] = np.tile(np.linspace(values[place], values[place + 1], _STEPS), len(beside))
            paths = (weights.T @ basis.design(x)[factor.kept]).reshape(-1, len(beside), _STEPS)
            ends = paths[..., [0, -1]]
            beyond = np.maximum(paths.max(2) - ends.max(2), ends.min(2) - paths.min(2))
            straying |= np.median(beyond, axis=1) > allowed
    return set(np.flatnonzero(straying).tolist())

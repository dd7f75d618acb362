"""How far a test score could be from the score on endless rows like the test rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats
from fitgauge.metrics import Scores, correlation, root_mean_square

_FEWEST_UNITS = 5


def student(count: float) -> float:
    """How many standard errors a 95% interval reaches, for a mean of this many values."""
    return 1.96 + 2.4 / (count - 1) + 3 / (count - 1) ** 2


def with_intervals(
    scores: Scores, errors: Floats, y_true: Floats, weights: Floats, units: NDArray[Any] | None
) -> Scores:
    """Add 95% intervals, by the delta method on the logarithms of MSE and of 1 - R².

    `errors` and `y_true` are the scored rows, or a fair sample of them. Rows that share a value in
    `units`, such as a group's, are not independent and count as one.
    """
    members = None if units is None else np.unique(units, return_inverse=True, equal_nan=False)[1]
    count = len(errors) if members is None else int(members.max()) + 1
    if count < _FEWEST_UNITS or not 0 < (size := root_mean_square(errors, weights)) < math.inf:
        return scores

    weights = weights / weights.mean()

    def reach(influence: Floats, if_normal: float) -> float:
        influence = influence * weights
        sums = influence if members is None else np.bincount(members, influence)
        # A few rows seldom show their tails, so assume those of a normal distribution at least.
        variance = max(sums @ sums / len(errors) * count / (count - 1), if_normal) / scores.rows
        return math.exp(student(count) * math.sqrt(variance))

    errors = errors / size
    factor = math.sqrt(reach(errors**2 - 1, 2))
    scores = replace(scores, rmse_interval=(scores.rmse / factor, scores.rmse * factor))
    deviations = y_true - np.average(y_true, weights=weights)
    if math.isnan(scores.r2) or not deviations.any():
        return scores
    deviations /= root_mean_square(deviations, weights)
    factor = reach(errors**2 - deviations**2, 4 * (1 - correlation(errors, deviations) ** 2))
    unexplained = 1 - scores.r2
    return replace(scores, r2_interval=(1 - unexplained * factor, 1 - unexplained / factor))

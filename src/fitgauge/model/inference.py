"""The classical statistics of a least-squares equation: its parameters' tests, and lack of fit."""

import math
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means


@dataclass(frozen=True)
class LackOfFit:
    """The F test of the error between levels against the error among their replicates."""

    f: float
    # Of the numerator and of the denominator.
    degrees_of_freedom: tuple[int, int]
    p_value: float


def confidence_intervals(
    values: dict[str, float], errors: dict[str, float], freedom: float
) -> dict[str, tuple[float, float]]:
    from scipy.special import stdtrit

    reach = float(stdtrit(freedom, 0.975))
    return {k: (v - reach * errors[k], v + reach * errors[k]) for k, v in values.items()}


def p_values(
    values: dict[str, float], errors: dict[str, float], freedom: float
) -> dict[str, float]:
    from scipy.special import stdtr

    ratios = np.divide([*values.values()], [errors[name] for name in values])
    return dict(zip(values, (2 * stdtr(freedom, -np.abs(ratios))).tolist(), strict=True))


def lack_of_fit(
    levels: Integers, residuals: Floats, weights: Floats, parameters: int
) -> LackOfFit | None:
    """`levels` numbers the rows' levels from 0. None without replicates, or levels to spare."""
    count = int(levels.max()) + 1
    between, within = count - parameters, len(levels) - count
    if min(between, within) < 1:
        return None
    scaled = residuals / (np.abs(residuals).max() or 1.0)
    means = group_means(levels, scaled, weights)[levels]
    ratio = float(weights @ means**2 / between / (weights @ (scaled - means) ** 2 / within))
    if not (math.isfinite(ratio) and ratio < 1e20):  # The replicates are copies.
        return None
    from scipy.special import fdtrc

    return LackOfFit(ratio, (between, within), float(fdtrc(between, within, ratio)))

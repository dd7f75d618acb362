"""Prediction intervals: the classical ones, or ones calibrated on held-out errors."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers, group_means
from fitgauge.data.weights import Weighting
from fitgauge.errors import FitgaugeError
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.axes import learn_axes, skewness
from fitgauge.linalg.rows import Batch
from fitgauge.metrics import root_mean_square, standard_deviation
from fitgauge.predictor.interface import Predictor
from fitgauge.validation.comparison import exceeds_chance
from fitgauge.validation.noise import SIZE_VARIANCE, noise_rule

# With fewer held-out errors, their own quantiles are less sure than the normal distribution's.
_FEWEST_ERRORS = 40
_MOST_INPUTS = 60
_SCORES = np.linspace(-4, 4, 41)
_SHARES = np.array([NormalDist().cdf(score) for score in _SCORES])


@dataclass(frozen=True, eq=False)
class Calibration:
    """An error is `exp(weights @ terms)` times a draw from the distribution in `quantiles`.

    The terms' inputs are the model's and, last, its prediction. Each quantile goes with one of
    `scores`, the same quantile of the standard normal distribution.
    """

    basis: FlexibleBasis
    weights: Floats
    scores: Floats
    quantiles: Floats
    # Where the noise grows with the prediction, errors are also divided by this weight's root.
    growth: Weighting | None = None

    def sizes(self, x: Floats, predicted: Floats) -> Floats:
        sizes: Floats = np.exp(self.weights @ self.basis.design(np.vstack([x, predicted])))
        return sizes / np.sqrt(self.growth.of_predictions(predicted)) if self.growth else sizes

    def quantile(self, share: float) -> float:
        """Past the errors seen, the tail goes on as a normal one would."""
        score = NormalDist().inv_cdf(share)
        seen = min(max(score, self.scores[0]), self.scores[-1])
        middle, end = np.interp([0, seen], self.scores, self.quantiles)
        return float(end if seen == score else middle + (end - middle) * score / seen)


def calibrate(
    predictor: Predictor, rows: Batch, held_out: Floats, indicators: Flags, levels: Integers | None
) -> Calibration | None:
    """None where the classical intervals hold, or the rows are too few to do better."""
    x, y, is_plain = rows.x, rows.y, predictor.is_least_squares
    if len(y) < 3:
        return None
    variances = 1.0 if rows.weights is None else 1 / rows.weights
    errors = (y - held_out) / np.sqrt(variances + predictor.leverages(x))
    growth = noise_rule(held_out, errors) if rows.weights is None else None
    if growth and root_mean_square(errors) > 1e-7 * standard_deviation(y):
        errors *= np.sqrt(growth.of_predictions(held_out))
    else:
        growth = None
    # Where the noise grows, only the larger half of a few rows tells how far.
    count = _erring_levels(levels, errors) or len(y) // 2 * bool(growth and len(y) < _FEWEST_ERRORS)
    freedom = max(count - predictor.parameters, 2) if count else 0
    if is_plain and len(y) < _FEWEST_ERRORS and not freedom:
        return None
    unit = root_mean_square(errors)
    if not 0 < unit < math.inf or (is_plain and not growth and unit < 1e-7 * standard_deviation(y)):
        return None
    errors /= unit
    inputs = np.vstack([x, held_out])
    basis = _size_basis(inputs, np.append(indicators, False), np.abs(errors))
    design, sizes = basis.design(inputs), np.abs(errors)
    # A few rows that have shown the noise's growth have nothing more to tell of its shape.
    penalty = 1e6 if growth and len(y) < _FEWEST_ERRORS else max(3, len(design) / 2)
    penalties = np.append(0, np.full(len(design) - 1, penalty))
    projection = np.asarray(np.linalg.solve(design @ design.T + np.diag(penalties), design))
    leverages = np.einsum("ij,ij->j", design, projection)

    excess = sizes / sizes.mean() - 1
    unevenness, terms = (design @ excess) @ (projection @ excess), max(leverages.sum() - 1, 0)
    even = unevenness < SIZE_VARIANCE * (terms + 3.5 * math.sqrt(2 * terms) + 3)
    may_be_classical = is_plain and even and not (freedom or growth)
    if may_be_classical and _look_normal(errors) and unit < 1.2 * _noise(predictor):
        return None

    weights, unseen_logs = _log_sizes(sizes, design, projection, leverages)
    standard = errors * np.exp(-unseen_logs)
    seen = np.minimum(_SHARES, 1 - _SHARES) * (len(y) + 1) >= 0.5
    quantiles = np.quantile(standard, _SHARES[seen], method="weibull")
    if freedom:
        from scipy.special import stdtrit

        # A few levels or rows seldom show their tails, and a new level has an error of its own.
        seen = np.abs(_SCORES) <= 3
        quantiles = stdtrit(freedom, _SHARES[seen]) * root_mean_square(standard)
    return Calibration(basis, weights, _SCORES[seen], quantiles * unit, growth)


def _log_sizes(
    sizes: Floats, design: Floats, projection: Floats, leverages: Floats
) -> tuple[Floats, Floats]:
    """A gamma regression of the errors' sizes: its weights, and each row's fit without that row.

    Its rows' weights are constant, so one projection serves every step.
    """
    logs = np.full(len(sizes), math.log(sizes.mean()))
    for _ in range(8):
        working = logs + np.minimum(sizes * np.exp(-logs) - 1, 6)
        weights = projection @ working
        logs = weights @ design
    return weights, logs - (working - logs) * leverages / (1 - leverages)


def _erring_levels(levels: Integers | None, errors: Floats) -> int:
    """How many levels there are, if they are few and the rows of each err together; else 0."""
    if levels is None:
        return 0
    members = np.unique(levels, return_inverse=True)[1]
    means = group_means(members, errors)
    shared, count, within = means[members], len(means), len(errors) - len(means)
    ratio = (shared @ shared / count) / ((errors - shared) @ (errors - shared) / max(within, 1))
    return count if count < _FEWEST_ERRORS and exceeds_chance(float(ratio), count, within) else 0


def reach(
    predictor: Predictor, calibration: Calibration | None, level: float
) -> tuple[float, float]:
    """How far the interval's ends lie from the prediction, in units of an error's size."""
    if isinstance(level, bool) or not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise FitgaugeError(f"The level must lie between 0 and 1, such as 0.95, not {level!r}.")
    tail = (1 - float(level)) / 2
    if calibration:
        # A biased model's errors can all have one sign, but an interval holds its prediction.
        return min(calibration.quantile(tail), 0), max(calibration.quantile(1 - tail), 0)
    from scipy.special import stdtrit

    if predictor.rows <= predictor.parameters:
        raise FitgaugeError(
            f"The model has as many terms as it had rows ({predictor.rows:,}), so nothing is known "
            "of its errors. Fit a lower degree, or bring more rows."
        )
    half = -float(stdtrit(predictor.rows - predictor.parameters, tail)) * _noise(predictor)
    return -half, half


def _noise(predictor: Predictor) -> float:
    rows = predictor.rows
    return predictor.rmse * math.sqrt(rows / max(rows - predictor.parameters, 1))


def _size_basis(inputs: Floats, indicators: Flags, sizes: Floats) -> FlexibleBasis:
    """A cubic in the prediction, and a parabola in each input that bears most on the sizes."""
    spread = learn_axes(inputs, indicators)
    u = spread.axes.straight(inputs)
    bearing = np.nan_to_num(np.abs(u @ (sizes - sizes.mean())) / u.std(axis=1), posinf=0)
    bearing[-1] = np.inf
    chosen = np.sort(np.argsort(-bearing, kind="stable")[:_MOST_INPUTS]).tolist()
    terms = [(0, 0)] + [
        (j, power)
        for power, among in ((1, chosen), (2, chosen), (3, chosen[-1:]))
        for j in among
        if spread.distinct[j] > power
    ]
    columns, powers = (np.column_stack([part, 0 * part]) for part in np.array(terms).T)
    return FlexibleBasis(spread.axes, TargetScale("same", 0, 0, 1), columns, powers)


def _look_normal(errors: Floats) -> bool:
    """Jarque and Bera's test, at about 0.5%."""
    centred = errors - errors.mean()
    excess = np.mean(centred**4) / np.mean(centred**2) ** 2 - 3
    return bool(len(errors) * (skewness(errors) ** 2 + excess**2 / 4) / 6 < 16)

"""MSE, RMSE and R². Each takes the prediction first, unlike scikit-learn's."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgauge.arrays import (
    Floats,
    as_vector,
    as_weights,
    check_finite,
    check_labels,
    check_lengths,
    is_constant,
)
from fitgauge.errors import FitgaugeError

# Small enough to stay in cache, and for BLAS to leave its threads asleep.
_BLOCK = 10_000
_ONES = np.ones(_BLOCK)


@dataclass(frozen=True)
class Scores:
    """How well a model predicts some rows. `r2` is NaN where their target is constant."""

    rows: int
    mse: float
    rmse: float
    r2: float
    # 95% intervals, as (low, high). Only test scores have them.
    rmse_interval: tuple[float, float] | None = None
    r2_interval: tuple[float, float] | None = None
    # The mean absolute error.
    mae: float = math.nan

    @classmethod
    def of(cls, errors: "Stats", target: "Stats") -> "Scores":
        scores = cls.from_spread(target.rows, errors.root_mean_square, target.spread)
        return replace(scores, mae=errors.mean_size)

    @classmethod
    def of_rows(cls, predicted: Floats, actual: Floats, weights: Floats | None = None) -> "Scores":
        errors, spread = predicted - actual, Stats.of(actual, weights).spread
        scores = cls.from_spread(len(actual), root_mean_square(errors, weights), spread)
        return replace(scores, mae=_mean_size(errors, weights))

    @classmethod
    def from_spread(cls, rows: int, error: float, spread: float) -> "Scores":
        """From the RMSE and the target's standard deviation."""
        ratio = error / spread if spread else math.nan
        return cls(rows, error * error, error, 1 - ratio * ratio)

    def with_mae_of(self, errors: Floats, weights: Floats | None) -> "Scores":
        """From the errors on these rows. Those on a fair sample of them give an estimate."""
        size = root_mean_square(errors, weights)
        return replace(self, mae=_mean_size(errors, weights) / size * self.rmse if size else 0.0)


@dataclass(frozen=True)
class Stats:
    """Of values that come in chunks. Roots are kept instead of squares, which could overflow."""

    rows: int = 0
    # The sum of the rows' weights, which is their number if they have none.
    weight: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    # The mean absolute value, which only `of_errors` works out.
    mean_size: float = 0.0

    @classmethod
    def of_errors(cls, errors: Floats, weights: Floats | None) -> "Stats":
        return replace(cls.of(errors, weights), mean_size=_mean_size(errors, weights))

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Stats":
        if not len(values):
            return cls()
        total = len(values) if weights is None else float(weights.sum())
        if is_constant(values):
            return cls(len(values), total, float(values[0]), 0.0)
        mean = values.mean() if weights is None else weights / total @ values
        return cls(len(values), total, float(mean), standard_deviation(values, weights))

    def merge(self, later: "Stats") -> "Stats":
        if not (self.rows and later.rows):
            return self if self.rows else later
        weight, step = self.weight + later.weight, later.mean - self.mean
        first, second = math.sqrt(self.weight / weight), math.sqrt(later.weight / weight)
        spread = math.hypot(first * self.spread, second * later.spread, first * second * step)
        size = first**2 * self.mean_size + second**2 * later.mean_size
        return Stats(self.rows + later.rows, weight, self.mean + step * second**2, spread, size)

    @property
    def root_mean_square(self) -> float:
        return math.hypot(self.mean, self.spread)


def mse(y_predicted: Any, y_true: Any, weights: Any = None) -> float:
    """Mean squared error. The prediction comes first, unlike in scikit-learn.

    >>> mse(y_predicted=[3, 4, 4, 5], y_true=[1, 3, 5, 7])
    2.5
    """
    return _checked_mse(y_predicted, y_true, weights)[0]


def rmse(y_predicted: Any, y_true: Any, weights: Any = None) -> float:
    """Root mean squared error, in the target's units. The prediction comes first.

    >>> rmse(y_predicted=[4, 5], y_true=[1, 2])
    3.0
    """
    return _root(*_checked_mse(y_predicted, y_true, weights))


def rsq(y_predicted: Any, y_true: Any, weights: Any = None) -> float:
    """R², which is `1 - mse / variance of y_true`. It is never clipped, so it can be negative.

    The prediction comes first, unlike in scikit-learn, and R² is not symmetric: use keywords.

    >>> round(rsq(y_predicted=[3, 4, 4, 5], y_true=[1, 3, 5, 7]), 12)
    0.5
    """
    square, predicted, truth, weights = _checked_mse(y_predicted, y_true, weights)
    error, spread = _root(square, predicted, truth, weights), standard_deviation(truth, weights)
    if not spread:
        raise FitgaugeError(
            "R² is undefined because y_true is constant (every value is "
            f"{truth[_heaviest(weights)]:g}), so there is no variance to explain. Use mse or rmse "
            "for these rows."
        )
    return Scores.from_spread(len(truth), error, spread).r2


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    return _root(_moments(values, 0.0, weights)[0], values, 0.0, weights)


def standard_deviation(values: Floats, weights: Floats | None = None) -> float:
    # A guess at the mean saves a pass. Where it is far off, or rounding shows, go again.
    guess = float(values[:: len(values) // 256 + 1].mean(dtype=np.float64))
    square, shift = _moments(values, guess, weights, with_mean=True)
    if 1e-280 < square < math.inf and 2 * shift * shift < square:
        return math.sqrt(square - shift * shift)
    # From one of the values, so that a constant's spread is exactly zero.
    deviations = values.astype(np.float64) - float(values[_heaviest(weights)])
    return root_mean_square(deviations - np.average(deviations, weights=weights), weights)


def rounding_mse(spread: float, mean: float) -> float:
    """For such a target, errors below this may be rounding, perhaps in single precision."""
    rounding = 1e-6 * spread + 1e-14 * abs(mean)
    return rounding * rounding


def correlation(a: Floats, b: Floats) -> float:
    """Pearson's, or 0 if either does not vary."""
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / math.sqrt(a @ a) / math.sqrt(b @ b)) if a.any() and b.any() else 0.0


def _mean_size(values: Floats, weights: Floats | None) -> float:
    return float(np.average(np.abs(values), weights=weights))


def _vector(values: Any, name: str) -> Floats:
    """Single precision is widened a block at a time, which is quicker than all at once."""
    is_single = type(values) is np.ndarray and values.dtype == np.float32 and values.ndim == 1
    return values if is_single and len(values) else as_vector(values, name)


def _heaviest(weights: Floats | None) -> int:
    return 0 if weights is None else int(weights.argmax())


def _checked_mse(
    y_predicted: Any, y_true: Any, weights: Any
) -> tuple[float, Floats, Floats, Floats | None]:
    """Also gives the three as arrays."""
    predicted, truth = _vector(y_predicted, "y_predicted"), _vector(y_true, "y_true")
    check_lengths(y_predicted=len(predicted), y_true=len(truth))
    check_labels(y_predicted, y_true, weights)
    if weights is not None:
        weights = as_weights(weights, len(truth), "weights")
        # Only their ratios matter, and sums of extreme ones would leave the range of floats.
        weights = weights if 1e-9 < (top := weights.max()) < 1e9 else weights / top
    error = _moments(predicted, truth, weights)[0]
    if not math.isfinite(error):  # Any NaN or infinity shows in the sum, so look only then.
        check_finite(predicted, "y_predicted")
        check_finite(truth, "y_true")
    return error, predicted, truth, weights


@np.errstate(all="ignore")
def _moments(
    values: Floats, centre: Floats | float, weights: Floats | None, with_mean: bool = False
) -> tuple[float, float]:
    """The mean square and the mean of the differences, in float64 whatever the values' width."""
    squares = total = 0.0
    for start in range(0, len(values), _BLOCK):
        span = slice(start, start + _BLOCK)
        other = centre if isinstance(centre, float) else centre[span].astype(np.float64, copy=False)
        differences = values[span].astype(np.float64, copy=False) - other
        weighted = differences if weights is None else differences * weights[span]
        squares += float(np.dot(weighted, differences))
        total += float(np.dot(weighted, _ONES[: len(weighted)])) if with_mean else 0.0
    count = len(values) if weights is None else weights.sum()
    return float(squares / count), float(total / count)


def _root(square: float, values: Floats, centre: Floats | float, weights: Floats | None) -> float:
    """Of the mean square of these differences."""
    if 1e-280 < square < math.inf:
        return math.sqrt(square)
    # The squares left the range of floats, though their root may be well inside it.
    differences = values.astype(np.float64) - centre
    if weights is not None:
        differences *= np.sqrt(weights / weights.mean())
    largest = float(np.abs(differences).max())
    if not 0 < largest < math.inf:
        return largest
    return largest * math.sqrt(_moments(differences / largest, 0.0, None)[0])

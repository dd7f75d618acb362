"""MSE, RMSE and R². Each takes the prediction first, unlike scikit-learn's."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, as_vector, check_labels, check_lengths
from fitgauge.errors import FitgaugeError


@dataclass(frozen=True)
class Scores:
    """How well a model predicts some rows. `r2` is NaN where their target is constant."""

    rows: int
    mse: float
    rmse: float
    r2: float

    @classmethod
    def from_rmse(cls, error: float, y_true: Floats) -> "Scores":
        spread = standard_deviation(y_true)
        ratio = error / spread if spread else math.nan
        return cls(len(y_true), error * error, error, 1 - ratio * ratio)


def mse(y_predicted: Any, y_true: Any) -> float:
    """Mean squared error. The prediction comes first, unlike in scikit-learn.

    >>> mse(y_predicted=[3, 4, 4, 5], y_true=[1, 3, 5, 7])
    2.5
    """
    errors, _ = _errors(y_predicted, y_true)
    return _mean_square(errors)


def rmse(y_predicted: Any, y_true: Any) -> float:
    """Root mean squared error, in the target's units. The prediction comes first.

    >>> rmse(y_predicted=[4, 5], y_true=[1, 2])
    3.0
    """
    errors, _ = _errors(y_predicted, y_true)
    return root_mean_square(errors)


def rsq(y_predicted: Any, y_true: Any) -> float:
    """R², which is `1 - mse / variance of y_true`. It is never clipped, so it can be negative.

    The prediction comes first, unlike in scikit-learn, and R² is not symmetric: use keywords.

    >>> round(rsq(y_predicted=[3, 4, 4, 5], y_true=[1, 3, 5, 7]), 12)
    0.5
    """
    errors, truth = _errors(y_predicted, y_true)
    r2 = Scores.from_rmse(root_mean_square(errors), truth).r2
    if math.isnan(r2):
        raise FitgaugeError(
            f"R² is undefined because y_true is constant (every value is {truth[0]:g}), so "
            "there is no variance to explain. Use mse or rmse for these rows."
        )
    return r2


def root_mean_square(values: Floats) -> float:
    square = _mean_square(values)
    if 1e-280 < square < math.inf:
        return math.sqrt(square)
    # The squares left float64's range, though their root may be well inside it.
    largest = float(np.abs(values).max())
    return (
        largest * math.sqrt(_mean_square(values / largest)) if 0 < largest < math.inf else largest
    )


def standard_deviation(values: Floats) -> float:
    # Measuring from a member makes a constant's spread exactly zero.
    centred = values - values[0]
    centred -= centred.mean()
    return root_mean_square(centred)


def _mean_square(values: Floats) -> float:
    # einsum needs no temporary array and, unlike a dot product, wakes no BLAS threads.
    return float(np.einsum("i,i->", values, values)) / len(values)


def _errors(y_predicted: Any, y_true: Any) -> tuple[Floats, Floats]:
    predicted, truth = as_vector(y_predicted, "y_predicted"), as_vector(y_true, "y_true")
    check_lengths(y_predicted=len(predicted), y_true=len(truth))
    check_labels(y_predicted, y_true)
    return predicted - truth, truth

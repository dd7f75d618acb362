"""What a model was trained to make small, which is what it is then compared on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitgauge.arrays import Floats


@dataclass(frozen=True)
class Loss:
    kind: Literal["squared", "absolute", "quantile", "huber", "tweedie"]
    # The quantile, the error at which Huber's loss turns straight, or Tweedie's power.
    parameter: float = 0.5

    @property
    def name(self) -> str:
        if self.kind == "tweedie":
            usual = {1.0: "Poisson deviance", 2.0: "gamma deviance"}
            return usual.get(self.parameter, f"Tweedie deviance (power {self.parameter:g})")
        return {
            "squared": "MSE",
            "absolute": "mean absolute error",
            "quantile": f"pinball loss (quantile {self.parameter:g})",
            "huber": f"Huber loss (delta {self.parameter:.3g})",
        }[self.kind]

    def by_row(self, predicted: Floats, actual: Floats) -> Floats:
        errors = predicted - actual
        if self.kind == "squared":
            return errors**2
        if self.kind == "absolute":
            return np.abs(errors)
        if self.kind == "quantile":
            return errors * ((errors > 0) - self.parameter)
        if self.kind == "huber":
            curved = np.minimum(np.abs(errors), self.parameter)
            return curved * (np.abs(errors) - curved / 2)
        return _deviance(predicted, actual, self.parameter)

    def best_constant(self, actual: Floats, weights: Floats) -> float:
        """For Huber's loss the median, which is close to it."""
        if self.kind in ("squared", "tweedie"):
            return float(np.average(actual, weights=weights))
        order, share = np.argsort(actual), self.parameter if self.kind == "quantile" else 0.5
        below = np.cumsum(weights[order])
        return float(actual[order[np.searchsorted(below, share * below[-1])]])


SQUARED = Loss("squared")


def _deviance(predicted: Floats, actual: Floats, power: float) -> Floats:
    from scipy.special import xlogy

    # A rival may predict zero or less, and a forest does predict zero. That is costly, not endless.
    mean = np.maximum(predicted, 1e-6 * np.abs(actual).mean())
    if power == 1:
        half = xlogy(actual, actual / mean) - actual + mean
    elif power == 2:
        half = np.log(mean / actual) + actual / mean - 1
    else:
        low, high = 1 - power, 2 - power
        half = np.maximum(actual, 0) ** high / (low * high) - actual * mean**low / low
        half += mean**high / high
    return np.asarray(2 * half)

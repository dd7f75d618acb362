"""The simplest equation that is as good as the best: each parameter must pay for itself."""

import math

from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.training import TrainingSet


def cost(mse: float, parameters: float, training: TrainingSet) -> float:
    """The logarithm of the error that a model could remove, plus a price for each parameter."""
    evidence = training.evidence
    price = max(thresholds.ROWS_PER_PARAMETER / evidence, thresholds.LEAST_GAIN)
    # Level means err by chance too, however well a curve may happen to hit them.
    least = training.pure_mse * evidence / len(training.rows) / 2
    removable = max(mse - training.pure_mse, least, training.rounding_mse, math.ulp(0.0))
    return math.log(removable) + price * parameters


def counted_parameters(candidate: Candidate, training: TrainingSet) -> float:
    """A straight line counts one fewer, so that it wins a tie with a curve of its own size."""
    is_line = candidate.linear and candidate.size == len(training.encoding.inputs) + 1
    return candidate.size - is_line

"""The simplest equation that is as good as the best: each parameter must pay for itself."""

import math

from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.training import TrainingSet


def cost(mse: float, parameters: float, training: TrainingSet) -> float:
    """The logarithm of the error that a model could remove, plus a price for each parameter."""
    # Level means err by chance too, however well a curve may happen to hit them.
    least = training.pure_mse * training.evidence / len(training.rows) / 2
    removable = max(mse - training.pure_mse, least, training.rounding_mse, math.ulp(0.0))
    return math.log(removable) + min(_chance(training), thresholds.HIGHEST_PRICE) * parameters


def candidate_cost(candidate: Candidate, mse: float, training: TrainingSet) -> float:
    """A straight line gets a start, so that it wins a tie with a curve of its own size."""
    is_line = candidate.linear and candidate.size == len(training.encoding.inputs) + 1
    return cost(mse, candidate.size, training) - is_line * _chance(training)


def sure_gain(short: Candidate, doubt: float, training: TrainingSet) -> float:
    """The gain that a long model needs over a short equation, given the gain's standard error."""
    rows, r2 = thresholds.EVIDENT_R2[-1]
    if training.rows.distinct < rows and short.validation and short.validation.r2 >= r2:
        return thresholds.FEW_ROWS_GAIN
    # A long model's search has seen the folds, which their spread does not show.
    doubt = max(doubt, thresholds.CHANCE_ROWS / training.evidence)
    return max(short.margin, thresholds.LONG_MODEL_GAIN + min(doubt, thresholds.MATERIAL_GAIN))


def _chance(training: TrainingSet) -> float:
    return max(thresholds.ROWS_PER_PARAMETER / training.evidence, thresholds.LEAST_GAIN)

"""What a verdict rests on, in one shape for `fit`, `diagnose` and `check`."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from fitgauge.arrays import Floats
from fitgauge.metrics import Scores, correlation
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.losses import SQUARED, Loss


class StandIn(NamedTuple):
    """Where no relative can be tried: two errors on the folds, to read the training error by."""

    reference_mse: float
    neighbours_mse: float


@dataclass(frozen=True, kw_only=True)
class Evidence:
    # The judged model, as it reads at the start of a sentence: "Degree 3", "The model".
    name: str
    train: Scores
    validation: Scores | None
    test: Scores | None
    # The best of its own family, and the best of the others.
    relative: Comparison | None = None
    reference: Comparison | None = None
    # These four are as in `SearchResult`.
    compared_with: str | None = None
    obstacle: str | None = None
    untried: str | None = None
    is_outscored: bool = False
    learning_curve: LearningCurve | None = None
    # Errors below this are rounding, and count as equal.
    rounding_mse: float = 0.0
    # These two are as in `Candidate`.
    nonparametric: bool = False
    linear: bool = False
    loss: Loss = SQUARED
    # Whether it is nonparametric, and misses the level of later rows than it learned from.
    lags: bool = False
    # How far its predictions for unseen rows stray, by `overreach`.
    overreach: float = 0.0
    # Against one number for all rows, where that is in question; and whether the reference surely
    # beats that number.
    constant: Comparison | None = None
    has_signal: bool = False
    stand_in: StandIn | None = None

    def with_stand_in(self, stand_in: StandIn) -> "Evidence":
        compared_with = "fitgauge's reference models"
        return replace(self, stand_in=stand_in, compared_with=compared_with, obstacle=None)


def overreach(predicted: Floats, actual: Floats) -> float:
    """By how many standard errors predictions for unseen rows stray too far from their mean.

    Learned noise makes them stray too far. Averaging, as in a forest, makes this negative.
    """
    return correlation(predicted, predicted - actual) * math.sqrt(len(actual))

"""What a verdict rests on, in one shape for every route."""

import math
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.metrics import Scores
from fitgauge.validation.learning import LearningCurve


@dataclass(frozen=True, kw_only=True)
class Rival:
    """Another model, scored on the same unseen rows as the one being judged."""

    # As it reads inside a sentence: "degree 2", "max_depth=4".
    name: str
    simpler: bool
    # Infinite if the judged model is too flexible to be validated at all.
    own_mse: float
    mse: float
    # The share of `own_mse` that the rival does without, and its standard error.
    gain: float
    gain_error: float
    # How much closer the judged model is to its training rows, as a share of the rival's error.
    absorbed: float = 0.0
    # Whether a more flexible rival is closer to the training rows than chance would bring it.
    beyond_noise: bool = False
    # Which rows the errors are from, and any qualification to follow the figures.
    scored_on: str = "validation"
    caveat: str = ""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    # The judged model, as it reads at the start of a sentence: "Degree 3", "The model".
    name: str
    train: Scores
    validation: Scores | None
    test: Scores | None
    # The best of its own family, then any others on the same side that can vouch for that one.
    relatives: tuple[Rival, ...] = ()
    # The best of another family.
    outsider: Rival | None = None
    # What it was compared with, to end "does about as well as ...". None if nothing could be.
    compared_with: str | None = None
    # Why no verdict can be given unless a rival wins, and the way out.
    obstacle: str | None = None
    learning_curve: LearningCurve | None = None
    # Errors below this are rounding, and count as equal.
    rounding_mse: float = 0.0
    # Whether one fold's far-out rows cause most of the validation error.
    unsteady: bool = False
    # A more flexible relative that was out of reach: "a higher degree".
    untried: str | None = None
    # Whether it is one of `fit`'s degrees, for which `absorbed` is what the extra terms cost.
    own_model: bool = False
    # Whether its family can follow any pattern, given rows enough, as trees and neighbours can.
    bends_freely: bool = False
    # Whether its predictions for unseen rows stray too little from their mean, not too far.
    cautious: bool = False


def measure_gain(own: Floats, other: Floats) -> tuple[float, float]:
    """The gain and its standard error, from two models' squared errors summed by fold or by row.

    The jackknife makes a gain that rests on a single far-out row an uncertain one.
    """
    if not own.sum() > 0:
        return 0.0, 0.0
    gain, count = float(1 - other.sum() / own.sum()), len(own)
    rest = own.sum() - own
    if count < 2 or not (rest > 0).all():
        return gain, math.inf
    return gain, math.sqrt((count - 1) * np.var((other.sum() - other) / rest))

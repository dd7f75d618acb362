"""The one comparison of two candidates: how much less error one has, and how sure that is."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.losses import SQUARED, Loss
from fitgauge.validation.score_intervals import student
from fitgauge.validation.thresholds import GLARING_GAIN, MATERIAL_GAIN, SLIGHT_GAIN
from fitgauge.validation.training import TrainingSet


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """A rival and the model that it challenges, scored on the same unseen rows."""

    rival: Candidate
    simpler: bool
    # Infinite if the challenged model is too flexible to be validated at all.
    own_mse: float
    mse: float
    # The share of its loss that the rival does without, and that share's standard error.
    gain: float
    gain_error: float
    # How many rows both were scored on.
    rows: int
    # How many sets of folds this is the middle result of.
    repeats: int = 1
    # The loss that the challenged model was trained for, and the two models' means of it.
    loss: Loss = SQUARED
    losses: tuple[float, float] = (math.nan, math.nan)
    # How many independent pieces those rows make, where groups or copies join them.
    units: float = math.inf

    @property
    def interval(self) -> tuple[float, float]:
        """For the gain, at 95%. It is even on the logarithm of the two losses' ratio."""
        ratio = max(1 - self.gain, math.ulp(1.0))
        reach = student(max(self.units, 2)) * self.gain_error / ratio
        factor = math.exp(min(reach, 100))
        return 1 - ratio * factor, 1 - ratio / factor

    @property
    def is_sure(self) -> bool:
        return self.gain > student(max(self.units, 2)) * self.gain_error

    @property
    def is_clear(self) -> bool:
        """Whether the gain is material, and surely more than slight."""
        return self.gain >= max(MATERIAL_GAIN, SLIGHT_GAIN + 2 * self.gain_error)


def compare(own: Candidate, rival: Candidate, training: TrainingSet) -> Comparison:
    assert rival.validation
    data, rounding_mse = training.data, training.rounding_mse
    result = partial(Comparison, rival=rival, simpler=rival.size < own.size, loss=own.loss)
    if own.validation is None:
        rows = rival.validation.rows
        return result(own_mse=math.inf, mse=rival.mse, gain=1, gain_error=0, rows=rows)
    shared, *predictions = own.held_out.shared_with(rival.held_out)
    actual, weights = data.dataset.target.values[shared], data.dataset.weights_of(shared)
    losses = [(predicted - actual) ** 2 * weights for predicted in predictions]
    own_mse, mse = (float(loss.sum() / weights.sum()) for loss in losses)
    rows = len(shared)
    if own.validation.rows == rival.validation.rows:  # Then their scores are from all these rows.
        own_mse, mse, rows = own.validation.mse, rival.validation.mse, own.validation.rows
    means, floor = (own_mse, mse), rounding_mse
    if own.loss != SQUARED and own_mse > rounding_mse:
        losses = [own.loss.by_row(predicted, actual) * weights for predicted in predictions]
        means = float(losses[0].sum() / weights.sum()), float(losses[1].sum() / weights.sum())
        floor = 0.0
    if (units := data.split.units_of(shared)) is not None:
        members = np.unique(units, return_inverse=True)[1]
        losses = [np.bincount(members, loss).astype(np.float64) for loss in losses]
    error = gain_error(*losses) * math.sqrt(min(len(shared) / rows, 1) if units is None else 1)
    result = partial(result, own_mse=own_mse, mse=mse, losses=means, units=len(losses[0]))
    return result(gain=gain(*means, floor), gain_error=error, rows=rows)


def gain(own_mse: float, rival_mse: float, rounding_mse: float) -> float:
    least = max(rounding_mse, math.ulp(0.0))
    return 1 - max(rival_mse, least) / max(own_mse, least)


def gain_error(own: Floats, rival: Floats) -> float:
    """From two models' losses, summed by row, by group or by fold.

    The jackknife makes a gain that rests on a single far-out row an uncertain one.
    """
    rest = own.sum() - own
    if len(own) < 2 or not (rest > 0).all():
        return math.inf
    return math.sqrt((len(own) - 1) * np.var((rival.sum() - rival) / rest))


def fails_only_once(own: Floats, rival: Floats) -> bool:
    """From losses by row or by fold: whether, but for its worst, a model is far the better."""
    worst = own.argmax()
    own_rest, rival_rest = (float(np.delete(losses, worst).sum()) for losses in (own, rival))
    return len(own) >= 3 and gain(rival_rest, own_rest, 0) >= GLARING_GAIN


def exceeds_chance(ratio: float, numerator: float, denominator: float) -> bool:
    """The F test at 1%, for these degrees of freedom, by Paulson's approximation."""
    if denominator < 1 or not ratio > 0:
        return False
    first, second, root = 2 / (9 * numerator), 2 / (9 * denominator), min(ratio, 1e30) ** (1 / 3)
    return bool((1 - second) * root - (1 - first) > 2.33 * math.sqrt(first + second * root**2))

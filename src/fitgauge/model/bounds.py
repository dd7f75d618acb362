"""A floor or a ceiling that the target evidently cannot pass."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, evenly_spread
from fitgauge.linalg.rows import HELD_OUT_ROWS
from fitgauge.metrics import Scores
from fitgauge.predictor.notation import Statement
from fitgauge.tables.categories import number_label
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, HeldOut
from fitgauge.validation.training import TrainingSet


class Bounds(NamedTuple):
    floor: float = -math.inf
    ceiling: float = math.inf

    @classmethod
    def of(cls, training: TrainingSet) -> "Bounds":
        """Zero if the target is never negative, or an extreme at which the rows pile up."""
        if training.settings.textbook:
            return cls()
        data = training.data
        low, high = data.stats.train.target_ends
        rows = data.split.train[evenly_spread(len(data.split.train), HELD_OUT_ROWS)]
        y = data.dataset.target.values[rows]
        floor = low if _piles_up(y, low) else 0.0 if low >= 0 else -math.inf
        return cls(floor, high if _piles_up(y, high) else math.inf)

    def beyond(self, reach: tuple[float, float]) -> "Bounds":
        """Only those that a predictor of this reach could pass."""
        floor = self.floor if reach[0] < self.floor else -math.inf
        return Bounds(floor, self.ceiling if reach[1] > self.ceiling else math.inf)

    def hold(self, values: Floats) -> None:
        """In place. NaN stays NaN."""
        if self.floor > -math.inf:
            np.maximum(values, self.floor, out=values)
        if self.ceiling < math.inf:
            np.minimum(values, self.ceiling, out=values)

    def around(self, statement: Statement) -> Statement:
        terms = list(statement.terms)
        for function, bound in zip(("max", "min"), self, strict=True):
            if math.isfinite(bound):
                terms[0] = f"{function}({number_label(bound)}, {terms[0]}"
                terms[-1] += ")"
        return statement._replace(terms=tuple(terms))


def _piles_up(y: Floats, extreme: float) -> bool:
    count = int(np.count_nonzero(y == extreme))
    if count < max(thresholds.PILE_ROWS, thresholds.PILE_SHARE * len(y)):
        return False
    others = max(len(np.unique(y)) - 1, 1)
    return count * others >= thresholds.PILE_RATIO * (len(y) - count)


def as_held(candidate: Candidate, bounds: Bounds, training: TrainingSet) -> Candidate:
    """With the validation of its predictions as they will be made."""
    if candidate.validation is None or bounds == Bounds():
        return candidate
    rows, free = candidate.held_out
    bounds.hold(held := free.copy())
    if np.array_equal(held, free):
        return replace(candidate, predict_held_out=lambda: candidate.held_out)
    share = training.scores(rows, held).rmse / training.scores(rows, free).rmse
    old = candidate.validation
    scores = Scores(old.rows, old.mse * share**2, old.rmse * share, 1 - (1 - old.r2) * share**2)
    return replace(candidate, validation=scores, predict_held_out=lambda: HeldOut(rows, held))

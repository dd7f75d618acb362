"""Cross-validating estimators on one problem's folds, within a time budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import predictions
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.split import Fold
from fitgauge.families.estimators.inspection import fit_on, fitted
from fitgauge.runtime.progress import Progress
from fitgauge.validation.candidate import Candidate, HeldOut, predicting
from fitgauge.validation.comparison import Comparison, compare
from fitgauge.validation.learning import LearningCurve, learning_curve
from fitgauge.validation.losses import SQUARED, Loss
from fitgauge.validation.thresholds import (
    EVIDENT_GAP,
    LEAST_GAIN,
    LIKELY_GAIN,
    RACING_ROWS,
    SLIGHT_GAIN,
)
from fitgauge.validation.training import TrainingSet

# An estimator has no shortcut to leaving one row out, so a small table gets this many folds.
_SMALL_TABLE_FOLDS = 10
_GRID = 2.0**26
_LEARNING_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_LEARNING_ROWS = 10

# From a fitted model, some rows and its training targets: a row of predictions for each relative.
Predict: TypeAlias = Callable[[Any, Any, Floats], Floats]


class OutOfTimeError(Exception):
    """The time budget is spent."""


class Trial(NamedTuple):
    candidate: Candidate
    # By the estimator's own loss.
    train_error: float
    error: float


@dataclass(frozen=True, eq=False)
class Validator:
    training: TrainingSet
    folds: Sequence[Fold]
    progress: Progress
    loss: Loss = SQUARED
    # On the monotonic clock. No fit starts after it.
    deadline: float = math.inf
    # Whether to fit to a rescaled target on a fixed grid. Trees break ties by rounding error, which
    # would otherwise let the units of y tip a close verdict.
    is_unit_free: bool = False
    # Whether a race ends once the rival has no lead to speak of: no verdict hangs on it.
    is_hasty: bool = False
    # A fold's training error is measured on at most this many of its rows.
    probed_rows: int = 20_000

    @cached_property
    def _rescaled(self) -> tuple[Dataset, float]:
        """The rows that the estimators are fitted to, and their target's unit."""
        dataset, unit = self.training.data.dataset, self.training.data.stats.train.target.spread
        dataset = replace(dataset, features=(), clocks=(), identifiers=())
        if not (self.is_unit_free and unit):
            return dataset, 1.0
        y = np.round(dataset.target.values / unit * _GRID) / _GRID
        return replace(dataset, target=replace(dataset.target, values=y)), unit

    @cached_property
    def _validated(self) -> Integers:
        return np.concatenate([held for _, held in self.folds])

    @property
    def variance(self) -> float:
        return self.training.data.stats.validated.spread**2 or math.inf

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def compare(self, own: Trial, rival: Trial) -> Comparison:
        return compare(own.candidate, rival.candidate, self.training)

    def validate(
        self, recipe: Any, predict: Predict | None = None, leader: Trial | None = None
    ) -> list[Trial]:
        """Given a `leader`, gives up after a fold once no gain that matters is in reach."""
        dataset, unit = self._rescaled
        probed, seen, unseen = [], [], []
        for number, (train, held) in enumerate(self.folds, start=1):
            if self.is_out_of_time:
                raise OutOfTimeError
            model = fitted(recipe, own := dataset.take(train))
            probed.append(train[evenly_spread(len(train), self.probed_rows)])
            X = dataset.take(np.append(held, probed[-1])).X
            found = predict(model, X, own.target.values) if predict else predictions(model, X)[None]
            unseen.append(unit * found[:, : len(held)])
            seen.append(unit * found[:, len(held) :])
            self.progress.advance()
            if leader is None and number < len(self.folds):
                continue
            trained = np.concatenate(probed)
            trials = [
                self._trial(recipe, HeldOut(trained, a), HeldOut(self._validated[: len(b)], b))
                for a, b in zip(np.hstack(seen), np.hstack(unseen), strict=True)
            ]
            if leader and self._is_hopeless(leader, min(trials, key=lambda trial: trial.error)):
                break
        return trials

    def learning_curve(self, recipe: Any, own: Candidate, rows: int) -> LearningCurve | None:
        """On the first folds that hold `rows` rows between them."""
        ends = np.cumsum([len(held) for _, held in self.folds])
        folds = self.folds[: int(np.searchsorted(ends, rows)) + 1]
        points = []
        for share in _LEARNING_SHARES:
            smaller = [(self._part(train, share), held) for train, held in folds]
            if (size := _mean_size(smaller)) < _FEWEST_LEARNING_ROWS:
                continue
            try:
                outcome = replace(self, folds=smaller).validate(recipe)[0].candidate
            except Exception:  # Such as more neighbours than rows, or no time. It is left out.
                continue
            points.append((size, outcome.train_mse, outcome.mse))
        whole = self.training.scores(*own.held_out.take(slice(ends[len(folds) - 1])))
        points.append((_mean_size(folds), own.train_mse, whole.mse))
        return learning_curve(points, own.mse, self.training.rounding_mse)

    def _is_hopeless(self, leader: Trial, rival: Trial) -> bool:
        found = self.compare(leader, rival)
        if found.rows < RACING_ROWS:
            return False
        if self.is_hasty:
            return found.gain < LEAST_GAIN / 2
        # Where the gap is wide, the rulebook takes a smaller gain.
        gap = (leader.candidate.mse - leader.candidate.train_mse) / self.variance
        least = SLIGHT_GAIN if gap > EVIDENT_GAP else LIKELY_GAIN
        return found.gain + 2 * found.gain_error < least

    def _part(self, train: Integers, share: float) -> Integers:
        """The latest rows of an ordered split; otherwise a random part, groups whole."""
        count, split = math.ceil(share * len(train)), self.training.data.split
        if split.forward:
            return train[-count:]
        keys = train if split.units is None else split.units[train]
        return np.sort(train[np.argsort(hash_keys(keys, 1))[:count]])

    def _trial(self, recipe: Any, seen: HeldOut, unseen: HeldOut) -> Trial:
        candidate = replace(
            predicting(unseen, "the model", self.loss, self.training),
            fit=partial(fit_on, recipe),
            train_mse=self._error(SQUARED, seen),
        )
        if self.loss == SQUARED:
            return Trial(candidate, candidate.train_mse, candidate.mse)
        return Trial(candidate, self._error(self.loss, seen), self._error(self.loss, unseen))

    def _error(self, loss: Loss, found: HeldOut) -> float:
        dataset = self.training.data.dataset
        losses = loss.by_row(found.predicted, dataset.target.values[found.rows])
        return float(np.average(losses, weights=dataset.weights_of(found.rows)))


def folds_of(training: TrainingSet) -> list[Fold]:
    return training.data.split.fold_rows(None if training.settings.folds else _SMALL_TABLE_FOLDS)


def _mean_size(folds: Sequence[Fold]) -> int:
    return round(sum(len(train) for train, _ in folds) / len(folds))

"""Cross-validating estimators on one problem's folds, within a time budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.split import Fold
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inputs import Problem
from fitgauge.families.estimators.inspection import fitted, predictions, steps
from fitgauge.families.estimators.shortcuts import Shortcut
from fitgauge.metrics import Scores, root_mean_square, standard_deviation
from fitgauge.runtime.progress import Progress
from fitgauge.validation.learning import LearningCurve
from fitgauge.verdict.evidence import measure_gain
from fitgauge.verdict.rules import SLIGHT_GAIN

# A fold's training error is measured on at most this many of its rows.
_PROBED_ROWS = 400
_GRID = 2.0**26
_RACING_ROWS = 100
_LEARNING_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_LEARNING_ROWS = 10


class OutOfTimeError(Exception):
    """The time budget is spent."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """One estimator's training error, and its error on each row while that was held out."""

    train_mse: float
    errors: Floats

    @cached_property
    def mse(self) -> float:
        return float(np.mean(self.errors**2))


@dataclass(eq=False)
class Validator:
    problem: Problem
    folds: Sequence[Fold]
    # On the monotonic clock. No fit starts after it.
    deadline: float
    progress: Progress
    # Whether to fit to a rescaled target on a fixed grid. Trees break ties by rounding error, which
    # would otherwise let the units of y tip a close verdict.
    unit_free: bool = False
    # What each relative that could not be fitted said, by its label.
    failures: dict[str, str] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Integers:
        """The held-out rows, in the order of an outcome's errors."""
        return np.concatenate([held for _, held in self.folds])

    @cached_property
    def _target(self) -> tuple[Floats, float]:
        """What the estimators are fitted to, and its unit."""
        y = self.problem.examples.y
        unit = standard_deviation(self.problem.train.y) if self.unit_free else 0.0
        return (np.round(y / unit * _GRID) / _GRID, unit) if unit else (y, 1.0)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTimeError

    def expect(self, dials: Sequence[Hyperparameter]) -> None:
        """Tell the progress bar how many fits these dials may take, learning curve included."""
        estimators = sum(2 if dial.shortcut else len(dial.values) for dial in dials)
        fits = (estimators + 1 + len(_LEARNING_SHARES)) * len(self.folds)
        self.progress.total = self.progress.done + fits

    def scores(self, outcome: Outcome) -> Scores:
        y_true = self.problem.examples.y[self.rows]
        return Scores.from_rmse(root_mean_square(outcome.errors), y_true)

    def gain(self, own: Outcome, other: Outcome) -> tuple[float, float]:
        """On the rows that `other` has errors for."""
        count = len(other.errors)
        units = np.unique(self.problem.units[self.rows[:count]], return_inverse=True)[1]
        before, after = (
            np.bincount(units, o.errors[:count] ** 2).astype(float) for o in (own, other)
        )
        return measure_gain(before, after)

    def validate(self, recipe: Any, folds: Sequence[Fold] | None = None) -> Outcome:
        return self._run(recipe, lambda model, X, _: predictions(model, X)[None], folds)[0]

    def race(self, recipe: Any, own: Outcome) -> Outcome:
        """Like `validate`, but gives up after a fold once no material gain is in reach.

        The outcome then has errors for the first folds only.
        """
        train_mse, errors = [], np.empty(0)
        for fold in self.folds:
            outcome = self.validate(recipe, [fold])
            train_mse.append(outcome.train_mse)
            errors = np.append(errors, outcome.errors)
            gain, error = self.gain(own, Outcome(0.0, errors))
            if len(errors) >= _RACING_ROWS and gain + 2 * error < 2 * SLIGHT_GAIN:
                break
        return Outcome(float(np.mean(train_mse)), errors)

    def validate_together(
        self, dial: Hyperparameter, shortcut: Shortcut, values: Sequence[Any]
    ) -> list[Outcome]:
        """By the dial's shortcut: one fit a fold, at the largest of the values."""

        def predict(model: Any, X: Any, y: Floats) -> Floats:
            *before, final = (step for _, step in steps(model))
            for step in before:
                X = step.transform(X)
            return shortcut(final, X, values, y)

        return self._run(dial.build(max(values, key=lambda v: v or math.inf)), predict, None)

    def learning_curve(self, recipe: Any, own: Outcome, rows: int) -> LearningCurve | None:
        """On the first folds that hold `rows` rows between them."""
        ends = np.cumsum([len(held) for _, held in self.folds])
        folds = self.folds[: int(np.searchsorted(ends, rows)) + 1]
        points = []
        for share in _LEARNING_SHARES:
            smaller = [(self._part(train, share), held) for train, held in folds]
            if (size := _mean_size(smaller)) < _FEWEST_LEARNING_ROWS:
                continue
            try:
                outcome = self.validate(recipe, smaller)
            except OutOfTimeError:
                break
            except Exception:  # Such as more neighbours than rows. The point is left out.
                continue
            points.append((size, outcome.train_mse, outcome.mse))
        whole = Outcome(own.train_mse, own.errors[: ends[len(folds) - 1]])
        points.append((_mean_size(folds), whole.train_mse, whole.mse))
        return (
            LearningCurve(*zip(*points, strict=True)).ending_at(own.mse)
            if len(points) > 1
            else None
        )

    def _part(self, train: Integers, share: float) -> Integers:
        """The latest rows of an ordered split; otherwise a random part, groups whole."""
        count = math.ceil(share * len(train))
        if self.problem.split.forward:
            return train[-count:]
        return np.sort(train[np.argsort(hash_keys(self.problem.units[train], 1))[:count]])

    def _run(
        self,
        recipe: Any,
        predict: Callable[[Any, Any, Floats], Floats],
        folds: Sequence[Fold] | None,
    ) -> list[Outcome]:
        examples, (y, unit) = self.problem.examples, self._target
        seen, unseen = [], []
        for number, (train, held) in enumerate(folds or self.folds):
            self.check_time()
            model = fitted(recipe, examples.inputs(train), y[train])
            step = -(-len(train) // _PROBED_ROWS)
            rows = np.append(held, train[number % step :: step])
            errors = (predict(model, examples.inputs(rows), y[train]) - y[rows]) * unit
            unseen.append(errors[:, : len(held)])
            seen.append(errors[:, len(held) :])
            self.progress.advance()
        train_mse = np.mean(np.hstack(seen) ** 2, axis=1).tolist()
        return list(map(Outcome, train_mse, np.hstack(unseen)))


def _mean_size(folds: Sequence[Fold]) -> int:
    return round(sum(len(train) for train, _ in folds) / len(folds))

"""Cross-validating estimators on one problem's folds, within a time budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import predictions
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.split import Fold
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inspection import fit_on, fitted, steps
from fitgauge.families.estimators.shortcuts import Shortcut
from fitgauge.runtime.progress import Progress
from fitgauge.validation.candidate import Candidate, HeldOut
from fitgauge.validation.comparison import Comparison, compare
from fitgauge.validation.learning import LearningCurve, learning_curve
from fitgauge.validation.thresholds import SLIGHT_GAIN
from fitgauge.validation.training import TrainingSet

# A fold's training error is measured on at most this many of its rows.
_PROBED_ROWS = 400
_GRID = 2.0**26
_RACING_ROWS = 100
_LEARNING_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_LEARNING_ROWS = 10


class OutOfTimeError(Exception):
    """The time budget is spent."""


@dataclass(eq=False)
class Validator:
    training: TrainingSet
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
    def _rescaled(self) -> tuple[Dataset, float]:
        """The rows that the estimators are fitted to, and their target's unit."""
        dataset, unit = self.training.data.dataset, self.training.data.stats.train.target.spread
        dataset = replace(dataset, features=(), clocks=())
        if not (self.unit_free and unit):
            return dataset, 1.0
        y = np.round(dataset.target.values / unit * _GRID) / _GRID
        return replace(dataset, target=replace(dataset.target, values=y)), unit

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTimeError

    def expect(self, hyperparameters: Sequence[Hyperparameter]) -> None:
        """Tell the progress bar how many fits these may take, the learning curve's included."""
        estimators = sum(
            2 if hyperparameter.shortcut else len(hyperparameter.values)
            for hyperparameter in hyperparameters
        )
        fits = (estimators + 1 + len(_LEARNING_SHARES)) * len(self.folds)
        self.progress.total = self.progress.done + fits

    def compare(self, own: Candidate, rival: Candidate) -> Comparison:
        return compare(own, rival, self.training.data, self.training.rounding_mse)

    def validate(self, recipe: Any, folds: Sequence[Fold] | None = None) -> Candidate:
        return self._run(recipe, lambda model, X, _: predictions(model, X)[None], folds)[0]

    def race(self, recipe: Any, own: Candidate) -> Candidate:
        """Like `validate`, but gives up after a fold once no material gain is in reach."""
        parts: list[Candidate] = []
        for fold in self.folds:
            parts.append(self.validate(recipe, [fold]))
            held_out = HeldOut(*map(np.concatenate, zip(*(p.held_out for p in parts), strict=True)))
            so_far = self._candidate(recipe, float(np.mean([p.train_mse for p in parts])), held_out)
            found = self.compare(own, so_far)
            if found.rows >= _RACING_ROWS and found.gain + 2 * found.gain_error < 2 * SLIGHT_GAIN:
                break
        return so_far

    def validate_together(
        self, hyperparameter: Hyperparameter, shortcut: Shortcut, values: Sequence[Any]
    ) -> list[Candidate]:
        """By the hyperparameter's shortcut: one fit a fold, at the largest of the values."""

        def predict(model: Any, X: Any, y: Floats) -> Floats:
            *before, final = (step for _, step in steps(model))
            for step in before:
                X = step.transform(X)
            return shortcut(final, X, values, y)

        return self._run(
            hyperparameter.build(max(values, key=lambda v: v or math.inf)), predict, None
        )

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
                outcome = self.validate(recipe, smaller)
            except OutOfTimeError:
                break
            except Exception:  # Such as more neighbours than rows. The point is left out.
                continue
            points.append((size, outcome.train_mse, outcome.mse))
        whole = self.training.scores(*own.held_out.take(slice(ends[len(folds) - 1])))
        points.append((_mean_size(folds), own.train_mse, whole.mse))
        return learning_curve(points, own.mse, self.training.rounding_mse)

    def _part(self, train: Integers, share: float) -> Integers:
        """The latest rows of an ordered split; otherwise a random part, groups whole."""
        count, split = math.ceil(share * len(train)), self.training.data.split
        if split.forward:
            return train[-count:]
        keys = train if split.units is None else split.units[train]
        return np.sort(train[np.argsort(hash_keys(keys, 1))[:count]])

    def _run(
        self,
        recipe: Any,
        predict: Callable[[Any, Any, Floats], Floats],
        folds: Sequence[Fold] | None,
    ) -> list[Candidate]:
        (dataset, unit), folds = self._rescaled, folds or self.folds
        probed, seen, unseen = [], [], []
        for number, (train, held) in enumerate(folds):
            self.check_time()
            model = fitted(recipe, own := dataset.take(train))
            step = -(-len(train) // _PROBED_ROWS)
            probed.append(train[number % step :: step])
            found = unit * predict(
                model, dataset.take(np.append(held, probed[-1])).X, own.target.values
            )
            unseen.append(found[:, : len(held)])
            seen.append(found[:, len(held) :])
            self.progress.advance()
        trained, validated = np.concatenate(probed), np.concatenate([held for _, held in folds])
        return [
            self._candidate(recipe, self.training.scores(trained, a).mse, HeldOut(validated, b))
            for a, b in zip(np.hstack(seen), np.hstack(unseen), strict=True)
        ]

    def _candidate(self, recipe: Any, train_mse: float, held_out: HeldOut) -> Candidate:
        return Candidate(
            name="the model",
            fit=partial(fit_on, recipe),
            size=0,
            train_mse=train_mse,
            validation=self.training.scores(*held_out),
            predict_held_out=lambda: held_out,
        )


def _mean_size(folds: Sequence[Fold]) -> int:
    return round(sum(len(train) for train, _ in folds) / len(folds))

"""`diagnose`: the verdict on any scikit-learn-style regressor, from trying its relatives."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fitgauge.arrays import Floats, Integers, check_target_varies
from fitgauge.data.settings import Settings
from fitgauge.data.splits.shuffled import generator
from fitgauge.errors import FitgaugeError, counted
from fitgauge.families.estimators.family import OUT_OF_TIME, Findings, by_refitting, by_sweep
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inputs import Examples, Problem
from fitgauge.families.estimators.inspection import (
    check_estimator,
    fitted,
    is_fitted,
    predictions,
    reason,
    recipe_of,
)
from fitgauge.families.estimators.known import hyperparameters_of, ignores_units
from fitgauge.families.estimators.named import named_hyperparameter
from fitgauge.families.estimators.validator import OutOfTimeError, Validator
from fitgauge.families.estimators.walk import UnfittableError
from fitgauge.metrics import Scores, root_mean_square, rounding_mse
from fitgauge.notes import Note
from fitgauge.report.command import reproduction
from fitgauge.report.results import Report
from fitgauge.report.sample import RowSample, pick_rows
from fitgauge.runtime.progress import Progress
from fitgauge.validation.score_intervals import with_intervals
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.remarks import about_outsider, about_r2, about_relatives
from fitgauge.verdict.rules import judge
from fitgauge.verdict.warnings.overlap import overlap_notes

# With fewer rows, a fifth held out would make each fold's model too unlike the final one.
_ROWS_FOR_FIVE_FOLDS = 150
# Folds are given up, down to two, until the budget has room for this many fits on each.
_FITS_A_FOLD = 8


def diagnose(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    X_test: Any = None,
    y_test: Any = None,
    parameter: str | None = None,
    values: Any = None,
    test_size: float = 0.2,
    folds: int | None = None,
    shuffle: bool = True,
    random_state: Any = 0,
    groups: Any = None,
    time_budget: float | None = 120,
) -> Report:
    """Compare a regressor with simpler and more flexible relatives, and give a verdict.

    A fitted estimator with `X_test` and `y_test` is scored as it stands; otherwise a copy is fitted
    to the training rows. The estimator passed in is never changed. docs/diagnose.md describes
    every option.
    """
    command = reproduction(diagnose, locals())
    deadline = time.monotonic() + _seconds(time_budget)
    check_estimator(estimator)
    examples, separate = Examples.of(X, y), _separate(X_test, y_test)
    check_target_varies(examples.y, "y")
    settings = Settings(
        test_size=0 if separate else test_size,
        folds=(10 if len(examples.y) < _ROWS_FOR_FIVE_FOLDS else 5) if folds is None else folds,
        shuffle=shuffle,
        random_state=random_state,
    )
    problem = Problem(examples if groups is None else examples.grouped(groups), settings)
    train, split = problem.train, problem.split
    test = separate or (examples.take(split.test) if len(split.test) else None)
    units = None if separate else problem.units[split.test]

    with _quietly() as caught, Progress("Fitting relatives", None, "fits") as progress:
        with _blaming("copied"):
            recipe = recipe_of(
                estimator, int(generator(random_state if shuffle else 0).randint(1 << 31))
            )
        was_fitted = is_fitted(estimator, examples.inputs(split.train[:2]))
        caught.clear()
        model, seconds = (estimator, None) if was_fitted and separate else _timed_fit(recipe, train)
        converged = not any(warning.category is ConvergenceWarning for warning in caught)
        train_scores, train_sample = _score(model, train, "X")
        test_scores, test_sample = _score_test(model, test, units) if test else (None, None)

        problem = problem.as_seen_by(model)
        dials = hyperparameters_of(recipe, model, problem)
        if parameter is not None or values is not None:
            dials = [named_hyperparameter(recipe, dials, parameter, values)]
        scores = Evidence(
            name="The model",
            train=train_scores,
            validation=None,
            test=test_scores,
            rounding_mse=rounding_mse(train.y),
        )
        validator = Validator(problem, problem.folds, deadline, progress, ignores_units(recipe))
        findings = _investigate(recipe, dials, validator, scores, seconds)
        evidence, remedy = findings.evidence, findings.remedy
        if remedy and test:
            remedy = replace(remedy, test=_score_test(remedy.model, test, units)[0])

    return Report(
        verdict=judge(evidence),
        target=examples.dataset.target.name,
        train=train_scores,
        validation=evidence.validation,
        test=test_scores,
        model=model,
        curve=findings.curve,
        learning_curve=evidence.learning_curve,
        remedy=remedy and remedy.compared(evidence),
        notes=(
            *_about_overlap(examples, separate),
            *about_outsider(evidence),
            *about_relatives(evidence),
            *findings.notes,
            *_about_fit(was_fitted and not separate, converged),
            *split.notes,
            *about_r2(train_scores, evidence.validation, test_scores),
        ),
        train_sample=train_sample,
        test_sample=test_sample,
        command=command,
    )


def _investigate(
    recipe: Any,
    dials: list[Hyperparameter],
    validator: Validator,
    scores: Evidence,
    seconds: float | None,
) -> Findings:
    """`seconds` is how long one fit takes, if that is known yet."""
    problem = validator.problem
    if not problem.folds:
        rows = counted(scores.train.rows, "training row")
        obstacle = f"With {rows}, no model can be compared with another. Bring more rows."
        return Findings(replace(scores, obstacle=obstacle))
    if findings := by_sweep(recipe, dials, problem, scores):
        return findings
    if seconds is None:
        seconds = _timed_fit(recipe, problem.train)[1]
    room = (validator.deadline - time.monotonic()) / (_FITS_A_FOLD * max(seconds, 1e-6))
    validator = replace(
        validator, folds=problem.folds[: int(min(max(room, 2), len(problem.folds)))]
    )
    try:
        return by_refitting(recipe, dials, validator, scores)
    except OutOfTimeError:
        obstacle = OUT_OF_TIME
    except UnfittableError as error:
        obstacle = (
            f"The estimator fails when a fold of its {scores.train.rows:,} training rows is held "
            f"out, so it cannot be validated. {error}."
        )
    return Findings(replace(scores, obstacle=obstacle))


def _seconds(time_budget: Any) -> float:
    if time_budget is None:
        return math.inf
    if not isinstance(time_budget, Real) or not float(time_budget) >= 0:
        raise FitgaugeError(
            f"time_budget must be a number of seconds, or None for no limit, not {time_budget!r}."
        )
    return float(time_budget)


def _separate(X_test: Any, y_test: Any) -> Examples | None:
    if (X_test is None) != (y_test is None):
        raise FitgaugeError("Pass both X_test and y_test, or neither.")
    return None if X_test is None else Examples.of(X_test, y_test, "_test")


@contextmanager
def _quietly() -> Iterator[list[warnings.WarningMessage]]:
    """Relatives are meant to be wrong, and dozens of them would each say so."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
        warnings.simplefilter("always")
        yield caught


@contextmanager
def _blaming(failed_to_be: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise FitgaugeError(
            f"The estimator could not be {failed_to_be}. {reason(error)}. Check that it works on "
            "these rows by itself, or give its predictions to fitgauge.check."
        ) from error


def _timed_fit(recipe: Any, train: Examples) -> tuple[Any, float]:
    start = time.monotonic()
    with _blaming("fitted"):
        return fitted(recipe, train.X, train.y), time.monotonic() - start


def _predict(model: Any, examples: Examples, name: str) -> tuple[Floats, RowSample]:
    with _blaming(f"run on {name}"):
        predicted = predictions(model, examples.X)
    rows = pick_rows(len(predicted))
    sample = RowSample(examples.y[rows], predicted[rows], examples.dataset.take(rows).features)
    return predicted - examples.y, sample


def _score(model: Any, examples: Examples, name: str) -> tuple[Scores, RowSample]:
    errors, sample = _predict(model, examples, name)
    return Scores.from_rmse(root_mean_square(errors), examples.y), sample


def _score_test(model: Any, test: Examples, units: Integers | None) -> tuple[Scores, RowSample]:
    errors, sample = _predict(model, test, "the test rows")
    scores = Scores.from_rmse(root_mean_square(errors), test.y)
    return with_intervals(scores, errors, test.y, units), sample


def _about_overlap(train: Examples, test: Examples | None) -> list[Note]:
    if test is None or not train.dataset.features:
        return []
    own, other = ([(c.name, c.kind) for c in side.dataset.features] for side in (train, test))
    return overlap_notes(train.dataset, test.dataset) if own == other else []


def _about_fit(refitted: bool, converged: bool) -> Iterator[Note]:
    if refitted:
        yield Note(
            "refitted",
            "Your fitted estimator may have seen every row, so a copy was fitted to the training "
            "rows and judged. To score yours as it stands, pass X_test and y_test.",
        )
    if not converged:
        yield Note("not_converged", "The estimator reached its iteration limit before converging.")

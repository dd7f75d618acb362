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

from fitgauge.api.assessment import Assessment
from fitgauge.api.outliers import WildRows
from fitgauge.api.repeats import REPEATED_FITS
from fitgauge.arrays import check_target_varies
from fitgauge.data.raw_rows import predictions
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData, for_testing
from fitgauge.data.splits.shuffled import generator
from fitgauge.data.weights import Weighting
from fitgauge.errors import FitgaugeError
from fitgauge.families.estimators.family import by_refitting, by_sweep
from fitgauge.families.estimators.inputs import as_seen_by, read_examples, split_examples
from fitgauge.families.estimators.inspection import (
    check_estimator,
    fit_on,
    is_fitted,
    reason,
    recipe_of,
    weight_parameter,
)
from fitgauge.families.estimators.known import hyperparameters_of, ignores_units, is_booster
from fitgauge.families.estimators.named import named_hyperparameter
from fitgauge.families.estimators.validator import Validator
from fitgauge.families.registry import FAMILIES, other_families
from fitgauge.notes import Note
from fitgauge.report.command import reproduction
from fitgauge.report.report import Report
from fitgauge.runtime.progress import Progress
from fitgauge.validation.training import TrainingSet

# An estimator has no shortcut to leaving one row out, so a small table gets this many folds.
_SMALL_TABLE_FOLDS = 10


def diagnose(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight_test: Any = None,
    parameter: str | None = None,
    values: Any = None,
    test_size: float | None = None,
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
    if (X_test is None) != (y_test is None):
        raise FitgaugeError("Pass both X_test and y_test, or neither.")
    dataset, separate = read_examples(X, y, sample_weight, groups), None
    if X_test is not None:
        separate = for_testing(read_examples(X_test, y_test, sample_weight_test, suffix="_test"))
    check_target_varies(dataset.target.values, "y")
    settings = Settings(
        test_size=0 if separate else test_size,
        folds=folds,
        shuffle=shuffle,
        random_state=random_state,
    )
    weighting = Weighting() if dataset.weights else None
    training = TrainingSet(split_examples(dataset, settings), settings, weighting)
    split = training.data.split

    with _quietly() as caught, Progress("Fitting relatives", None, "fits") as progress:
        seed = int(generator(random_state if shuffle else 0).randint(1 << 31))
        with _blaming("copied"):
            recipe = recipe_of(estimator, seed)
        was_fitted = is_fitted(estimator, dataset.take(split.train[:2]).X)
        caught.clear()
        as_it_stands = was_fitted and separate is not None
        model, seconds = (estimator, None) if as_it_stands else _timed_fit(recipe, training)
        converged = not any(warning.category is ConvergenceWarning for warning in caught)
        with _blaming("run on X"):
            train = training.scores(split.train, predictions(model, dataset.take(split.train).X))
        if separate:
            with _blaming("run on the test rows"):
                predictions(model, separate.dataset.take(np.arange(1)).X)
        training = replace(training, data=SplitData(as_seen_by(model, dataset), split))
        fold_rows = split.fold_rows(None if folds else _SMALL_TABLE_FOLDS)
        fewest = min((len(rows) for rows, _ in fold_rows), default=0)
        varied = hyperparameters_of(recipe, model, fewest, training.data.stats.train.target.spread)
        if parameter is not None or values is not None:
            varied = [named_hyperparameter(recipe, varied, parameter, values)]
        references = list(FAMILIES) if training.data.dataset.features else []
        if swept := by_sweep(recipe, varied, training, train.mse):
            training, search = swept
            references = other_families(training.settings)
        else:
            validator = Validator(training, fold_rows, deadline, progress, ignores_units(recipe))
            seconds = _timed_fit(recipe, training)[1] if seconds is None else seconds
            search = by_refitting(recipe, varied, validator, seconds)
            if validator.is_out_of_time or (search.compared_with and is_booster(recipe)):
                references = []
        assessment = Assessment(
            training=training,
            search=search,
            tested=model,
            train=train,
            separate=separate,
            wild=WildRows.of_others(training.data, separate),
            references=references,
            may_repeat=bool(swept) or time.monotonic() + REPEATED_FITS * (seconds or 0) < deadline,
        )
        with _blaming("tested"):
            report = assessment.report()

    unweighted = weighting is not None and not weight_parameter(recipe)
    notes = _about_fit(was_fitted and not separate, converged, unweighted)
    return replace(report, notes=(*report.notes, *notes), command=command)


def _seconds(time_budget: Any) -> float:
    if time_budget is None:
        return math.inf
    if not isinstance(time_budget, Real) or not float(time_budget) >= 0:
        raise FitgaugeError(
            f"time_budget must be a number of seconds, or None for no limit, not {time_budget!r}."
        )
    return float(time_budget)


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


def _timed_fit(recipe: Any, training: TrainingSet) -> tuple[Any, float]:
    start = time.monotonic()
    with _blaming("fitted"):
        return fit_on(recipe, training), time.monotonic() - start


def _about_fit(refitted: bool, converged: bool, unweighted: bool) -> Iterator[Note]:
    if refitted:
        yield Note(
            "refitted",
            "Your fitted estimator may have seen every row, so a copy was fitted to the training "
            "rows and judged. To score yours as it stands, pass X_test and y_test.",
        )
    if not converged:
        yield Note("not_converged", "The estimator reached its iteration limit before converging.")
    if unweighted:
        yield Note(
            "unweighted_fit",
            "The estimator's fit takes no sample_weight, so only its scores are weighted.",
        )

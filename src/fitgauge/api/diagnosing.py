"""`diagnose`: the verdict on any scikit-learn-style regressor, from trying its relatives."""

import math
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fitgauge.api.assessment import Assessment
from fitgauge.api.checking import check_model
from fitgauge.api.outliers import WildRows
from fitgauge.api.repeats import REPEATED_FITS
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import predictions
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData, for_testing
from fitgauge.errors import FitgaugeError
from fitgauge.families.estimators.family import by_refitting, by_sweep
from fitgauge.families.estimators.inputs import as_seen_by, read_examples, training_examples
from fitgauge.families.estimators.inspection import (
    blaming,
    check_estimator,
    fit_on,
    is_fitted,
    quietly,
    weight_parameter,
)
from fitgauge.families.estimators.known import hyperparameters_of, ignores_units, is_booster
from fitgauge.families.estimators.libraries import loss_of
from fitgauge.families.estimators.named import named_hyperparameter
from fitgauge.families.estimators.recipes import is_reproduced, recipe_of, seed_of, settled_source
from fitgauge.families.estimators.validator import Validator, folds_of
from fitgauge.families.registry import FAMILIES, other_families
from fitgauge.model.importance import importance_later
from fitgauge.notes import Note
from fitgauge.report.command import reproduction
from fitgauge.report.report import Report
from fitgauge.runtime.progress import Progress
from fitgauge.validation.training import TrainingSet

_WHY_NOT = "It may have had weights or other options, other rows, or been loaded from a file."
_NOT_REPRODUCED = Note(
    "not_reproduced",
    "Refitting the estimator to X does not reproduce it, so it was judged by its predictions, "
    f"without relatives. {_WHY_NOT}",
)
_ANOTHER_COPY = Note(
    "not_reproduced",
    "Refitting the estimator to X does not reproduce it, so this report is about another model "
    f"with its parameters. {_WHY_NOT} To judge it by its predictions, pass X_test and y_test.",
)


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
    to the training rows. The estimator passed in is never changed. docs/options.md describes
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
    settings = Settings(
        test_size=0 if separate else test_size,
        folds=folds,
        shuffle=shuffle,
        random_state=random_state,
    )
    training = training_examples(dataset, settings)
    with quietly() as caught, Progress("Fitting relatives", None, "fits") as progress:
        was_fitted = is_fitted(estimator, dataset.take(training.data.split.train[:2]).X)
        try:
            copy = _copied(estimator, was_fitted, training, separate, caught)
        except FitgaugeError:  # Its fit may have needed options that only the user has.
            if not (was_fitted and separate):
                raise
            copy = None
        if separate and not (copy and copy.is_faithful):
            report = _by_predictions(estimator, dataset, separate.dataset)
        else:
            assert copy
            model = estimator if was_fitted and separate else copy.model
            named = None if parameter is None and values is None else (parameter, values)
            report = _by_relatives(model, copy, named, training, separate, progress, deadline)
    return replace(report, command=command)


class _Copy(NamedTuple):
    recipe: Any
    # Fitted to the training rows, which took this long.
    model: Any
    seconds: float
    # Whether refitting gives the user's model, if that was fitted.
    is_faithful: bool
    notes: list[Note]


def _copied(
    estimator: Any,
    was_fitted: bool,
    training: TrainingSet,
    separate: SplitData | None,
    caught: list[warnings.WarningMessage],
) -> _Copy:
    seed = seed_of(training.settings)
    with blaming("fitted"):
        source, notes = settled_source(estimator, was_fitted, training, seed)
        recipe, start = recipe_of(source, seed), time.monotonic()
        caught.clear()
        model, seconds = fit_on(recipe, training), time.monotonic() - start
        converged = not any(warning.category is ConvergenceWarning for warning in caught)
    with blaming("run on the test rows" if separate else "fitted"):
        is_faithful = not was_fitted or is_reproduced(source, model, training, separate, seed)
    unweighted = training.weighting is not None and not weight_parameter(recipe)
    notes += _about_fit(was_fitted and not separate, converged, unweighted)
    notes += [_ANOTHER_COPY] * (not is_faithful)
    return _Copy(recipe, model, seconds, is_faithful, notes)


def _by_predictions(model: Any, train: Dataset, test: Dataset) -> Report:
    with blaming("run on X"):
        loss = loss_of(model, predictions(model, train.X) - train.target.values)
    with blaming("run on the test rows"):
        report = check_model(model, as_seen_by(model, train), test, loss)
    notes = (_NOT_REPRODUCED, *report.notes)
    return replace(report, notes=notes, weigh_columns=importance_later(model, train))


def _by_relatives(
    model: Any,
    copy: _Copy,
    named: tuple[Any, Any] | None,
    training: TrainingSet,
    separate: SplitData | None,
    progress: Progress,
    deadline: float,
) -> Report:
    """`named` is the parameter and the values that the user gave."""
    recipe, dataset, split = copy.recipe, training.data.dataset, training.data.split
    with blaming("run on X"):
        predicted = predictions(model, dataset.take(split.train).X)
        train = training.scores(split.train, predicted)
        loss = loss_of(copy.model, predicted - dataset.target.values[split.train])
    if separate:
        with blaming("run on the test rows"):
            predictions(model, separate.dataset.take(np.arange(1)).X)
    training = replace(training, data=SplitData(as_seen_by(copy.model, dataset), split))
    folds, spread = folds_of(training), training.data.stats.train.target.spread
    fewest = min((len(rows) for rows, _ in folds), default=0)
    varied = hyperparameters_of(recipe, copy.model, fewest, spread)
    varied = [named_hyperparameter(recipe, varied, *named)] if named else varied
    references = list(FAMILIES) if training.data.dataset.features else []
    if swept := by_sweep(recipe, varied, training, train.mse):
        training, search = swept
        references = other_families(training.settings)
    else:
        validator = Validator(training, folds, progress, loss, deadline, ignores_units(recipe))
        search = by_refitting(recipe, varied, validator, copy.seconds)
        # Boosting leaves the references little to find, unless it has a trend to follow.
        is_ahead = search.compared_with and is_booster(recipe) and not split.forward
        references = [] if validator.is_out_of_time or is_ahead else references
    has_time = time.monotonic() + REPEATED_FITS * copy.seconds < deadline
    assessment = Assessment(
        training=training,
        search=replace(search, notes=(*search.notes, *copy.notes)),
        tested=model,
        train=train,
        separate=separate,
        wild=WildRows.of_others(training.data, separate),
        references=references,
        # A booster's rival may have many times its rounds.
        may_repeat=bool(swept) or (has_time and not is_booster(recipe)),
    )
    with blaming("tested"):
        return assessment.report()


def _seconds(time_budget: Any) -> float:
    if time_budget is None:
        return math.inf
    if not isinstance(time_budget, Real) or not float(time_budget) >= 0:
        raise FitgaugeError(
            f"time_budget must be a number of seconds, or None for no limit, not {time_budget!r}."
        )
    return float(time_budget)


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

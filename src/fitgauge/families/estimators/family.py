"""Someone else's estimator as a family: its relatives are itself with other hyperparameters."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from fitgauge.data.raw_rows import predictions
from fitgauge.errors import FitgaugeError, counted, listed
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inspection import fit_on, is_linear, last_step
from fitgauge.families.estimators.known import is_nonparametric
from fitgauge.families.estimators.linear import is_plain_polynomial
from fitgauge.families.estimators.validator import OutOfTimeError, Validator
from fitgauge.families.estimators.walk import UnfittableError, Walk
from fitgauge.families.polynomial.family import POLYNOMIAL
from fitgauge.notes import Note
from fitgauge.runtime.threads import numerics
from fitgauge.validation.candidate import Candidate, SearchResult, unvalidated
from fitgauge.validation.choice import choose
from fitgauge.validation.complexity import ComplexityCurve
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.thresholds import HIGH_R2, SLIGHT_GAIN, WIDE_GAP
from fitgauge.validation.training import TrainingSet

_OUT_OF_TIME = (
    "The time ran out before any other model was tried. Raise time_budget, or pass fewer rows."
)
_NOTHING_FITTED = (
    "No other model could be fitted to these rows to compare with. Name a parameter to vary, "
    "with parameter= and values=, or bring more rows."
)
_NO_EFFECT = Note(
    "no_effect",
    "The values tried changed no prediction, so the estimator was compared with reference models "
    "instead. For a grid search, diagnose its best_estimator_.",
)
# A learning curve is scored on this many rows, or on more where the verdict's advice rests on it.
_LEARNING_ROWS, _ADVICE_ROWS = 150, 2000


# Folds are given up, down to two, until the budget has room for this many fits on each.
_FITS_A_FOLD = 8


@numerics
def by_sweep(
    recipe: Any, hyperparameters: list[Hyperparameter], training: TrainingSet, train_mse: float
) -> tuple[TrainingSet, SearchResult] | None:
    """A plain polynomial is judged just as `fit` judges it, with every degree validated at once.

    None unless it proves to be the exact least squares: scikit-learn's solver drops what it finds
    ill-conditioned, and is then another model.
    """
    dataset, hyperparameter = (
        training.data.dataset,
        hyperparameters[0] if len(hyperparameters) == 1 else None,
    )
    if not (
        hyperparameter
        and hyperparameter.name == "degree"
        and hyperparameter.patience
        and is_plain_polynomial(recipe, dataset)
    ):
        return None
    if (degree := hyperparameter.values[hyperparameter.own]) is None:
        return None
    training = replace(training, settings=replace(training.settings, degree=degree))
    try:
        search = choose(training, [POLYNOMIAL])
    except FitgaugeError:  # Beyond our own limits, though perhaps not beyond the estimator's.
        return None
    assert search

    def is_exact(candidate: Candidate, mse: float) -> bool:
        return math.isclose(mse, candidate.train_mse, rel_tol=1e-3, abs_tol=training.rounding_mse)

    if not is_exact(search.own, train_mse):
        return None
    relative = search.relative and hyperparameter.as_remedy(search.relative, search.relative.value)
    if relative and relative.mse < (1 - SLIGHT_GAIN) * search.own.mse:
        rows = training.data.split.train
        try:
            predicted = predictions(relative.fit(training), dataset.take(rows).X)
        except ValueError:  # Such as degree 0 where there is no constant term.
            return None
        if not is_exact(relative, training.scores(rows, predicted).mse):
            return None
    own = replace(search.own, fit=partial(fit_on, recipe))
    return training, replace(search, own=own, relative=relative)


def by_refitting(
    recipe: Any, hyperparameters: list[Hyperparameter], validator: Validator, seconds: float
) -> SearchResult:
    """`seconds` is how long one fit takes."""
    rows, folds = len(validator.training.data.split.train), len(validator.folds)
    room = (validator.deadline - time.monotonic()) / (_FITS_A_FOLD * max(seconds, 1e-6))
    validator = replace(validator, folds=validator.folds[: int(min(max(room, 2), folds))])
    obstacle = (
        f"With {counted(rows, 'training row')}, no model can be compared with another. Bring more "
        "rows."
    )
    try:
        if folds:
            return _found(
                recipe, hyperparameters, Walk(recipe, hyperparameters, validator), validator, folds
            )
    except OutOfTimeError:
        obstacle = _OUT_OF_TIME
    except UnfittableError as error:
        obstacle = (
            f"The estimator fails when a fold of its {rows:,} training rows is held out, so it "
            f"cannot be validated. {error}."
        )
    return SearchResult(own=unvalidated("the model", partial(fit_on, recipe)), obstacle=obstacle)


def _found(
    recipe: Any, hyperparameters: list[Hyperparameter], walk: Walk, validator: Validator, folds: int
) -> SearchResult:
    own, rounding_mse = walk.own, validator.training.rounding_mse
    tried = [outcome for trials in walk.trials for outcome in trials.relatives.values()]
    # Such as a parameter that a grid search sets for itself.
    is_idle = bool(tried) and own.mse > rounding_mse and all(o.mse == own.mse for o in tried)
    count = 0 if is_idle else sum(trials.count for trials in walk.trials)
    compared_with = f"the {counted(count, 'relative')} tried" if count else None
    obstacle = _OUT_OF_TIME if validator.is_out_of_time else _NOTHING_FITTED

    def curve(remedy: Candidate | None) -> ComplexityCurve | None:
        if remedy and walk.leader:
            return walk.leader.curve(walk.leader.best, rounding_mse)
        return walk.trials[0].curve(None, rounding_mse) if walk.trials else None

    def learning() -> LearningCurve | None:
        is_low = own.validation and own.validation.r2 < HIGH_R2 + WIDE_GAP / 2
        return validator.learning_curve(recipe, own, _ADVICE_ROWS if is_low else _LEARNING_ROWS)

    if own.mse <= rounding_mse:
        compared_with = compared_with or "any model could"
    return SearchResult(
        own=replace(
            own, nonparametric=is_nonparametric(recipe), linear=is_linear(last_step(recipe)[1])
        ),
        relative=walk.best,
        compared_with=compared_with,
        obstacle=None if compared_with else obstacle,
        curve=curve,
        learning_curve=learning,
        notes=(*_notes(recipe, hyperparameters, walk, validator, folds), *[_NO_EFFECT] * is_idle),
    )


def _notes(
    recipe: Any, hyperparameters: list[Hyperparameter], walk: Walk, validator: Validator, folds: int
) -> Iterator[Note]:
    if not hyperparameters:
        yield Note(
            "unknown_family",
            f"fitgauge knows no complexity parameter of {type(last_step(recipe)[1]).__name__}, so "
            "simpler and more flexible versions of it were not tested, only reference models. To "
            "test them, give parameter= and values=.",
        )
    if tried := [f"{own.hyperparameter.name} ({own.count})" for own in walk.trials]:
        yield Note("relatives", f"Other values tried: {', '.join(tried)}.")
    if failures := validator.failures:
        yield Note(
            "failed_relative",
            f"Could not fit {listed(list(failures), 3)}. {next(iter(failures.values()))}.",
        )
    cuts = []
    if len(validator.folds) < folds:
        cuts.append(f"only {len(validator.folds)} of the {folds} folds could be used")
    if walk.unfinished:
        names = [unfinished.name for unfinished in walk.unfinished]
        cuts.append(f"{listed(names)} could not be tried in full")
    if cuts:
        yield Note("time_budget", f"In the time allowed, {', and '.join(cuts)}. Raise time_budget.")

"""Someone else's estimator as a family: its relatives are itself with other hyperparameters."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from fitgauge.data.raw_rows import predictions
from fitgauge.errors import FitgaugeError, counted, listed
from fitgauge.families.estimators.hyperparameter import (
    EVERY_VALUE,
    Hyperparameter,
    as_remedy,
    label,
)
from fitgauge.families.estimators.inspection import fit_on, is_linear, last_step, reason
from fitgauge.families.estimators.known import is_nonparametric
from fitgauge.families.estimators.linear import is_plain_polynomial
from fitgauge.families.estimators.search import Search
from fitgauge.families.estimators.validator import OutOfTimeError, Validator
from fitgauge.families.polynomial.family import POLYNOMIAL
from fitgauge.notes import Note
from fitgauge.runtime.threads import numerics
from fitgauge.validation.candidate import Candidate, SearchResult, unvalidated
from fitgauge.validation.choice import choose
from fitgauge.validation.losses import SQUARED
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
    "instead.",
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
    dataset = training.data.dataset
    if len(hyperparameters) != 1 or not is_plain_polynomial(recipe, dataset):
        return None
    (hyperparameter,) = hyperparameters
    if hyperparameter.name != "degree" or hyperparameter.patience == EVERY_VALUE:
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
    if relative := search.relative:
        relative = as_remedy(relative, recipe, [(hyperparameter, relative.value)])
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
    own = unvalidated("the model", partial(fit_on, recipe))
    if not folds:
        obstacle = f"With {counted(rows, 'training row')}, no model can be compared with another."
        return SearchResult(own=own, obstacle=f"{obstacle} Bring more rows.")
    try:
        search = Search(recipe, hyperparameters, validator)
    except OutOfTimeError:
        return SearchResult(own=own, obstacle=_OUT_OF_TIME)
    except Exception as error:
        obstacle = (
            f"The estimator fails when a fold of its {rows:,} training rows is held out, so it "
            f"cannot be validated. {reason(error)}."
        )
        return SearchResult(own=own, obstacle=obstacle)
    search.explore()
    own, tried = search.own, search.relatives()
    is_exact = own.mse <= validator.training.rounding_mse
    is_idle = bool(tried) and not is_exact and all(t.candidate.mse == own.mse for t in tried)
    compared_with = "any model could" if is_exact else None
    if tried and not is_idle:
        compared_with = f"the {counted(len(tried), 'relative')} tried"
    obstacle = _OUT_OF_TIME if validator.is_out_of_time else _NOTHING_FITTED
    is_low = own.validation and own.validation.r2 < HIGH_R2 + WIDE_GAP / 2
    learning_rows = _ADVICE_ROWS if is_low else _LEARNING_ROWS
    linear = is_linear(last_step(recipe)[1]) and validator.loss == SQUARED
    return SearchResult(
        own=replace(own, nonparametric=is_nonparametric(recipe), linear=linear),
        relative=search.best_relative(),
        tuned=search.tuned,
        compared_with=compared_with,
        obstacle=None if compared_with else obstacle,
        curve=search.curve,
        learning_curve=partial(validator.learning_curve, recipe, own, learning_rows),
        notes=(*_notes(recipe, search, len(validator.folds), folds), *[_NO_EFFECT] * is_idle),
    )


def _notes(recipe: Any, search: Search, used: int, folds: int) -> Iterator[Note]:
    if not search.hyperparameters:
        yield Note(
            "unknown_family",
            f"fitgauge knows no complexity parameter of {type(last_step(recipe)[1]).__name__}, so "
            "simpler and more flexible versions of it were not tested, only reference models. To "
            "test them, give parameter= and values=.",
        )
    counts = [(own.name, len(search.relatives(i))) for i, own in enumerate(search.hyperparameters)]
    if tried := [f"{name} ({count})" for name, count in counts if count]:
        yield Note("relatives", f"Other values tried: {', '.join(tried)}.")
    if failures := {label(search.changes(own)): why for own, why in search.failures.items()}:
        yield Note(
            "failed_relative",
            f"Could not fit {listed(list(failures), 3)}. {next(iter(failures.values()))}.",
        )
    cuts = [f"only {used} of the {folds} folds could be used"] * (used < folds)
    cuts += ["some relatives could not be tried"] * search.was_cut_short
    if cuts:
        yield Note("time_budget", f"In the time allowed, {', and '.join(cuts)}. Raise time_budget.")

"""Trying an estimator's relatives, then other families, and gathering what that shows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from fitgauge.errors import FitgaugeError, counted, listed
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inputs import Problem
from fitgauge.families.estimators.inspection import fitted, last_step, predictions
from fitgauge.families.estimators.known import bends_freely, is_booster
from fitgauge.families.estimators.linear import sweep_training
from fitgauge.families.estimators.outsiders import against_references, tree_remedy
from fitgauge.families.estimators.validator import Validator
from fitgauge.families.estimators.walk import Search
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.notes import Note
from fitgauge.report.complexity import ComplexityCurve, DegreeCurve, Mark
from fitgauge.report.results import Remedy
from fitgauge.runtime.threads import numerics
from fitgauge.verdict.by_degree import DegreeSearch, rival_degree
from fitgauge.verdict.challenge import challenge
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.kinds import HIGH_R2
from fitgauge.verdict.rules import winner

OUT_OF_TIME = (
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


@dataclass(frozen=True, eq=False)
class Findings:
    evidence: Evidence
    curve: ComplexityCurve | None = None
    # Fitted, but not yet scored on the test rows.
    remedy: Remedy | None = None
    notes: tuple[Note, ...] = ()


@numerics
def by_sweep(
    recipe: Any, dials: list[Hyperparameter], problem: Problem, scores: Evidence
) -> Findings | None:
    """Every degree at once. None unless the estimator turns out to be the exact least squares.

    scikit-learn's solver drops what it finds ill-conditioned, and is then another model.
    """
    if len(dials) != 1 or dials[0].patience is None:
        return None
    dial, degree = dials[0], dials[0].values[dials[0].own]
    try:
        training = sweep_training(recipe, dial, problem)
        curve = training.curve if training else None
    except FitgaugeError:  # Beyond our own limits, though perhaps not beyond the estimator's.
        return None
    if training is None or curve is None:
        return None

    def matches(mse: float, degree: int) -> bool:
        exact = curve.train_mse[degree]
        return math.isclose(mse, exact, rel_tol=1e-3, abs_tol=1e-12 * curve.train_mse[0])

    def validation(degree: int) -> Scores | None:
        error, y_true = curve.validation_mse[degree], problem.examples.y[problem.split.validated]
        return None if math.isnan(error) else Scores.from_rmse(math.sqrt(error), y_true)

    if not matches(scores.train.mse, degree):
        return None
    evidence = DegreeSearch(
        curve=curve,
        degree=degree,
        train=scores.train,
        validation=validation(degree),
        test=scores.test,
        untried_terms=training.untried_terms,
    ).evidence()
    best, rivals = curve.best_degree, evidence.relatives
    # We would choose the simpler degree, but a user's is in doubt if another scores far better.
    if best == degree and (lowest := curve.steady.lowest_degree) not in (0, degree):
        best, rivals = lowest, (rival_degree(curve.steady, degree, lowest),)
    evidence = replace(
        evidence,
        relatives=rivals,
        own_model=False,
        learning_curve=training.learning_curve,
    )
    marks: dict[int, Mark] = {degree: "yours"}
    remedy = None
    if winner(evidence):
        train = problem.train
        remedy = _relative(dial, best, problem, validation(best))
        if not matches(root_mean_square(predictions(remedy.model, train.X) - train.y) ** 2, best):
            return None
        marks[best] = "remedy"
    elif trial := challenge(
        model := training.model(degree), curve, training.data.dataset, training.data.split
    ):
        evidence = replace(evidence, outsider=trial.rival)
        remedy = tree_remedy(trial, model) if winner(evidence) else None
    return Findings(evidence, DegreeCurve.of(curve, marks), remedy)


def by_refitting(
    recipe: Any, dials: list[Hyperparameter], validator: Validator, scores: Evidence
) -> Findings:
    problem = validator.problem
    search = Search(recipe, dials, validator, scores.rounding_mse)
    own, leader, rival = search.own, search.leader, search.rival
    count = sum(turned.count for turned in search.turned)
    # Such as a parameter that a grid search sets for itself.
    tried = [outcome for turned in search.turned for outcome in turned.relatives.values()]
    if tried and own.mse > scores.rounding_mse and all(o.mse == own.mse for o in tried):
        count = 0
    evidence = replace(
        scores,
        validation=validator.scores(own),
        relatives=(rival,) if rival else (),
        compared_with=f"the {counted(count, 'relative')} tried" if count else None,
        bends_freely=bends_freely(recipe),
    )
    remedy, position = None, None
    if leader and winner(evidence):
        position, best = leader.best, leader.relatives[leader.best]
        value = leader.dial.values[position]
        remedy = _relative(leader.dial, value, problem, validator.scores(best))
    elif not (count and is_booster(recipe)):
        evidence, remedy = against_references(evidence, validator, own, alone=not count)
    if evidence.compared_with is None:
        obstacle = OUT_OF_TIME if validator.is_out_of_time else _NOTHING_FITTED
        evidence = replace(evidence, obstacle=obstacle)

    is_low = not remedy and validator.scores(own).r2 < HIGH_R2 + 0.05
    learning = validator.learning_curve(recipe, own, _ADVICE_ROWS if is_low else _LEARNING_ROWS)
    drawn = leader if position is not None else next(iter(search.turned), None)
    return Findings(
        replace(evidence, learning_curve=learning),
        drawn.curve(position, scores.rounding_mse) if drawn else None,
        remedy,
        (*_notes(recipe, dials, search, validator), *[_NO_EFFECT] * bool(tried and not count)),
    )


def _relative(
    dial: Hyperparameter, value: Any, problem: Problem, validation: Scores | None
) -> Remedy:
    return Remedy(
        description=dial.describe(value),
        parameter=dial.parameter,
        value=value,
        model=fitted(dial.build(value), problem.train.X, problem.train.y),
        validation=validation,
        test=None,
    )


def _notes(
    recipe: Any, dials: list[Hyperparameter], search: Search, validator: Validator
) -> Iterator[Note]:
    if not dials:
        yield Note(
            "unknown_family",
            f"fitgauge knows no complexity parameter of {type(last_step(recipe)[1]).__name__}, so "
            "simpler and more flexible versions of it were not tested, only reference models. To "
            "test them, give parameter= and values=.",
        )
    if tried := [f"{turned.dial.name} ({turned.count})" for turned in search.turned]:
        yield Note("relatives", f"Other values tried: {', '.join(tried)}.")
    if failures := validator.failures:
        yield Note(
            "failed_relative",
            f"Could not fit {listed(list(failures), 3)}. {next(iter(failures.values()))}.",
        )
    folds, cuts = len(validator.problem.folds), []
    if len(validator.folds) < folds:
        cuts.append(f"only {len(validator.folds)} of the {folds} folds could be used")
    if search.unfinished:
        cuts.append(
            f"{listed([dial.name for dial in search.unfinished])} could not be tried in full"
        )
    if cuts:
        yield Note("time_budget", f"In the time allowed, {', and '.join(cuts)}. Raise time_budget.")

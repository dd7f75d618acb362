"""Holding an estimator against other families: our polynomial, and boosted trees."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitgauge.errors import FitgaugeError
from fitgauge.families.estimators import references
from fitgauge.families.estimators.validator import Outcome, OutOfTimeError, Validator
from fitgauge.metrics import Scores
from fitgauge.model.model import Model
from fitgauge.report.results import Remedy
from fitgauge.runtime.threads import numerics
from fitgauge.verdict.challenge import TreeModel, challenge_errors
from fitgauge.verdict.evidence import Evidence, Rival, measure_gain
from fitgauge.verdict.rules import FEW_ROWS, winner
from fitgauge.verdict.trees import TreeTrial


@dataclass(frozen=True, eq=False)
class _Contender:
    rival: Rival
    remedy: Callable[[], Remedy]


@numerics
def against_references(
    evidence: Evidence, validator: Validator, own: Outcome, alone: bool
) -> tuple[Evidence, Remedy | None]:
    """`alone` says that no relative could be tried, so the references are all there is."""
    if own.mse <= evidence.rounding_mse:
        return replace(evidence, compared_with=evidence.compared_with or "any model could"), None
    contenders: list[_Contender] = []
    if validator.problem.examples.dataset.features and evidence.train.rows >= FEW_ROWS:
        with suppress(OutOfTimeError, FitgaugeError):  # What was tried by then still counts.
            for contender in _contenders(validator, own, alone):
                contenders.append(contender)
    if not contenders:
        return evidence, None
    best = max(contenders, key=lambda contender: contender.rival.gain)
    evidence = replace(evidence, outsider=best.rival)
    if alone:
        predicted = validator.problem.examples.y[validator.rows] + own.errors
        evidence = references.standing_in(evidence, best.rival, predicted, own.errors)
    return evidence, best.remedy() if winner(evidence) else None


def _contenders(validator: Validator, own: Outcome, alone: bool) -> Iterator[_Contender]:
    dataset, split = validator.problem.examples.dataset, validator.problem.split
    validator.check_time()
    if alone and (polynomial := _polynomial(validator, own)):
        yield polynomial
    errors = np.full(len(dataset), np.nan)
    errors[validator.rows] = own.errors
    reader = references.reader(dataset, split)
    if trial := challenge_errors(reader, dataset, split, errors, look_first=not alone):
        yield _Contender(trial.rival, partial(tree_remedy, trial, reader))


def _polynomial(validator: Validator, own: Outcome) -> _Contender | None:
    problem = validator.problem
    training = references.polynomial_reference(problem.examples.dataset, problem.split)
    curve = training.curve
    if curve is None or training.degree in curve.undetermined:
        return None
    model = training.model(training.degree)
    # The folds that the estimator had time for.
    sizes = curve.fold_rows[np.cumsum(curve.fold_rows) <= len(own.errors)].tolist()
    if not sizes:
        return None
    errors = curve.fold_mse[: len(sizes), model.degree] * sizes
    gain, error = measure_gain(np.add.reduceat(own.errors**2, np.cumsum([0, *sizes[:-1]])), errors)
    mse, name = float(errors.sum() / sum(sizes)), references.polynomial_name(model)
    remedy = Remedy(
        description=f"Use {name}, such as report.remedy.model.",
        model=model,
        validation=Scores.from_rmse(math.sqrt(mse), problem.examples.y[validator.rows]),
        test=None,
    )
    rival = Rival(name=name, simpler=False, own_mse=own.mse, mse=mse, gain=gain, gain_error=error)
    return _Contender(rival, lambda: remedy)


def tree_remedy(trial: TreeTrial, reader: Model) -> Remedy:
    model = TreeModel(trial.fit(), reader)
    description = "Use boosted trees, such as report.remedy.model."
    return Remedy(description=description, model=model, validation=trial.validation, test=None)

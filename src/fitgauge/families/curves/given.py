"""The user's own formula: fitted as it is, and held against the best short equation."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from numbers import Real
from typing import Any

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.errors import FitgaugeError, counted, listed, option, quoted
from fitgauge.families.curves.fitting import Folds, fit_curve, problem_of
from fitgauge.families.curves.formula import Formula, Tree
from fitgauge.families.curves.named import Form
from fitgauge.families.curves.parsing import parse
from fitgauge.families.curves.predictor import Curve
from fitgauge.families.curves.solver import Problem
from fitgauge.linalg.rows import Batch
from fitgauge.validation.candidate import Candidate, Family, SearchResult, unvalidated
from fitgauge.validation.choice import choose, displaces
from fitgauge.validation.comparison import compare, fails_only_once
from fitgauge.validation.training import TrainingSet

_SAMPLE_ROWS, _GUESSED_ROWS = 1000, 200
_GUESSES, _GUESSES_FOLLOWED = 1500, 12
_STEPS = 1000
# From a far start, a bold first step can leap over a pole, and a timid one can crawl.
_CAUTIONS = np.array([[1e-3], [1.0], [1e3]])


def formula_columns(text: Any, names: Sequence[str], target: Any) -> list[str]:
    """Those of a table's columns that the formula uses."""
    if not isinstance(text, str):
        raise FitgaugeError("The formula must be text, such as 'a*exp(-b*x) + c'.")
    formula = parse(text, _places(names))
    used = [names[place] for place in formula.inputs]
    if isinstance(target, str) and target in used:
        raise FitgaugeError(f"The formula uses the target, {quoted(target)}. Take it out.")
    if not used:
        raise FitgaugeError(
            f"The formula {quoted(text)} uses no column. Spell one as it is in {listed(names)}."
        )
    if not formula.parameters:
        raise FitgaugeError(
            f"The formula {quoted(text)} has no parameter to fit. Give it one, with a name that "
            "no column has."
        )
    return used


def judge_formula(training: TrainingSet, rivals: Sequence[Family]) -> SearchResult:
    formula = _parsed(training)
    count, sample = len(formula.parameters), training.rows.sample(_SAMPLE_ROWS)
    form = _started(formula, training.settings.start or {}, sample)

    def fit(other: TrainingSet) -> Curve:
        return _checked(*fit_curve(form, other.rows))

    own = unvalidated("the formula", fit)
    fit(training)
    if training.data.split.folds and np.unique(sample.x, axis=1).shape[1] > count:
        own = replace(Folds(training).candidate(form), fit=fit)
    if own.validation is None:
        obstacle = (
            f"With {counted(len(training.rows), 'training row')}, a formula of "
            f"{counted(count, 'parameter')} cannot be checked on unseen rows. Bring more rows."
        )
        return SearchResult(own=own, obstacle=obstacle)
    best = choose(training.with_inputs_kept(settings=training.settings.without_limits()), rivals)
    result = SearchResult(own=own, compared_with="any polynomial or named curve")
    if not (best and _beats(best.own, own, training)):
        return result
    rows, *predictions = own.held_out.shared_with(best.own.held_out)
    actual, weights = (
        training.data.dataset.target.values[rows],
        training.data.dataset.weights_of(rows),
    )
    if fails_only_once(*((predicted - actual) ** 2 * weights for predicted in predictions)):
        obstacle = (
            f"The formula has far less error than {best.own.full_name}, but for one row that lies "
            "too far out to be predicted from the rest. Bring more rows like it."
        )
        return replace(result, obstacle=obstacle)
    return replace(result, relative=_as_remedy(best.own, own))


def _beats(rival: Candidate, own: Candidate, training: TrainingSet) -> bool:
    """The best of many gains by chance, so it must also win as it would in a choice."""
    if not rival.mse < own.mse:
        return False
    return displaces(own, compare(own, rival, training), training)


def _as_remedy(rival: Candidate, own: Candidate) -> Candidate:
    """One that is closer even to the training rows has the better shape, however short it is."""
    return replace(
        rival,
        name=rival.full_name,
        size=max(rival.size, own.size) if rival.train_mse < own.train_mse else rival.size,
        advice=f"Use {rival.full_name} (report.remedy.model in Python).",
        parameter=None,
        value=None,
    )


def _places(names: Iterable[str]) -> dict[str, Tree]:
    return {name: place for place, name in enumerate(names)}


def _parsed(training: TrainingSet) -> Formula:
    inputs = training.encoding.inputs
    numbers = [item.column for item in inputs if not item.is_indicator]
    if unfit := [name for name in training.data.dataset.offered if name not in numbers]:
        raise FitgaugeError(
            f"A formula needs numbers that vary, and {listed(unfit)} has none. Leave it out."
        )
    return parse(training.settings.formula or "", _places(numbers))


def _started(formula: Formula, start: Any, sample: Batch) -> Form:
    """With the best start that a search finds from the user's values, or else from guesses."""
    _check_start(formula, start)
    form, best = Form("formula", formula, np.empty((1, 0))), None
    problem = problem_of(form, sample)
    guesses = _guesses(form, start, sample)
    for caution in _CAUTIONS:
        fits, settled = problem.descend(guesses, 1e-10, _STEPS // len(guesses), caution=caution)
        place = int(fits.losses.argmin())
        if best is None or fits.losses[place] < best[0]:
            best = fits.losses[place], fits.nonlinear[[place]]
        if settled[place]:
            break
    if best is None or math.isinf(best[0]):
        raise FitgaugeError(
            "The formula has no value for some rows, as from log(0) or a division by zero. Change "
            f"it, leave out those rows, or give other starting values with {option('start')}."
        )
    hints = np.array([start.get(name, 1.0) for name in formula.nonlinear])
    return replace(form, starts=_mirrored(problem, best[1][0], hints)[None])


def _mirrored(problem: Problem, values: Floats, hints: Floats) -> Floats:
    """Of fits that differ only in a width's sign, or in two rates' order, the one like `hints`."""
    allowed = problem.at(values[None]).losses[0] * (1 + 1e-6)
    for first, second in combinations_with_replacement(range(len(values)), 2):
        image = values.copy()
        if first == second:
            image[first] = math.copysign(values[first], hints[first])
        elif (values[first] - values[second]) * (hints[first] - hints[second]) < 0:
            image[[first, second]] = values[[second, first]]
        if problem.at(image[None]).losses[0] <= allowed:
            values = image
    return values


def _check_start(formula: Formula, start: Any) -> None:
    is_numbers = isinstance(start, Mapping) and all(
        isinstance(value, Real) and math.isfinite(value) for value in start.values()
    )
    if not is_numbers:
        raise FitgaugeError("start must map parameters' names to numbers, as in {'b': 0.1}.")
    if unknown := [name for name in start if name not in formula.parameters]:
        raise FitgaugeError(
            f"start names {listed(unknown)}, but the formula's parameters are "
            f"{listed(formula.parameters, 12)}. Its other names are columns."
        )


def _guesses(form: Form, start: Mapping[str, float], sample: Batch) -> Floats:
    """A parameter is usually near 1, or is a place along x, a width, a rate or a height."""
    names, generator = form.formula.nonlinear, np.random.default_rng(0)
    if all(name in start for name in names):
        return np.array([[float(start[name]) for name in names]])
    x = sample.x[form.formula.inputs]
    lengths = np.append(np.ptp(x, axis=1), np.abs(x).mean(axis=1))
    sizes = np.concatenate([[1, 1, np.abs(sample.y).mean()], lengths, 1 / lengths])
    shape = (_GUESSES, len(names))
    guesses = generator.choice(sizes, shape) * np.exp(generator.normal(0, 1.5, shape))
    guesses = np.where(generator.random(shape) < 0.2, generator.choice(x.ravel(), shape), guesses)
    guesses[_GUESSES // 2 :] *= generator.choice([-1, 1], shape)[_GUESSES // 2 :]
    for place, name in enumerate(names):
        guesses[:, place] = start.get(name, guesses[:, place])
    losses = problem_of(form, sample, _GUESSED_ROWS).at(guesses).losses
    return guesses[np.argsort(losses)[:_GUESSES_FOLLOWED]]


def _checked(curve: Curve, has_converged: bool, entangled: Sequence[str]) -> Curve:
    if entangled:
        raise FitgaugeError(
            f"The rows cannot separate the formula's {listed(entangled)}, so its fit did not "
            f"converge to one answer. Of its parameters, {listed(curve.formula.parameters, 12)}, "
            f"replace one by a number, bring rows that show its effect, or try "
            f"{option('start')}."
        )
    if not has_converged:
        raise FitgaugeError(
            "The formula's fit did not converge. Give starting values near the answer with "
            f"{option('start')}. If that fails too, the rows do not have this shape."
        )
    return curve

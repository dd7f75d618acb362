"""The flexible model as a family: a search for its terms, and then every degree of those."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitgauge.arrays import Flags
from fitgauge.families.flexible.cross_validation import cross_validate, with_own_searches
from fitgauge.families.flexible.description import describe
from fitgauge.families.flexible.predictor import Flexible, flexible_name
from fitgauge.families.flexible.refit import refit
from fitgauge.families.flexible.rounds import Plan
from fitgauge.families.flexible.search import MOST_TERMS, Scope, search
from fitgauge.linalg.rows import DEALT_FOLDS, Rows, dealt
from fitgauge.linalg.terms import MAX_DEGREE
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult
from fitgauge.validation.degree_curve import LOOK_AHEAD, degree_advice
from fitgauge.validation.learning import LearningCurve, learning_curve
from fitgauge.validation.training import TrainingSet

# Unless the user allows more, the terms are limited by rows times terms squared, about half a
# minute's work, and by folds times terms squared, the summaries' memory.
_WORK, _CELLS, _TERMS_AT_ANY_LENGTH = 2e12, 25e6, 400
# Hundreds of terms bend to each neighbourhood of many rows, whose errors then cancel.
_MANY_TERMS, _MANY_ROWS = 100, 400
# The most folds, where each needs a search of its own.
_SEARCHED_FOLDS = 5


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    rows = training.rows
    if not (training.settings.intercept and training.data.split.folds):
        return None
    if leader and (leader.leaves_only_noise or rows.distinct < thresholds.FEW_ROWS):
        return None
    if leader and leader.is_short and rows.columns == 1 and not _leaves_room(training, leader):
        return None
    plan = search(rows, _scope(training))
    if plan is None:
        return None
    plan = replace(plan, basis=replace(plan.basis, target=plan.basis.target.within_range()))
    result = _validated(training, plan)
    if leader and result.own.value == 0:
        return None
    return replace(result, complete=partial(_validated, plan=plan)) if training.limit else result


def _leaves_room(training: TrainingSet, leader: Candidate) -> bool:
    """Along one input, neighbours' errors correlate by about the most that a model could gain."""
    if leader.validation is None:
        return True
    dataset, (rows, predicted) = training.data.dataset, leader.held_out
    errors = (dataset.target.values[rows] - predicted) * np.sqrt(dataset.weights_of(rows))
    (x,) = training.encoding.encoder(dataset.features)(rows)
    errors = errors[np.argsort(x, kind="stable")]
    return not errors[1:] @ errors[:-1] < thresholds.LONG_MODEL_GAIN * (errors @ errors)


def _validated(training: TrainingSet, plan: Plan) -> SearchResult:
    rows, scope, settings = training.rows, _scope(training), training.settings
    if rows.forward or scope.is_wide_for(rows.distinct):
        most = settings.folds if settings.folds and not rows.leave_one_out else _SEARCHED_FOLDS
        found = with_own_searches(cross_validate(dealt(rows, most), plan), scope)
    else:
        found = cross_validate(dealt(rows), plan)
    curve = found.curve
    degree = curve.within(settings).best_degree

    def candidate(own: int) -> Candidate:
        def fit(other: TrainingSet) -> Flexible:
            if other is training:
                return found.predictor(own)
            return refit(found.plan, own, other.rows, _scope(other))

        return Candidate(
            name=f"a {flexible_name(curve.parameters[own])}",
            fit=fit,
            size=curve.parameters[own],
            train_mse=curve.train_mse[own],
            validation=training.validation_scores(curve.validation_mse[own]),
            predict_held_out=lambda: HeldOut.where_known(*found.fold_fits(own).held_out()),
            advice=degree_advice(settings, degree, own),
            parameter="degree",
            value=own,
            details=describe(found.plan, own, training.encoding),
            # It is long already, and folds that shared its search flatter it.
            margin=thresholds.LEAST_GAIN / 2,
            hides_structure=curve.terms[own] >= _MANY_TERMS and curve.rows >= _MANY_ROWS,
        )

    def learning() -> LearningCurve | None:
        points = found.fold_fits(degree).by_training_size()
        return learning_curve(points, curve.validation_mse[degree], curve.rounding_mse)

    return SearchResult(
        own=candidate(degree),
        relative=None if curve.best_degree == degree else candidate(curve.best_degree),
        compared_with="any larger or smaller one",
        curve=lambda remedy: curve.for_report(settings, degree, remedy),
        learning_curve=learning,
    )


def _scope(training: TrainingSet) -> Scope:
    encoding, settings, data = training.encoding, training.settings, training.data
    group, rows = data.dataset.group, data.stats.train.target.rows
    owners: dict[tuple[str, bool], int] = {}
    columns = [owners.setdefault((i.column, i.kind == "gap"), len(owners)) for i in encoding.inputs]
    by_work = max(math.sqrt(_WORK / rows), _TERMS_AT_ANY_LENGTH)
    by_memory = math.sqrt(_CELLS / min(max(data.split.folds, 1), DEALT_FOLDS))
    highest = MAX_DEGREE if settings.max_degree is None else settings.max_degree + LOOK_AHEAD
    return Scope(
        owners=np.array(columns),
        indicators=encoding.indicators,
        ends=np.array([(item.low, item.high) for item in encoding.inputs]).reshape(-1, 2).T,
        target_ends=data.stats.train.target_ends,
        trending=_trending(training.rows) & ~encoding.indicators,
        highest_degree=highest,
        most_terms=int(min(settings.max_terms or by_work, by_memory, MOST_TERMS)),
        groups=len(np.unique(group.values[data.split.train]))
        if group
        else data.split.levels or math.inf,
    )


def _trending(rows: Rows) -> Flags:
    """The inputs whose latest values mostly lie beyond all the earlier ones."""
    if not (rows.forward and rows.parts > 1):
        return np.zeros(rows.columns, dtype=bool)
    x, *_, bounds = rows.sample()
    earlier, latest = np.split(x, [min(bounds[-2], x.shape[1] - 1)], axis=1)
    beyond = (latest < earlier.min(axis=1)[:, None]) | (latest > earlier.max(axis=1)[:, None])
    trending: Flags = beyond.mean(axis=1) > 0.5
    return trending


FLEXIBLE = Family(name=Flexible.family, validate=validate, read=Flexible.read, has_terms=True)

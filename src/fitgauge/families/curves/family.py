"""Curves as a family: every named curve gets a quick fit, and the close ones are validated."""

import math
from collections.abc import Collection
from functools import partial

import numpy as np

from fitgauge.families.curves.fitting import Folds, Start, best_start, quick_fit
from fitgauge.families.curves.named import NAMES, Form, named_forms
from fitgauge.families.curves.predictor import Curve
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.parsimony import candidate_cost, cost
from fitgauge.validation.training import TrainingSet

_SCANNED_ROWS = 1000
# This many curves are validated, unless even the best costs this much more than the leader.
_CONTENDERS, _FAR_BEHIND = 3, 0.5
# A fit is given up once it could not win even with this many parameters fewer.
_GRACE = 0.5
# By how much a validated cost may undercut the one that was expected.
_LUCK = 0.1


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    if not training.data.split.folds or (leader and _is_beyond_doubt(leader, training)):
        return None
    folds = Folds(training)
    costs, best = dict[Candidate, float](), _cost_of_leader(folds, leader)
    for form, expected in _contenders(folds, leader, best):
        # One that cannot win is validated only to be shown as a runner-up.
        if expected > best + _LUCK and not training.settings.judged:
            break
        if (curve := folds.candidate(form)).validation:
            # Of curves that tie, one that stays near the rows is the safer.
            costs[curve] = cost(curve.mse, curve.size + form.strays, training)
            best = min(best, costs[curve])
    ranked = sorted(costs, key=costs.__getitem__)
    if not ranked:
        return None
    return SearchResult(own=ranked[0], finalists=tuple(ranked), compared_with="any other tried")


def _is_beyond_doubt(leader: Candidate, training: TrainingSet) -> bool:
    """No curve is shorter than a line that leaves only noise, or closer than an exact fit."""
    is_exact = leader.is_short and leader.mse <= 100 * training.rounding_mse
    return is_exact or (leader.leaves_only_noise and leader.size <= 2)


def _contenders(folds: Folds, leader: Candidate | None, best: float) -> list[tuple[Form, float]]:
    """With the costs to expect of them. `best` is the cost to beat."""
    training, rows = folds.training, folds.rows.thinned(_SCANNED_ROWS)
    sample, names = rows.batch(0, len(rows)), _allowed_names(training)
    # Unless the user asked for these curves, each must have two distinct rows to spare.
    most = np.unique(sample.x, axis=1).shape[1] - (2 if leader else 1)
    if leader and leader.leaves_only_noise:
        most = min(most, int(leader.size))
    forms = named_forms(names, training.encoding.inputs, sample.x, sample.y)
    scanned = [best_start(form, sample) for form in forms if len(form.formula.parameters) <= most]

    def cost_of(start: Start) -> float:
        size = len(start.form.formula.parameters) + start.form.strays
        return _expected_cost(start.mse, size, training)

    def is_hopeless(size: int, mse: float) -> bool:
        return _expected_cost(mse, size - _GRACE, training) > best

    # The most promising go first, and so spare the others most of their steps.
    starts = []
    for form, _ in sorted(scanned, key=cost_of):
        give_up = partial(is_hopeless, len(form.formula.parameters))
        if start := quick_fit(form, sample, give_up, is_wanted=names is not NAMES):
            starts.append(start)
            best = min(best, cost_of(start))
    starts.sort(key=cost_of)
    if not starts or (leader and cost_of(starts[0]) > best + _FAR_BEHIND):
        return []
    return [(start.form, cost_of(start)) for start in starts[:_CONTENDERS]]


def _expected_cost(train_mse: float, size: float, training: TrainingSet) -> float:
    """With what its parameters would add to the error on unseen rows, by Akaike's estimate."""
    evidence = min(training.evidence, _SCANNED_ROWS)
    return cost(train_mse, size, training) + math.log((evidence + size) / max(evidence - size, 1))


def _allowed_names(training: TrainingSet) -> Collection[str]:
    families = training.settings.families
    return NAMES if families is None or Curve.family in families else families


def _cost_of_leader(folds: Folds, leader: Candidate | None) -> float:
    """On the rows that are scanned, whose errors may be far from the whole table's."""
    training, rows = folds.training, folds.rows.thinned(_SCANNED_ROWS)
    if not (leader and leader.validation):
        return math.inf
    shared = leader.held_out.take(np.flatnonzero(np.isin(leader.held_out.rows, rows.order)))
    mse = training.scores(*shared).mse if len(shared.rows) else math.inf
    return candidate_cost(leader, mse, training)


CURVES = Family(
    name=Curve.family,
    validate=validate,
    read=Curve.read,
    has_terms=False,
    is_short=True,
    members=NAMES,
    needs="A curve needs one numeric feature, with more distinct values than it has parameters, "
    "and rows that settle each parameter. Only the exponential, logistic and peak allow a negative "
    "feature, and the product of powers needs several positive ones.",
)

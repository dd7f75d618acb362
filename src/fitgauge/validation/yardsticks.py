"""Two models with no finesse, which any model should match: a constant, and neighbours."""

import math
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.validation.candidate import Candidate, HeldOut, predicting
from fitgauge.validation.losses import Loss
from fitgauge.validation.mid_ranks import mid_ranks
from fitgauge.validation.training import TrainingSet

_FOLDS, _BINS = 5, 8
# Rows are near each other only in a few columns.
_NEAR_COLUMNS, _MOST_NEIGHBOURS, _MOST_ROWS = 5, 30, 10_000


def constant_name(loss: Loss) -> str:
    return "the training mean" if loss.kind in ("squared", "tweedie") else "the best constant"


def constant(training: TrainingSet, loss: Loss) -> Candidate:
    """The one number that suits each fold's training rows best."""
    dataset, folds = training.data.dataset, training.data.split.fold_rows(2 * _FOLDS)
    y, weights_of = dataset.target.values, dataset.weights_of
    predicted = [
        np.full(len(held), loss.best_constant(y[train], weights_of(train))) for train, held in folds
    ]
    flat = predicting(HeldOut.by_fold(folds, predicted), constant_name(loss), loss, training)
    return replace(flat, train_mse=training.data.stats.train.target.spread**2)


def neighbours_mse(training: TrainingSet) -> float:
    """The error on unseen rows of averaging their nearest few, in the most telling inputs."""
    from scipy.spatial import KDTree

    data = training.data
    y, step = data.dataset.target.values, math.ceil(len(data.split.train) / _MOST_ROWS)
    rows = data.split.train[::step]
    x = training.encoding.encoder(data.dataset.features)(rows)
    x = x[np.argsort([-telling(values, y[rows]) for values in x])[:_NEAR_COLUMNS]]
    spreads = x.std(axis=1, keepdims=True)
    points = np.full((len(y), len(x)), np.nan)
    points[rows] = (x / np.where(spreads > 0, spreads, 1)).T
    known = np.isfinite(points).all(axis=1)
    folds = [[rows[known[rows]] for rows in fold] for fold in data.split.fold_rows(_FOLDS)]
    most = min(_MOST_NEIGHBOURS, *(len(train) for train, _ in folds))
    if not (len(x) and most):
        return math.inf
    counts, errors = np.arange(1, most + 1), []
    for train, held in folds:
        nearest = KDTree(points[train]).query(points[held], counts)[1]
        errors.append(y[train][nearest].cumsum(axis=1) / counts - y[held, None])
    weights = data.dataset.weights_of(np.concatenate([held for _, held in folds]))
    return float(np.average(np.vstack(errors) ** 2, axis=0, weights=weights).min())


def telling(values: Floats, y: Floats, is_category: bool = False) -> float:
    """How much the target differs between a column's bins, in standard errors above chance."""
    values = np.nan_to_num(values, nan=-np.inf)
    bins = values if is_category else np.floor(mid_ranks(values) / len(y) * _BINS)
    _, members, counts = np.unique(bins, return_inverse=True, return_counts=True)
    deviations, freedom = y - y.mean(), len(counts) - 1
    if not (freedom and deviations.any()):
        return -math.inf
    between = np.sum(np.bincount(members, deviations / deviations.std()) ** 2 / counts)
    return float(math.sqrt(2 * between) - math.sqrt(2 * freedom - 1))

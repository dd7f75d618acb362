"""Boosted trees as a family. scikit-learn loads on use."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from fitgauge.families.trees.predictor import Trees
from fitgauge.linalg.rows import Batch, dealt
from fitgauge.metrics import root_mean_square, standard_deviation
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult
from fitgauge.validation.structure import misses_structure
from fitgauge.validation.training import TrainingSet

_MOST_ROWS, _ROUNDS = 20_000, 150


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    if not training.data.split.folds or (leader and not misses_structure(training, leader)):
        return None
    rows = dealt(training.rows.thinned(_MOST_ROWS), 5).thinned(_MOST_ROWS)
    sample, predicted = rows.batch(0, len(rows)), np.full(len(rows), np.nan)
    for fold, span in sample.runs():
        if fold in rows.folds:
            trees = _boost(rows.regrouped([rows.training_parts(fold)]).sample(_MOST_ROWS))
            trees.predict(sample.x[:, span], predicted[span])
    held_out, share = HeldOut.where_known(rows.order, predicted), 0.0
    if leader:
        numbers, own, other = held_out.shared_with(leader.held_out)
        shares = (0.0, 0.25, 0.5, 0.75)
        share = min(shares, key=lambda s: training.scores(numbers, own + s * (other - own)).mse)
        held_out = HeldOut(numbers, own + share * (other - own))

    def fit(other: TrainingSet) -> Trees:
        batch = other.rows.sample(_MOST_ROWS)
        trees = _boost(batch, 1 - share)
        trees = replace(trees, partner=leader.fit(other) if leader and share else None, share=share)
        trees.predict(batch.x, fitted := np.empty(len(batch.y)))
        rmse = root_mean_square(fitted - batch.y, batch.weights)
        return replace(trees, rows=len(other.rows), rmse=rmse)

    own_trees = Candidate(
        name="a boosted-tree model",
        fit=fit,
        size=_ROUNDS,
        train_mse=0.0,
        validation=training.scores(*held_out),
        predict_held_out=lambda: held_out,
    )
    return SearchResult(own=own_trees, compared_with="any other that was tried")


def _boost(batch: Batch, weight: float = 1.0) -> Trees:
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows, centre, scale = len(batch.y), float(batch.y.mean()), standard_deviation(batch.y) or 1.0
    booster = HistGradientBoostingRegressor(
        learning_rate=0.15,
        max_iter=_ROUNDS,
        max_leaf_nodes=min(max(rows // 150, 6), 31),
        min_samples_leaf=min(max(rows // 100, 3), 20),
        early_stopping=False,
    )
    with threadpool_limits(1, user_api="openmp"):
        booster.fit(batch.x.T, (batch.y - centre) / scale, sample_weight=batch.weights)
    fields = ("feature_idx", "num_threshold", "left", "right", "value")
    trees = tuple(
        np.column_stack([tree.nodes[name] for name in fields]) * [1, 1, 1, 1, scale * weight]
        for (tree,) in booster._predictors
    )
    base = weight * (centre + scale * float(booster._baseline_prediction[0, 0]))
    return Trees(trees, base, None, 0.0, rows, math.nan)


TREES = Family(name=Trees.family, validate=validate, read=Trees.read, has_terms=False)

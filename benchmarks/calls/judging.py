"""The verdicts on other people's models and predictions."""

from functools import partial

import numpy as np
from shapes import described, simulate
from sklearn import metrics, model_selection
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import fitgauge as fg
from calls.peers import (
    compare,
    pipeline,
    predictions,
    unchecked,
)


def others_models(_):
    cases = [
        (pipeline(2), "polynomialfeatures__degree", 50_000),
        (pipeline(2), "polynomialfeatures__degree", 300),
        (KNeighborsRegressor(), "n_neighbors", 5000),
        (GradientBoostingRegressor(), "n_estimators", 1000),
    ]
    for estimator, parameter, rows in cases:
        X, y = simulate(rows, 3)
        ours = partial(fg.diagnose, estimator, X, y, folds=5, time_budget=None)
        options = {"param_name": parameter, "param_range": [v for v in ours().curve.values if v]}
        theirs = partial(model_selection.validation_curve, estimator, X, y, **options)
        size = f"{described(rows, 3)}, {parameter.rpartition('_')[2]}"
        compare("diagnose", size, "`validation_curve`", ours, theirs, unchecked)
    for rows in (200, 1_000_000):
        table = predictions(rows)

        def by_hand(table=table):
            sides = dict(list(table.groupby("split")))
            three = (metrics.mean_squared_error, metrics.root_mean_squared_error, metrics.r2_score)
            return [
                f(sides[s].actual, sides[s].predicted) for s in ("train", "test") for f in three
            ][-1]

        ours = lambda table=table: fg.check(table).test.r2  # noqa: E731
        compare("check", described(rows), "pandas and the metrics", ours, by_hand)


def comparisons(_):
    rivals = {"line": Ridge(), "quadratic": pipeline(2), "neighbours": KNeighborsRegressor()}
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    for rows in (300, 50_000):
        X, y = simulate(rows, 3)

        def by_hand(X=X, y=y):
            score = partial(model_selection.cross_val_score, X=X, y=y, cv=folds)
            return max(rivals, key=lambda name: score(rivals[name]).mean())

        compare(
            "compare",
            described(rows, 3),
            "`cross_val_score`",
            lambda X=X, y=y: fg.compare(rivals, X, y, folds=5).best,
            by_hand,
            np.testing.assert_equal,
        )

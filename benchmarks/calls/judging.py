"""The verdicts on other people's models and predictions."""

from functools import partial

import numpy as np
from shapes import described, simulate
from sklearn import metrics, model_selection
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import fitgauge as fg
from calls.peers import (
    compare,
    pipeline,
    predictions,
    unchecked,
)


def others_models(_):
    cases = [
        *(
            (make_pipeline(PolynomialFeatures(2), last), "polynomialfeatures__degree", rows)
            for last in (LinearRegression(), Ridge())
            for rows in (300, 50_000)
        ),
        (KNeighborsRegressor(), "n_neighbors", 5000),
        (GradientBoostingRegressor(), "n_estimators", 1000),
    ]
    for estimator, parameter, rows in cases:
        X, y = simulate(rows, 3)
        ours = partial(fg.diagnose, estimator, X, y, folds=5, time_budget=None)
        # The peer is spared the high degrees, which cost our sweep next to nothing.
        values = [v for v in ours().curve.values if v and (v <= 5 or "degree" not in parameter)]
        options = {"param_name": parameter, "param_range": values}
        theirs = partial(model_selection.validation_curve, estimator, X, y, **options)
        last = estimator[-1] if hasattr(estimator, "steps") else estimator
        size = f"{described(rows, 3)}, {type(last).__name__}"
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

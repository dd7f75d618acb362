"""Scores, splits and polynomials, beside scikit-learn and statsmodels."""

from functools import partial

import sweep as sweeps
from shapes import described, held, simulate
from sklearn import metrics, model_selection

import fitgauge as fg
from calls.peers import (
    HOLDERS,
    alone,
    as_good,
    compare,
    grid_search,
    pipeline,
    the_same,
)


def scores(_):
    cases = [(100, "uniform"), (10_000_000, "uniform"), *((1_000_000, kind) for kind in HOLDERS)]
    for rows, shape in cases:
        X, y = simulate(rows, 1)
        guess, y = held(y + X[:, 0], shape), held(y, shape)
        for ours, theirs in (
            (fg.mse, metrics.mean_squared_error),
            (fg.rmse, metrics.root_mean_squared_error),
            (fg.rsq, metrics.r2_score),
        ):
            calls = partial(ours, guess, y), partial(theirs, y, guess)
            compare(ours.__name__, described(rows, None, shape), "scikit-learn", *calls)
    alone("diagnose_scores", "2", partial(fg.diagnose_scores, 0.97, 0.64))


def splits(_):
    for rows, shape in ((100, "uniform"), *((1_000_000, kind) for kind in ("uniform", *HOLDERS))):
        X, y = simulate(rows, 8, shape)
        calls = (
            lambda library=library, X=X, y=y: library.train_test_split(X, y, random_state=0)[1]
            for library in (fg, model_selection)
        )
        compare("train_test_split", described(rows, 8, shape), "scikit-learn", *calls)


def given_degree(_):
    cases = [(100, 1, 3, "uniform"), (500_000, 1, 3, "uniform"), (5000, 40, 2, "uniform")]
    kinds = ("uniform", "skewed", "correlated", "200 categories", *HOLDERS)
    for rows, features, degree, shape in cases + [(100_000, 5, 3, kind) for kind in kinds]:
        X, y = simulate(rows, features, shape)
        ours, theirs = fg.PolynomialRegressor(degree), pipeline(degree, shape)
        if shape == "200 categories":
            theirs.set_params(ridge__solver="auto", ridge__tol=1e-8)
        size, few = described(rows, features, shape), X[:50]
        compare(
            f"PolynomialRegressor({degree}).fit",
            size,
            "pipeline",
            partial(ours.fit, X, y),
            partial(theirs.fit, X, y),
            lambda own, other, few=few: the_same(own.predict(few), other.predict(few)),
        )
        calls = partial(ours.predict, X), partial(theirs.predict, X)
        compare("PolynomialRegressor.predict", size, "pipeline", *calls)


def chosen_degree(_):
    cases = [(500, 1, 10, "uniform"), (500_000, 1, 10, "uniform"), (5000, 40, 2, "uniform")]
    kinds = ("uniform", "skewed", "correlated", "pandas")
    for rows, features, top, shape in cases + [(50_000, 5, 4, kind) for kind in kinds]:
        chosen_on(*simulate(rows, features, shape), top, described(rows, features, shape))


def chosen_on(X, y, top, size):
    def by_hand():
        X_train, X_test, y_train, y_test = model_selection.train_test_split(X, y, test_size=0.2)
        return grid_search(X_train, y_train, top).score(X_test, y_test)

    peer = f"grid search to {top}"
    compare(
        "sweep",
        size,
        peer,
        partial(sweeps.ours, X, y, top),
        partial(sweeps.grid_search, X, y, top, 1),
    )
    compare(
        "PolynomialRegressor().fit",
        size,
        peer,
        lambda: fg.PolynomialRegressor(max_degree=top).fit(X, y),
        partial(grid_search, X, y, top),
        lambda own, other: as_good(own.score(X, y), other.score(X, y)),
    )
    compare("fit", size, peer, lambda: fg.fit(X, y, max_degree=top).test.r2, by_hand, as_good)


def weighted(_):
    for rows in (100, 1_000_000):
        X, y = simulate(rows, 3)
        weights, guess = 1 / (1 + X[:, 0] ** 2), y + X[:, 0]
        compare(
            "rsq(weights=)",
            described(rows),
            "scikit-learn",
            partial(fg.rsq, guess, y, weights),
            partial(metrics.r2_score, y, guess, sample_weight=weights),
        )
        compare(
            "PolynomialRegressor(3).fit(sample_weight=)",
            described(rows, 3),
            "pipeline",
            partial(fg.PolynomialRegressor(3).fit, X, y, weights),
            partial(pipeline(3).fit, X, y, ridge__sample_weight=weights),
            lambda own, other, few=X[:50]: the_same(own.predict(few), other.predict(few)),
        )

"""The peers that several parts share, and how a row is timed and checked."""

import numpy as np
import pandas as pd
from shapes import simulate
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from timing import best_time

HOLDERS = ("float32", "strided", "pandas", "Polars")


def the_same(own, other):
    np.testing.assert_allclose(np.asarray(own), np.asarray(other), rtol=1e-3, atol=1e-3)


def as_good(own, other):
    """R² on different test rows, which agrees only roughly."""
    assert own > other - 0.1, (own, other)


def unchecked(own, other):
    """For answers of different kinds."""


def compare(call, size, peer, ours, theirs, check=the_same):
    (own_time, own), (other_time, other) = best_time(ours, 0.4), best_time(theirs, 0.4)
    check(own, other)
    show(call, size, own_time, peer, other_time)


def show(call, size, own_time, peer, other_time):
    ratio = other_time / own_time
    print(f"| `{call}` | {size} | {own_time * 1e3:.3g} | {peer} | {ratio:.1f} |", flush=True)


def alone(call, size, ours):
    print(f"| `{call}` | {size} | {best_time(ours, 0.4)[0] * 1e3:.3g} | none | |", flush=True)


def pipeline(degree, shape="uniform"):
    terms = PolynomialFeatures(degree, include_bias=False, order="F")
    steps = [StandardScaler(), terms]
    if shape == "200 categories":
        texts = (OneHotEncoder(), ["place"])
        steps = [make_column_transformer(texts, remainder=make_pipeline(*steps))]
    return make_pipeline(*steps, Ridge(1e-8, solver="cholesky", fit_intercept=True))


def grid_search(X, y, top):
    grid = {"polynomialfeatures__degree": range(1, top + 1)}
    return model_selection.GridSearchCV(pipeline(1), grid).fit(X, y)


def catboost():
    from catboost import CatBoostRegressor

    return CatBoostRegressor(verbose=False, allow_writing_files=False)


def friedman(rows, features):
    """Friedman's first benchmark function, with a step that only trees follow closely."""
    X, y = make_friedman1(rows, features, noise=1, random_state=rows)
    return X, y + 4 * ((X[:, 0] > 0.3) & (X[:, 4] > 0.6))


def predictions(rows):
    X, y = simulate(rows, 1)
    split = np.where(np.arange(rows) % 5, "train", "test")
    return pd.DataFrame({"actual": y, "predicted": y + X[:, 0] / 9, "split": split})

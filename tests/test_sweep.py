import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import exact_mse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_info, threadpool_limits

import fitgauge as fg
from fitgauge.linalg import rows
from fitgauge.linalg import sweep as ladder
from fitgauge.runtime import threads as execution


def shuffled(y, folds=5, seed=0):
    return list(KFold(folds, shuffle=True, random_state=seed).split(y))


def brute_force(X, y, degree, splits):
    design = PolynomialFeatures(degree).fit_transform(X) if degree else np.ones((len(y), 1))
    errors = [design[b] @ np.linalg.lstsq(design[a], y[a])[0] - y[b] for a, b in splits]
    return np.mean(np.concatenate(errors) ** 2)


def nearly_the_same(u):
    return np.c_[u[:, 0], u[:, 0] + 1e-6 * u[:, 1]]


def one_outlier(u):
    return np.r_[1e5, u[1:, 0]]


# Each maps uniform numbers to awkward columns, with the degree to go to.
AWKWARD = {
    "plain": (lambda u: u, 3),
    "years": (lambda u: 1990 + 30 * u[:, 0], 10),
    "timestamps": (lambda u: 1.7e9 + 3600 * u[:, 0], 8),
    "tiny and huge": (lambda u: u * [1e-200, 1e200], 3),
    "skewed": (lambda u: np.exp(12 * u[:, 0] ** 3), 10),
    "two skewed": (lambda u: np.exp(6 * u**2), 4),
    "one outlier": (one_outlier, 5),
    "nearly collinear": (nearly_the_same, 3),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_columns_against_exact_arithmetic(case, rng):
    make, top = AWKWARD[case]
    u = rng.uniform(size=(50, 2))
    X, y = make(u), 1e6 + np.sin(3 * u[:, 0]) + u[:, 1] ** 2 + rng.normal(0, 0.1, 50)
    curve = fg.sweep(X, y, max_degree=top)
    assert curve.degrees == tuple(range(top + 1))
    for degree in curve.degrees:
        assert curve.train_mse[degree] == pytest.approx(exact_mse(X, y, degree), rel=1e-7)
        expected = exact_mse(X, y, degree, shuffled(y))
        assert curve.validation_mse[degree] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("case", ["plain", "years", "skewed", "one outlier"])
def test_leave_one_out_against_exact_arithmetic(case, rng):
    u = rng.uniform(size=(22, 2))
    X, y = AWKWARD[case][0](u), u[:, 0] + rng.normal(0, 0.1, 22)
    curve = fg.sweep(X, y, max_degree=3, folds=22)
    expected = [exact_mse(X, y, degree, shuffled(y, 22)) for degree in range(4)]
    assert curve.validation_mse == pytest.approx(expected, rel=1e-6)


def test_a_nearly_perfect_fit_keeps_its_digits(rng):
    x = rng.uniform(-1, 1, 60)
    y = 1 + x - x**3 + rng.normal(0, 1e-9, 60)
    curve = fg.sweep(x, y, max_degree=5)
    assert curve.validation_mse[3] == pytest.approx(exact_mse(x, y, 3, shuffled(y)), rel=1e-5)
    assert curve.best_degree == 3


@settings(max_examples=40)
@given(
    st.integers(45, 90), st.integers(1, 3), st.integers(2, 45), st.booleans(), st.integers(0, 99)
)
def test_the_folds_are_kfolds(count, columns, folds, shuffle, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(count, columns)), rng.normal(size=count)
    splits = shuffled(y, folds, seed) if shuffle else list(KFold(folds).split(y))
    curve = fg.sweep(X, y, max_degree=2, folds=folds, shuffle=shuffle, random_state=seed)
    assert curve.validation_mse == pytest.approx([brute_force(X, y, d, splits) for d in range(3)])


@pytest.mark.parametrize(("columns", "top"), [(1, 7), (3, 4), (11, 2)])
@pytest.mark.parametrize("order", "CF")
def test_many_rows_by_moments_and_by_qr(columns, top, order, rng, monkeypatch):
    X = np.asarray(rng.uniform(-1, 1, (12_003, columns)), order=order)
    y = np.exp(X[:, 0] * X[:, -1]) + rng.normal(size=len(X))
    expected = brute_force(X, y, top, shuffled(y))
    monkeypatch.setattr(rows, "_CHUNK_ROWS", 1700)
    with monkeypatch.context() as quick_only:
        quick_only.delattr(ladder, "by_qr")
        assert fg.sweep(X, y, max_degree=top).validation_mse[-1] == pytest.approx(expected, 1e-9)
    monkeypatch.setattr(ladder, "by_cross_products", lambda *_: None)
    assert fg.sweep(X, y, max_degree=top).validation_mse[-1] == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("folds", [5, 3000])
def test_chunk_size_changes_only_rounding_and_threads_change_nothing(folds, rng, monkeypatch):
    X, y = rng.lognormal(size=(3000, 2)), rng.normal(size=3000)
    whole = fg.sweep(X, y, max_degree=4, folds=folds).validation_mse
    monkeypatch.setattr(rows, "_CHUNK_ROWS", 211)
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(execution, "cores", lambda cores=cores: cores)
        results.append(fg.sweep(X, y, max_degree=4, folds=folds).validation_mse)
    assert results[0] == results[1] == pytest.approx(whole, rel=1e-7)


@pytest.mark.parametrize("folds", [5, 80])
def test_constant_and_collinear_columns_change_nothing(folds, rng):
    X, y = rng.normal(size=(80, 2)), rng.normal(size=80)
    padded = np.c_[np.full(80, 0.1), X[:, 0], 1.8 * X[:, 0] + 32, X[:, 1], X.sum(axis=1)]
    expected = fg.sweep(X, y, max_degree=3, folds=folds)
    curve = fg.sweep(padded, y, max_degree=3, folds=folds)
    assert curve.validation_mse == pytest.approx(expected.validation_mse)
    assert curve.terms == expected.terms == (1, 3, 6, 10)


@pytest.mark.parametrize("folds", [5, 60])
def test_a_column_set_in_one_row_loses_no_fold(folds, rng):
    X, y = np.c_[rng.normal(size=60), np.arange(60) == 7], rng.normal(size=60)
    curve = fg.sweep(X, y, max_degree=1, folds=folds)
    assert curve.validation_mse[1] == pytest.approx(brute_force(X, y, 1, shuffled(y, folds)))


def test_a_value_that_the_sample_misses_still_counts(rng):
    x, y = rng.integers(2, size=50_000).astype(float), rng.normal(size=50_000)
    x[[1, 3, 49_999, 25_001]], y[[1, 3, 49_999, 25_001]] = 5, 100
    curve = fg.sweep(x, y, max_degree=3, shuffle=False)
    assert curve.terms == (1, 2, 3, 3)
    assert curve.train_mse[2] == pytest.approx(
        pd.Series(y).groupby(x).transform("var", ddof=0).mean()
    )


def test_training_error_never_rises_with_degree():
    curve = fg.sweep(np.arange(100, 1001, 100), [3, 7, 8, 6, 5, 6, 9, 14, 15, 13], max_degree=12)
    assert np.round(curve.train_mse[2:5], 4).tolist() == [3.9192, 3.9187, 0.1799]
    assert (np.diff(curve.train_mse) <= 0).all()
    # A fold trains on 8 rows, which determine degree 7 and no more.
    assert curve.undetermined == (8, 9, 10, 11, 12)


def test_tiny_folds_are_pooled():
    assert round(fg.sweep([1, 2, 3, 4, 5], [2, 4, 5, 4, 7]).validation_mse[1], 5) == 1.70944


@pytest.mark.parametrize("folds", [5, 15])
def test_more_terms_than_rows_is_reported_not_scored(folds, rng):
    X, y = rng.normal(size=(15, 3)), rng.normal(size=15)
    curve = fg.sweep(X, y, max_degree=5, folds=folds)
    assert curve.undetermined == (3, 4, 5)
    assert curve.validation_mse[2] == pytest.approx(brute_force(X, y, 2, shuffled(y, folds)))
    assert fg.sweep(X, y, folds=folds).degrees == (0, 1, 2)
    assert fg.sweep(rng.normal(size=(15, 40)), y, folds=folds).undetermined == (1,)


def test_leave_one_out_makes_a_fixed_number_of_passes(rng, monkeypatch):
    passes, original = [], rows.HeldRows.reduce
    monkeypatch.setattr(rows.HeldRows, "reduce", lambda *a: passes.append(1) or original(*a))
    fg.sweep(rng.uniform(size=20_000), rng.normal(size=20_000), max_degree=10, folds=20_000)
    assert 0 < len(passes) <= 4


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_memory_does_not_grow_with_rows_times_terms(leave_one_out, rng, monkeypatch):
    monkeypatch.setattr(execution, "cores", lambda: 1)

    def peak(count):
        X, y = rng.uniform(size=(count, 4)), rng.normal(size=count)
        tracemalloc.start()
        fg.sweep(X, y, max_degree=4, folds=count if leave_one_out else 5)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    # The 70 terms of a row take 560 bytes.
    assert (peak(400_000) - peak(100_000)) / 300_000 < 30


def test_blas_threads_are_restored_after_overlapping_calls(rng):
    X, y = rng.normal(size=(5000, 3)), rng.normal(size=5000)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        fg.sweep(X, y, max_degree=1)
        curves = list(pool.map(lambda _: fg.sweep(X, y, max_degree=7).validation_mse, range(8)))
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {2}
    assert len(set(curves)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": [1, 2]}, "lengths differ"),
        ({"y": [3] * 6}, "constant"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": [1, 2, 3, 4, 5, np.nan]}, "NaN in row 5"),
        ({"folds": 7}, "7 folds need 7 rows"),
        ({"folds": 1}, "2 or more"),
        ({"max_degree": -1}, "from 0 to 100"),
        ({"max_degree": 2.5}, "whole number"),
        ({"y": np.arange(6) * 1e200}, "other units"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.sweep(**{"X": range(6), "y": [1, 3, 2, 5, 4, 6], **options})


def test_too_many_terms_or_folds_are_refused(rng):
    X, y = rng.normal(size=(3000, 80)), rng.normal(size=3000)
    for refused in (lambda: fg.sweep(X, y, max_degree=5), lambda: fg.fit(X, y, degree=5)):
        with pytest.raises(fg.FitgaugeError, match=r"32,801,517 terms.*limit is 5,000"):
            refused()
    with pytest.raises(fg.FitgaugeError, match="at most 27 folds"):
        fg.sweep(X, y, max_degree=2, folds=1000)


def test_leave_one_out_where_every_row_has_full_leverage(rng):
    for _ in range(10):
        X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
        X[0, 0] = 1e4
        expected = brute_force(X, y, 1, shuffled(y, 30))
        assert fg.sweep(X, y, folds=30).validation_mse[1] == pytest.approx(expected)


@pytest.mark.parametrize("likeness", [0.2, 0.03])
def test_many_rows_of_correlated_columns_keep_their_digits(likeness, rng):
    X = rng.normal(size=(8000, 1)) + likeness * rng.normal(size=(8000, 3))
    y = X[:, 0] * X[:, 1] ** 2 + rng.normal(size=8000)
    # Differences span the same polynomials, and are far from repeating one another.
    apart = np.c_[X[:, 0], (X[:, 1:] - X[:, :1]) / likeness]
    expected = fg.sweep(apart, y, max_degree=3)
    curve = fg.sweep(X, y, max_degree=3)
    assert curve.validation_mse == pytest.approx(expected.validation_mse, rel=1e-9)
    assert curve.train_mse == pytest.approx(expected.train_mse, rel=1e-9)
    first, second = (fg.fit(x, y, degree=3).model.predict_interval(x) for x in (X, apart))
    assert first[1] == pytest.approx(second[1], abs=1e-7)


def test_a_blas_that_is_loaded_during_a_call_is_held_to_one_thread_too():
    script = """
from threadpoolctl import threadpool_info
from fitgauge.runtime.threads import lapack, numerics

def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

before = counts()
assert numerics(lambda: lapack() and counts())() == {1}
assert counts() == before
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


def test_categories_too_rare_for_a_sample_keep_to_the_quick_way(monkeypatch):
    rng = np.random.default_rng(0)
    x, place = rng.normal(size=40_000), rng.integers(3, size=40_000)
    place[rng.choice(40_000, 200, replace=False)] = 3 + np.arange(200) % 10
    X = pd.DataFrame({"x": x, "place": [f"p{code}" for code in place]})
    monkeypatch.delattr(ladder, "by_qr")
    fitted = fg.PolynomialRegressor(1).fit(X, 2 * x + place + rng.normal(size=40_000))
    assert fitted.model_.coefficients["x"] == pytest.approx(2, abs=0.02)

import json
import pickle
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import codes, message
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import fitgauge as fg
from fitgauge.data.settings import Settings
from fitgauge.families.estimators import shortcuts, validator
from fitgauge.families.estimators.inputs import read_examples, training_examples


def wave(rng, rows=200, noise=0.3):
    X = rng.uniform(-3, 3, (rows, 1))
    return X, np.sin(1.5 * X[:, 0]) + rng.normal(0, noise, rows)


def polynomial(degree):
    return make_pipeline(PolynomialFeatures(degree), LinearRegression())


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


class Nearest:
    """No scikit-learn in it, and no parameters."""

    def fit(self, X, y):
        self.x, self.y = X[:, 0], y

    def predict(self, X):
        return self.y[np.abs(X - self.x).argmin(axis=1)]


@pytest.mark.parametrize(
    ("model", "kind", "parameter"),
    [
        (LinearRegression(), "underfit", "degree"),
        (polynomial(2), "underfit", "polynomialfeatures__degree"),
        (fg.PolynomialRegressor(1), "underfit", "degree"),
        (
            make_pipeline(SimpleImputer(), fg.PolynomialRegressor(2)),
            "underfit",
            "polynomialregressor__degree",
        ),
        (
            make_pipeline(PolynomialFeatures(7), StandardScaler(), Ridge(1e3)),
            "underfit",
            "ridge__alpha",
        ),
        (Lasso(1e-3), "underfit", "degree"),
        (DecisionTreeRegressor(), "overfit", "max_depth"),
        (DecisionTreeRegressor(min_samples_leaf=60), "underfit", "min_samples_leaf"),
        (RandomForestRegressor(10, max_depth=1), "underfit", "max_depth"),
        (KNeighborsRegressor(1), "overfit", "n_neighbors"),
        (KNeighborsRegressor(100), "underfit", "n_neighbors"),
        (GradientBoostingRegressor(n_estimators=3), "underfit", "n_estimators"),
        (HistGradientBoostingRegressor(max_iter=2, max_depth=3), "underfit", "max_iter"),
        (XGBRegressor(n_estimators=60, n_jobs=1), "overfit", "max_depth"),
        (LGBMRegressor(n_estimators=3, n_jobs=1), "underfit", "n_estimators"),
        (SVR(C=1e-3), "underfit", "C"),
        (SVR(gamma=3000.0), "overfit", "gamma"),
        (
            MLPRegressor(hidden_layer_sizes=8, activation="tanh", solver="lbfgs", max_iter=3),
            "underfit",
            "max_iter",
        ),
        (
            TransformedTargetRegressor(KNeighborsRegressor(1), transformer=StandardScaler()),
            "overfit",
            "regressor__n_neighbors",
        ),
        (DummyRegressor(), "underfit", None),
        (Nearest(), "overfit", None),
    ],
)
def test_the_remedy_works_on_fresh_rows(model, kind, parameter, rng):
    before = pickle.dumps(model)
    report = fg.diagnose(model, *wave(rng))
    assert (report.verdict.kind, report.remedy.parameter) == (kind, parameter)
    fresh = wave(rng, 3000)
    assert error(report.remedy.model, *fresh) < 0.85 * error(report.model, *fresh)
    assert ("unknown_family" in codes(report)) == (parameter is None)
    assert pickle.dumps(model) == before
    as_json = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert as_json["remedy"]["value"] == report.remedy.value
    assert "train_sample" not in as_json
    assert str(report).startswith(kind)
    if parameter:
        marked = {mark: report.curve.values[i] for i, mark in report.curve.marks.items()}
        assert marked["remedy"] == report.remedy.value
        assert (min(report.curve.marks, key=report.curve.marks.get) < max(report.curve.marks)) == (
            kind == "overfit"
        )


def test_the_textbook_cases(rng):
    x = rng.uniform(-3, 3, 300)
    noisy = fg.diagnose(LinearRegression(), x, x + rng.normal(0, 4, 300)).verdict
    assert noisy.kind == "data-limited"
    assert "Better features" in noisy.summary
    curved = fg.diagnose(LinearRegression(), x, x**2 + 3 * x + rng.normal(size=300))
    assert (curved.verdict.kind, curved.remedy.value) == ("underfit", 2)
    for _ in range(12):
        assert fg.diagnose(polynomial(15), *wave(rng, 40)).verdict.kind == "overfit"
    assert fg.diagnose(polynomial(2), *wave(rng, 8, noise=1)).verdict.kind == "inconclusive"


def test_a_forests_gap_is_explained_and_a_better_family_is_named():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    report = fg.diagnose(RandomForestRegressor(30), X, y)
    assert report.train.r2 - report.test.r2 > 0.1
    assert report.verdict.kind == "good"
    assert "harmless" in report.verdict.summary
    assert "less error" in message(report, "other_family")


def test_neighbours_lost_among_idle_columns_underfit(rng):
    X = rng.normal(size=(500, 12))
    report = fg.diagnose(KNeighborsRegressor(12), X, np.sign(X[:, 0]) + rng.normal(0, 0.1, 500))
    assert (report.verdict.kind, report.remedy.parameter) == ("underfit", None)
    assert report.remedy.test.mse < report.test.mse / 2


@pytest.mark.parametrize("model", [polynomial(4), DecisionTreeRegressor(), KNeighborsRegressor()])
def test_units_change_no_verdict(model, rng):
    X, y = wave(rng, 80)
    reports = [fg.diagnose(model, X, y * unit) for unit in (1, 1e-3, 1e9)]
    assert len({(r.verdict.kind, r.remedy and r.remedy.value) for r in reports}) == 1


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (polynomial(3), "polynomialfeatures__degree"),
        (KNeighborsRegressor(), "n_neighbors"),
        (
            make_pipeline(StandardScaler(), KNeighborsRegressor(weights="distance")),
            "kneighborsregressor__n_neighbors",
        ),
        (DecisionTreeRegressor(max_depth=1), "max_depth"),
        (GradientBoostingRegressor(n_estimators=8), "n_estimators"),
        (XGBRegressor(n_estimators=4, n_jobs=1), "n_estimators"),
        (LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1), "n_estimators"),
    ],
)
def test_shortcuts_give_the_errors_of_refitting(model, parameter, rng):
    X, y = wave(rng, 120)
    curve = fg.diagnose(model, X, y, test_size=0, folds=3).curve
    folds = training_examples(read_examples(X, y, None), Settings(folds=3)).data.split.fold_rows()
    assert len(curve.values) >= 5
    for value, found in list(zip(curve.values, curve.validation_mse, strict=True))[:9]:
        predicted = cross_val_predict(clone(model).set_params(**{parameter: value}), X, y, cv=folds)
        assert found == pytest.approx(np.mean((predicted - y) ** 2), rel=1e-4)


def test_units_break_no_ties_in_a_tree(rng):
    X, y = rng.normal(size=(60, 4)), rng.normal(size=60)
    one, other = (fg.diagnose(DecisionTreeRegressor(), X, y * unit) for unit in (1, 1e-3))
    assert one.validation.r2 == pytest.approx(other.validation.r2, rel=1e-9)


def test_a_cut_forest_is_a_shallow_forest(rng):
    X, y = wave(rng)
    deep, shallow = (RandomForestRegressor(5, max_depth=d, random_state=0) for d in (None, 3))
    cut = shortcuts.BY_DEPTH.predict([3, None], deep.fit(X, y), X, y)
    assert cut == pytest.approx(np.array([shallow.fit(X, y).predict(X), deep.predict(X)]))


def test_a_solver_that_drops_terms_is_judged_as_it_is(rng):
    X, y = wave(rng)
    X = 1000 * (X + 4)
    report = fg.diagnose(polynomial(6), X, y, test_size=0)
    folds = training_examples(read_examples(X, y, None), Settings()).data.split.fold_rows()
    expected = np.mean((cross_val_predict(polynomial(6), X, y, cv=folds) - y) ** 2)
    assert report.validation.mse == pytest.approx(expected, rel=1e-3)
    assert expected > 2 * fg.sweep(X, y, max_degree=6).validation_mse[6]


def test_a_fitted_estimator_is_scored_as_it_stands(rng):
    (X, y), (X_test, y_test) = wave(rng), wave(rng, 50)
    model = RandomForestRegressor(5).fit(X, y)
    before = pickle.dumps(model)
    for given in (model, FrozenEstimator(model)):
        report = fg.diagnose(given, X, y, X_test=X_test, y_test=y_test)
        assert report.model is given
        assert report.test.r2 == pytest.approx(model.score(X_test, y_test))
        assert report.validation.mse > 0.09
    assert "refitted" in codes(fg.diagnose(model, X, y))
    assert pickle.dumps(model) == before


def test_xgboost_that_stopped_early_can_be_refitted(rng):
    (X, y), (X_test, y_test) = wave(rng), wave(rng)
    model = XGBRegressor(early_stopping_rounds=3, max_depth=2, n_jobs=1)
    model.fit(X, y, eval_set=[wave(rng)], verbose=False)
    report = fg.diagnose(model, X, y, X_test=X_test, y_test=y_test)
    assert report.verdict.kind == "good"
    assert report.curve.to_dict()["marks"]["yours"] == model.best_iteration + 1


def test_test_rows_never_choose_the_remedy(rng):
    (X, y), (X_test, y_test) = wave(rng), wave(rng)
    one, other = (
        fg.diagnose(KNeighborsRegressor(1), X, y, X_test=X_test, y_test=target)
        for target in (y_test, rng.normal(size=200))
    )
    assert one.remedy.value == other.remedy.value
    assert one.curve.validation_mse == other.curve.validation_mse


def test_frames_with_text_and_gaps(rng):
    X, y = wave(rng)
    frame = pd.DataFrame(
        {"x": X[:, 0], "site": rng.choice(["a", "b"], 200)}, index=range(400, 0, -2)
    )
    y = y + (frame.site == "a").to_numpy()
    frame.iloc[::40, 0] = np.nan
    encode = make_column_transformer((SimpleImputer(), ["x"]), (OneHotEncoder(), ["site"]))
    for data in (frame, pl.from_pandas(frame)):
        for last in (LinearRegression(), DummyRegressor()):
            report = fg.diagnose(make_pipeline(encode, last), data, y)
            assert report.verdict.kind == "underfit"
            assert error(report.remedy.model, data, y) < 0.6 * error(report.model, data, y)
            assert [column.name for column in report.test_sample.features] == ["x", "site"]


def test_sparse_rows_and_many_columns(rng):
    X = rng.normal(size=(100, 60))
    y = X[:, :30].sum(axis=1) + rng.normal(0, 5, 100)
    report = fg.diagnose(LinearRegression(), X, y)
    assert (report.verdict.kind, report.remedy.parameter) == ("overfit", "alpha")
    assert fg.diagnose(Ridge(1e-3), sparse.coo_matrix(X), y).verdict.kind == "overfit"


def test_copies_groups_and_order_are_respected(rng):
    X, y = wave(rng, 100)
    copied = fg.diagnose(KNeighborsRegressor(1), np.repeat(X, 4, axis=0), np.repeat(y, 4))
    assert copied.verdict.kind == "overfit"
    X, y = np.repeat(X, 4, axis=0) + rng.normal(0, 1e-4, (400, 1)), np.repeat(y, 4)
    grouped = fg.diagnose(KNeighborsRegressor(1), X, y, groups=np.repeat(np.arange(100), 4))
    assert grouped.verdict.kind == "overfit"
    assert fg.diagnose(KNeighborsRegressor(1), X, y).verdict.kind == "good"
    time = np.arange(200.0)
    assert fg.diagnose(DecisionTreeRegressor(), time, time, shuffle=False).validation.r2 < 0.9


def test_the_learning_curve_says_when_more_rows_would_help(rng):
    X = rng.uniform(-1, 1, (400, 3))
    y = np.prod(np.sin(5 * X), axis=1)
    report = fg.diagnose(KNeighborsRegressor(3, weights="distance"), X, y)
    assert report.verdict.kind == "data-limited"
    assert "More rows would help: going from 128 to 256" in report.verdict.summary
    assert report.learning_curve.rows == (32, 64, 128, 256)
    assert report.learning_curve.validation_mse[-1] == pytest.approx(report.validation.mse)


def test_an_unknown_family_with_leave_one_out(rng):
    assert fg.diagnose(Nearest(), *wave(rng, 100), folds=80).verdict.kind == "overfit"


def test_our_own_flexible_model_is_compared_with_plain_degrees(rng):
    X = rng.lognormal(0, 1.5, (300, 2))
    report = fg.diagnose(
        fg.PolynomialRegressor(), X, np.log(X).sum(axis=1) + rng.normal(0, 0.2, 300)
    )
    assert not report.model.model_.plain
    assert (report.verdict.kind, report.curve.values[-1]) == ("good", None)


def test_a_named_parameter(rng):
    X, y = wave(rng)
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor())
    report = fg.diagnose(model, X, y, parameter="max_leaf_nodes", values=np.array([40, 2, 10]))
    assert report.curve.values == (2, 10, 40, None)
    assert (report.verdict.kind, report.remedy.value) == ("overfit", 10)
    assert report.remedy.model[-1].get_n_leaves() == 10
    kernels = fg.diagnose(SVR(kernel="linear"), X, y, parameter="kernel", values=["rbf"])
    assert (kernels.verdict.kind, kernels.remedy.value) == ("underfit", "rbf")


def test_a_relative_that_fails_is_reported(rng):
    report = fg.diagnose(
        KNeighborsRegressor(1), *wave(rng), parameter="n_neighbors", values=[9, 999]
    )
    assert report.remedy.value == 9
    assert "n_neighbors=999" in message(report, "failed_relative")
    assert "failed" in str(report)


def test_the_time_budget(rng, monkeypatch):
    X, y = wave(rng)
    spent = fg.diagnose(SVR(), X, y, time_budget=0)
    assert (spent.verdict.kind, spent.test.rows) == ("inconclusive", 40)
    assert "time_budget" in spent.verdict.summary
    # A clock on which every fit takes a second.
    monkeypatch.setattr(validator.time, "monotonic", count().__next__)
    short = fg.diagnose(SVR(C=1e-3), X, y, time_budget=25)
    assert short.verdict.kind == "underfit"
    assert "only 2 of the 5 folds" in message(short, "time_budget")


@pytest.mark.parametrize("rows", [2, 3, 5, 9, 15])
@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor(), DummyRegressor()])
def test_tiny_tables_are_inconclusive(rows, model, rng):
    report = fg.diagnose(model, np.arange(rows), rng.normal(size=rows))
    assert report.verdict.kind == "inconclusive"
    assert str(report)


@pytest.mark.parametrize("model", [LinearRegression(), polynomial(3), Ridge(1e-9)])
def test_an_exact_fit_is_good(model):
    assert fg.diagnose(model, np.arange(60) / 60, 3 * np.arange(60) + 1).verdict.kind == "good"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"estimator": Ridge}, r"as in Ridge\(\)"),
        ({"estimator": "ridge"}, "fit and predict"),
        ({"estimator": LogisticRegression()}, "classifier"),
        ({"estimator": Ridge(alpha=-1)}, "could not be fitted.*alpha"),
        ({"X": "table.csv"}, "array or a data frame"),
        ({"X": [[1], [2, 3]]}, "equal length"),
        ({"X": np.full((30, 1), np.nan)}, "could not be fitted.*NaN"),
        ({"y": np.ones(30)}, "constant"),
        ({"y": np.ones((30, 2))}, "one number per row"),
        ({"y": [1, 2]}, "lengths differ"),
        ({"y": [np.nan] * 30}, "y has NaN"),
        ({"X_test": [[1]]}, "both X_test and y_test"),
        ({"X_test": [[1, 2]], "y_test": [1]}, "run on the test rows"),
        ({"parameter": "alfa", "values": [1]}, "Did you mean 'alpha'"),
        ({"parameter": "tol"}, "values of 'tol'"),
        ({"values": [1]}, "parameter must be"),
        ({"groups": [1, 2]}, "lengths differ"),
        ({"time_budget": -1}, "time_budget"),
        ({"folds": 1}, "folds"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.diagnose(**{"estimator": Ridge(), "X": np.arange(30), "y": np.arange(30) % 7, **options})


def test_a_parameter_without_effect_vouches_for_nothing(rng):
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300)
    report = fg.diagnose(KNeighborsRegressor(1), X, y, parameter="leaf_size", values=[2])
    assert (report.verdict.kind, "no_effect" in codes(report)) == ("overfit", True)


def test_a_column_that_the_pipeline_drops_is_no_rivals_either(rng):
    table = pd.DataFrame({"x": rng.normal(size=300)})
    y = 3 * table.x + rng.normal(size=300)
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    assert fg.diagnose(model, table.assign(tax=y / 5), y).verdict.kind == "good"

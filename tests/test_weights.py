"""Weights, against statsmodels, scikit-learn and repeated rows."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import codes
from sklearn import metrics
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app
from fitgauge.tables import source


def uneven(rng, rows=300):
    table = pd.DataFrame({"x": rng.uniform(1, 9, rows), "w": rng.lognormal(0, 1, rows)})
    return table.assign(y=5 + 2 * table.x + table.x**2 + rng.normal(size=rows) / table.w**0.5)


def wls(table, weights):
    return sm.WLS(table.y.to_numpy(), np.vander(table.x, 3, increasing=True), weights).fit()


def assert_matches(model, expected, tolerance=1e-9):
    assert list(model.coefficients.values()) == pytest.approx(expected.params, rel=tolerance)
    assert list(model.standard_errors.values()) == pytest.approx(expected.bse, rel=tolerance)


@pytest.mark.parametrize("rows", [12, 300, 30_000])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_coefficients_and_errors_are_those_of_weighted_least_squares(rows, unit, rng):
    table = uneven(rng, rows)
    expected = wls(table, table.w.to_numpy())
    by_name = fg.fit(table.assign(w=unit * table.w), "y", weights="w", degree=2).model
    assert by_name.features == ("x",)
    assert_matches(by_name, expected)
    assert_matches(fg.fit(table[["x"]], table.y, weights=unit * table.w, degree=2).model, expected)
    estimator = fg.PolynomialRegressor(2).fit(table[["x"]], table.y, sample_weight=unit * table.w)
    assert_matches(estimator.model_, expected)


def test_whole_weights_are_repeated_rows(rng):
    table = uneven(rng, 120).assign(kind=rng.choice(list("abc"), 120))
    table["w"] = rng.integers(0, 3, 120) + 4 * (table.kind == "c")
    weighted = fg.fit(table, "y", weights="w", degree=2)
    repeated = fg.fit(table.loc[table.index.repeat(table.w)], "y", drop="w", degree=2)
    assert weighted.model.coefficients == pytest.approx(repeated.model.coefficients, rel=1e-9)
    assert "zero_weight" in codes(weighted)


@pytest.mark.parametrize(("rule", "power"), [("1/x", 1), ("1/x^2", 2), (" 1 / X**2", 2)])
def test_a_rule_in_a_feature(rule, power, rng):
    table = uneven(rng, 30).drop(columns="w")
    model = fg.fit(table, "y", weights=rule, degree=2).model
    assert_matches(model, expected := wls(table, table.x.to_numpy() ** -power))
    new = np.array([1.5, 8.0])
    bounds = expected.get_prediction(np.vander(new, 3, increasing=True), weights=new**-power)
    assert np.transpose(model.predict_interval(new)) == pytest.approx(bounds.conf_int(obs=True))


@pytest.mark.parametrize("rows", [30, 300])
def test_a_rule_in_y_uses_the_fitted_values(rows, rng):
    table = uneven(rng, rows).drop(columns="w")
    model = fg.fit(table, "y", weights="1/y^2", degree=2).model
    assert_matches(model, wls(table, model.predict(table) ** -2), 1e-8)


def test_a_new_rows_interval_follows_its_weight_and_survives_saving(rng, tmp_path):
    table = uneven(rng, 35)
    fg.fit(table, "y", weights="w", degree=2).model.save(tmp_path / "model.json")
    model, new = fg.load(tmp_path / "model.json"), pd.DataFrame({"x": [2, 2], "w": [0.1, 9]})
    for given, weights in ((new, new.w.to_numpy()), (new[["x"]], table.w.mean())):
        bounds = wls(table, table.w.to_numpy()).get_prediction([[1, 2, 4]] * 2, weights=weights)
        assert np.transpose(model.predict_interval(given)) == pytest.approx(bounds.conf_int(True))


@pytest.mark.parametrize("family", ["polynomial", "flexible", "trees"])
def test_every_family_heeds_weights_in_its_fit_scores_and_intervals(family, rng):
    x, trusted = rng.uniform(-1, 1, 3000), rng.random(3000) < 0.5
    table = pd.DataFrame({"x": x, "w": np.where(trusted, 1, 1e-4)})
    table["y"] = np.sin(2 * x) + rng.normal(0, 0.05, 3000) / table.w**0.5
    train, test = table[:2000], table[2000:]
    report = fg.fit(train, "y", weights="w", family=family, test=test)
    assert fg.rmse(report.model.predict(test), np.sin(2 * test.x)) < 0.03
    for scores, rows in ((report.train, train), (report.test, test)):
        assert scores.r2 == pytest.approx(fg.rsq(report.model.predict(rows), rows.y, rows.w))
    low, high = report.model.predict_interval(test)
    assert ((low <= test.y) & (test.y <= high)).groupby(test.w).mean().between(0.92, 0.98).all()


@pytest.mark.parametrize("folds", [4, 60])
def test_validation_against_refitting(folds, rng):
    table = uneven(rng, 60)
    report = fg.fit(table, "y", weights="w", degree=1, folds=folds, test_size=0)
    judged = fg.diagnose(Ridge(1e-9), table[["x"]], table.y, sample_weight=table.w, folds=folds)
    assert report.validation.mse == pytest.approx(judged.validation.mse, rel=1e-6)
    if folds == 60:
        fitted = {"params": {"sample_weight": table.w}, "cv": 60}
        held_out = cross_val_predict(LinearRegression(), table[["x"]], table.y, **fitted)
        assert report.validation.mse == pytest.approx(fg.mse(held_out, table.y, table.w))


@pytest.mark.parametrize("weights", ["w", "1/x^2", "1/y", "values"])
def test_a_long_table_is_weighted_like_a_short_one(weights, rng, monkeypatch, tmp_path):
    table = uneven(rng, 6000)
    table.loc[5900:, "w"] = 0
    table.to_parquet(path := tmp_path / "table.parquet", row_group_size=700)
    options = {"weights": table.w if weights == "values" else weights, "features": "x"}
    short = fg.fit(table, "y", degree=2, **options)
    monkeypatch.setattr(source, "_SAMPLE_ROWS", (1000, 1000))
    monkeypatch.setattr(source, "_PIECE_ROWS", (700, 700))
    long = fg.fit(path, "y", degree=2, **options)
    assert long.model.coefficients == pytest.approx(short.model.coefficients, rel=1e-8)
    assert (long.train.mse, long.test.r2) == pytest.approx((short.train.mse, short.test.r2))


def test_the_metrics_are_scikit_learns(rng):
    predicted, actual, weights = rng.normal(size=50), rng.normal(size=50), rng.integers(0, 4, 50)
    peers = (metrics.mean_squared_error, metrics.root_mean_squared_error, metrics.r2_score)
    for own, peer in zip((fg.mse, fg.rmse, fg.rsq), peers, strict=True):
        expected = peer(actual, predicted, sample_weight=weights)
        assert own(predicted, actual, weights=weights) == pytest.approx(expected, rel=1e-12)


def test_diagnose_passes_weights_to_the_last_step_or_says_that_it_cannot(rng):
    table = uneven(rng)
    X, options = table[["x"]], {"sample_weight": table.w, "test_size": 0}
    report = fg.diagnose(make_pipeline(StandardScaler(), Ridge()), X, table.y, **options)
    expected = Ridge().fit(StandardScaler().fit_transform(X), table.y, table.w)
    assert report.model[-1].coef_ == pytest.approx(expected.coef_)
    assert "unweighted_fit" in codes(fg.diagnose(KNeighborsRegressor(), X, table.y, **options))


def test_the_commands_take_weights(rng, tmp_path):
    table = uneven(rng).assign(split=["train", "test"] * 150)
    table["predicted"] = 5 + 2 * table.x + table.x**2
    table.to_csv(path := str(tmp_path / "table.csv"), index=False)

    def run(*words):
        return json.loads(CliRunner().invoke(app, [*words, "--weights", "w", "--json"]).stdout)

    test, fitted = table[1::2], run("fit", path, "--target", "y", "--features", "x", "--plain")
    assert run("check", path, "--actual", "y")["test"]["mse"] == pytest.approx(
        np.average((test.predicted - test.y) ** 2, weights=test.w)
    )
    assert list(fitted["model"]["coefficients"].values()) == pytest.approx(
        wls(table, table.w.to_numpy()).params
    )


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.r_[-1, np.ones(19)], "not negative"),
        (np.r_[np.inf, np.ones(19)], "finite"),
        (np.zeros(20), "positive weight"),
        (np.ones(19), "lengths differ"),
    ],
)
def test_bad_weights_get_their_cause_at_every_entry_point(weights, cause, rng):
    X, y = rng.normal(size=(20, 1)), rng.normal(size=20)
    predictions = {"actual": y, "predicted": X[:, 0], "split": ["train", "test"] * 10}
    for call in (
        lambda: fg.fit(X, y, weights=weights),
        lambda: fg.PolynomialRegressor().fit(X, y, sample_weight=weights),
        lambda: fg.diagnose(Ridge(), X, y, sample_weight=weights),
        lambda: fg.check(predictions, weights=weights),
        lambda: fg.rsq(X, y, weights=weights),
    ):
        with pytest.raises(fg.FitgaugeError, match=cause):
            call()


@pytest.mark.parametrize(
    ("rule", "cause"), [("1/x", "finite"), ("1/depth", "numeric feature"), ("mass", "no column")]
)
def test_a_bad_rule_gets_its_cause(rule, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit({"x": [0, 1, 2, 3], "y": [1, 3, 4, 8]}, "y", weights=rule)


def test_the_training_mae_is_measured_under_automatic_weights(rng):
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100, 200], 6)
    y = 3 * x * (1 + rng.normal(0, 0.1, len(x)))
    report = fg.fit(x, y, test_size=0)
    assert report.model.weighting
    assert report.train.mae == pytest.approx(np.abs(report.model.predict(x) - y).mean())

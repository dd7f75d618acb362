"""Wild rows: which are named, which are left out, and what the scores then mean."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from helpers import codes, message
from long_tables import small_pieces
from sklearn.linear_model import LinearRegression
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app
from fitgauge.report.charts.gallery import charts_of

FAULTS = ROOT / "tests" / "data" / "faults"


def line(rng, rows):
    x = rng.uniform(1, 10, rows)
    return x, 20 + 3 * x + rng.normal(0, 1, rows)


def least_squares(x, y, without=(), weights=None):
    x, y = np.delete(x, without), np.delete(y, without)
    roots = None if weights is None else np.sqrt(np.delete(weights, without))
    return pytest.approx(np.polyfit(x, y, 1, w=roots)[::-1], rel=1e-7)


def coefficients(model):
    return list(model.coefficients.values())


def named(report):
    return {outlier.row: outlier.left_out for outlier in report.outliers}


def kept_back(x, y):
    """The positions of the rows that a fit tests on."""
    return np.flatnonzero(np.isin(x, fg.fit(x, y, degree=1).test_sample.features[0].values))


def test_a_typo_in_the_target_is_named_and_left_out():
    report = fg.fit(FAULTS / "typo-in-y.csv", "y")
    assert coefficients(report.model) == pytest.approx([5.316, 1.974], abs=5e-4)
    assert "line 22 has 'y' = 470" in message(report, "outlier")
    assert (report.test.rows, report.test_without_outliers.rows) == (30, 29)
    assert report.test.r2 < 0.1 < 0.99 < report.test_without_outliers.r2
    assert report.verdict.kind == "good"
    assert "rests on the test score without 1 wild row" in report.verdict.summary

    plain = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert plain["test_without_outliers"]["rows"] == 29
    assert [(o["row"], o["value"], o["left_out"]) for o in plain["outliers"]] == [(20, 470, True)]
    text = str(report)
    assert text.index("line 22") < text.index("RMSE")
    assert "<strong>Warning:</strong> One row lies far from the rest: line 22" in report.to_html()
    rings = {c.name: own for c in charts_of(report) for own in c.layers if own.role == "wild rows"}
    assert rings.keys() == {"fit", "predicted", "residuals"}
    assert (list(rings["fit"].x), list(rings["fit"].y)) == ([21], [470])


def test_a_typo_in_a_feature_is_named_and_left_out():
    report = fg.fit(FAULTS / "typo-in-x.csv", "y")
    assert "line 16 has 'x' = 150" in message(report, "outlier")
    assert report.model.predict([1.0]) == pytest.approx([7.3], abs=0.1)


def test_anscombes_third_line(public_data):
    report = fg.fit(public_data / "small" / "anscombe3.csv", "y3")
    assert named(report) == {2: True}
    assert report.model.coefficients["x3"] == pytest.approx(0.345, abs=5e-4)


def test_the_hill_race_that_is_an_hour_too_long(public_data):
    report = fg.fit(public_data / "small" / "hills.csv", "time")
    assert [(o.value, o.left_out) for o in report.outliers] == [(78.65, True)]


@pytest.mark.parametrize(
    ("name", "target", "rows", "words"),
    [
        ("anscombe4.csv", "y4", [7], "One row decides the slope: line 9"),
        ("phones.csv", "calls", range(14, 20), "too many to be slips"),
    ],
)
def test_rows_that_are_named_and_kept(public_data, name, target, rows, words):
    report = fg.fit(public_data / "small" / name, target)
    assert named(report) == dict.fromkeys(rows, False)
    assert words in message(report, "outlier")
    assert report.train.rows == report.test.rows
    assert "more rows" not in report.verdict.summary.lower()


@pytest.mark.parametrize("factor", [10, 100, -1])
@pytest.mark.parametrize("column", [0, 1])
def test_the_model_is_that_of_the_other_rows(rng, factor, column):
    x, y = table = line(rng, 150)
    table[column][row := int(np.argmax(x > 5))] *= factor
    report = fg.fit(x, y)
    assert named(report) == {row: True}
    assert f"row {row} (counting from 0)" in message(report, "outlier")
    assert coefficients(report.model) == least_squares(x, y, [row])
    estimator = fg.PolynomialRegressor().fit(x[:, None], y)
    assert list(estimator.left_out_) == [row]
    assert coefficients(estimator.model_) == least_squares(x, y, [row])


def test_the_tested_model_owes_nothing_to_the_test_rows(rng):
    x, y = line(rng, 200)
    test = kept_back(x, y)
    y[trained := np.setdiff1d(np.arange(200), test)[5]] *= 10
    before = fg.fit(x, y)
    assert before.test_without_outliers is None

    y[test[0]] *= 100
    after = fg.fit(x, y)
    assert coefficients(after.tested) == coefficients(before.tested)
    assert coefficients(after.tested) == least_squares(x, y, [*test, trained])
    assert coefficients(after.model) == least_squares(x, y, [test[0], trained])
    errors = after.tested.predict(x[test]) - y[test]
    assert after.test.mse == pytest.approx(np.mean(errors**2))
    assert after.test_without_outliers.mse == pytest.approx(np.mean(errors[1:] ** 2))

    y[test] = rng.normal(0, 1e4, len(test))
    assert coefficients(fg.fit(x, y).tested) == coefficients(before.tested)


def test_a_textbook_fit_keeps_the_row_and_says_what_it_costs():
    table = pd.read_csv(FAULTS / "typo-in-y.csv")
    report = fg.fit(table, "y", degree=1)
    assert coefficients(report.model) == least_squares(table.x, table.y)
    assert named(report) == {20: False}
    assert "0.8063 instead of 75.44, and its equation y = 5.31575" in message(report, "outlier")
    assert report.verdict.kind == "inconclusive"


def test_keep_takes_every_value_at_its_word():
    arguments = ["fit", str(FAULTS / "typo-in-y.csv"), "--target", "y", "--json", "--outliers"]
    kept = json.loads(CliRunner().invoke(app, [*arguments, "keep"]).output)
    assert (kept["train"]["rows"], kept["outliers"][0]["left_out"]) == (30, False)
    with pytest.raises(fg.FitgaugeError, match="outliers must be 'auto' or 'keep', not 'drop'"):
        fg.fit(FAULTS / "typo-in-y.csv", "y", outliers="drop")


@pytest.mark.parametrize("rows", [30, 150])
@pytest.mark.parametrize("column", [0, 1])
def test_diagnose_only_warns_and_agrees_with_fit(rng, rows, column):
    x, y = table = line(rng, rows)
    table[column][7] *= 100
    own, other = fg.fit(x, y, degree=1), fg.diagnose(fg.PolynomialRegressor(1), x[:, None], y)
    assert named(own) == named(other) == {7: False}
    assert own.verdict.kind == other.verdict.kind
    assert own.test.mse == pytest.approx(other.test.mse)
    assert named(fg.diagnose(LinearRegression(), x[:, None], y)) == {7: False}


def test_check_names_the_line(rng, tmp_path):
    x, y = line(rng, 100)
    y[90] *= 10
    sides = ["train"] * 70 + ["test"] * 30
    table = pd.DataFrame({"x": x, "actual": y, "predicted": 20 + 3 * x, "split": sides})
    table.to_csv(tmp_path / "p.csv", index=False)
    report = fg.check(tmp_path / "p.csv")
    assert "line 92 has 'actual'" in message(report, "outlier")
    assert report.test.mse == pytest.approx(np.mean((y - 20 - 3 * x)[70:] ** 2))
    assert "wild rows" in report.to_html()


def test_lines_are_right_after_other_rows_were_left_out(write):
    lines = (FAULTS / "typo-in-y.csv").read_text().splitlines()
    path = write("\n".join(["# readings", lines[0], "0.5,", "", *lines[1:]]))
    assert "line 25 has 'y' = 470" in message(fg.fit(path, "y"), "outlier")


def test_a_test_table_is_scored_with_and_without_its_wild_row(rng):
    (x, y), (x_test, y_test) = line(rng, 60), line(rng, 20)
    y_test[3] *= 10
    report = fg.fit(x, y, test=(x_test, y_test))
    assert [(o.row, o.in_test_table) for o in report.outliers] == [(3, True)]
    assert (report.test.rows, report.test_without_outliers.rows) == (20, 19)
    assert coefficients(report.model) == least_squares(x, y)
    assert report.verdict.kind == "good"


@pytest.mark.parametrize("rows", [40, 200])
@pytest.mark.parametrize("weights", ["1/x", "1/y^2"])
def test_weights_follow_their_rows(rng, rows, weights):
    x, y = line(rng, rows)
    y[4] *= 10
    report = fg.fit(x, y, weights=weights, max_degree=1, family=["polynomial", "flexible"])
    own = 1 / x if weights == "1/x" else report.model.predict(x) ** -2
    assert named(report) == {4: True}
    assert coefficients(report.model) == least_squares(x, y, [4], own)


@pytest.mark.parametrize(("count", "left_out"), [(4, True), (5, False)])
def test_at_most_two_in_a_hundred_are_left_out(rng, count, left_out):
    x, y = line(rng, 200)
    y[:count] *= 10
    report = fg.fit(x, y)
    assert named(report) == dict.fromkeys(range(count), left_out)
    assert report.model.predictor.rows == 200 - count * left_out
    assert report.verdict.kind == ("good" if left_out else "inconclusive")


def test_holidays_and_the_latest_rows_of_a_series_stay(rng):
    days = pd.date_range("2020-01-01", periods=1000)
    table = pd.DataFrame(
        {"day": days, "sales": 500 + 0.1 * np.arange(1000) + rng.normal(0, 5, 1000)}
    )
    table.loc[(days.month == 12) & (days.day == 25), "sales"] /= 10
    table.loc[999, "sales"] *= 3
    table.loc[100, "sales"] *= 10
    report = fg.fit(table, "sales", max_degree=1)
    readings = {outlier.row: (outlier.reading, outlier.left_out) for outlier in report.outliers}
    assert readings == {
        100: ("slip", True),
        359: ("recurring", False),
        724: ("recurring", False),
        999: ("latest", False),
    }
    assert "'day' = 2020-12-25" in message(report, "outlier")


def test_a_narrow_peak_is_kept(rng):
    x = np.arange(60.0)
    y = x / 10 + 50 * np.isin(x, [30, 31]) + rng.normal(0, 0.5, 60)
    assert named(fg.fit(x, y, test_size=0)) == {30: False, 31: False}


HONEST = {
    "long tail": lambda rng, x, y: {"x": x, "y": y * rng.lognormal(0, 1, len(x))},
    "long-tailed feature": lambda rng, x, y: {"x": (z := rng.lognormal(0, 2, len(x))), "y": z + y},
    "many zeros": lambda rng, x, y: {"x": x, "y": y * (rng.random(len(x)) < 0.15)},
    "some zeros": lambda rng, x, y: {"x": x, "y": y * (np.arange(len(x)) % 10 > 0)},
    "top-coded": lambda rng, x, y: {"x": x, "y": np.where(y > 47, 150, y)},
    "counts": lambda rng, x, y: {"x": x, "y": rng.poisson(x / 10)},
    "rare category": lambda rng, x, y: {
        "x": x,
        "kind": np.where(rare := np.arange(len(x)) == 9, "c", rng.choice(["a", "b"], len(x))),
        "y": y + 500 * rare,
    },
    "steep and exact": lambda rng, x, y: {"x": x - 0.95, "y": 1 / (x - 0.95)},
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_tables_have_no_row_named(rng, kind):
    tables = (HONEST[kind](rng, *line(rng, rows)) for rows in [40, 120, 300] * 4)
    reports = [fg.fit(table, "y", degree=1, test_size=0.2) for table in tables]
    assert sum("outlier" in codes(report) for report in reports) <= 1


def test_no_finding_depends_on_units(rng):
    x, y = line(rng, 120)
    y[11] *= 10
    for scale in (1e-150, 1e-6, 1e150):
        assert named(fg.fit(x * scale, y * scale, degree=1)) == {11: False}


@pytest.mark.parametrize("is_long", [False, True])
def test_wild_rows_beyond_the_sample_are_found(rng, tmp_path, monkeypatch, is_long):
    if is_long:
        small_pieces(monkeypatch)
    x, y = line(rng, 12_000)
    y[wrong := np.arange(7, 12_000, 601)] *= 10
    x[11_111] *= 100
    pd.DataFrame({"x": x, "y": y}).to_csv(tmp_path / "t.csv", index=False)
    report = fg.fit(tmp_path / "t.csv", "y")
    assert named(report) == dict.fromkeys([*wrong, 11_111], True)
    assert "line 3,014 has" in message(report, "outlier")
    assert coefficients(report.model) == least_squares(x, y, [*wrong, 11_111])
    assert report.test.rows == 2400 > report.test_without_outliers.rows
    assert report.test_without_outliers.mse == pytest.approx(1, abs=0.1)


def test_times_that_repeat_only_among_the_test_rows(rng):
    x, y = line(rng, 6000)
    tested, time = kept_back(x, y), np.arange(6000.0)
    time[tested[0]] = time[tested[1]]
    wild = [*np.setdiff1d(np.arange(40), tested)[:2], *tested[-3:]]
    y[wild] += [300, 400, 500, 600, 700]
    report = fg.fit({"time": time, "x": x, "y": y}, "y", features="x", degree=1)
    assert list(named(report)) == wild

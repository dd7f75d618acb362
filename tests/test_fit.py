import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import codes, exact_coefficients, message, powers
from numpy.polynomial import legendre

import fitgauge as fg


def cubic(rng, rows=200, noise=0.3):
    x = rng.uniform(-2, 2, rows)
    return x, 1 - 2 * x + x**3 + rng.normal(0, noise, rows)


@pytest.mark.parametrize("draw", ["uniform", "standard_normal"])
def test_the_true_degree_is_chosen(draw, rng):
    right = 0
    for degree in [1, 2, 3, 4, 5] * 40:
        x = rng.uniform(-1, 1, 200) if draw == "uniform" else rng.standard_normal(200) / 2
        weights = [*rng.normal(size=degree), rng.choice([-1, 1]) * rng.uniform(0.5, 1.5)]
        y = legendre.legval(x, weights) + rng.normal(0, 0.25, 200)
        model = fg.fit(x, y).model
        right += model.plain and model.degree == degree
    assert right / 200 >= 0.93


@pytest.mark.parametrize("degree", range(1, 7))
def test_an_exact_polynomial_gets_its_own_degree(degree):
    x = np.linspace(3, 9, 60)
    report = fg.fit(x, (x - 4) ** degree + x)
    assert (report.model.degree, report.verdict.kind) == (degree, "good")
    assert fg.fit(x, (x - 4) ** degree + x, degree=degree + 2).verdict.kind == "good"


def test_the_search_goes_on_while_the_error_falls(rng):
    x = rng.uniform(-1, 1, 3000)
    report = fg.fit(x, np.sin(14 * x) + rng.normal(0, 0.05, 3000))
    assert report.model.degree > 12
    assert report.test.r2 > 0.99


def test_underfit_gets_a_remedy_with_scores_before_and_after(rng):
    report = fg.fit(*cubic(rng), degree=1)
    assert (report.verdict.kind, report.model.degree, report.remedy.model.degree) == (
        "underfit",
        1,
        3,
    )
    assert report.remedy.test.mse < report.test.mse / 5
    assert "Raise the degree to 3" in report.remedy.description


@pytest.mark.parametrize(("rows", "degree"), [(30, 12), (30, 22), (12, 9), (15, 40)])
def test_overfit_gets_a_remedy(rows, degree, rng):
    report = fg.fit(*cubic(rng, rows, noise=0.1), degree=degree)
    assert (report.verdict.kind, report.model.degree) == ("overfit", degree)
    assert report.remedy.test.mse < report.test.mse


def test_spare_terms_are_harmless_with_many_rows(rng):
    report = fg.fit(*cubic(rng, 5000), degree=8)
    assert (report.verdict.kind, report.remedy) == ("good", None)


def test_data_limited_says_what_would_help(rng):
    noisy = fg.fit(*cubic(rng, 2000, noise=3))
    assert noisy.verdict.kind == "data-limited"
    assert "Better features" in noisy.verdict.summary
    X = rng.normal(size=(80, 16))
    wide = fg.fit(X, X.sum(axis=1) + rng.normal(0, 3, 80))
    assert wide.verdict.kind == "data-limited"
    assert "More rows" in wide.verdict.summary


def test_max_degree_limits_the_choice_but_not_the_verdict(rng):
    report = fg.fit(*cubic(rng), max_degree=2)
    assert (report.curve.degrees, report.verdict.kind) == ((0, 1, 2), "underfit")


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-120, 1e100), (1e150, 1e-100), (-3.7, 0.01)])
def test_units_change_no_verdict(x_unit, y_unit, rng):
    x, y = cubic(rng, 40)
    for degree in (None, 1, 12):
        one, other = (
            fg.fit(x, y, degree=degree),
            fg.fit((x + 9) * x_unit, y * y_unit, degree=degree),
        )
        assert (one.verdict.kind, one.model.degree) == (other.verdict.kind, other.model.degree)
        assert one.test.r2 == pytest.approx(other.test.r2, rel=1e-6)


def test_the_values_in_test_rows_never_reach_the_model(rng):
    x, y = cubic(rng)
    table = pd.DataFrame(
        {"x": x, "z": rng.normal(size=200), "kind": rng.choice(list("abc"), 200), "y": y}
    )
    table.loc[::9, "z"] = np.nan

    def changed(row):
        other = table.copy()
        other.loc[row] = [1e6, -1e9, "new", 5e7]
        return fg.fit(other, "y")

    first, same = fg.fit(table, "y"), 0
    for row in range(0, 200, 4):
        report = changed(row)
        if report.test != first.test and report.train.mse < 1:
            assert report.tested.coefficients == first.tested.coefficients
            assert report.model.degree == first.model.degree
            assert report.curve.validation_mse == first.curve.validation_mse
            same += 1
    assert 3 < same < 20


def test_the_scores_describe_the_tested_model(rng):
    x, y = cubic(rng)
    report = fg.fit(x, y, shuffle=False)
    for scores, rows in ((report.train, slice(160)), (report.test, slice(160, None))):
        predicted = report.tested.predict(x[rows])
        expected = [metric(predicted, y[rows]) for metric in (fg.mse, fg.rmse, fg.rsq)]
        assert [scores.mse, scores.rmse, scores.r2] == pytest.approx(expected)


def test_the_seed_decides_the_split_unless_rows_are_not_shuffled(rng):
    x, y = cubic(rng)
    assert fg.fit(x, y, random_state=5).to_dict() == fg.fit(x, y, random_state=5).to_dict()
    assert fg.fit(x, y, random_state=5).test != fg.fit(x, y, random_state=6).test
    first, second = (fg.fit(x, y, shuffle=False, random_state=seed).to_dict() for seed in (5, 6))
    assert first == second


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("spread", [1.0, 1e-5])
def test_coefficients_and_errors_against_exact_arithmetic(intercept, spread, rng):
    year = rng.uniform(1990, 2020, 60)
    X = np.c_[year, year + spread * rng.lognormal(size=60) * 20]
    y = rng.normal(size=60)
    model = fg.fit(X, y, degree=2, intercept=intercept, test_size=0).model
    design = powers(X, 2, intercept)
    expected = exact_coefficients(design, y)
    names = ["intercept", "x1", "x2", "x1^2", "x1*x2", "x2^2"][not intercept :]
    assert list(model.coefficients) == list(model.standard_errors) == names
    assert list(model.coefficients.values()) == pytest.approx(expected.astype(float), rel=1e-7)
    noise = np.sum((design @ expected - y) ** 2) / (60 - len(names))
    others, last = design[:, :-1], design[:, -1]
    unexplained = np.sum((last - others @ exact_coefficients(others, last)) ** 2)
    assert model.standard_errors["x2^2"] == pytest.approx(math.sqrt(noise / unexplained), rel=1e-7)


def test_through_the_origin():
    report = fg.fit([1, 2, 3, 4], [11, 10, 12, 11], degree=1, intercept=False, test_size=0)
    assert report.model.coefficients == {"x": pytest.approx(3.7)}
    assert report.train.r2 == pytest.approx(-36.65)
    assert {"no_intercept", "negative_r2"} <= set(codes(report))


def test_zeros_give_a_line_through_the_origin_nothing_to_fit():
    y = [2, 1, 3, 5, 4, 6]
    with pytest.raises(fg.FitgaugeError, match="needs an intercept"):
        fg.fit([0] * 6, y, intercept=False)
    report = fg.fit([1, 0, 0, 0, 0, 0], y, intercept=False)
    assert report.model.coefficients == {"x": pytest.approx(2)}
    assert report.verdict.kind == "inconclusive"


def test_train_is_never_shown_as_test():
    report = fg.fit(range(6), [1, -1, 1, -1, 1, -1], degree=3, test_size=2, shuffle=False)
    assert (report.train.r2, report.test.r2) == pytest.approx((1, -1279))
    assert (report.validation, report.verdict.kind) == (None, "inconclusive")
    assert "-1279" in str(report)


def test_sorted_rows_are_not_cut_in_order_and_the_report_says_so():
    report = fg.fit(np.arange(50), np.arange(50) ** 2, degree=1)
    assert report.validation.r2 == pytest.approx(0.92, abs=0.02)
    assert "leaves out each row" in message(report, "split")
    assert "time_series" not in codes(report)


def test_no_test_rows_gives_cross_validated_scores():
    report = fg.fit([1, 2, 3, 4, 5], [2, 4, 5, 4, 7], degree=1, test_size=0)
    assert (report.test, report.train.rows, round(report.validation.mse, 5)) == (None, 5, 1.70944)


@pytest.mark.parametrize("rows", range(2, 9))
@pytest.mark.parametrize(
    "options", [{}, {"degree": 1}, {"degree": 3}, {"shuffle": False}, {"intercept": False}]
)
def test_tiny_tables_still_get_a_model(rows, options, rng):
    x = np.arange(rows) + 1.0
    report = fg.fit(x, 2 * x + 3 * rng.normal(size=rows), **options)
    assert report.verdict.kind == "inconclusive"
    assert np.isfinite(report.model.predict(x)).all()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["train"]["rows"] >= 2
    assert str(report).startswith("inconclusive")


def test_more_columns_than_rows_is_inconclusive(rng):
    report = fg.fit(rng.normal(size=(30, 60)), rng.normal(size=30), plain=True)
    assert (report.verdict.kind, report.model.degree) == ("inconclusive", 0)
    assert "too many terms" in report.verdict.summary


def test_a_redundant_column_is_named(rng):
    x, y = cubic(rng)
    report = fg.fit({"celsius": x, "fahrenheit": 1.8 * x + 32, "y": y}, "y", degree=1)
    assert report.model.coefficients["fahrenheit"] == 0
    assert math.isnan(report.model.standard_errors["fahrenheit"])
    assert "'fahrenheit'" in message(report, "redundant_terms")


def test_test_rows_beyond_the_training_range_are_explained(rng):
    x, y = cubic(rng, 250)
    x[-1] = 40
    report = fg.fit(x[:200], y[:200], test=(x[200:], y[200:]), outliers="keep")
    assert report.verdict.kind != "good"
    assert "1 row outside the training range of 'x'" in message(report, "outside_range")


def test_predict_takes_tables_in_any_form(rng, tmp_path):
    table = pd.DataFrame({"a": rng.normal(size=50), "same": 1.0, "b": rng.normal(size=50)})
    model = pickle.loads(pickle.dumps(fg.fit(table, table.a * table.b).model))
    table.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    forms = [
        table[["b", "a"]].rename(columns=str.upper),
        table.to_numpy(),
        table[["a", "b"]].to_numpy(),
    ]
    for data in (*forms, table.to_dict("records"), tmp_path / "new.csv"):
        assert model.predict(data) == pytest.approx(table.a * table.b)
    assert model.predict({"a": 2, "b": 3}) == pytest.approx([6])
    with pytest.raises(fg.FitgaugeError, match="no column named 'b'"):
        model.predict(table[["a"]])
    with pytest.raises(fg.FitgaugeError, match="takes 3 columns"):
        model.predict([1, 2, 3])


TABLE = {"speed": [1, 2, 3, 4, 5, 6], "distance": [1, 3, 2, 5, 4, 6], "flat": [7] * 6}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "distanse"}, "Did you mean 'distance'"),
        ({"features": ["sped"]}, "Did you mean 'speed'"),
        ({"drop": "sped"}, "Did you mean 'speed'"),
        ({"target": "flat"}, "constant"),
        ({"target": [1, 2]}, "lengths differ"),
        ({"target": np.ones((6, 2))}, "one target at a time"),
        ({"target": list("abcdef")}, "should hold numbers"),
        ({"target": [np.nan] * 6}, "No rows are left"),
        ({"target": [1, 2, 3, 4, 5, np.inf]}, "row 5.*infinite"),
        ({"features": ["distance"]}, "is the target"),
        ({"features": ["flat"]}, "no column to predict"),
        ({"data": {"distance": []}}, "no rows"),
        ({"data": None}, "not NoneType"),
        ({"data": {"distance": [1, 2], "a": [1]}}, "lengths differ"),
        ({"degree": -1}, "degree must be"),
        ({"degree": 3, "max_degree": 2}, "above max_degree"),
        ({"test_size": 6}, "leaves none"),
        ({"test_size": 1.0}, "fraction"),
        ({"folds": 1}, "folds must be"),
        ({"group": [1, 1, 2, 2, 3, 3]}, "column's name"),
        ({"group": "flat", "test_size": 0.2}, "same 'flat'"),
        ({"test": {"speed": [1]}}, "In the test table.*'distance'"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(**{"data": TABLE, "target": "distance", **options})


def test_one_extreme_row_does_not_veto_the_true_degree():
    right = overfit = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(size=200)
        signal = legendre.legval(2 * (x - x.min()) / np.ptp(x) - 1, [0, 0, 0, 0, 0, 1])
        y = signal + rng.normal(0, 0.2 * signal.std(), 200)
        right += (fg.fit(x, y).model.degree or 0) >= 4
        overfit += fg.fit(x, y, degree=5).verdict.kind == "overfit"
    assert right >= 34
    assert overfit <= 6


@pytest.mark.parametrize("seed", range(10))
def test_a_glaring_underfit_needs_few_rows(seed):
    x = np.arange(1, 13)
    report = fg.fit(x, x**2, degree=1, max_degree=1, random_state=seed)
    assert report.verdict.kind == "underfit"
    assert "to 0," in report.remedy.description


def test_a_few_test_rows_that_are_far_off_are_never_good(rng):
    x, y = cubic(rng, 5000)
    assert fg.fit(x, y, test=(x[:3], y[:3] + 5)).verdict.kind == "inconclusive"


def test_a_degree_left_untried_is_mentioned(rng):
    X = rng.normal(size=(3000, 17))
    report = fg.fit(X, X[:, 0] * X[:, 1] * X[:, 2], plain=True)
    assert "Degree 3 was not tried, as it has 1,140 terms" in message(report, "degree_limit")


def test_a_target_passed_as_its_own_column_is_no_feature(rng):
    table = pd.DataFrame(rng.normal(size=(40, 2)), columns=["x", "y"])
    assert fg.fit(table, table.y).model.features == ("x",)

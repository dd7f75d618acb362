"""The default model: flexible where that pays, plain where it does not, and never wild."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import message
from numpy.polynomial import chebyshev
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.preprocessing import PolynomialFeatures

import fitgauge as fg
from fitgauge.families.flexible.cross_validation import cross_validate
from fitgauge.families.flexible.search import Scope, search
from fitgauge.linalg.rows import HeldRows


def prices(rng, rows=600):
    """Multiplicative, with a skewed column, a gap, a date, and a category that changes a slope."""
    area, age = rng.lognormal(4, 0.8, rows), rng.uniform(0, 80, rows)
    town = rng.choice(["Ash", "Elm", "Oak"], rows)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    logs = 0.8 * np.log(area) + np.where(town == "Elm", 1, -1) * age / 150 + np.sin(age / 9) / 4
    price = np.exp(logs + rng.normal(0, 0.05, rows))
    age[::25] = np.nan
    return pd.DataFrame({"area": area, "age": age, "town": town, "born": day, "price": price})


def typed_in(equation, row):
    """Evaluate the equation's lines from the last kind to the first, as a reader would."""
    names = {"clip": np.clip, "log": np.log, "exp": np.exp, "sqrt": np.sqrt, "row": row}
    names |= {f"T{k}": chebyshev.Chebyshev.basis(k) for k in range(41)}
    names |= {"area": row.area, "age": row.filled_age, "days": row.born.timestamp() / 86400}
    text = re.sub(r"\[(\w+) = (\w+)]", r"(row.\1 == '\2')", equation.replace("^", "**"))
    text = text.replace("[age is missing]", "(row.age != row.age)")
    result, total, *definitions = text.replace("days_since(born, 1970-01-01)", "days").splitlines()
    exec("\n".join([*definitions, total, result]), names)
    return names["price"]


def test_it_uses_transforms_and_categories_and_says_so(rng):
    table = prices(rng)
    report, plain = fg.fit(table.dropna(), "price"), fg.fit(table.dropna(), "price", plain=True)
    assert (report.model.plain, plain.model.plain) == (False, True)
    assert report.test.mse < plain.test.mse / 3
    said = message(report, "model_choice")
    for part in (
        "less validation error",
        "'area' enters as a logarithm",
        "categories too",
        "range",
    ):
        assert part in said
    assert report.curve.validation_mse[report.model.degree] == report.validation.mse
    assert report.curve.train_mse[report.model.degree] == pytest.approx(report.train.mse)


def test_the_equation_is_the_model(rng):
    table = prices(rng)
    model = fg.fit(table, "price", max_terms=120).model
    assert 20 < len(model.coefficients) <= 120
    fill = next(item.fill for item in model.encoding.inputs if item.column == "age")
    rows = table[:30].assign(filled_age=table.age.fillna(fill))
    rows.loc[1, "area"] = 1e9
    expected = [typed_in(model.equation, row) for row in rows.itertuples()]
    assert model.predict(rows) == pytest.approx(expected, abs=1e-5 * table.price.std())


def test_scores_are_in_the_targets_own_units(rng):
    table = prices(rng)
    report = fg.fit(table[:500], "price", test=table[500:])
    assert report.model.predictor.basis.target.kind != "same"
    for scores, rows in ((report.train, table[:500]), (report.test, table[500:])):
        assert scores.mse == pytest.approx(fg.mse(report.model.predict(rows), rows.price))


def test_every_degree_and_fold_against_a_direct_ridge_fit(rng):
    x = rng.uniform(-1, 1, (2, 200))
    y = np.sin(4 * x[0]) * x[1] + rng.normal(0, 0.1, 200)
    folds = np.split(np.arange(200), 4)
    rows = HeldRows.of(x, y).in_folds(folds[0][:0], folds)
    none = np.zeros(2, bool)
    scope = Scope(np.arange(2), none, np.array([x.min(1), x.max(1)]), (-9, 9), none, 9, 40)
    ladder = cross_validate(rows, search(rows, scope))
    basis, penalties = ladder.plan.basis, ladder.plan.penalties

    u = (x - basis.axes.centre[:, None]) / basis.axes.scale[:, None]
    bent = u / np.hypot(1, u)
    angles = np.arccos(2 * (bent - bent.min(1)[:, None]) / np.ptp(bent, axis=1)[:, None] - 1)
    terms = zip(basis.inputs, basis.powers, strict=True)
    design = np.array(
        [
            np.prod(
                [u[i] if p == 1 else np.cos(p * angles[i]) for i, p in zip(*term, strict=True)], 0
            )
            for term in terms
        ]
    ).T
    for degree, count in enumerate(basis.ends):
        errors = []
        for fold in folds:
            stacked = np.vstack(
                [np.delete(design, fold, 0)[:, :count], np.diag(penalties[:count] ** 0.5)]
            )
            weights = np.linalg.lstsq(stacked, np.append(np.delete(y, fold), np.zeros(count)))[0]
            errors += [*(np.clip(design[fold, :count] @ weights, y.min(), y.max()) - y[fold])]
        assert ladder.curve.validation_mse[degree] == pytest.approx(np.mean(np.square(errors)))


def test_it_beats_boosted_trees_on_a_smooth_signal():
    X, y = make_friedman1(1400, noise=1, random_state=3)
    own, trees = (
        fg.mse(model.fit(X[:400], y[:400]).predict(X[400:]), y[400:])
        for model in (fg.PolynomialRegressor(), HistGradientBoostingRegressor())
    )
    assert own < 0.6 * trees


def test_rows_far_out_cannot_make_it_wild(rng):
    table = prices(rng)
    table.loc[3, "age"] = 8000
    model, far = fg.fit(table, "price", test_size=0).model, prices(rng)
    assert fg.rsq(model.predict(far), far.price) > 0.9
    far[["area", "age"]] *= rng.choice([-1e300, 1e9, 30], (len(far), 2))
    assert 0 < model.predict(far).min() < model.predict(far).max() < 1.2 * table.price.max()


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_line_extrapolates(noise, rng):
    x = np.linspace(0, 10, 60)
    model = fg.fit(x, 2 * x + 1 + rng.normal(0, noise, 60)).model
    assert model.predict([20]) == pytest.approx([41], abs=3 * noise + 1e-9)


@pytest.mark.parametrize(("columns", "degree", "rows"), [(3, 2, 200), (3, 3, 400), (8, 1, 300)])
def test_a_polynomial_in_several_columns_gets_the_plain_model(columns, degree, rows, rng):
    right = 0
    for _ in range(15):
        X = rng.normal(size=(rows, columns))
        powers = PolynomialFeatures(degree).fit_transform(X)
        y = powers @ rng.normal(size=powers.shape[1]) + rng.normal(size=rows)
        model = fg.PolynomialRegressor().fit(X, y).model_
        right += (model.plain, model.degree) == (True, degree)
    assert right >= 14


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-100, 1e80), (-3.7, 0.01)])
def test_units_change_no_prediction(x_unit, y_unit, rng):
    table = prices(rng, 300)
    other = table.assign(area=(table.area + 40) * x_unit, price=table.price * y_unit)
    first, second = (fg.fit(own, "price").model.predict(own) for own in (table, other))
    assert second / y_unit == pytest.approx(first, rel=1e-5)


def test_more_columns_than_rows(rng):
    X = rng.normal(size=(550, 200))
    y = 3 * X[:, 0] - 2 * X[:, 5] + rng.normal(0, 0.5, 550)
    assert fg.fit(X[:50], y[:50], test=(X[50:], y[50:])).test.r2 > 0.85


def test_the_search_is_not_taken_for_skill(rng):
    X, y = rng.normal(size=(600, 60)), rng.normal(size=600)
    report = fg.fit(X[:100], y[:100], test=(X[100:], y[100:]))
    assert report.validation.r2 < 0.1
    assert report.test.r2 > -0.1


def test_a_pair_and_a_curve_are_found_among_many_columns(rng):
    X = rng.normal(size=(1200, 60))
    y = X[:, :5].sum(axis=1) + 2 * X[:, 20] * X[:, 40] + 2 * np.cos(2 * X[:, 50])
    assert fg.fit(X, y + rng.normal(0, 0.3, 1200)).test.r2 > 0.95


def test_a_trend_is_not_guarded_away_when_forecasting(rng):
    t = np.arange(300.0)
    report = fg.fit(
        {"t": t, "y": t / 10 + np.sin(t / 3) / 2 + rng.normal(0, 0.3, 300)}, "y", order_by="t"
    )
    assert report.model.plain
    assert report.test.rmse < 0.7


@pytest.mark.parametrize("limit", [{"max_degree": 2}, {"max_terms": 12}, {"folds": 1000}])
def test_limits_hold(limit, rng):
    model = fg.fit(prices(rng, 200), "price", **limit).model
    assert model.degree <= limit.get("max_degree", 99)
    assert len(model.coefficients) <= limit.get("max_terms", 999)


def test_the_estimator_takes_categories_and_gaps(rng):
    table = prices(rng, 300)
    X = table.drop(columns="price")
    estimator = fg.PolynomialRegressor().fit(X, table.price)
    expected = fg.fit(table, "price", test_size=0).model.predict(X)
    assert estimator.predict(X) == pytest.approx(expected)
    assert list(estimator.feature_names_in_) == list(X)


def test_the_learning_curve_falls_to_the_validation_error(rng):
    X = rng.normal(size=(100, 12))
    report = fg.fit(X, X.sum(axis=1) + rng.normal(size=100), degree=1, test_size=0)
    curve = report.learning_curve
    assert curve.rows == (20, 40, 60, 80)
    assert curve.validation_mse[-1] == pytest.approx(report.validation.mse)
    # Theory gives the noise times 1 + terms / (rows - terms - 1), and times 1 - terms / rows.
    noise = report.train.mse / (1 - 13 / 100)
    assert curve.validation_mse[1:] == pytest.approx(
        [noise * (1 + 13 / (n - 14)) for n in (40, 60, 80)], rel=0.3
    )
    assert curve.train_mse[1:] == pytest.approx(
        [noise * (1 - 13 / n) for n in (40, 60, 80)], rel=0.2
    )


@pytest.mark.parametrize("rows", [300, 20_000])
def test_a_target_in_step_with_a_long_tail_is_not_held_back(rows, rng):
    x, a = rng.lognormal(0, 1.5, rows), rng.normal(size=rows)
    report = fg.fit({"x": x, "a": a}, 3 * x + 3 * np.sin(2 * a) + rng.normal(0, 0.3, rows))
    assert report.validation.mse < 0.2
    assert report.model.predict({"x": 5 * x.max(), "a": 0}) == pytest.approx(15 * x.max(), rel=0.03)
    assert "straight line in 'x'" in message(report, "model_choice")


def test_far_out_rows_that_are_real_are_not_fenced_off(rng):
    a, x = rng.normal(size=5000), rng.uniform(0, 10, 5000)
    x[::300] *= 100
    model = fg.fit({"x": x, "a": a}, x / 10 + 10 * np.sin(2 * a) + rng.normal(0, 0.3, 5000)).model
    assert model.predict({"x": [9.9, 10, 500], "a": [0] * 3}) == pytest.approx([1, 1, 50], rel=0.15)


def test_a_forecast_follows_a_trend_and_a_curve_at_once(rng):
    t, a = np.arange(1000), rng.normal(size=1000)
    table = {"t": t, "a": a, "y": t / 25 + 3 * np.sin(3 * a) + rng.normal(0, 0.3, 1000)}
    assert fg.fit(table, "y", order_by="t").test.rmse < 0.5


@pytest.mark.parametrize("seed", range(25))
def test_awkward_tables_get_finite_answers(seed):
    rng = np.random.default_rng(seed)
    columns = [
        rng.standard_cauchy(80),
        rng.lognormal(0, 2, 80),
        rng.integers(3, size=80),
        range(80),
    ]
    X = np.column_stack(columns)[:, rng.permutation(4)[: rng.integers(1, 5)]]
    y = rng.choice([np.sin, np.abs, np.square, np.sign])(X @ rng.normal(size=X.shape[1]) - 1)
    X[seed], y[seed] = rng.choice([1e6, -1e9, 1], X.shape[1]), rng.choice([5e7, -1e4, 0.5])
    report = fg.fit(X, y, shuffle=seed % 3 > 0)
    assert np.isfinite([report.train.mse, *np.ravel(report.model.predict_interval(X))]).all()


@pytest.mark.filterwarnings("error")
def test_forward_folds_of_a_row_or_two_are_searched_quietly(rng):
    table = {"t": np.arange(30), "y": np.sin(np.arange(30) / 2) + rng.normal(0, 0.1, 30)}
    assert fg.fit(table, "y", order_by="t", folds=50, family="flexible").validation.rows > 0

"""Typing the equation in gives the model's predictions."""

import re

import numpy as np
import pandas as pd
import pytest

import fitgauge as fg


def typed_in(equation, table):
    text = equation.split(" = ", 1)[1].replace("^", "**")
    text = re.sub(r"days_since\((\w+), ([-\d]+)\)", r"days_since(\1, '\2')", text)
    text = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", text)
    text = re.sub(r"\[(\w+) is missing\]", r"\1.isna()", text)

    def days_since(dates, origin):
        return (dates - pd.Timestamp(origin)) / pd.Timedelta(days=1)

    return eval(text, {**table, "days_since": days_since})


@pytest.mark.parametrize("degree", [1, 2, 5, 9])
@pytest.mark.parametrize(
    ("offset", "scale"),
    [(0, 1), (-7, 2), (1990, 30), (1.7e9, 3600), (0, 1e-9), (1e12, 1e12), (1e-200, 1e-200)],
)
def test_one_column(offset, scale, degree, rng):
    u = rng.uniform(size=100)
    table = pd.DataFrame({"x": offset + scale * u, "y": np.sin(6 * u) + rng.normal(0, 0.1, 100)})
    model = fg.fit(table, "y", degree=degree).model
    assert typed_in(model.equation, table).to_numpy() == pytest.approx(
        model.predict(table), abs=1e-5
    )


def test_centring_is_used_only_where_needed(rng):
    table = pd.DataFrame({"year": np.arange(1980, 2021), "y": rng.normal(size=41)})
    assert "(" not in fg.fit(table, "y", degree=1).model.equation
    assert "(year - 2000)^3" in fg.fit(table, "y", degree=3, test_size=0).model.equation


def test_exact_coefficients_are_written_short():
    x = np.arange(20.0)
    assert fg.fit(x, 3 - 0.5 * x**2).model.equation == "y = 3 - 0.5*x^2"


@pytest.mark.parametrize("intercept", [True, False])
def test_categories_and_dates(intercept, rng):
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=150), "D"),
            "site": rng.choice(["north", "south", "west"], 150),
            "smoker": rng.choice(["yes", "no"], 150),
            "load": rng.lognormal(size=150),
            "y": rng.normal(size=150),
        }
    )
    model = fg.fit(table, "y", degree=2, intercept=intercept).model
    assert typed_in(model.equation, table).to_numpy() == pytest.approx(
        model.predict(table), abs=1e-5
    )


def test_nearly_equal_columns_are_written_as_their_difference(rng):
    start, duration = rng.uniform(1.6e9, 1.7e9, 300).round(), rng.uniform(0, 900, 300).round()
    y = (duration / 300 - 1) ** 3 + rng.normal(0, 0.05, 300)
    table = pd.DataFrame({"start": start, "end": start + duration, "y": y})
    report = fg.fit(table, "y")
    assert (report.model.degree, report.test.r2 > 0.99) == (3, True)
    assert "(end - start" in report.model.equation
    expected = report.model.predict(table)
    assert typed_in(report.model.equation, table).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_a_column_named_like_a_term_keeps_its_own_coefficient(rng):
    table = {name: rng.normal(size=40) for name in ("x", "x^2", "intercept", "y")}
    assert len(fg.fit(table, "y", degree=2).model.coefficients) == 10


@pytest.mark.parametrize(("offset", "intercept"), [(1990, False), (1.7e9, False), (0, True)])
def test_products_are_written_where_no_powers_would_do(offset, intercept, rng):
    x = offset + (np.exp(np.linspace(0, 14, 60)) if intercept else np.arange(60.0))
    table = pd.DataFrame({"x": x, "y": rng.normal(size=60)})
    model = fg.fit(table, "y", degree=12, intercept=intercept, test_size=0).model
    assert intercept or "*x*(x - " in model.equation
    typed = typed_in(model.equation, table).to_numpy()
    assert typed == pytest.approx(model.predict(table), abs=1e-5)

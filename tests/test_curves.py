"""Named curves: found without starting values, chosen fairly, and whole as models."""

import numpy as np
import pandas as pd
import pytest
from export_runners import in_calc, in_duckdb, in_python, in_sqlite
from scipy.optimize import curve_fit

import fitgauge as fg
from fitgauge.families.curves.formula import FUNCTIONS

SHAPES = {
    "exponential": lambda x: 9 * np.exp(-0.4 * x),
    "exponential with offset": lambda x: 5 - 0.1 * np.exp(0.5 * x),
    "power law": lambda x: 3 * x**0.6,
    "power law with offset": lambda x: 4 / x**0.8 + 5,
    "logarithm": lambda x: 2 - 3 * np.log(x),
    "Michaelis-Menten curve": lambda x: 7 * x / (1.5 + x),
    "rise to a plateau": lambda x: 7 * (1 - np.exp(-0.6 * x)),
    "logistic curve": lambda x: 7 / (1 + np.exp(1.3 * (x - 5))),
    "logistic with offset": lambda x: 7 / (1 + np.exp(-1.3 * (x - 5))) + 3,
    "rising log-logistic": lambda x: 7 * x**3 / (27 + x**3),
    "log-logistic with offset": lambda x: 7 / (1 + (x / 3) ** 3) + 2,
    "peak": lambda x: 7 * np.exp(-((x - 4) ** 2) / 3),
    "peak with offset": lambda x: 9 - 7 * np.exp(-((x - 6) ** 2) / 0.5),
}


def measured(shape, rng, rows=60, noise=0.005):
    x = np.linspace(0.3, 10, rows)
    y = SHAPES[shape](x)
    return pd.DataFrame({"x": x, "y": y + rng.normal(0, noise * y.std(), rows)})


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e-9, 1e12), (1e10, 1e-9)])
def test_each_curve_is_found_at_any_scale(shape, x_unit, y_unit, rng):
    table = measured(shape, rng)
    model = fg.fit(table * [x_unit, y_unit], "y", test_size=0).model
    assert (model.family, model.predictor.name, model.degree) == ("curves", shape, None)
    x = np.linspace(0.3, 13, 50)
    assert fg.rsq(model.predict(x * x_unit) / y_unit, SHAPES[shape](x)) > 0.999


@pytest.mark.parametrize("shape", ["exponential", "logistic with offset", "peak"])
def test_a_feature_may_lie_far_from_zero(shape, rng):
    table = measured(shape, rng)
    model = fg.fit(table.assign(x=table.x + 1.7e9), "y", test_size=0).model
    assert model.predictor.name == shape
    assert fg.rsq(model.predict(table.x + 1.7e9), table.y) > 0.9999


def test_validation_is_that_of_refitting_each_fold(rng):
    x, y = measured("Michaelis-Menten curve", rng, 15, 0.1).to_numpy().T

    def left_out(row):
        rest = np.delete([x, y], row, axis=1)
        top, half = curve_fit(lambda x, top, half: top * x / (half + x), *rest, (7, 1))[0]
        return top * x[row] / (half + x[row])

    report = fg.fit(x, y, family="Michaelis Menten")
    assert report.validation.mse == pytest.approx(fg.mse([*map(left_out, range(15))], y), rel=0.02)


def test_published_parameters_of_puromycin(public_data):
    table = public_data / "small" / "puromycin.csv"
    model = fg.fit(table, "rate", family="michaelis-menten", weights=1).model
    assert model.coefficients == pytest.approx({"V": 212.68, "K": 0.06412}, rel=5e-5)
    assert model.standard_errors == pytest.approx({"V": 6.947, "K": 0.008281}, rel=1e-3)


def test_a_zero_dose_is_allowed(rng):
    dose = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 4)
    y = 80 / (1 + (dose / 2) ** 0.8) + rng.normal(20, 0.5, 32)
    model = fg.fit({"dose": dose, "y": y}, "y").model
    assert model.predictor.name == "log-logistic with offset"
    assert model.coefficients["e"] == pytest.approx(2, rel=0.1)
    assert model.predict([0, -1]) == pytest.approx([100, 100], abs=1.5)


def test_a_product_of_powers(rng):
    X = rng.lognormal(0, 1, (300, 3))
    y = 2 * X[:, 0] ** 2 * X[:, 1] ** 0.5 / X[:, 2] + rng.normal(0, 0.1, 300)
    model = fg.fit(X, y).model
    assert model.coefficients == pytest.approx({"a": 2, "b1": 2, "b2": 0.5, "b3": -1}, rel=0.01)


def test_a_long_table_is_fitted_to_every_row(rng):
    x = rng.uniform(0, 10, 200_000)
    y = 9 * np.exp(-0.4 * x) + rng.normal(0, 0.3, len(x))
    expected = curve_fit(lambda x, a, k: a * np.exp(k * x), x, y, (9, -0.4))[0]
    assert [*fg.fit(x, y).model.coefficients.values()] == pytest.approx(expected, rel=1e-6)


def test_a_line_wins_a_tie_and_a_long_model_a_sure_gain(rng):
    x = np.linspace(1, 10, 30)
    models = [fg.fit(x, 3 * x + rng.normal(0, 1, 30), test_size=0).model for _ in range(40)]
    assert sum(model.degree == 1 for model in models) >= 37
    x = rng.uniform(0, 10, 2000)
    for ripple, is_short in ((0.03, True), (0.3, False)):
        y = 9 * np.exp(-0.4 * x) + ripple * np.sin(4 * x) + rng.normal(0, 0.1, 2000)
        assert (fg.fit(x, y).model.family == "curves") == is_short


def test_the_report_shows_parameters_and_runners_up(rng):
    report = fg.fit(measured("Michaelis-Menten curve", rng, 12, 0.15), "y")
    chosen, *others = report.finalists
    assert chosen.validation_mse == report.validation.mse
    assert len(others) >= 2
    assert "runners_up" in [note.code for note in report.notes]
    for text in (str(report), report.to_html()):
        assert all(part in text for part in (others[0].name, "95% interval", "for granted"))
    assert report.to_dict()["finalists"][0]["name"] == report.model.predictor.name


def test_a_curve_that_does_not_suit_gets_its_cause():
    with pytest.raises(fg.FitgaugeError, match="allow a negative"):
        fg.fit([-1, 0, 1, 2, 3, 4], [1, 2, 4, 8, 15, 33], family="power")


@pytest.fixture(scope="module")
def exported():
    rng, new = np.random.default_rng(0), pd.DataFrame({"x": [-900, 0, 0.1, 3.3, 12, np.nan]})
    cases = {
        shape: (fg.fit(measured(shape, rng), "y", test_size=0).model, new[1:] if i < 2 else new)
        for i, shape in enumerate(SHAPES)
    }
    formula = "a - b/(1 + c*x)^-2" + "".join(f" - {name}(x/10)/9" for name in FUNCTIONS)
    own = fg.fit(measured("power law", rng), "y", formula=formula, test_size=0).model
    return cases | {"formula": (own, new[2:-1])}


def test_a_curve_survives_its_file_its_equation_and_its_exports(exported, tmp_path):
    for model, new in exported.values():
        model.save(tmp_path / "model.json")
        loaded = fg.load(tmp_path / "model.json")
        assert loaded.to_dict() == model.to_dict()
        assert np.array_equal(loaded.predict_interval(new), model.predict_interval(new))
        for run in (in_python, in_sqlite, in_duckdb):
            assert run(model, new) == pytest.approx(model.predict(new), rel=1e-9)
        names = {name: function for name, (function, _) in FUNCTIONS.items()}
        typed = eval(model.equation[4:].replace("^", "**"), names | {"x": 3.3})
        assert typed == pytest.approx(model.predict([3.3])[0], abs=1e-5)


def test_curves_in_a_spreadsheet(exported, tmp_path):
    found = in_calc(exported, tmp_path)
    for name, (model, new) in exported.items():
        assert found[name] == pytest.approx(model.predict(new), rel=1e-9)

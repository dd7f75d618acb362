"""Shapley parts against their definition and known truths, and the importance made from them."""

import pickle
import re
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT
from scipy import sparse
from simulated import flats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app

FLATS = ROOT / "examples" / "flats.csv"
SHIFTS = {"north": 0.0, "south": 4.0, "east": -3.0}


def as_arrow(frame):
    return pa.table(frame.to_dict("list"))


def lower_median(values):
    return np.sort(values)[(len(values) - 1) // 2]


def uniform(rng, rows, names):
    return pd.DataFrame(rng.uniform(-1, 1, (rows, len(names))), columns=list(names))


def by_definition(model, row, typical):
    """The mean, over every order of the columns, of what each adds."""
    orders, parts = list(permutations(typical)), dict.fromkeys(typical, 0.0)
    for order in orders:
        path = [typical | {name: row[name] for name in order[:k]} for k in range(len(order) + 1)]
        for name, gain in zip(order, np.diff(model.predict(pd.DataFrame(path))), strict=True):
            parts[name] += gain / len(orders)
    return parts


def of_each_family(family, rng):
    if family == "calendar":
        days = np.arange(400)
        table = pd.DataFrame({"day": np.datetime64("2021-01-01") + days, "ads": rng.random(400)})
        table["y"] = 50 + days / 20 + 9 * (days % 7 > 4) + 4 * table.ads + rng.normal(size=400)
        return table, {"family": family, "order_by": "day"}
    if family == "curves":
        x = rng.uniform(0, 5, 60)
        return pd.DataFrame({"x": x, "y": 9 * np.exp(-x) + rng.normal(0, 0.1, 60)}), {
            "family": family
        }
    return pd.DataFrame(flats(400, seed=0)).rename(columns={"rent": "y"}), {"family": family}


@pytest.mark.parametrize("family", ["polynomial", "flexible", "trees", "curves", "calendar"])
def test_parts_sum_to_the_prediction_before_and_after_saving(family, rng, tmp_path):
    table, options = of_each_family(family, rng)
    report = fg.fit(table, "y", **options)
    model, parts = report.model, report.model.explain(table)
    assert model.family == family
    assert [*parts] == ["base", *model.features]
    assert len(set(parts["base"])) == 1
    np.testing.assert_allclose(sum(parts.values()), model.predict(table), rtol=0, atol=1e-9)
    model.save(tmp_path / "model.json")
    np.testing.assert_equal(fg.load(tmp_path / "model.json").explain(table), parts)
    shares = [*report.importance.values()]
    assert (sum(shares), shares) == (pytest.approx(1), sorted(shares, reverse=True))
    assert report.importance.keys() == set(model.features)
    assert report.to_dict()["importance"] == report.importance


@pytest.mark.parametrize("family", ["polynomial", "flexible", "trees"])
def test_parts_are_shapley_values_with_interactions_and_a_transform(family, rng):
    X = uniform(rng, 501, "abcd")
    model = fg.fit(X, np.exp(X.a + 2 * X.a * X.b * X.c + X.d), family=family).model
    typical, parts = {name: lower_median(X[name]) for name in X}, model.explain(X[:3])
    assert parts["base"][0] == pytest.approx(model.predict(typical)[0], abs=1e-9)
    for row in range(3):
        expected = by_definition(model, X.iloc[row], typical)
        assert {name: parts[name][row] for name in X} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("columns", [3, 8, 9, 30])
def test_a_product_is_shared_by_its_closed_form_whatever_the_width(columns, rng):
    X = uniform(rng, 1001, [f"x{i}" for i in range(columns)])
    model = fg.fit(X, 5 * X.x0 * X.x1 + 2 * X.x2, degree=2, test_size=0).model
    parts, typical = model.explain(X), X.apply(lower_median)
    expected = 5 * (X.x0 - typical.x0) * (X.x1 + typical.x1) / 2
    np.testing.assert_allclose(parts["x0"], expected, atol=1e-9)
    np.testing.assert_allclose(parts["x2"], 2 * (X.x2 - typical.x2), atol=1e-9)
    np.testing.assert_allclose(model.explain(X[7:8])["x0"], parts["x0"][7:8], atol=1e-12)


@pytest.mark.parametrize(
    ("family", "within"), [("polynomial", 0.02), ("flexible", 0.03), ("trees", 0.1)]
)
def test_parts_and_importance_match_an_additive_truth(family, within, rng):
    X = uniform(rng, 2000, ["line", "bowl", "idle"]).assign(place=rng.choice([*SHIFTS], 2000))
    truth = {
        "line": 8 * X.line,
        "bowl": 5 * X.bowl**2,
        "place": X.place.map(SHIFTS),
        "idle": 0 * X.idle,
    }
    report = fg.fit(X, sum(truth.values()) + rng.normal(0, 0.1, 2000), family=family)
    parts = report.model.explain(X)
    assert max(np.std(parts[name] - truth[name]) for name in X) < within * np.std(truth["line"])
    sizes = {name: (own - own.mean()).abs().mean() for name, own in truth.items()}
    assert [*report.importance] == ["line", "place", "bowl", "idle"]
    shares = {name: size / sum(sizes.values()) for name, size in sizes.items()}
    assert report.importance == pytest.approx(shares, abs=0.03)


def test_importance_does_not_depend_on_units(rng):
    X = uniform(rng, 300, "abc")
    y = X.a + 2 * X.b * X.c + rng.normal(0, 0.1, 300)
    rescaled = fg.fit(X.assign(a=1e6 * X.a + 5), y / 1000, degree=2).importance
    assert fg.fit(X, y, degree=2).importance == pytest.approx(rescaled)


def test_a_typical_value_has_no_part_and_an_unpredicted_row_has_none_at_all():
    model = fg.fit(
        {"a": [1, 2, 3, 4, 5, 6, 7], "b": [*"uuuuvvv"], "y": [1, 2, 3, 5, 9, 9, 12]}, "y", degree=1
    ).model
    parts = model.explain({"a": [4, 6, None], "b": ["v", "u", "v"]})
    assert (parts["a"][0], parts["b"][1]) == (0, 0)
    assert np.isnan([parts["a"][2], parts["b"][2]]).all()


def test_a_formula_without_a_value_for_some_mixes_still_sums(rng):
    low = rng.uniform(0, 10, 80)
    table = {"low": low, "high": low + rng.uniform(0.5, 1, 80)}
    model = fg.fit(table, 3 * np.log(table["high"] - low), formula="a*log(high - low)").model
    np.testing.assert_allclose(sum(model.explain(table).values()), model.predict(table), atol=1e-9)


def test_the_base_gives_way_to_a_column_of_its_name(rng):
    X = uniform(rng, 50, ["base", "height"])
    parts = fg.fit(X, X.base + X.height, degree=1).model.explain(X)
    assert [*parts] == ["base_", "base", "height"]


def test_a_constant_model_has_no_important_column(rng):
    X = uniform(rng, 50, "ab")
    assert fg.fit(X, rng.random(50), degree=0).importance == {"a": 0, "b": 0}


def test_the_command_adds_the_parts_as_columns(tmp_path):
    model, saved, output = fg.fit(FLATS, "rent").model, tmp_path / "m.json", tmp_path / "out.csv"
    model.save(saved)
    arguments = ["predict", str(saved), str(FLATS), "--explain", "--output", str(output)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    table, found = pd.read_csv(output), fg.predict(model, FLATS, explain=True)
    np.testing.assert_allclose(table.filter(like="part_").sum(axis=1), table.prediction)
    np.testing.assert_allclose(table.part_area, model.explain(FLATS)["area"])
    np.testing.assert_equal(found.parts["area"], found.to_dict()["part_area"])
    with pytest.raises(fg.FitgaugeError, match="no parts"):
        fg.predict(model, FLATS, explain=True, invert=True)


@pytest.mark.parametrize(
    "holder", [np.asarray, sparse.csr_matrix, pd.DataFrame, pl.from_pandas, as_arrow]
)
def test_others_estimators_have_importance(holder, rng):
    X = uniform(rng, 600, "abc").set_axis(rng.permutation(600))
    y = (X.a - 3 * X.b).to_numpy() + rng.normal(0, 0.1, 600)
    report = pickle.loads(pickle.dumps(fg.diagnose(LinearRegression(), holder(X), y).weigh_columns))
    assert [*report().values()] == pytest.approx([0.75, 0.25, 0], abs=0.04)


def test_a_pipeline_is_weighed_by_the_columns_it_is_given(rng):
    X = uniform(rng, 400, ["used", "dropped"]).assign(place=rng.choice([*SHIFTS], 400))
    steps = make_column_transformer((OneHotEncoder(), ["place"]), ("passthrough", ["used"]))
    y = X.place.map(SHIFTS) + X.used + X.dropped
    importance = fg.diagnose(make_pipeline(steps, LinearRegression()), X, y).importance
    assert [*importance] == ["place", "used", "dropped"]
    assert importance["dropped"] == pytest.approx(0, abs=1e-12)


def test_predictions_alone_have_no_importance():
    assert fg.check(ROOT / "examples" / "predictions.csv").importance == {}


def test_a_long_model_is_shown_by_its_strongest_columns(rng):
    X = uniform(rng, 600, ["up", "down", "bowl", "idle"]).assign(place=rng.choice([*SHIFTS], 600))
    y = 9 * X.up - 7 * X.down + 5 * X.bowl**2 + X.place.map(SHIFTS) + rng.normal(0, 0.1, 600)
    report = fg.fit(X, y, degree=3)
    shown = str(report).split("Strongest columns")[1].splitlines()[1:5]
    assert [(line.split()[0], line.partition("%  ")[2]) for line in shown] == [
        ("up", "rises with it"),
        ("down", "falls with it"),
        ("place", "is higher for 'south' than for 'east'"),
        ("bowl", "rises and falls with it"),
    ]
    assert "up^3" not in str(report)
    assert "up^3" in report.to_text(full=True)


def test_rare_flags_among_many_columns_get_their_share(rng):
    X = rng.normal(size=(2000, 100))
    X[:, :5] = np.arange(2000)[:, None] % 25 == np.arange(5)
    y = 100 * X[:, :5].sum(axis=1) + rng.normal(size=2000)
    for report in (fg.fit(X, y, degree=1), fg.diagnose(LinearRegression(), X, y)):
        assert [report.importance[f"x{i}"] for i in range(1, 6)] == pytest.approx(
            [0.19] * 5, abs=0.03
        )


def test_importance_is_the_spread_of_the_parts_that_explain_gives(rng):
    X = uniform(rng, 1500, "abcd")
    report = fg.fit(X, np.exp(X.a + 2 * X.a * X.b * X.c + X.d / 2), family="flexible")
    parts = pd.DataFrame(report.model.explain(X))[[*X]]
    sizes = (parts - parts.mean()).abs().mean()
    assert report.importance == pytest.approx(dict(sizes / sizes.sum()), abs=0.03)


def test_an_estimator_that_refuses_mixed_rows_has_no_importance(rng):
    width, start = rng.uniform(1, 10, (2, 200))
    model = make_pipeline(
        FunctionTransformer(lambda x: np.log(x[:, :1] - x[:, 1:])), LinearRegression()
    )
    report = fg.diagnose(
        model, np.c_[start + width, start], np.log(width) + rng.normal(0, 0.1, 200)
    )
    assert report.to_dict()["importance"] == {}


def test_the_effect_of_a_gap_is_told(rng):
    X, is_missing = uniform(rng, 400, "ab"), rng.random(400) < 0.3
    y = 30 * is_missing + 3 * np.sin(5 * X.b) + rng.normal(0, 0.05, 400)
    report = fg.fit(X.assign(a=X.a.mask(is_missing)), y, family="flexible")
    assert "is higher where it is missing" in str(report)
    assert "Where it is missing, the prediction is 30 higher" in report.to_html()


def test_a_formula_with_no_value_for_some_mixes_has_its_effects(rng):
    width, start = rng.uniform(1, 10, (2, 300))
    table = {"end": start + width, "start": start}
    report = fg.fit(table, 3 * width**0.5 + rng.normal(0, 0.1, 300), formula="a*sqrt(end - start)")
    assert re.search(r"As end goes [^<]* rises by", report.to_html())

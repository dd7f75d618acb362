"""Boosted trees: when they are chosen, what they predict, and how they travel."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from export_runners import in_duckdb, in_postgres, in_python, in_sqlite
from helpers import codes, message
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor

import fitgauge as fg
from fitgauge.families.trees import recipe
from fitgauge.families.trees.boosting import boost
from fitgauge.families.trees.forest import LEAF, Forest, Tree
from fitgauge.model.file import checksum
from fitgauge.predictor.fields import Field, FieldError
from fitgauge.runtime import threads

NOISE = 0.3


def chequerboard(rows, squares, columns=2, seed=0):
    """With an even number of squares, no column says anything by itself."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(size=(rows, columns))).add_prefix("x")
    signal = 2 * (np.floor(X.x0 * squares) + np.floor(X.x1 * squares)).mod(2) - 1
    return X, signal.to_numpy() + rng.normal(0, NOISE, rows)


def rents(rows, seed=0):
    """A curve and some steps, with round numbers, gaps and categories."""
    rng = np.random.default_rng(seed)
    area, floor = rng.uniform(2, 12, rows).round(1), rng.integers(0, 30, rows) * 0.2
    town, day = rng.integers(0, 6, rows), rng.integers(0, 400, rows)
    steps = (floor // 0.7 % 2) * (1 + town % 2) + (day > 150) * (area > 7)
    X = pd.DataFrame(
        {
            "area": np.where(np.abs(area - 5) < 0.25, np.nan, area),
            "floor": floor,
            "town": np.array(["Ayr", "Bath", "Cork", "d'Or", "Ely", None])[town],
            "day": day,
        }
    )
    return X, 3 * np.sqrt(area) + steps + rng.normal(0, 0.1, rows)


@pytest.fixture(scope="module")
def blend():
    report = fg.fit(*rents(900))
    assert report.model.family == "trees"
    assert report.model.predictor.partner
    return report


def test_the_forest_predicts_as_scikit_learn_does(rng, monkeypatch):
    fit, seen = HistGradientBoostingRegressor.fit, []

    def watched(booster, bins, *rest, **options):
        seen.append((booster, bins))
        return fit(booster, bins, *rest, **options)

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", watched)
    x = np.vstack([rng.normal(size=(2, 5000)), rng.integers(0, 4, 5000), np.ones(5000)])
    y, weights = np.sin(3 * x[0]) * x[2] + x[1], rng.uniform(0.1, 2, 5000)
    mean = np.average(y, weights=weights)
    forest = Forest(boost(x, y - mean, weights, rounds=8, steps=False))
    ((booster, bins),) = seen
    assert max(len(tree.values) for tree in forest.trees) == 64
    expected = list(booster.staged_predict(bins))
    np.testing.assert_allclose(forest.sums(x, range(1, 9)), expected, atol=1e-12)


def walk(features, numbers, row):
    """Consumes one subtree, and gives the value of the row's leaf in it."""
    feature, number = next(features), next(numbers)
    if feature == LEAF:
        return number
    below, above = walk(features, numbers, row), walk(features, numbers, row)
    return below if row[int(feature)] <= number else above


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-1.0, -1.0, -1.0, 0.0, 1.0, 2.0, 0.5]), max_size=9))
def test_any_list_of_nodes_is_refused_or_walked_rightly(features):
    numbers = [float(place % 3) for place in range(len(features))]
    rows = np.mgrid[0:4, 0:4].reshape(2, -1).astype(float)
    try:
        tree = Tree.read(Field({"features": features, "numbers": numbers}), 2)
    except FieldError:
        return
    expected = [walk(iter(features), iter(numbers), row) for row in rows.T]
    assert Forest([tree]).sums(rows, [1])[0].tolist() == expected


@pytest.mark.parametrize(("squares", "columns"), [(2, 6), (4, 3)])
def test_a_chequerboard_is_fitted_to_its_noise_and_runs_in_sqlite(squares, columns, tmp_path):
    fg.fit(*chequerboard(4000, squares, columns)).model.save(tmp_path / "model.json")
    model, (X, y) = fg.load(tmp_path / "model.json"), chequerboard(3000, squares, columns, seed=1)
    assert model.family == "trees"
    assert fg.mse(in_sqlite(model, X), y) < 1.35 * NOISE**2


def test_exports_equal_predict(blend):
    X = rents(900)[0].head(150)
    halfway = X.assign(floor=X.floor + 0.1, area=X.area + 0.05, town=X.town.replace("Ely", "new"))
    X = pd.concat([X, halfway], ignore_index=True)
    # DuckDB is slow to plan a flexible partner.
    shorter = fg.fit(*rents(300), family=["polynomial", "trees"]).model
    assert shorter.family == "trees"
    runs = dict.fromkeys([in_python, in_sqlite, in_postgres], blend.model) | {in_duckdb: shorter}
    for run, model in runs.items():
        np.testing.assert_allclose(run(model, X), model.predict(X), rtol=1e-10)


def test_exports_split_dates_where_predict_does(rng):
    hours = rng.integers(0, 200, 300)
    moments = (np.datetime64("2020-02-25T00:00:00") + hours.astype("timedelta64[h]")).astype(str)
    X = pd.DataFrame({"when": np.where(hours % 17, moments, None), "x": rng.normal(size=300)})
    model = fg.fit(X, hours // 7 % 3 + X.x, family="trees").model
    for new in (X, X.assign(when=X.when.str[:10]), X.assign(when=X.when.str.replace("T", " "))):
        for run in (in_python, in_sqlite):
            np.testing.assert_allclose(run(model, new), model.predict(new), atol=1e-10)
    np.testing.assert_allclose(in_duckdb(model, X), model.predict(X), atol=1e-10)


def test_a_spreadsheet_is_refused_with_the_way_out(blend):
    with pytest.raises(fg.FitgaugeError, match=r"python or sql.*--family polynomial,flexible"):
        blend.model.export("excel")


def test_intervals_cover_new_rows(blend):
    X, y = rents(3000, seed=1)
    lower, upper = blend.model.predict_interval(X, level=0.9)
    assert 0.87 < np.mean((lower <= y) & (y <= upper)) < 0.96


def run_alone(code):
    code = f"import sys, numpy as np, fitgauge as fg\n{code}\nassert 'sklearn' not in sys.modules"
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def test_a_saved_model_predicts_alike_without_scikit_learn(blend, tmp_path):
    model, table = str(tmp_path / "model.json"), str(tmp_path / "new.csv")
    blend.model.save(model)
    rents(50, seed=2)[0].to_csv(table, index=False)
    printed = run_alone(f"print(fg.load({model!r}).predict({table!r}).tolist())")
    assert json.loads(printed) == blend.model.predict(table).tolist()


def test_small_or_smooth_tables_do_not_load_scikit_learn():
    run_alone(
        "rng = np.random.default_rng(0)\n"
        "for rows in (30, 200, 3000):\n"
        "    a, b, c, d = X = rng.uniform(size=(4, rows))\n"
        "    y = 10 * np.sin(3 * a * b) + 20 * (c - 0.5) ** 2 + 5 * d + rng.normal(size=rows)\n"
        "    fg.fit(X.T, y)"
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda part: part["terms"][0]["features"].pop(),
        lambda part: part["terms"][0]["numbers"].pop(),
        lambda part: part["terms"][0]["features"].__setitem__(0, 99.0),
        lambda part: part.update(terms=[]),
        lambda part: part.update(terms=part["terms"][:1] * 501),
        lambda part: part.update(terms=[{"features": [0.0] * 64 + [-1.0] * 65, "numbers": []}]),
        lambda part: part.update(ranks=[]),
        lambda part: part.update(partner=dict(part)),
    ],
)
def test_a_damaged_file_names_its_fault(blend, damage, tmp_path):
    blend.model.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text(), parse_int=float)
    del document["checksum"]
    damage(document["predictor"])
    path.write_text(json.dumps({**document, "checksum": checksum(document)}))
    with pytest.raises(fg.FitgaugeError, match=r"damaged or was edited: predictor\."):
        fg.load(path)


def test_units_and_cores_change_nothing(blend, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 1)
    X, y = rents(900)
    other = X.assign(area=X.area * 1e-7, floor=X.floor * 3e9)
    model = fg.fit(other, y * 1e-20).model
    np.testing.assert_allclose(model.predict(other) * 1e20, blend.model.predict(X), rtol=1e-6)


@pytest.mark.parametrize("rows", [2, 3, 6])
def test_trees_can_be_asked_for_on_any_table(rows):
    x = np.arange(rows, dtype=float)
    model = fg.fit(x, x**2, family="trees").model
    assert model.predict(x[-1:]) > model.predict(x[:1])
    assert model.equation.endswith("boosted trees)")


def test_weights_decide_between_rows_that_disagree(rng):
    x, is_trusted = rng.uniform(size=400), np.arange(400) % 2 == 0
    y = np.where(is_trusted, 1, -1) * (x > 0.5) + rng.normal(0, 0.01, 400)
    model = fg.fit(x, y, family="trees", weights=np.where(is_trusted, 1000, 1)).model
    np.testing.assert_allclose(model.predict([0.2, 0.7, 0.9]), [0, 1, 1], atol=0.1)


def test_a_forecast_keeps_its_trend():
    X, y = rents(2000)
    table = X.drop(columns="town").assign(t=np.arange(2000.0), y=y + np.arange(2000) / 100)
    table = table[X.town.isin(["Ayr", "Cork", "Ely"])]
    past, future = table[table.t < 1600], table[table.t >= 1600]
    model = fg.fit(past, "y", order_by="t").model
    assert model.family == "trees"
    assert abs(np.mean(model.predict(future) - future.y)) < 0.2


def test_trees_get_no_credit_for_remembering_groups(rng):
    site = np.repeat(np.arange(60), 15)
    a, b, effect = rng.normal(size=(3, 60))[:, site]
    table = pd.DataFrame({"site": site, "a": a, "b": b, "c": rng.normal(size=900)})
    table["y"] = table.c + effect + rng.normal(0, 0.1, 900)
    assert fg.fit(table, "y", group="site").model.family != "trees"
    assert fg.fit(table, "y", group="site", family="trees").validation.mse > 0.5


def test_a_long_table_is_sampled_with_a_note(blend, monkeypatch):
    monkeypatch.setattr(recipe, "_MOST_ROWS", 500)
    report = fg.fit(*chequerboard(2000, 2), family="trees")
    assert "500 rows" in message(report, "tree_sample")
    assert "tree_sample" not in codes(blend)

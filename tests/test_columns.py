"""What becomes of each kind of column."""

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message

import fitgauge as fg


@pytest.fixture
def table(rng):
    x, site = rng.normal(size=300), rng.choice(["north", "south", "west"], 300, p=[0.5, 0.3, 0.2])
    y = 2 * x + 3 * (site == "south") - (site == "west") + rng.normal(size=300)
    return pd.DataFrame({"x": x, "site": site, "y": y})


def test_categories_match_the_textbook_dummy_fit(table):
    design = np.c_[np.ones(300), table.x, table.site == "south", table.site == "west"]
    expected = np.linalg.lstsq(design, table.y)[0]
    model = fg.fit(table, "y", degree=1, test_size=0).model
    assert list(model.coefficients) == ["intercept", "x", "site=south", "site=west"]
    assert list(model.coefficients.values()) == pytest.approx(expected)


def test_coded_categories(table):
    coded = table.assign(site=table.site.map({"north": 1, "south": 2, "west": 3}))
    report = fg.fit(coded, "y", categorical="SITE")
    assert report.test.mse == pytest.approx(fg.fit(table, "y").test.mse)
    predictions = [report.model.predict({"x": 0, "site": code})[0] for code in (2, 2.0, "02")]
    assert predictions == pytest.approx([3] * 3, abs=0.4)


def test_only_categories(table):
    model = fg.fit(table, "y", features="site", test_size=0).model
    assert model.predict(table) == pytest.approx(table.groupby("site").y.transform("mean"))


def test_a_yes_or_no_is_the_same_however_it_is_spelled(table, rng):
    flag = rng.random(300) < 0.6
    table["y"] += 3 * flag * table.x
    spellings = [flag, flag * 1, np.where(flag, "yes", "no"), np.where(flag, "TRUE", "false")]
    gappy = [pd.Series(values, dtype=object).mask(table.index < 20) for values in spellings]
    reports = [fg.fit(table.assign(flag=values), "y") for values in gappy]
    assert [report.test.mse for report in reports] == pytest.approx([reports[0].test.mse] * 4)
    assert reports[0].model.degree == 2


def test_rare_and_unseen_categories_lose_no_fold(table):
    table.loc[:11, "site"] = [f"rare {letter}" for letter in "abcdefghijkl"]
    for options in ({}, {"degree": 2}, {"folds": 300}, {"shuffle": False}):
        report = fg.fit(table.iloc[::-1], "y", **options)
        assert not report.curve.undetermined
        assert report.validation.r2 > 0.75
        unseen, commonest = report.model.predict({"x": [0, 0], "site": ["moon", "north"]})
        assert unseen == commonest


def test_very_many_categories_are_pooled(rng):
    zone = rng.integers(400, size=5000)
    report = fg.fit({"zone": [f"z{z}" for z in zone], "y": zone + rng.normal(size=5000)}, "y")
    assert (len(report.model.coefficients), report.model.plain) == (201, False)
    assert "pooled_categories" in codes(report)


def test_gaps_are_filled_from_the_training_rows_and_can_predict(table):
    gaps = table.index % 5 == 0
    table.loc[gaps, "x"] = np.nan
    table.loc[gaps, "y"] += 20
    report = fg.fit(table, "y", shuffle=False)
    assert (report.train.rows, report.test.rows, report.model.plain) == (240, 60, False)
    assert report.test.r2 > 0.95
    weights, median = report.tested.coefficients, table.x[:240].quantile(0.5, "lower")
    expected = weights["intercept"] + weights["x"] * median + weights["x is missing"]
    assert report.tested.predict({"x": None, "site": "north"}) == pytest.approx([expected])


@pytest.mark.parametrize("options", [{"degree": 1}, {"plain": True}])
def test_the_textbook_fit_leaves_out_and_counts_incomplete_rows(table, options):
    table.loc[:6, "x"], table.loc[5:9, "site"], table.loc[20:22, "y"] = np.nan, None, np.nan
    report = fg.fit(table, "y", **options)
    assert report.model.plain
    assert report.model.coefficients == fg.fit(table.dropna(), "y", **options).model.coefficients
    assert "3 rows with no 'y'" in message(report, "missing_target")
    assert "2 rows with no feature" in message(report, "missing_features")
    assert "8 rows with a gap" in message(report, "incomplete_rows")
    assert np.isnan(report.model.predict(table)).tolist() == [row < 10 for row in range(300)]


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("flat", 3.5, "constant_column"),
        ("country", "Peru", "constant_column"),
        ("blank", np.nan, "empty_column"),
        ("remark", [f"seen on visit {i}" if i % 9 else None for i in range(300)], "free_text"),
        ("id", range(300), "id_column"),
        ("CustomerID", [i // 3 for i in range(300)], "id_column"),
        ("order_id", [i if i % 50 else f"A{i}" for i in range(300)], "id_column"),
        ("Row No.", range(300), "id_column"),
        ("Unnamed: 0", range(300), "id_column"),
    ],
)
def test_useless_columns_are_set_aside(table, name, values, code):
    report = fg.fit(table.assign(**{name: values}), "y", degree=1)
    assert report.test == fg.fit(table, "y", degree=1).test
    assert repr(name) in message(report, code)


@pytest.mark.parametrize("name", ["x", "step", "n", "humid", "number", "day", "grid", "s"])
def test_a_counter_may_be_the_x_axis(name):
    assert fg.fit({name: range(50), "y": np.arange(50) ** 2}, "y").model.degree == 2


def test_an_unnamed_first_column_is_an_id_unless_asked_for(table, tmp_path):
    table.to_csv(tmp_path / "indexed.csv")
    assert fg.fit(tmp_path / "indexed.csv", "y").model.features == ("x", "site")
    assert fg.fit(tmp_path / "indexed.csv", "y", features="column_1").model.features == (
        "column_1",
    )
    table[["y"]].to_csv(tmp_path / "headless.csv", header=False)
    assert fg.fit(tmp_path / "headless.csv", "column_2").model.features == ("column_1",)


def leak(table, **columns):
    return message(fg.fit(table.assign(**columns), "y"), "leak")


def test_leaks_are_named(table, rng):
    part = rng.uniform(1, 9, 300)
    table["y"] += 20
    assert "'copy' all but" in leak(table, copy=np.exp(table.y / 3))
    assert "'copy' all but" in leak(table, copy=table.y + rng.normal(0, 0.03, 300))
    assert "'a' and 'b' together" in leak(table, a=part, b=table.y - part)
    assert "'a' and 'b' together" in leak(table, a=part, b=table.y / part)
    assert "'logy' all but" in leak(table.assign(y=part), logy=np.log(part).round(3))
    assert "'a' and 'b' together" in leak(table[["x"]], a=part, b=part[::-1], y=part - part[::-1])
    assert "'copy' all but" in leak(table.assign(y=part), copy=np.log(part))
    assert (
        str(fg.fit(table.assign(copy=table.y), "y")).split("\n\n")[0].count("Warning: 'copy'") == 1
    )


def test_leaks_are_found_among_columns_of_every_kind(rng):
    a, b, noise = rng.uniform(1, 9, (3, 300))
    shop = rng.integers(3, size=300)
    table = pd.DataFrame({"shop": np.array([*"pqr"])[shop], "y": 4 * shop + noise})
    assert "'copy' all but" in leak(table, copy=table.y + rng.normal(0, 0.03, 300))
    assert "'band' all but" in leak(table, band=[f"b{value:.0f}" for value in 2 * table.y])
    flags = {f"flag {n}": rng.integers(2, size=300) for n in range(6)}
    sparse = np.where(rng.random(300) < 0.05, noise, np.nan)
    product = pd.DataFrame({"a": a, "b": b, "y": a * b})
    assert "'a' and 'b' together" in leak(product, sparse=sparse, **flags)
    assert "'a' and 'b' together" in leak(product, y=a - b, sparse=sparse)
    assert not leak(product)


def test_a_precise_calibration_is_no_leak(rng):
    load = np.sort(rng.uniform(0, 100, 200))
    table = pd.DataFrame({"load": load, "y": 3 * load + 1e-3 * load**2 + rng.normal(0, 1e-4, 200)})
    room = rng.normal(20, 1, 200)
    assert not leak(table)
    assert not leak(table, room=room, run=range(200), operator=rng.choice(["a", "b"], 200))
    assert not leak(table, room=room + np.linspace(0, 5, 200))
    assert not leak(table.sample(frac=1, random_state=0), room=room)
    assert not leak(table, room=room, y=2 * load + 30 * room)


def test_names_that_only_stand_for_a_number_are_warned_of(rng):
    dose = np.repeat([0, 25, 125, 250, 500, 1000], 3)
    table = {
        "standard": [f"S{own}x" for own in dose],
        "dose": dose,
        "y": dose + rng.normal(size=18),
    }
    assert "--drop 'standard'" in message(fg.fit(table, "y", categorical="standard"), "relabelled")
    assert not message(fg.fit(pd.DataFrame(table)[:9], "y", categorical="standard"), "relabelled")
    wide = {**table, **{name: rng.normal(size=18) for name in "abcd"}}
    assert not message(fg.fit(wide, "y", categorical="standard"), "relabelled")
    table["standard"] = rng.permutation(table["standard"])
    assert not message(fg.fit(table, "y", categorical="standard"), "relabelled")


@pytest.mark.parametrize("name", ["to_frame", "tocsr"])
def test_a_column_may_be_named_as_a_method_is(name):
    table = pd.DataFrame({name: np.arange(12.0), "y": np.arange(12.0) * 2})
    assert fg.fit(table, "y", degree=1).model.predict(table) == pytest.approx(table.y, abs=1e-9)
    assert fg.train_test_split(table, table.y, shuffle=False)[1].equals(table[9:])


def test_long_negative_codes_stay_apart():
    ids = -(2**60) - np.arange(12) % 3
    table = {"code": ids, "y": np.arange(12) % 3 * 10.0}
    model = fg.fit(table, "y", categorical="code", degree=1).model
    assert model.predict(table) == pytest.approx(table["y"], abs=1e-9)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({"x": {0: 5, 1: 7, 2: 8}, "y": {0: 1, 1: 4, 2: 2}}, {}, "'x' is a dict"),
        ({"x": {5, 7, 8}, "y": [1, 4, 2]}, {}, "'x' is a set"),
        ({1: [5, 7, 8], "1": [2, 3, 1], "y": [1, 4, 2]}, {}, "'1' is repeated"),
        ({"x": [5, 7, 8], "y": [np.nan] * 3}, {"weights": "1/y"}, "No rows are left"),
        ({"x": [5, 7, 8], "y": [1, 4, 2]}, {"separator": 9}, "separator must be text"),
        ({"x": [5, 7, 8], "y": [1, 4, 2]}, {"date_format": 9}, "date_format must be text"),
        ({"x": [5, 7, 8], "y": [1, 4, 2]}, {"encoding": 1252}, "encoding must be text"),
    ],
)
def test_columns_and_options_of_the_wrong_kind_are_refused(table, options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(table, "y", **options)

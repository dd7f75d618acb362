"""The warnings about subjects that repeat, and the layouts that are no time series."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message
from long_tables import small_pieces
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fitgauge as fg
from fitgauge.api import cautions
from fitgauge.formatting import show_r2

NAMES = np.array(["".join(letters) for letters in product("bdfgkl", "aeiou", "mnr")])
SERIAL = np.array([f"K{n}" for n in range(90)])
NUMBERS = np.arange(1, 91)


def panel(rng, heading, labels, count=24, visits=6, effect=2, drift=0.01):
    """Each subject has a level of its own, and two traits that give it away."""
    member = np.repeat(np.arange(count), visits)
    table = pd.DataFrame(rng.normal(size=(count, 2))[member], columns=["a", "b"])
    table += rng.normal(0, drift, table.shape)
    table[heading], table["visit"] = labels[member], np.tile(np.arange(visits), count)
    table["y"] = table.a + 0.3 * table.visit + rng.normal(0, effect, count)[member]
    return table.assign(y=table.y + rng.normal(0, 0.3, len(table)))


def warning(table, **options):
    return message(fg.fit(table, "y", **options), "possible_group")


def score_in(said):
    return float(re.search(r"R² is (\S+)", said)[1])


@pytest.fixture
def no_further_fits(monkeypatch):
    for hold_out in ("_chosen_by_subject", "_refitted_by_subject"):
        monkeypatch.setattr(cautions, hold_out, lambda *_: pytest.fail("Subjects were held out."))


def test_counties_that_repeat_are_named_with_their_score(public_data):
    path = public_data / "small" / "county_crime.csv"
    report = fg.fit(path, "crmrte")
    said = message(report, "possible_group")
    assert "--group 'county'" in said
    assert score_in(said) == pytest.approx(0.64, abs=0.12)
    assert "time_series" not in codes(report)


def test_the_score_is_what_the_option_gives(rng):
    table = panel(rng, "subject", SERIAL, count=12)
    grouped = fg.fit(table, "y", group="subject")
    assert score_in(warning(table)) == pytest.approx(grouped.validation.r2, abs=0.006)
    assert "possible_group" not in codes(grouped)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("heading", "labels", "options"),
    [
        ("Patient No.", NUMBERS, {"categorical": "Patient No."}),
        ("patient_id", NUMBERS, {}),
        ("Schule", NAMES, {"drop": "Schule"}),
        ("koe", SERIAL, {}),
        ("koe", NAMES, {}),
        ("koe", NUMBERS, {"features": ["a", "b", "visit"]}),
    ],
)
def test_subjects_are_found_in_any_guise(heading, labels, options, shuffled, rng):
    table = panel(rng, heading, labels)
    report = fg.fit(table.sample(frac=1, random_state=0) if shuffled else table, "y", **options)
    assert f"--group '{heading}'" in message(report, "possible_group")
    assert "time_series" not in codes(report)


def test_folds_by_level_do_not_hide_a_flattering_test(rng):
    report = fg.fit(panel(rng, "subject", SERIAL, visits=9, drift=0), "y", degree=1)
    assert "whole levels" in message(report, "split")
    assert f"not {show_r2(report.test.r2)}" in message(report, "possible_group")


def test_numbered_subjects_need_no_balance_or_order(rng):
    assert "--group 'koe'" in warning(panel(rng, "koe", NUMBERS).sample(frac=0.8, random_state=0))


def test_growing_subjects_are_found_by_their_visits(rng):
    table = panel(rng, "koe", NUMBERS)
    assert "--group 'koe'" in warning(table.assign(y=table.y + 3 * table.visit))
    assert "--group 'koe'" in warning(panel(rng, "koe", SERIAL, count=12))


def test_subjects_that_do_not_differ_are_not_warned_of(rng):
    assert not any(warning(panel(rng, "subject", SERIAL, effect=0)) for _ in range(5))


@pytest.mark.usefixtures("no_further_fits")
@pytest.mark.parametrize(
    ("heading", "labels", "count"),
    [
        ("fertiliser", NAMES, 12),
        ("mix", SERIAL, 8),
        ("treatment", SERIAL, 12),
        ("sales region", NAMES, 24),
        ("plot area", 10 * NUMBERS, 12),
        ("vuosi", 1990 + NUMBERS, 12),
        ("month", NUMBERS, 12),
        ("Time", NAMES, 24),
        ("site", NAMES, 3),
    ],
)
def test_ordinary_categories_cost_no_fit(heading, labels, count, rng):
    assert not warning(panel(rng, heading, labels, count))


@pytest.mark.usefixtures("no_further_fits")
def test_quantities_and_found_categories_cost_no_fit(rng):
    table = panel(rng, "stars", NUMBERS, count=12, effect=0)
    assert not warning(table.assign(y=table.y + 2 * table.stars))
    x = rng.normal(size=400)
    found = {"x": x, "rooms": rng.integers(1, 13, 400), "make": rng.choice(NAMES[:25], 400)}
    assert not warning({**found, "y": x + rng.normal(size=400)})
    assert not warning(panel(rng, "subject", SERIAL)[["subject", "y"]])


def test_a_long_table_keeps_its_ids_and_tries_a_sample(rng, tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    monkeypatch.setattr(cautions, "_MOST_ROWS", 500)
    searched, choose_model = [], cautions.choose_model
    monkeypatch.setattr(
        cautions, "choose_model", lambda on: searched.append(len(on.rows)) or choose_model(on)
    )
    table = panel(rng, "user_id", NUMBERS, count=20, visits=300)
    table.assign(y=table.y - 0.3 * table.visit).to_csv(tmp_path / "long.csv", index=False)
    assert "--group 'user_id'" in warning(tmp_path / "long.csv")
    assert searched == [500]


def test_an_estimator_is_refitted_without_whole_subjects(rng):
    table = panel(rng, "subject", NUMBERS, count=40)
    X, y = table[["subject", "a", "b"]], table.y
    keep = make_column_transformer(("passthrough", ["a", "b"]))
    model = make_pipeline(keep, KNeighborsRegressor(3))
    said = message(fg.diagnose(model, X, y), "possible_group")
    assert "'subject'" in said
    assert "groups=" in said
    assert score_in(said) < 0.2
    assert "possible_group" not in codes(fg.diagnose(model, X, y, groups=X.subject))


def test_an_estimator_that_refuses_new_subjects_is_still_judged(rng):
    table = panel(rng, "subject", SERIAL, count=10, visits=20)
    encode = make_column_transformer((OneHotEncoder(), ["subject"]), remainder="passthrough")
    model = make_pipeline(encode, LinearRegression())
    report = fg.diagnose(model, table[["subject", "visit"]], table.y)
    assert report.validation.r2 > 0.9
    assert "possible_group" not in codes(report)


def test_designs_and_sorted_tables_are_no_time_series(rng):
    design = pd.DataFrame(product(range(4), range(4), range(8)), columns=[*"abc"])
    design["y"] = design.c + np.sin(design.index / 3) + rng.normal(0, 0.1, len(design))
    day, plant = np.tile(np.arange(20), 5), np.repeat(np.arange(5), 20)
    growth = pd.DataFrame({"day": day, "y": day * (1 + plant / 9) + rng.normal(0, 0.1, 100)})
    firms = growth.assign(day=pd.Timestamp(2020, 1, 1) + pd.to_timedelta(day, "D"))
    x = rng.normal(size=100)
    colours = pd.DataFrame({"colour": NAMES[plant], "x": x, "y": x + 3 * np.sin(2 * plant)})
    reports = [
        fg.fit(design, "y"),
        fg.fit(np.sort(x), rng.normal(size=100).cumsum(), degree=1),
        fg.fit(growth.assign(week=day // 7).sort_values("day"), "y"),
        fg.fit(growth.assign(year=plant + 2000).sample(frac=1, random_state=0), "y"),
        fg.fit({"y": np.sort(x), "cooking time": x**2, "resting time": x[::-1] ** 2}, "y"),
        fg.fit(np.arange(100), (np.arange(100) - 40.3) ** 3 / 7, degree=3),
        fg.fit(growth, "y"),
        fg.fit(growth.sort_values("day"), "y"),
        fg.fit(firms, "y"),
        fg.fit(growth.assign(x=x), "y"),
        fg.fit(colours, "y", drop="colour"),
        fg.fit({"sex": plant // 3, "x": x, "y": x + 4 * (plant // 3) + x[::-1]}, "y", drop="sex"),
    ]
    assert [report.forward for report in reports] == [None] * len(reports)


def test_series_with_coarse_or_foreign_clocks_are_noticed(rng):
    steps, x = np.arange(144), rng.normal(size=144)
    table = pd.DataFrame({"x": x, "y": x + rng.normal(size=144).cumsum()})
    clocks = [
        {"year": 2000 + steps // 12, "month": steps % 12 + 1},
        {"año": 1850 + steps},
        {"year": 1990 + steps // 4},
        {"sold": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(steps // 3, "D")},
        {"promotion": steps // 9 % 3 == 0},
        {},
    ]
    assert all(fg.fit(table.assign(**clock), "y").forward for clock in clocks)
    assert fg.fit(table.assign(year=1850 + steps).sample(frac=1, random_state=0), "y").forward
    log = pd.concat([table.assign(day=steps), table.assign(day=steps, y=table.y + x[::-1])])
    assert fg.fit(log.sort_values("day"), "y").forward


def test_an_estimator_is_told_of_an_option_that_it_has(rng):
    X = pd.DataFrame({"year": np.arange(1900, 2000)})
    report = fg.diagnose(LinearRegression(), X, rng.normal(size=100).cumsum())
    assert "use shuffle=False" in message(report, "time_series")

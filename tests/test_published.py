"""Figures that others have published or certified, and public tables as they are."""

import json
import math
import re

import pandas as pd
import pytest
from helpers import codes, message

import fitgauge as fg

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


@pytest.fixture
def auto(public_data):
    table = pd.read_csv(public_data / "tables" / "Auto.csv", na_values="?").dropna()
    return table[["horsepower"]], table["mpg"]


def test_auto_leave_one_out(auto):
    curve = fg.sweep(*auto, max_degree=10, folds=392)
    assert [round(error, 5) for error in curve.validation_mse[1:]] == [
        *(24.23151, 19.24821, 19.33498, 19.42443, 19.03321),
        *(18.97864, 18.83305, 18.96115, 19.06863, 19.49093),
    ]


@pytest.mark.parametrize(
    ("seed", "published"),
    [(0, [23.61661707, 18.76303135, 18.79694163]), (3, [20.75540796, 16.94510676, 16.97437833])],
)
def test_auto_validation_set(auto, seed, published):
    X_train, X_test, y_train, y_test = fg.train_test_split(*auto, 196, random_state=seed)
    for degree, expected in enumerate(published, start=1):
        report = fg.fit(X_train, y_train, degree=degree, test=(X_test, y_test))
        predicted = fg.PolynomialRegressor(degree).fit(X_train, y_train).predict(X_test)
        assert round(report.test.mse, 8) == round(fg.mse(predicted, y_test), 8) == expected


@pytest.mark.parametrize("seed", range(10))
def test_auto_verdicts(public_data, seed):
    def fit(degree):
        path = public_data / "tables" / "Auto.csv"
        return fg.fit(path, "mpg", features="horsepower", degree=degree, random_state=seed)

    line = fit(1)
    assert (line.verdict.kind, line.train.rows + line.test.rows) == ("underfit", 392)
    assert line.remedy.validation.mse < 0.9 * line.validation.mse
    assert fit(2).verdict.kind in ("good", "data-limited")
    chosen = fit(None)
    assert chosen.validation.mse < 0.9 * line.validation.mse
    assert len(chosen.model.coefficients) <= 5


def digits(values, certified):
    errors = (
        abs(value - float(text)) / (abs(float(text)) or 1)
        for value, text in zip(values, certified, strict=True)
    )
    return -math.log10(max(1e-15, *errors))


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(public_data, name):
    known = json.loads((public_data / "nist" / "certified.json").read_text())[name]
    options = {"degree": known["degree"], "intercept": known["intercept"], "test_size": 0}
    report = fg.fit(public_data / "nist" / f"{name}.csv", "y", **options)
    assert digits(report.model.coefficients.values(), known["coefficients"]) >= 12.5
    assert digits(report.model.standard_errors.values(), known["std_errors"]) >= 12
    assert "leak" not in codes(report)
    if known["intercept"]:
        assert report.train.r2 == pytest.approx(float(known["r_squared"]), abs=1e-12)
    else:
        assert f"{float(known['r_squared']):.4f} (uncentred)" in message(report, "no_intercept")


def test_every_public_table_fits_as_it_is(public_data):
    index = json.loads((public_data / "tables" / "index.json").read_text())
    assert len(index) == 17
    for name, entry in index.items():
        path = public_data / "tables" / name
        report = fg.fit(path, entry["target"], drop=entry["drop"], missing=entry.get("missing"))
        counts = re.findall(
            r"Left out ([\d,]+) rows? with", " ".join(n.message for n in report.notes)
        )
        left_out = sum(int(count.replace(",", "")) for count in counts)
        wild = entry["rows"] - report.train.rows - report.test.rows - left_out
        assert 0 <= wild <= len(report.outliers), name
        assert (left_out > 0) == ("missing" in entry), name
        assert report.validation.r2 > entry["test_r2"]["line"] - 0.06, name
        assert "leak" not in codes(report), name


@pytest.mark.parametrize(
    ("name", "target", "named"),
    [
        ("Wage.csv", "wage", "'logwage' all but gives"),
        ("day.csv", "cnt", "'casual' and 'registered' together"),
        ("AirQualityUCI.csv", "C6H6(GT)", "'PT08.S2(NMHC)' all but gives"),
    ],
)
def test_known_leaks_are_named_first(public_data, name, target, named):
    report = fg.fit(public_data / "tables" / name, target, missing=-200, max_degree=1)
    assert report.notes[0].code == "leak"
    assert report.notes[0].message.startswith(named)

"""Numbers such as -999 are gaps of their own column, wherever the model goes."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from export_runners import in_calc, in_duckdb, in_python, in_sqlite
from helpers import codes, message
from long_tables import small_pieces
from sklearn.linear_model import LinearRegression

import fitgauge as fg

GAP_CODE = ROOT / "tests" / "data" / "faults" / "gap-code.csv"


def tables(rng, rows=150):
    """With codes in `a` and `y`, and the same with gaps. In `b`, -999 is an ordinary value."""
    a, b = rng.uniform(0, 10, rows), rng.uniform(-2000, 2000, rows).round()
    b[:3] = -999
    gappy = pd.DataFrame({"a": a, "b": b, "y": 2 * a + b / 100 + rng.normal(0, 0.5, rows)})
    gappy.loc[5::20, "a"] = gappy.loc[9::30, "y"] = np.nan
    return gappy.fillna({"a": -999, "y": 9999}), gappy


def test_a_code_in_the_target():
    report = fg.fit(GAP_CODE, "level")
    assert "-99.99 in 'level'" in message(report, "gap_code")
    assert report.model.predict([2017]) == pytest.approx([312], abs=0.5)
    kept = fg.fit(GAP_CODE, "level", degree=1, outliers="keep")
    assert (kept.train.rows, "gap_code" in codes(kept)) == (56, False)


def test_air_quality_needs_no_missing_option(public_data):
    path = public_data / "tables" / "AirQualityUCI.csv"
    found, told = (
        fg.fit(path, "C6H6(GT)", drop="Date,Time", degree=1, **more)
        for more in ({}, {"missing": -200})
    )
    assert "Read -200 in" in message(found, "gap_code")
    assert found.model.coefficients == told.model.coefficients


@pytest.mark.parametrize("options", [{}, {"degree": 1}])
def test_codes_fit_test_and_predict_as_gaps_do(rng, tmp_path, options):
    (coded, gappy), (coded_test, gappy_test) = tables(rng), tables(rng, 20)
    report = fg.fit(coded, "y", test=coded_test, **options)
    expected = fg.fit(gappy, "y", test=gappy_test, **options)
    assert report.model.gap_codes == {"a": (-999,), "y": (9999,)}
    assert (report.model.equation, report.test) == (expected.model.equation, expected.test)

    report.model.save(tmp_path / "model.json")
    right = pytest.approx(expected.model.predict(gappy), nan_ok=True)
    for model in (report.model, fg.load(tmp_path / "model.json")):
        assert model.predict(coded) == right
        assert model.predict(coded[["a", "b"]].to_numpy()) == right
        assert fg.predict(model, coded, interval=0.9).prediction == right
    for run in (in_python, in_sqlite, in_duckdb):
        assert np.array(run(report.model, coded), dtype=float) == right


def test_the_spreadsheet_formula_reads_codes_as_gaps(rng, tmp_path):
    coded, gappy = tables(rng)
    cases = {"own": (fg.fit(coded, "y").model, coded[:10])}
    assert in_calc(cases, tmp_path)["own"] == pytest.approx(
        fg.fit(gappy, "y").model.predict(gappy[:10])
    )


def test_the_estimator_reads_codes_unless_told_to_keep_them(rng):
    coded, gappy = (table.to_numpy() for table in tables(rng))
    complete = gappy[~np.isnan(gappy).any(axis=1)]
    for outliers, rows in (("auto", complete), ("keep", coded)):
        own = fg.PolynomialRegressor(1, outliers=outliers).fit(coded[:, :2], coded[:, 2])
        other = LinearRegression().fit(rows[:, :2], rows[:, 2])
        assert own.predict(complete[:, :2]) == pytest.approx(other.predict(complete[:, :2]))


def test_diagnose_and_check_only_warn(rng):
    coded, _ = tables(rng)
    sides = np.resize(["train", "train", "test"], len(coded))
    judged = fg.diagnose(LinearRegression(), coded[["a", "b"]], coded.y)
    checked = fg.check(coded.assign(predicted=2 * coded.a, split=sides), actual="y")
    for report in (judged, checked):
        assert "-999 in 'a' looks like a code" in message(report, "gap_code")
        assert report.train.rows + report.test.rows == len(coded)
        assert (report.verdict.kind != "data-limited", report.outliers) == (True, ())


def test_a_long_table_has_a_code_that_its_sample_lacks(rng, tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    coded, gappy = tables(rng, 12_000)
    coded.loc[[7001, 11_003], "b"], gappy.loc[[7001, 11_003], "b"] = 99999, np.nan
    coded.to_csv(tmp_path / "t.csv", index=False)
    report = fg.fit(tmp_path / "t.csv", "y", degree=1, test=tmp_path / "t.csv")
    expected = fg.fit(gappy, "y", degree=1, test=gappy)
    assert report.model.gap_codes == {"a": (-999,), "b": (99999,), "y": (9999,)}
    assert report.model.coefficients == pytest.approx(expected.model.coefficients)
    assert (report.test.rows, report.test.mse) == pytest.approx(
        (expected.test.rows, expected.test.mse)
    )


@pytest.mark.parametrize(
    ("values", "extra", "found"),
    [
        (np.arange(0, 5000, 100), [-999, -999], [-999]),
        (np.arange(50), [-999, -999, -888, -888], [-999, -888]),
        (np.arange(50) % 5 + 1, [99, 99], [99]),
        (np.arange(-20, 30), [1e20, 1e20], [1e20]),
        (np.arange(50, dtype=np.float32), np.float32([-99.99, -99.99]), [-99.99]),
        (np.arange(50), [-999], []),
        (np.arange(49, 99), [99, 99, 99], []),
        (np.arange(50), [1000, 1000], []),
        (np.arange(50), [-1, -1], []),
        (np.resize([-20, 4, 25, 37], 50), [-196, -196], []),
        (np.resize([9, 19, 29], 50), [99, 99], []),
    ],
)
def test_what_counts_as_a_code(rng, values, extra, found):
    x = np.append(values, extra)
    model = fg.PolynomialRegressor(1).fit(x[:, None], rng.normal(size=len(x))).model_
    assert [code for own in model.gap_codes.values() for code in own] == found

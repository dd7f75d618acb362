"""Which rows `fit` trains, validates and tests on."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message
from hypothesis import given
from hypothesis import strategies as st

import fitgauge as fg
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.splits.splitter import split_table
from fitgauge.tables.column import Column


def parts(x, y, group=None, order=None, **settings):
    """The folds' rows, and then the test rows."""
    x, y, group, order = (
        None if v is None else Column("c", "number", np.asarray(v, float))
        for v in (x, y, group, order)
    )
    split = split_table(
        Dataset(features=(x,), target=y, group=group, order=order), Settings(**settings)
    ).split
    return [*np.split(split.train, split.bounds[1:-1]), split.test]


def stay_together(labels, found):
    return sum(len(set(labels[part])) for part in found) == len(set(labels))


@given(st.integers(20, 400), st.integers(2, 10), st.integers(0, 50), st.integers(0, 999))
def test_sizes_are_exact_and_every_row_is_used_once(rows, folds, percent, seed):
    found = parts(range(rows), range(rows), test_size=percent / 100, folds=folds, random_state=seed)
    assert sorted(np.concatenate(found)) == list(range(rows))
    assert len(found[-1]) == -(-rows * percent // 100)
    assert len(found) == 2 or np.ptp([len(part) for part in found[:-1]]) <= 1


def test_every_row_is_equally_likely_to_be_tested():
    tested = [
        parts(range(20), range(20), test_size=5, random_state=seed)[-1] for seed in range(1000)
    ]
    assert np.bincount(np.concatenate(tested)) == pytest.approx([250] * 20, abs=50)


@given(st.lists(st.integers(0, 12), min_size=5, max_size=80), st.booleans(), st.integers(0, 99))
def test_groups_stay_together(groups, shuffle, seed):
    groups = np.array([*groups, 13])
    rows = range(len(groups))
    found = parts(rows, rows, groups, test_size=0.2, shuffle=shuffle, random_state=seed)
    assert stay_together(groups, found)
    assert all(map(len, found))


@given(st.lists(st.integers(0, 30), min_size=5, max_size=80))
def test_ordered_parts_never_overlap_in_time(times):
    times = np.array([*times, 31])
    found = parts(range(len(times)), range(len(times)), order=times, test_size=0.2)
    assert all(times[a].max() < times[b].min() for a, b in pairwise(found))


def copied_line(rng):
    x, original = rng.uniform(0, 10, 30), rng.permutation(np.repeat(np.arange(30), 5))
    return x[original], (2 * x + rng.normal(size=30))[original], original


@pytest.mark.parametrize("shuffle", [True, False])
def test_copies_stay_together_in_any_units(shuffle, rng):
    x, y, original = copied_line(rng)
    assert stay_together(original, parts(x, y, test_size=0.2, shuffle=shuffle))
    report = fg.fit(x, y, shuffle=shuffle)
    assert "120 rows copied" in message(report, "copied_rows")
    assert fg.fit(x * 1.8 + 32, y, shuffle=shuffle).test.mse == pytest.approx(report.test.mse)


def test_copies_do_not_buy_a_higher_degree(rng):
    assert sum(fg.fit(*copied_line(rng)[:2]).model.degree == 1 for _ in range(100)) >= 90


def test_copies_with_ids_of_their_own_are_still_copies(rng):
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["x", "y"]).iloc[[*range(60), 1, 2, 2]]
    for name in ("id", "X"):
        report = fg.fit(table.assign(**{name: range(63)}), "y")
        assert "3 rows copied" in message(report, "copied_rows")


@pytest.mark.parametrize(("levels", "rows"), [(2, 100), (5, 60), (10, 1000), (40, 5000)])
def test_repeats_in_coarse_columns_are_not_copies(levels, rows, rng):
    x = rng.integers(levels, size=rows)
    report = fg.fit(x, np.round(x + rng.normal(size=rows)))
    assert "copied_rows" not in codes(report)
    assert report.test.rows == (rows // 5 if rows >= 100 else rows)


def test_a_group_stops_a_model_from_recognising_subjects(rng):
    subject = np.repeat(np.arange(25), 12)
    table = pd.DataFrame(rng.normal(size=(25, 4))[subject], columns=list("abcy"))
    table += rng.normal(0, 0.01, table.shape)
    assert fg.fit(table, "y").validation.r2 > 0.9
    report = fg.fit(table.assign(patient=subject), "y", group="patient")
    assert report.validation.r2 < 0.3
    assert (report.test.rows, report.model.features) == (60, ("a", "b", "c"))


@pytest.fixture
def series(rng):
    days = pd.date_range("2020-01-01", periods=200)
    return pd.DataFrame(
        {"day": days, "x": rng.normal(size=200), "y": rng.normal(size=200).cumsum()}
    )


def test_validation_runs_forward_in_time(series):
    report = fg.fit(
        series.sample(frac=1, random_state=0), "y", features="x", order_by="day", degree=1
    )

    def errors(start, stop):
        line = np.polyfit(series.x[:start], series.y[:start], 1)
        return np.polyval(line, series.x[start:stop]) - series.y[start:stop]

    validation = np.concatenate([errors(start, start + 16) for start in range(80, 160, 16)])
    assert report.validation.mse == pytest.approx(np.mean(validation**2))
    assert report.test.mse == pytest.approx(np.mean(errors(160, 200) ** 2))
    in_file_order = fg.fit(series, "y", features="x", shuffle=False, degree=1)
    assert in_file_order.validation.mse == pytest.approx(report.validation.mse)
    assert (report.forward, "time_series" in codes(report)) == (None, False)


def test_a_shuffled_time_series_gets_its_forward_score_too(series):
    report = fg.fit(series, "y", degree=3)
    assert report.forward.mse == pytest.approx(
        fg.fit(series, "y", degree=3, order_by="day").test.mse
    )
    assert "filling gaps, not for forecasting" in message(report, "time_series")
    assert "\nforward " in str(report)


def test_a_time_series_is_noticed_in_other_guises(series):
    guises = [
        fg.fit(series, "y", drop="day"),
        fg.fit(series.set_index("day"), "y"),
        fg.fit(series.sample(frac=1, random_state=0), "y"),
        fg.fit(series.drop(columns="day").assign(year=range(1800, 2000)), "y"),
        fg.fit({"elapsed_s": np.arange(200) * 0.1, "y": series.y}, "y"),
        fg.fit(np.arange(200) * 10, series.y, degree=2),
    ]
    assert all(report.forward for report in guises)


def test_other_tables_are_not_called_time_series(series, rng):
    x, noise = rng.uniform(size=200), rng.normal(0, 0.1, 200)
    others = [
        fg.fit(series.assign(y=series.x + noise), "y"),
        fg.fit({"time": x, "y": x + noise}, "y"),
        fg.fit(np.sort(x), np.sin(9 * np.sort(x)) + noise),
        fg.fit(x, np.sort(noise)),
        fg.fit(np.linspace(0, 1, 200), np.linspace(0, 3, 200) ** 2 + noise, degree=1),
    ]
    assert not any(report.forward for report in others)


def test_rows_cannot_be_ordered_by_text(series):
    with pytest.raises(fg.FitgaugeError, match="cannot be ordered by 'when'"):
        fg.fit(series.assign(when=["early", "late"] * 100), "y", order_by="when")


def test_a_test_table_that_overlaps_the_training_rows_is_flagged(series):
    series["site"] = np.repeat(list("abcdefghij"), 20)
    assert "test_overlap" not in codes(fg.fit(series[:160], "y", test=series[160:], group="site"))
    said = message(fg.fit(series[:150], "y", test=series[145:], group="site"), "test_overlap")
    assert "5 rows copied" in said
    assert "15 rows whose 'site'" in said


def test_an_ordered_split_that_misses_the_latest_rows_is_flagged(series):
    assert "newest rows come first" in message(
        fg.fit(series[::-1], "y", shuffle=False), "not_latest"
    )
    assert "not_latest" not in codes(fg.fit(series, "y", shuffle=False))
    panel = series.assign(day=list(series.day[:20]) * 10, site=np.repeat(range(10), 20))
    warning = message(fg.fit(panel, "y", group="site", order_by="day"), "not_latest")
    assert "groups overlap" in warning
    assert "group= in Python" in warning

"""A date's cycles, and forecasts along it."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from export_runners import in_calc, in_duckdb, in_python, in_sqlite
from long_tables import small_pieces

import fitgauge as fg
from fitgauge.families.calendar import backtest
from fitgauge.families.calendar.regression import TREND_TERMS, Series
from fitgauge.validation.cycles import WEEK, find_cycles

BY_WEEKDAY = np.array([5.0, 6, 6, 7, 3, -12, -15])


def riders(rows, seed=0, noise=1.0):
    """With the true mean beside the target."""
    dates, rng = pd.date_range("2015-01-01", periods=rows), np.random.default_rng(seed)
    true = 100 + 0.01 * np.arange(rows) + BY_WEEKDAY[dates.day_of_week]
    true += 8 * np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25)
    return pd.DataFrame({"date": dates, "y": true + rng.normal(0, noise, rows)}), true


def shops(days=400):
    """Only one of the shops is busy at weekends."""
    rng, dates = np.random.default_rng(1), pd.date_range("2020-01-01", periods=days).repeat(3)
    table = pd.DataFrame({"date": dates, "shop": ["a", "b", "c"] * days})
    table["price"] = rng.uniform(1, 3, len(table))
    true = 50 + 9 * (table.shop == "b") - 4 * table.price
    true += 12 * (table.shop == "c") * (dates.day_of_week > 4)
    return table.assign(y=true + rng.normal(0, 1, len(table))), true.to_numpy()


@pytest.fixture(scope="module")
def forecast():
    table, true = riders(1560)
    return fg.fit(table[:1500], "y", order_by="date"), table[1500:], true[1500:]


def test_a_forecast_follows_the_week_and_the_year(forecast):
    report, future, true = forecast
    assert (report.verdict.kind, report.model.family) == ("good", "calendar")
    assert "day of week and time of year" in report.model.description
    assert fg.rmse(report.model.predict(future), true) < 0.4


def test_later_dates_are_flagged_only_past_the_validated_horizon(forecast):
    ahead = np.array([-1500, -1499, 1, 300, 301])
    dates = pd.DataFrame({"date": pd.Timestamp("2015-01-01") + pd.to_timedelta(1499 + ahead, "D")})
    flags = fg.predict(forecast[0].model, dates).outside_range
    assert flags.tolist() == [True, False, False, False, True]
    assert "up to 300 days ahead" in " ".join(str(forecast[0]).split())


def test_the_report_holds_a_forecast_against_the_last_season(forecast):
    report, y = forecast[0], riders(1560)[0].y.to_numpy()
    result = report.last_season["test"]
    assert (result.season, result.rows, result.wins) == ("52 weeks", 300, False)
    assert result.mse == pytest.approx(fg.mse(y[1200 - 364 : 1500 - 364], y[1200:1500]))
    assert result.model_mse == pytest.approx(report.test.mse)
    assert "Repeating the last 52 weeks" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["last_season"]["test"]["rows"] == 300
    assert {"forecast", "forecast_start"} <= report.figures().keys()
    assert "The forecast&#39;s start" in report.to_html()


def test_a_forecast_that_loses_to_the_last_season_is_not_good(rng):
    months = np.arange(150)
    y = np.minimum(months, 118) + 20 * np.sin(months * np.pi / 6) + rng.normal(0, 1, 150)
    table = pd.DataFrame({"date": pd.date_range("2000-01-01", periods=150, freq="MS"), "y": y})
    report = fg.fit(table, "y", order_by="date")
    assert report.validation.r2 > 0.9
    assert (report.verdict.kind, report.last_season["test"].wins) == ("inconclusive", True)
    assert "Repeating the last year" in report.verdict.summary


def test_a_walk_is_forecast_from_its_present_level_with_a_widening_band():
    dates, near, covered = pd.date_range("2020-01-01", periods=430), [], []
    for seed in range(10):
        table = pd.DataFrame({"date": dates, "y": np.random.default_rng(seed).normal(size=430)})
        table["y"] = table.y.cumsum()
        model, future = fg.fit(table[:400], "y", order_by="date").model, table[400:]
        lower, upper = model.predict_interval(future)
        assert (upper - lower)[-1] > (upper - lower)[0]
        near.append(model.predict(future)[0] - table.y[399])
        covered.append(np.mean((lower <= future.y) & (future.y <= upper)))
    assert np.abs(near).mean() < 1.5
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("order_by", [None, "date"])
@pytest.mark.parametrize("degree", [1, 6])
def test_a_textbook_fit_without_the_cycles_is_underfit(order_by, degree):
    report = fg.fit(riders(1200)[0], "y", degree=degree, order_by=order_by)
    assert report.verdict.kind == "underfit"
    assert "day of week" in report.remedy.description
    assert report.remedy.test.r2 > 0.95


@pytest.mark.parametrize("order_by", [None, "date"])
def test_a_cycle_interacts_with_another_column(order_by):
    table, true = shops()
    report = fg.fit(table, "y", order_by=order_by)
    assert "day of week by shop" in report.model.description
    assert fg.rmse(report.model.predict(table), true) < 0.4
    if order_by:  # Each shop is repeated on its own: twice the noise, and twice the price's effect.
        assert report.last_season["test"].mse == pytest.approx(2 + 2 * 16 / 3, rel=0.4)


def test_cycles_are_added_to_what_a_shorter_model_finds(rng):
    table, true = riders(1500)
    table["a"], table["b"] = rng.uniform(-2, 2, (2, 1500))
    table["y"] += (product := 10 * table.a * table.b)
    model = fg.fit(table, "y").model
    assert "day of week" in model.description
    assert fg.rmse(model.predict(table), true + product) < 1
    assert in_python(model, table[:30]) == pytest.approx(model.predict(table[:30]))


@pytest.mark.parametrize("apart", [False, True])
def test_hours_at_irregular_times(apart, rng):
    seconds = rng.integers(0, 60 * 86400, 2500)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, "s")
    true = 5 * np.sin(seconds * 2 * np.pi / 86400) * np.where(times.day_of_week > 4, 0.2, 1)
    table = pd.DataFrame({"date": times, "y": true + rng.normal(0, 0.5, 2500)})
    if apart:
        table = table.assign(date=times.normalize(), time=times.strftime("%H:%M:%S"))
    model = fg.fit(table, "y", order_by="date", family="calendar").model
    assert "hour of day by day of week" in model.description
    assert fg.rmse(model.predict(table), true) < 0.5


@pytest.mark.parametrize("options", [{}, {"shuffle": False}, {"order_by": "date"}])
def test_missing_and_gappy_dates(options, rng):
    table, true = riders(1500)
    kept = (rng.random(1500) < 0.6) & ~table.index.isin(range(500, 640))
    holey = table.assign(date=table.date.where(rng.random(1500) > 0.01))[kept]
    model = fg.fit(holey, "y", **options).model
    assert fg.rmse(model.predict(table[kept]), true[kept]) < 1
    assert np.isfinite(model.predict_interval(holey)).all()


def test_a_long_table_has_its_calendar(monkeypatch, tmp_path):
    small_pieces(monkeypatch)
    table, true = riders(9030)
    table[:9000].to_csv(tmp_path / "long.csv", index=False)
    model = fg.fit(tmp_path / "long.csv", "y", order_by="date").model
    assert fg.rmse(model.predict(table[9000:]), true[9000:]) < 0.6


def test_wandering_levels_seldom_pass_for_cycles(rng):
    days = np.arange(1200.0)
    walks = rng.normal(0, 0.3, (200, 1200)).cumsum(axis=1) + rng.normal(size=(200, 1200))
    assert sum(bool(find_cycles(days, walk)) for walk in walks) <= 10
    assert WEEK in find_cycles(days, walks[0] + BY_WEEKDAY[days.astype(int) % 7] / 20)


def test_a_backtest_fades_rows_as_a_fresh_weighted_fit_would(rng):
    days, terms = np.sort(rng.uniform(0, 500, 300)), rng.normal(size=(2, 300))
    series = Series(days, terms, rng.normal(size=300), rng.uniform(0.5, 2, 300), may_log=False)
    trial = backtest.Backtest(series)
    stop, half_life = trial._origins[7], backtest._HALF_LIVES[2] * series.span
    weights = series.weights[:stop] * 0.5 ** ((days[stop - 1] - days[:stop]) / half_life)
    own = trial._products[7, 2, TREND_TERMS:-1, TREND_TERMS:-1]
    assert own == pytest.approx(terms[:, :stop] * weights @ terms[:, :stop].T)


@pytest.fixture(scope="module")
def exported(forecast):
    table = shops()[0]
    growing = riders(900)[0].assign(y=lambda rows: np.exp(rows.y / 15))
    logarithmic = fg.fit(growing, "y", order_by="date").model
    assert "exp(" in logarithmic.equation
    return {
        "plain": (forecast[0].model, forecast[1][["date"]]),
        "log": (logarithmic, growing[::40][["date"]]),
        "shops": (fg.fit(table, "y").model, table[::50].drop(columns="y")),
    }


@pytest.mark.parametrize("name", ["plain", "log", "shops"])
def test_a_calendar_is_saved_and_exported(name, exported, tmp_path):
    model, rows = exported[name]
    model.save(tmp_path / "model.json")
    loaded = fg.load(tmp_path / "model.json")
    assert (loaded.equation, loaded.horizon) == (model.equation, model.horizon)
    assert np.array_equal(loaded.predict_interval(rows), model.predict_interval(rows))
    for run in (in_python, in_sqlite, in_duckdb):
        assert run(loaded, rows) == pytest.approx(model.predict(rows), rel=1e-8)


def test_a_calendar_in_a_spreadsheet(exported, tmp_path):
    for name, found in in_calc(exported, tmp_path).items():
        model, rows = exported[name]
        assert found == pytest.approx(model.predict(rows), rel=1e-7)


def test_the_equation_gives_the_predictions(forecast):
    report, future, _ = forecast
    names = {"clip": np.clip, "sin": np.sin, "exp": np.exp, "pi": np.pi, "max": np.maximum}
    names["t"] = (future.date - pd.Timestamp(0)).dt.days.to_numpy()
    first, _, *others = report.model.equation.replace("`", "").splitlines()
    exec("\n".join([*others, first]), names)
    assert names["y"] == pytest.approx(report.model.predict(future), rel=1e-5)


def test_the_calendar_needs_a_date(rng):
    with pytest.raises(fg.FitgaugeError, match="calendar"):
        fg.fit(rng.normal(size=50), rng.normal(size=50), family="calendar")


@pytest.mark.parametrize("order_by", [None, "day"])
def test_weekends_that_the_calendar_predicts_are_not_wild(order_by, rng):
    day, other = pd.date_range("2020", periods=300), rng.uniform(1, 10, 300)
    y = 20 * (day.day_of_week > 4) + other / 3 + rng.normal(size=300)
    report = fg.fit({"day": day, "other": other, "y": y}, "y", order_by=order_by)
    assert (report.verdict.kind, report.outliers) == ("good", ())
    span = re.search(r"As day goes [^<]* by (\d+)", report.to_html())
    assert float(span[1]) == pytest.approx(20, abs=2)

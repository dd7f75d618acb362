"""Forecasts against the repeated last season and Holt-Winters, and dates that have no cycle.

Run with FITGAUGE_DATA set to the public data. Name parts to run only those:
real, simulated, no-cycle, tables.
"""

import itertools
import json
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import fitgauge as fg

# No setting was chosen on the series of this seed.
SEED = 20270102
DATA = Path(os.environ.get("FITGAUGE_DATA", ".")) / "data"
# A frequency, the rows of its season, the rows to forecast, and the fewest and most rows.
KINDS = [("QS", 4, 8, 40, 200), ("MS", 12, 18, 60, 360), ("D", 7, 28, 120, 1500)]
KINDS += [("W", 52, 26, 200, 500), ("h", 168, 168, 900, 3000)]


def real_series():
    for name, facts in json.loads((DATA / "series" / "index.json").read_text()).items():
        table = pd.read_csv(DATA / "series" / name, parse_dates=["date"])
        yield name, table, facts["rows_ahead"], facts["season_rows"]


def wandering(rng, rows):
    """A level that walks, a slope that comes and goes, and noise that may linger."""
    from scipy.signal import lfilter

    walk = rng.normal(0, rng.choice([0, 0.1, 0.3]), rows).cumsum()
    slope = lfilter([1], [1, -0.98], rng.normal(0, rng.choice([0, 0.003, 0.01]), rows))
    noise = lfilter([1], [1, -rng.choice([0, 0.3, 0.7])], rng.standard_t(6, rows))
    return walk + slope.cumsum() + rng.normal(0, 6) * np.linspace(0, 1, rows) + noise


def shape(rng, rows, length):
    """A smooth or jagged season, which slowly turns into another."""
    angles = (
        np.outer(np.arange(1, min(int(length) // 2, 6) + 1), np.arange(rows)) * 2 * np.pi / length
    )
    sizes = np.arange(1, len(angles) + 1)[:, None] ** -rng.uniform(0.3, 2)
    first, last = (
        (sizes * np.cos(angles + rng.uniform(0, 7, sizes.shape))).sum(axis=0) for _ in range(2)
    )
    return rng.uniform(1, 5) * (first + rng.uniform(0, 0.7) * np.linspace(0, 1, rows) * last)


def simulated_series(count=40):
    rng = np.random.default_rng(SEED)
    for number, (step, season, ahead, *sizes) in zip(range(count), itertools.cycle(KINDS)):
        rows = int(rng.integers(*sizes))
        y = wandering(rng, rows) + shape(rng, rows, {"W": 365.25 / 7, "h": 24}.get(step, season))
        dates = pd.date_range("1975-01-01", periods=rows, freq=step)
        if step == "h":
            y *= np.where(dates.day_of_week < 5, 1, rng.uniform(0.5, 1))
        if step == "D":
            y += shape(rng, rows, 365.25) * rng.integers(2)
        y = 100 * np.exp(0.3 * y / y.std()) if rng.integers(2) else y - y.min() + 20
        yield f"{number} ({step})", pd.DataFrame({"date": dates, "value": y}), ahead, season


def holt_winters(y, ahead, season):
    """No trend, a trend or a damped one, with either kind of season, chosen by AICc."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    trends = [(None, False), ("add", False), ("add", True)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [
            ExponentialSmoothing(y, trend, damped, kind, seasonal_periods=season).fit()
            for (trend, damped), kind in itertools.product(trends, ("add", "mul"))
        ]
        return min(fits, key=lambda fit: fit.aicc).forecast(ahead)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def forecast(past, future):
    model = fg.fit(past, "value", order_by="date").model
    return fg.predict(model, future[["date"]], interval=0.95)


def compare(series):
    found = []
    for name, table, ahead, season in series:
        past, future = table[:-ahead], table[-ahead:]
        y, actual = past.value.to_numpy(), future.value.to_numpy()
        repeated = np.resize(y[-season:], ahead)
        if not found:  # Neither pays for its imports.
            forecast(past, future), holt_winters(y, ahead, season)
        own, seconds = timed(forecast, past, future)
        rival = timed(holt_winters, y, ahead, season)
        ratios = [fg.mse(p, actual) / fg.mse(repeated, actual) for p in (own.prediction, rival[0])]
        covered = np.mean((own.lower <= actual) & (actual <= own.upper))
        found.append((name, *ratios, covered, seconds, rival[1]))
    names = ["series", "fitgauge", "Holt-Winters", "covered", "seconds", "its seconds"]
    results = pd.DataFrame(found, columns=names).set_index("series")
    print(results.round(2).to_string())
    for name in names[1:3]:
        ratios = results[name]
        print(
            f"{name}: {np.exp(np.log(ratios).mean()):.2f} of the last season's MSE, at worst "
            f"{ratios.max():.2f}, above 2 in {(ratios > 2).sum()}"
        )
    speeds = results["its seconds"] / results.seconds
    print(
        f"Covered {results.covered.mean():.1%}. CPU seconds {results.seconds.sum():.1f} against "
        f"{results['its seconds'].sum():.1f}; {speeds.median():.1f} times as fast on the median "
        f"series, {speeds.min():.1f} at least.\n"
    )


def no_cycle(trials=200):
    rng, fooled = np.random.default_rng(SEED + 1), {"forward": 0, "shuffled": 0}
    for _, (step, _, _, *sizes) in zip(range(trials), itertools.cycle(KINDS)):
        rows = int(rng.integers(*sizes))
        dates = pd.date_range("1975-01-01", periods=rows, freq=step)
        table = pd.DataFrame({"date": dates, "value": wandering(rng, rows)})
        for split, order_by in (("forward", "date"), ("shuffled", None)):
            model = fg.fit(table, "value", order_by=order_by).model
            fooled[split] += any(
                word in model.description for word in (" of day", "of week", "of year")
            )
    print(f"Of {trials} dates with no cycle, these got calendar terms: {fooled}\n")


def tables():
    """Against the same fit without the calendar."""
    cases = [
        ("day.csv", "cnt", "dteday", {"drop": ["casual", "registered"]}),
        ("AirQualityUCI.csv", "CO(GT)", "Date", {"missing": -200}),
    ]
    for (name, target, date, options), is_forward in itertools.product(cases, (False, True)):
        settings = {**options, "order_by": date if is_forward else None}
        for family in (["polynomial", "flexible", "trees"], None):
            report = fg.fit(DATA / "tables" / name, target, family=family, **settings)
            print(
                f"{name}, {'forward' if is_forward else 'shuffled'}, "
                f"{'without' if family else 'with'} the calendar: test MSE {report.test.mse:.4g}, "
                f"{report.model.description}"
            )


PARTS = {
    "real": lambda: compare(real_series()),
    "simulated": lambda: compare(simulated_series()),
    "no-cycle": no_cycle,
    "tables": tables,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

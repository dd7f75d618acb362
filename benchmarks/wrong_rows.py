"""How often a typo or a gap code is named and made harmless, and how often an honest row is named.

Run `python benchmarks/wrong_rows.py [tables per figure] [seed]`. The real tables need the public
data; see docs/benchmarks.md.
"""

import json
import sys
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import numpy as np
from public_tables import public_folder, public_tables

import fitgauge as fg
from fitgauge.data.dataset import Roles
from fitgauge.data.loading import load_training
from fitgauge.data.settings import Settings
from fitgauge.runtime.workers import Threads
from fitgauge.tables.reader import open_source
from fitgauge.validation.outliers.search import OutlierSearch

ROWS = (20, 30, 50, 100, 300, 1000)
TYPOS = {"times 10": 10, "times 100": 100, "wrong sign": -1}
GAP_CODES = (-999, -99.99, -200, 9999)
# Each takes columns that run from about 0 to 1.
SIGNALS = {
    "line": (1, lambda u: u[0]),
    "parabola": (1, lambda u: (u[0] - 0.3) ** 2),
    "wave": (1, lambda u: np.sin(5 * u[0])),
    "saturation": (1, lambda u: u[0] / (0.2 + np.abs(u[0]))),
    "growth": (1, lambda u: np.exp(3 * u[0])),
    "plane": (3, lambda u: u[0] - 0.7 * u[1] + 0.5 * u[2]),
    "surface": (3, lambda u: 2 * u[0] * u[1] + np.sin(3 * u[2])),
    "six features": (6, lambda u: u[0] + u[1] ** 2 - u[2] + 0.5 * u[3] + 0.3 * u[4]),
}
# Each takes the signal, which is positive, and a size for the noise.
NOISES = {
    "normal": lambda rng, s, size: s + size * rng.normal(size=len(s)),
    "Student's t, 3 degrees": lambda rng, s, size: s + size * rng.standard_t(3, len(s)),
    "Laplace": lambda rng, s, size: s + size * rng.laplace(size=len(s)),
    "lognormal, added": lambda rng, s, size: s + size * rng.lognormal(0, 1, len(s)),
    "lognormal, multiplied": lambda rng, s, _: s * rng.lognormal(0, rng.uniform(0.2, 1.2), len(s)),
    "Poisson counts": lambda rng, s, _: rng.poisson(s / s.mean() * rng.choice([0.5, 3, 30])),
    "overdispersed counts": lambda rng, s, _: rng.poisson(s * rng.gamma(1, 0.2, len(s))),
    "many zeros": lambda rng, s, _: s * rng.lognormal(size=len(s)) * (rng.random(len(s)) < 0.4),
    "top-coded": lambda rng, s, size: np.minimum(rng.normal(s, size), np.quantile(s, 0.85)),
    "none": lambda rng, s, size: s,
}


def simulate(rng, rows, noise="normal", skewed=False):
    """Features, target and signal. R² is 0.8 to 0.998 with normal noise."""
    features, shape = SIGNALS[rng.choice(list(SIGNALS))]
    size = (features, rows)
    if skewed:
        u = rng.lognormal(0, 1, size)
        u /= u.max(axis=1, keepdims=True)
    else:
        u = rng.uniform(0, 1, size) if rng.random() < 0.7 else rng.normal(0.5, 0.17, size)
    x = (u + rng.choice([0.1, 0.5, 2])) * 10.0 ** rng.integers(0, 3, (features, 1))
    signal = shape(u)
    signal = 10 * ((signal - signal.min()) / signal.std() + rng.choice([1, 3, 10]))
    y = NOISES[noise](rng, signal, rng.choice([0.5, 1, 2, 5]))
    return x.T, y.astype(float), signal


def spoil(rng, X, y, fault, in_target):
    """Copies with the fault in one column, and the rows that have it."""
    X, y = X.copy(), y.copy()
    column = y if in_target else X[:, rng.integers(X.shape[1])]
    if fault in TYPOS:
        rows = rng.choice(np.flatnonzero(np.nan_to_num(column)), 1)
        column[rows] *= TYPOS[fault]
    else:
        rows = rng.choice(len(y), max(2, round(len(y) * rng.uniform(0.01, 0.1))), replace=False)
        column[rows] = rng.choice(GAP_CODES)
    return X, y, rows


def is_named(report, rows):
    named = {outlier.row for outlier in report.outliers}
    return named.issuperset(rows) or any(note.code == "gap_code" for note in report.notes)


def is_alarmed(data, target):
    """Whether `fit` would name a row or a gap code, which it settles before it fits anything."""
    settings = Settings(test_size=None)
    with ExitStack() as cleanup:
        wanted = [target] if isinstance(target, str) else []
        source = open_source(data, settings.reading, wanted, cleanup)
        rows, _ = load_training(source, Roles(target=target), None, settings, Threads(cleanup))
        return bool(rows.dataset.gap_codes or OutlierSearch(rows).in_table.outliers)


def trial(rng, X, y, rows, fault, in_target):
    """Whether the fault is named, and whether the error on the other rows stays within 1.5 times
    that of the fit to the clean table."""
    dirty_X, dirty_y, spoiled = spoil(rng, X[:rows], y[:rows], fault, in_target)
    # A small table gets the same model without its nested test, in a tenth of the time.
    fit = partial(fg.fit, test_size=0 if rows < 100 else None)
    clean, dirty = fit(X[:rows], y[:rows]), fit(dirty_X, dirty_y)
    errors = [fg.mse(report.model.predict(X[rows:]), y[rows:]) for report in (clean, dirty)]
    return is_named(dirty, spoiled), errors[1] <= 1.5 * errors[0]


def faults(rng, tables, draw, title):
    kinds = [(fault, side) for fault in (*TYPOS, "gap code") for side in (True, False)]
    outcomes = defaultdict(list)
    for number in range(tables):
        fault, in_target = kinds[number % len(kinds)]
        rows = rng.choice(ROWS)
        X, y = draw(rows)
        outcome = trial(rng, X, y, min(rows, len(y) // 2), fault, in_target)
        outcomes[f"{fault} in {'y' if in_target else 'x'}"].append(outcome)
    outcomes["all"] = [outcome for own in outcomes.values() for outcome in own]
    print(f"\n| {title} | tables | named | error within 1.5 times |\n|---|---|---|---|")
    for name, own in outcomes.items():
        named, harmless = np.mean(own, axis=0)
        print(f"| {name} | {len(own)} | {named:.1%} | {harmless:.1%} |", flush=True)


def false_alarms(rng, tables):
    print("\n| honest noise | tables | false alarms |\n|---|---|---|")
    everything = []
    for noise in NOISES:
        drawn = (simulate(rng, rng.choice(ROWS), noise, n % 4 == 0) for n in range(tables))
        alarms = [is_alarmed(X, y) for X, y, _ in drawn if y.any()]
        everything += alarms
        print(f"| {noise} | {len(alarms)} | {np.mean(alarms):.1%} |", flush=True)
    print(f"| all | {len(everything)} | {np.mean(everything):.1%} |")


def measured_columns():
    """Of each public table, the target and up to six numeric columns that take many values."""
    for _, frame, y in public_tables():
        numbers = frame.select_dtypes("number")
        X = numbers.loc[:, numbers.nunique() > 10].iloc[:, :6].to_numpy()
        complete = ~np.isnan(X).any(axis=1)
        if X.size:
            yield X[complete], y[complete]


def real_alarms():
    print("\n| public table | rows named | left out | test MSE over that with all rows kept |")
    print("|---|---|---|---|")
    folder = public_folder("small")
    index = json.loads((folder / "index.json").read_text())
    small = [(name, folder / name, entry["target"]) for name, entry in index.items()]
    for name, data, target in (*small, *public_tables()):
        if is_alarmed(data, target):
            report = fg.fit(data, target)
            ratio = report.test.mse / fg.fit(data, target, outliers="keep").test.mse
            left_out = sum(outlier.left_out for outlier in report.outliers)
            print(f"| {name} | {len(report.outliers)} | {left_out} | {ratio:.3f} |", flush=True)
    print("In the others no row is named, so their fits are those with all rows kept.")


def main(tables=400, seed=4711):
    rng = np.random.default_rng(seed)
    faults(rng, tables, lambda rows: simulate(rng, rows + 2000)[:2], "simulated")
    false_alarms(rng, tables)
    real = list(measured_columns())

    def sample(rows):
        X, y = real[rng.integers(len(real))]
        picked = rng.permutation(len(y))[: rows + 2000]
        return X[picked], y[picked]

    faults(rng, tables // 3, sample, "samples of the public tables")
    samples = ((part[:rows] for part in sample(rows)) for rows in rng.choice(ROWS, tables))
    alarms = [is_alarmed(X, y) for X, y in samples]
    print(f"\nRows are named in {np.mean(alarms):.1%} of {tables} samples with no fault added.")
    real_alarms()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

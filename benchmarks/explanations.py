"""How closely `explain`'s parts sum to the prediction, and match the parts of an additive truth.

Run `python benchmarks/explanations.py`. The second half needs the public data.
"""

from unittest.mock import patch

import numpy as np
import pandas as pd
from public_tables import public_tables

import fitgauge as fg
from fitgauge.model import shapley

ROWS, NOISE = 2000, 0.3


def additive(family, rng):
    """Features, and what each truly adds to the target."""
    X = pd.DataFrame(rng.uniform(-1, 1, (ROWS, 3)), columns=["a", "b", "idle"])
    if family == "curves":
        return X[["a"]] + 1, {"a": 9 * np.exp(-2 * (X.a + 1))}
    if family == "calendar":
        days = np.arange(ROWS)
        X = X[["a"]].assign(day=np.datetime64("2021-01-01") + days)
        return X, {"a": 4 * X.a, "day": days / 200 + 5 * (days % 7 > 4)}
    X["place"] = rng.choice(["north", "south", "east"], ROWS)
    shifts = X.place.map({"north": 0.0, "south": 4.0, "east": -3.0})
    return X, {"a": 8 * X.a, "b": 5 * X.b**2, "idle": 0 * X.idle, "place": shifts}


def sum_error(parts, model, X):
    return np.nanmax(np.abs(sum(parts.values()) - model.predict(X)))


def against_truths():
    print("| family | sum's largest error | worst part's error | of the target's spread |")
    print("|---" * 4 + "|")
    for family in ("polynomial", "flexible", "trees", "curves", "calendar"):
        rng = np.random.default_rng(0)
        X, truth = additive(family, rng)
        y = 50 + np.asarray(sum(truth.values())) + rng.normal(0, NOISE, ROWS)
        model = fg.fit(X, y, family=family).model
        assert model.family == family
        parts = model.explain(X)
        # A part is counted from the typical row, so it differs from the truth by a constant.
        worst = max(np.std(parts[name] - truth[name]) for name in X)
        error = sum_error(parts, model, X)
        print(f"| {family} | {error:.0e} | {worst:.3f} | {worst / y.std():.1%} |")


def sampling_error(parts, model, X):
    """Of the drawn orders against every coalition, as a share of the parts' mean size."""
    _, *drawn = parts.values()
    with patch.object(shapley, "_EXACT_COLUMNS", len(drawn)):
        _, *exact = model.explain(X).values()
    return np.nanmean(np.abs(np.subtract(drawn, exact))) / np.nanmean(np.abs(exact))


def on_public_tables():
    print("\n| table | family | columns | sum's largest error | sampling error |")
    print("|---" * 5 + "|")
    for name, X, y in public_tables():
        model = fg.fit(X, y).model
        columns, rows = len(model.features), X[:: len(X) // 100]
        parts = model.explain(rows)
        error = sum_error(parts, model, rows)
        sampling = f"{sampling_error(parts, model, rows):.1%}" if columns <= 14 else ""
        print(f"| {name} | {model.family} | {columns} | {error:.0e} | {sampling} |")


if __name__ == "__main__":
    against_truths()
    on_public_tables()

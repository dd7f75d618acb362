"""Time every other call beside what a user would otherwise run.

Run `python benchmarks/calls.py`, with `--reading` for the CSV reader alone. It stops if the two
sides of a row give different answers.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics, model_selection
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from timing import best_time, describe_machine

import fitgauge as fg
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.reader import read_table

SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

table = pd.read_csv(sys.argv[1])
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="y"), table.y, test_size=0.2)
model = make_pipeline(StandardScaler(), PolynomialFeatures(include_bias=False), Ridge(1e-8))
search = GridSearchCV(model, {"polynomialfeatures__degree": range(1, int(sys.argv[2]) + 1)})
print(search.fit(X_train, y_train).score(X_test, y_test))
"""


def the_same(own, other):
    np.testing.assert_allclose(own, other, atol=1e-6)


def compare(call, size, peer, ours, theirs, check=the_same):
    (own_time, own), (other_time, other) = best_time(ours), best_time(theirs)
    check(own, other)
    ratio = other_time / own_time
    print(f"| {call} | {size} | {own_time * 1e3:.3g} ms | {peer} | {ratio:.1f}× |", flush=True)


def simulate(rows, features):
    rng = np.random.default_rng(rows)
    X = rng.uniform(-2, 2, (rows, features))
    return X, X.sum(axis=1) + X[:, 0] * X[:, -1] ** 2 + rng.normal(0, 0.3, rows)


def pipeline(degree):
    polynomial = PolynomialFeatures(degree, include_bias=False, order="F")
    return make_pipeline(StandardScaler(), polynomial, Ridge(1e-8, solver="cholesky"))


def grid_search(X, y, top):
    grid = {"polynomialfeatures__degree": range(1, top + 1)}
    return model_selection.GridSearchCV(pipeline(1), grid).fit(X, y)


def as_good(own, other):
    """R² on different test rows, which agrees only roughly."""
    assert own > other - 0.01, (own, other)


def basics(rows):
    X, y = simulate(rows, 8)
    guess, size = y + X[:, 0], f"{rows:,} rows"
    for ours, theirs in (
        (fg.mse, metrics.mean_squared_error),
        (fg.rmse, metrics.root_mean_squared_error),
        (fg.rsq, metrics.r2_score),
    ):
        name = f"`{ours.__name__}`"
        compare(name, size, "scikit-learn", partial(ours, guess, y), partial(theirs, y, guess))
    compare(
        "`train_test_split`",
        f"{rows:,} × 8",
        "scikit-learn",
        lambda: fg.train_test_split(X, y, random_state=0)[1],
        lambda: model_selection.train_test_split(X, y, random_state=0)[1],
    )


def models(rows, features, top):
    X, y = simulate(rows, features)
    size, few = f"{rows:,} × {features}", X[:50]
    compare(
        "`PolynomialRegressor(3).fit`",
        size,
        "pipeline",
        lambda: fg.PolynomialRegressor(3).fit(X, y),
        lambda: pipeline(3).fit(X, y),
        lambda own, other: np.testing.assert_allclose(own.predict(few), other.predict(few), 1e-5),
    )
    ours, theirs = fg.PolynomialRegressor(3).fit(X, y), pipeline(3).fit(X, y)
    compare("`predict`", size, "pipeline", partial(ours.predict, X), partial(theirs.predict, X))
    compare(
        "`PolynomialRegressor().fit`",
        size,
        f"grid search to {top}",
        lambda: fg.PolynomialRegressor(max_degree=top).fit(X, y),
        partial(grid_search, X, y, top),
        lambda own, other: as_good(own.score(X, y), other.score(X, y)),
    )

    def by_hand():
        X_train, X_test, y_train, y_test = model_selection.train_test_split(X, y, test_size=0.2)
        return grid_search(X_train, y_train, top).score(X_test, y_test)

    ours = partial(fg.fit, X, y, max_degree=top)
    compare("`fit`", size, f"grid search to {top}", lambda: ours().test.r2, by_hand, as_good)


def command(folder, rows, features, top):
    X, y = simulate(rows, features)
    path = folder / "command.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=y).round(5).to_csv(path, index=False)
    ours = ["-m", "fitgauge", "fit", path, "--target", "y", "--max-degree", str(top), "--json"]
    compare(
        "`fitgauge fit`",
        f"{rows:,} × {features}",
        f"script, grid search to {top}",
        lambda: json.loads(subprocess.check_output([sys.executable, *ours]))["test"]["r2"],
        lambda: float(subprocess.check_output([sys.executable, "-c", SCRIPT, path, str(top)])),
        as_good,
    )


def reading(folder, rows=2_000_000):
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcdy"))
    short = floats.round(4)
    mixed = short.assign(
        b=rng.integers(1000, size=rows), c=rng.choice(["north", "south", "east", "west"], rows)
    )
    dated = mixed.assign(d=np.datetime64("2020-01-01") + rng.integers(2000, size=rows))
    path = folder / "reading.csv"

    def ours():
        table = read_table(path, ReadOptions(), ["y"])
        return table.columns(dict.fromkeys(table.names))["y"].values

    tables = {"4 decimals": short, "17 digits": floats, "with text": mixed, "with dates": dated}
    for kind, table in tables.items():
        table.to_csv(path, index=False)
        dates = ["d"] if table is dated else None
        compare(
            "reading a CSV",
            f"{rows:,} × 5, {kind}",
            "`pandas.read_csv`",
            ours,
            lambda dates=dates: pd.read_csv(path, parse_dates=dates).y,
        )


def main():
    describe_machine("scikit-learn", "pandas", "pyarrow")
    print("| call | input | time | peer | times as fast |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        if "--reading" not in sys.argv:
            basics(1000)
            basics(1_000_000)
            for shape in ((500, 1, 10), (500_000, 1, 10), (100_000, 5, 5)):
                models(*shape)
                command(Path(folder), *shape)
        reading(Path(folder))


if __name__ == "__main__":
    main()

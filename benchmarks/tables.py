"""The default model against CatBoost and a grid search, on the public tables.

Run `python benchmarks/tables.py`, or name some of `accuracy`, `grid`, `safety` and `wide`.
"""

import sys
import time
import tracemalloc
from statistics import geometric_mean

import numpy as np
from public_tables import catboost, grid_search, line, public_tables
from sklearn.model_selection import train_test_split
from timing import describe_machine

import fitgauge as fg


class Default:
    """`fg.fit` as a user calls it: it chooses, tests, judges, and refits to every row."""

    def __init__(self, _):
        self.model = None

    def fit(self, X, y):
        self.model = fg.fit(X, y).model

    def predict(self, X):
        return self.model.predict(X)


def trial(make, X, y, seed):
    """Test MSE over the test rows' variance, and the wall and CPU seconds that fitting took."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    model, wall, cpu = make(X), time.perf_counter(), time.process_time()
    model.fit(X_train, y_train)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return fg.mse(y_predicted=model.predict(X_test), y_true=y_test) / y_test.var(), wall, cpu


def against(name, peer):
    print(f"| table | test R² | MSE over {name}'s | seconds | {name}'s |\n{'|---' * 5}|")
    ratios, times = [], []
    for table, X, y in public_tables():
        found = np.array([[trial(make, X, y, s) for make in (Default, peer)] for s in range(3)])
        errors = found[..., 0]
        ratios.append(geometric_mean(errors[:, 0] / errors[:, 1]))
        times.append(found[..., 1:].mean(axis=0))
        cells = (
            f"{1 - errors[:, 0].mean():.3f}",
            *map("{:.2f}".format, [ratios[-1], *times[-1].T[0]]),
        )
        print(f"| {table} | {' | '.join(cells)} |", flush=True)
    wall, cpu = np.sum(times, axis=0).T
    print(f"| all | | {geometric_mean(ratios):.3f} | {wall[0]:.1f} | {wall[1]:.1f} |")
    print(f"\nCPU time in all: {cpu[0]:.1f} s, against {cpu[1]:.1f} s.\n")


def accuracy():
    against("CatBoost", catboost)


def grid():
    against("the grid search", grid_search)


def safety():
    losses = [
        (trial(Default, X, y, seed)[0] - trial(line, X, y, seed)[0], name, seed)
        for name, X, y in public_tables()
        for seed in range(10)
    ]
    print(
        "The most that test R² falls below the line's: {:.3f} ({}, seed {}).".format(*max(losses))
    )


def wide():
    rng = np.random.default_rng(0)
    for rows, columns in ((5000, 500), (50, 200)):
        X = rng.normal(size=(rows + 2000, columns))
        signal = 3 * X[:, 0] - 2 * X[:, 1] + X[:, 2]
        signal += (rows > columns) * 2 * (X[:, 3] * X[:, 4] + np.sin(2 * X[:, 5]))
        y, start = signal + rng.normal(0, 0.5, len(X)), time.perf_counter()
        tracemalloc.start()
        model = fg.PolynomialRegressor().fit(X[:rows], y[:rows])
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        r2, best = model.score(X[rows:], y[rows:]), fg.rsq(signal[rows:], y[rows:])
        print(
            f"{columns} columns by {rows:,} rows: test R² {r2:.3f} of a possible {best:.3f}", end=""
        )
        print(f", in {seconds:.1f} s and {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    describe_machine("scikit-learn", "catboost")
    for part in (accuracy, grid, safety, wide):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()

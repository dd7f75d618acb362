"""Small, replicated and designed tables. docs/benchmarks.md has the methods.

Run `python benchmarks/small_tables.py`, or name some of `between`, `levels`, `designs`,
`stability` and `speed`.
"""

import json
import sys
import time
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
from public_tables import public_folder, public_tables

import fitgauge as fg

SEED = 2029


def small_tables():
    folder = public_folder("small")
    for name, entry in json.loads((folder / "index.json").read_text()).items():
        table = pd.read_csv(folder / name)
        yield name, table.drop(columns=entry["target"]), table[entry["target"]].to_numpy(float)


def between():
    worst = []
    for name, X, y in small_tables():
        grid = {X.columns[0]: np.linspace(X.iloc[:, 0].min(), X.iloc[:, 0].max(), 1000)}
        for seed in range(10 * (X.shape[1] == 1)):
            curve = fg.fit(X, y, random_state=seed).model.predict(grid)
            worst.append((max(curve.max() - y.max(), y.min() - curve.min()) / np.ptp(y), name))
    print("The furthest that a curve leaves its target's range: {:.2f} ({}).".format(*max(worst)))


def levels(trials=400):
    rng, underfit, lines, covered = np.random.default_rng(SEED), [], [], []
    for _ in range(trials):
        count, replicates = rng.integers(5, 16), rng.integers(2, 11)
        settings = np.linspace(0, 20, count) if rng.random() < 0.5 else rng.uniform(0, 20, count)
        level_error, new = rng.choice([1, 3, 10]), rng.uniform(min(settings), max(settings), 200)
        x = np.repeat(settings, replicates)
        y = 100 + 10 * x + np.repeat(rng.normal(0, level_error, count), replicates)
        y += rng.normal(size=len(x))
        underfit.append(fg.fit(x, y, degree=1).verdict.kind == "underfit")
        model = fg.fit(x, y).model
        lines.append(model.plain and model.degree == 1)
        low, high = model.predict_interval(new)
        fresh = 100 + 10 * new + rng.normal(0, np.hypot(level_error, 1), 200)
        covered.append(np.mean((low <= fresh) & (fresh <= high)))
    print(
        f"A true line with error between its levels is not underfit in {1 - np.mean(underfit):.1%}"
        f", and is chosen in {np.mean(lines):.1%}. At new levels, intervals cover "
        f"{np.mean(covered):.1%}."
    )


def design_points(kind, factors):
    corners = np.array(list(product((-1.0, 1.0), repeat=factors)))
    if kind == "factorial":
        return corners
    if kind == "replicated factorial":
        return np.vstack([corners, corners])
    axes, centre = np.eye(factors), np.zeros((3, factors))
    if kind == "Box-Behnken":
        pairs = product(combinations(axes, 2), product((-1, 1), repeat=2))
        return np.vstack([*(i * a + j * b for (a, b), (i, j) in pairs), centre])
    reach = 1 if kind == "face-centred composite" else len(corners) ** 0.25
    return np.vstack([corners, reach * axes, -reach * axes, centre[: 1 if "one" in kind else 3]])


def designs(seeds=20):
    kinds = {
        "Box-Behnken": (3, 4, 5),
        "central composite": (2, 3, 4),
        "central composite, one centre run": (2, 3),
        "face-centred composite": (2, 3),
        "factorial": (3, 4, 5),
        "replicated factorial": (2, 3),
    }
    print("| design | factors | surfaces recovered |\n|---|---|---|")
    for kind, sizes in kinds.items():
        recovered = []
        for factors, seed in product(sizes, range(seeds)):
            rng = np.random.default_rng([SEED, factors, seed])
            slopes, bends = rng.normal(0, 4, factors), np.triu(rng.normal(0, 3, (factors,) * 2))
            bends = np.triu(bends, 1) if "factorial" in kind else bends
            X, new = (
                rng.permutation(design_points(kind, factors)),
                rng.uniform(-1, 1, (500, factors)),
            )
            signal, truth = (70 + x @ slopes + ((x @ bends) * x).sum(axis=1) for x in (X, new))
            model = fg.fit(X, signal + rng.normal(0, 0.3, len(X)), random_state=seed).model
            recovered.append(fg.rsq(model.predict(new), truth) > 0.95)
        print(f"| {kind} | {sizes[0]} to {sizes[-1]} | {sum(recovered)} of {len(recovered)} |")


def real_tables():
    """The small tables, and 500 rows of each public one with its three strongest numbers."""
    yield from small_tables()
    for name, X, y in public_tables():
        numbers = X.select_dtypes("number")
        strongest = numbers.corrwith(pd.Series(y, X.index)).abs().nlargest(3).index
        rows = np.sort(np.random.default_rng(SEED).permutation(len(y))[:500])
        yield name, numbers[strongest].iloc[rows], y[rows]


def stability(seeds=20):
    usual, undecided, by_table = [], [], []
    for name, X, y in real_tables():
        for degree in (1, 2, 3) if X.shape[1] <= 3 else (1, 2):
            kinds = Counter()
            for seed in range(seeds):
                order = np.random.default_rng(seed).permutation(len(y))
                report = fg.fit(X.iloc[order], y[order], degree=degree, random_state=seed)
                kinds[report.verdict.kind.replace("data-limited", "good")] += 1
            usual.append(max(kinds.values()) / seeds)
            by_table.append((usual[-1], name, degree))
            undecided += [kinds["inconclusive"] / seeds] * (len(y) >= 20)
    print(
        f"The verdict is its usual one {np.mean(usual):.1%} of the time, and inconclusive "
        f"{np.mean(undecided):.1%} on 20 rows or more. The least steady: {sorted(by_table)[:5]}"
    )


def speed():
    rng, times = np.random.default_rng(SEED), []
    for rows, features, _ in product((20, 50, 74, 99), (1, 2, 3), range(3)):
        X = rng.lognormal(0, 0.7, (rows, features))
        y = np.exp(np.sin(2 * X[:, 0]) + np.log(X[:, -1]) + rng.normal(0, 0.1, rows))
        start = time.perf_counter()
        fg.fit(X, y)
        times.append(time.perf_counter() - start)
    print(f"A default fit takes {np.median(times):.2f} s, and at most {max(times):.2f} s.")


if __name__ == "__main__":
    for part in (between, levels, designs, stability, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()

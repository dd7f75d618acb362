"""How often `diagnose` and `check` are right, beside skore's checks and the two-score rule.

Run `python benchmarks/verdicts.py [--trials 1350] [--real-trials 540] [--seed 2028] [--no-skore]`.
The method is in docs/benchmarks.md.
"""

import argparse
import math
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice, product

import numpy as np
from public_tables import public_tables
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import fitgauge as fg

CLASSES = ("overfit", "underfit", "good")
FAMILIES = ("polynomial", "tree", "neighbours")
ROWS = (60, 120, 250, 500, 1000)
FRESH_ROWS = 5000
SHAPES = (
    lambda t: t,
    lambda t: t**2,
    lambda t: t**3 - 0.5 * t,
    lambda t: 8 * t**4 - 8 * t**2,
    lambda t: np.sin(3 * t),
    lambda t: np.cos(5 * t),
    lambda t: np.exp(2 * t),
    lambda t: np.log(1.2 + t),
    lambda t: np.tanh(4 * t),
    lambda t: np.exp(-8 * t**2),
    lambda t: np.abs(t - 0.2),
    lambda t: 1.0 * (t > 0.1),
)


def polynomial(degree):
    return make_pipeline(PolynomialFeatures(degree), LinearRegression())


def mse(model, X, y):
    return float(np.mean((model.predict(X) - y) ** 2))


def simulated(rng):
    """A random signal with noise."""
    rows, features = int(rng.choice(ROWS)), int(rng.integers(1, 5))
    X = rng.uniform(-1, 1, (rows + FRESH_ROWS, features))
    parts = [SHAPES[rng.integers(len(SHAPES))](column) for column in X.T]
    if features > 1 and rng.random() < 0.4:
        parts.append(X[:, 0] * X[:, 1])
    signal = sum(rng.normal() * part / part.std() for part in parts)
    y = signal + rng.choice([0.1, 0.25, 0.5, 1.0]) * signal.std() * rng.normal(size=len(X))
    return World(X, y, rows)


@cache
def large_tables():
    """The complete rows of their numeric columns, standardised."""
    tables = []
    for _, frame, y in public_tables():
        numbers = frame.select_dtypes("number").dropna(axis=1, thresh=int(0.95 * len(frame)))
        complete = numbers.notna().all(axis=1).to_numpy()
        if complete.sum() > 2500:
            X = numbers[complete].to_numpy(float)
            X = X[:, X.std(axis=0) > 0]
            tables.append(((X - X.mean(axis=0)) / X.std(axis=0), y[complete]))
    return tables


def real(rng):
    """Some rows and columns of a large public table."""
    X, y = large_tables()[rng.integers(len(large_tables()))]
    rows, features = int(rng.choice(ROWS[1:])), rng.integers(1, min(5, X.shape[1] + 1))
    columns = rng.choice(X.shape[1], features, replace=False)
    drawn = rng.permutation(len(y))[: rows + FRESH_ROWS]
    return World(X[drawn][:, columns], y[drawn], rows)


class World:
    """Rows to train and test on, and thousands of fresh ones."""

    def __init__(self, X, y, rows):
        self.rows, self.features, self.trained = rows, X.shape[1], rows * 4 // 5
        cuts = [self.trained, rows]
        self.train, self.test, self.fresh = zip(np.split(X, cuts), np.split(y, cuts), strict=True)

    def true_error(self, model):
        return mse(model.fit(*self.train), *self.fresh)


# Each yields models, with their true error and that of the best simpler and more flexible relative.
def polynomials(world, rng):
    degrees = [
        d for d in range(1, 16) if math.comb(world.features + d, d) < min(world.trained, 500)
    ]
    errors = [world.true_error(polynomial(degree)) for degree in degrees]
    for i in rng.permutation(len(degrees)):
        yield polynomial(degrees[i]), errors[i], errors[:i], errors[i + 1 :]


def neighbours(world, rng):
    (X, y), (fresh_X, fresh_y) = world.train, world.fresh
    most = min(world.trained * 2 // 3, 200)
    nearest = NearestNeighbors(n_neighbors=most).fit(X).kneighbors(fresh_X, return_distance=False)
    predictions = y[nearest].cumsum(axis=1) / np.arange(1, most + 1)
    errors = np.mean((predictions - fresh_y[:, None]) ** 2, axis=0).tolist()
    for k in rng.permutation(np.unique(np.geomspace(1, most, 20).astype(int))).tolist():
        yield KNeighborsRegressor(k), errors[k - 1], errors[k:], errors[: k - 1]


def trees(world, rng):
    def tree(depth, leaf):
        return DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf, random_state=0)

    error = cache(lambda depth, leaf: world.true_error(tree(depth, leaf)))
    depths = [*range(1, 13), None]
    leaves = np.unique(np.geomspace(1, world.trained // 3, 14).astype(int)).tolist()
    models = [(depth, 1) for depth in depths] + [(None, leaf) for leaf in leaves[1:]]
    for depth, leaf in (models[i] for i in rng.permutation(len(models))):
        by_depth, by_leaf = [error(d, leaf) for d in depths], [error(depth, n) for n in leaves]
        i, j = depths.index(depth), leaves.index(leaf)
        simpler, flexible = by_depth[:i] + by_leaf[j + 1 :], by_depth[i + 1 :] + by_leaf[:j]
        yield tree(depth, leaf), error(depth, leaf), simpler, flexible


def true_class(error, simpler, flexible):
    """None where the best gain is 5% to 20%, which has no right answer."""
    below, above = (1 - min(errors, default=error) / error for errors in (simpler, flexible))
    if max(below, above) < 0.2:
        return "good" if max(below, above) < 0.05 else None
    return "overfit" if below > above else "underfit"


@dataclass
class Trial:
    world: World
    family: str
    model: object
    error: float
    truth: str


def trials(draw, count, seed):
    """Equally many of each family in each class."""
    rng = np.random.default_rng(seed)
    makers = dict(zip(FAMILIES, (polynomials, trees, neighbours), strict=True))
    for family, wanted in islice(cycle(product(FAMILIES, CLASSES)), count):
        found = None
        while found is None:
            world = draw(rng)
            for model, *errors in makers[family](world, rng):
                if true_class(*errors) == wanted:
                    found = Trial(world, family, model.fit(*world.train), errors[0], wanted)
                    break
        yield found


def diagnose(trial, unit=1.0):
    (X, y), (X_test, y_test) = trial.world.train, trial.world.test
    return fg.diagnose(clone(trial.model), X, y * unit, X_test=X_test, y_test=y_test * unit)


def by_check(trial, with_features=True):
    X, y = map(np.concatenate, zip(trial.world.train, trial.world.test, strict=True))
    table = {"actual": y, "predicted": trial.model.predict(X)}
    table["split"] = np.where(np.arange(len(y)) < trial.world.trained, "train", "test")
    features = {f"x{i}": column for i, column in enumerate(X.T) if with_features}
    return fg.check(table | features).verdict.kind


def by_skore(trial):
    from skore import EstimatorReport, configuration

    configuration.show_progress = False
    (X, y), (X_test, y_test) = trial.world.train, trial.world.test
    report = EstimatorReport(clone(trial.model), X_train=X, y_train=y, X_test=X_test, y_test=y_test)
    others = [entry[:6] for entry in report.checks.available() if entry[:6] > "SKD002"]
    issues = set(report.checks.summarize(ignore=others).frame(section="issue")["code"])
    return "overfit" if "SKD001" in issues else "underfit" if "SKD002" in issues else "good"


def by_two_scores(trial):
    scores = (trial.model.score(*rows) for rows in (trial.world.train, trial.world.test))
    return fg.diagnose_scores(*scores).kind


def summarise(name, pairs):
    """`pairs` are the truth and the verdict."""
    decided = [(t, "good" if k == "data-limited" else k) for t, k in pairs if k != "inconclusive"]
    groups = [decided, *([pair for pair in decided if pair[0] == kind] for kind in CLASSES)]
    shares = [1 - len(decided) / len(pairs), *(np.mean([t == k for t, k in g]) for g in groups)]
    shares.append(np.mean([k in ("overfit", "underfit") for t, k in pairs if t == "good"]))
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")


def measure(trials, rivals):
    verdicts = {
        name: [] for name in ("`diagnose`", *FAMILIES, *(f"{n} rows" for n in ROWS), *rivals)
    }
    gains, changed, crossed = [], [], []
    for number, trial in enumerate(trials):
        report = diagnose(trial)
        for name in ("`diagnose`", trial.family, f"{trial.world.rows} rows"):
            verdicts[name].append((trial.truth, report.verdict.kind))
        for name, rival in rivals.items():
            verdicts[name].append((trial.truth, rival(trial)))
        if report.remedy:
            gains.append(1 - mse(report.remedy.model, *trial.world.fresh) / trial.error)
            if trial.truth == "good" and report.remedy.parameter is None:
                crossed.append(gains[-1])
        if number % 4 == 0:
            changed += [diagnose(trial, u).verdict.kind != report.verdict.kind for u in (1e-3, 1e6)]
    print("| | inconclusive | right, of the rest | overfit | underfit | good | good ones failed |")
    print("|---" * 7 + "|")
    for name, pairs in verdicts.items():
        if pairs:
            summarise(name, pairs)
    helped = np.mean(np.greater(gains, 0))
    print(f"\nThe remedy lowers the true error in {helped:.1%} of {len(gains)} offers.")
    decided = sum(kind != "inconclusive" for _, kind in verdicts["`diagnose`"])
    print(
        f"Counted as wrong, of {decided} decided: {len(crossed)} models that are the best of their "
        f"family, for another family. It truly gains 20% or more in "
        f"{sum(g >= 0.2 for g in crossed)}, and 50% in {sum(g >= 0.5 for g in crossed)}."
    )
    print(f"Rescaling y changes {sum(changed)} of {len(changed)} verdicts.\n")


def named_cases(seed, repeats=20):
    def curve(signal, rows, noise):
        def draw(rng):
            x = rng.uniform(-3, 3, (rows, 1))
            return x, signal(x[:, 0]) + rng.normal(0, noise, rows)

        return draw

    def friedman(rng):
        return make_friedman1(1000, noise=1, random_state=int(rng.integers(1 << 31)))

    cases = {
        "The right line, very noisy": (LinearRegression(), curve(lambda x: x, 300, 4)),
        "A line on x² + 3x": (LinearRegression(), curve(lambda x: x**2 + 3 * x, 100, 1)),
        "Degree 15 on 40 rows": (polynomial(15), curve(np.sin, 40, 0.3)),
        "A default forest on `make_friedman1`": (RandomForestRegressor(), friedman),
        "A quadratic on 8 noisy rows": (polynomial(2), curve(lambda x: x**2, 8, 2)),
    }
    print(f"| case | verdicts on {repeats} tables |\n|---|---|")
    for name, (model, draw) in cases.items():
        rng = np.random.default_rng(seed)
        kinds = Counter(fg.diagnose(model, *draw(rng)).verdict.kind for _ in range(repeats))
        print(f"| {name} | {', '.join(f'{n} `{kind}`' for kind, n in kinds.most_common())} |")


def coverage(seed, repeats=1000):
    print("\n| errors | test rows | RMSE interval covers | R² interval covers |\n|---|---|---|---|")
    rng = np.random.default_rng(seed)
    noises = {"normal": rng.standard_normal, "Laplace": lambda n: rng.laplace(0, 0.5**0.5, n)}
    for (name, noise), rows in product(noises.items(), (20, 200, 2000)):
        covered = []
        for _ in range(repeats):
            # The signal has variance 3 and the noise 1, so the true RMSE is 1 and R² is 0.75.
            predicted = rng.normal(0, 3**0.5, rows + 5)
            table = {"actual": predicted + noise(rows + 5), "predicted": predicted}
            test = fg.check(table | {"split": ["train"] * 5 + ["test"] * rows}).test
            ends = ((test.rmse_interval, 1), (test.r2_interval, 0.75))
            covered.append([low <= truth <= high for (low, high), truth in ends])
        print(f"| {name} | {rows:,} | {' | '.join(f'{c:.1%}' for c in np.mean(covered, axis=0))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1350)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--real-trials", type=int, default=540)
    parser.add_argument("--no-skore", action="store_true", help="it takes most of the time")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rivals = {
        "`check`, with features": by_check,
        "`check`, without": partial(by_check, with_features=False),
        **({} if options.no_skore else {"skore": by_skore}),
        "two scores": by_two_scores,
    }
    measure(trials(simulated, options.trials, options.seed), rivals)
    named_cases(options.seed)
    coverage(options.seed)
    print("\nOn real tables:\n")
    measure(trials(real, options.real_trials, options.seed), rivals)


if __name__ == "__main__":
    main()

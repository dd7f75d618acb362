"""Short equations: digits, true errors, calibrations and speed. docs/benchmarks.md has the methods.

Run `python benchmarks/curves.py`, or name some of `nist`, `shapes`, `degrees`, `calibrations`,
`cases` and `speed`.
"""

import json
import sys
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from accuracy import digits, true_degree
from public_tables import public_folder

import fitgauge as fg

SEED = 2044
KINDS = ("decay", "growth", "saturation", "power", "logistic", "logarithm", "line", "parabola")
STANDARDS = np.array([1.0, 2, 5, 10, 50, 100, 500, 1000])


def nist():
    folder, found = public_folder("nist-nonlinear"), []
    for name, known in json.loads((folder / "certified.json").read_text()).items():
        for start in (*known["starts"], None):
            try:
                options = {"formula": known["formula"], "start": start, "test_size": 0}
                model = fg.fit(folder / f"{name}.csv", "y", **options).model
            except fg.FitgaugeError:
                found.append((name, bool(start), 0, 0, False))
                continue
            both = [
                digits([getattr(model, key)[p] for p in known[key]], known[key].values())
                for key in ("coefficients", "standard_errors")
            ]
            loss = model.predictor.rmse**2 * model.predictor.rows
            is_least = loss < float(known["residual_sum_of_squares"]) * 1.0001 + 1e-20
            found.append((name, bool(start), *both, is_least))
    table = pd.DataFrame(found, columns=["name", "started", "values", "errors", "is_least"])
    started = table[table.started]
    print(
        f"Over {len(started)} starts, the fewest correct digits are {started['values'].min():.1f} "
        f"in a parameter and {started.errors[started.name != 'Lanczos1'].min():.1f} in a standard "
        f"error. With no start, {table.is_least[~table.started].sum()} of 27 reach the minimum."
    )


def true_curve(kind, rng):
    draw, sign = rng.uniform, rng.choice([-1, 1])
    offset, share, slope = rng.choice([0, draw(1, 5)]), draw(), draw(0.5, 3)
    half, exponent = 0.7 + 3.3 * share, rng.choice([draw(0.3, 0.7), draw(1.4, 3)])
    saturations = (lambda x: 10 * x / (half + x), lambda x: 10 * (1 - np.exp(-x / half)))
    return {
        "decay": lambda x: 10 * np.exp(-(0.2 + 0.6 * share) * x) + offset,
        "growth": lambda x: 2 * np.exp((0.15 + 0.3 * share) * x) + offset,
        "saturation": saturations[rng.integers(2)],
        "power": lambda x: 2 * x**exponent,
        "logistic": lambda x: 10 / (1 + np.exp(-(0.5 + slope / 2) * (x - 3.5 - 3 * share))),
        "logarithm": lambda x: offset + slope * np.log(x),
        "line": lambda x: 10 * share - 5 + sign * slope * x,
        "parabola": lambda x: 4 * offset + sign * slope / 3 * (x - 2 - 6 * share) ** 2,
    }[kind]


def shapes(tables=480):
    rng, found = np.random.default_rng(SEED), []
    for kind in np.resize(KINDS, tables):
        truth, rows = true_curve(kind, rng), rng.choice([12, 20, 30, 60, 200])
        x = rng.uniform(0.5, 10, rows) if rng.random() < 0.5 else np.linspace(0.5, 10, rows)
        noise = rng.uniform(0.02, 0.15) * truth(x).std()
        # A small table's nested test changes nothing in its model, and takes ten times as long.
        options = {"test_size": 0} if rows < 100 else {}
        model = fg.fit(x, truth(x) + rng.normal(0, noise, rows), **options).model
        grids = np.linspace(x.min(), x.max(), 200), x.max() + np.linspace(0, 0.3, 60) * np.ptp(x)
        errors = [1 + fg.mse(model.predict(grid), truth(grid)) / noise**2 for grid in grids]
        found.append((kind, *np.log(errors), 0 < len(model.coefficients) <= 5))
    table = pd.DataFrame(found, columns=["truth", "inside", "beyond", "short"])
    print("| truth | inside the range | up to 30% beyond | five coefficients or fewer |")
    print("|---|---|---|---|")
    for kind, own in [*table.groupby("truth", sort=False), ("all", table)]:
        inside, beyond = np.exp(own.inside.mean()), np.exp(own.beyond.mean())
        print(f"| {kind} | {inside:.2f} | {beyond:.2f} | {own.short.mean():.1%} |")


def degrees(tables=500):
    rng = np.random.default_rng(SEED)
    uniform = true_degree(rng, lambda rows: rng.uniform(-1, 1, rows), tables)
    normal = true_degree(rng, lambda rows: rng.normal(0, 0.5, rows), tables)
    print(f"The true degree is chosen in {uniform:.1%} (uniform x) and {normal:.1%} (normal x).")


def calibrations(tables=400):
    rng, ends, found = np.random.default_rng(SEED), STANDARDS[[0, -1]], []

    def measure(x):
        return (2 + 100 * x) * (1 + rng.normal(0, 0.03, np.shape(x)))

    def covered(lower, upper, values):
        return ((lower <= values) & (values <= upper)).reshape(2, -1).mean(axis=1)

    x, new = np.repeat(STANDARDS, 3), np.repeat(ends, 100)
    for _ in range(tables):
        y, fresh = measure(x), measure(new)
        model, textbook = (fg.fit(x, y, degree=d, test_size=0).model for d in (None, 1))
        error = abs(model.predict(ends[:1])[0] / 102 - 1)
        forward, inverse = model.predict_interval(new), model.invert(fresh)[1:]
        unweighted = covered(*textbook.predict_interval(new), fresh)
        found.append([error, *covered(*forward, fresh), *covered(*inverse, new), *unweighted])
    print(
        "The median error at the lowest standard is {:.1%}. At the lowest and the highest, forward "
        "intervals cover {:.1%} and {:.1%}, inverse ones {:.1%} and {:.1%}, and an unweighted "
        "line's {:.1%} and {:.1%}.".format(np.median(found, 0)[0], *np.mean(found, 0)[1:])
    )


def cases():
    model = fg.fit(public_folder("faults") / "calibration.csv", "area").model
    (middle,), ((lower,), (upper,)) = model.predict([2]), model.predict_interval([2])
    print(f"calibration.csv at 2: {middle:.1f}, from {lower:.1f} to {upper:.1f}.")
    table = public_folder("small") / "puromycin.csv"
    model = fg.fit(table, "rate", family="michaelis-menten", weights=np.ones(12)).model
    print("puromycin.csv: {:.2f} and {:.5f}.".format(*model.coefficients.values()))
    table = public_folder("tables") / "Auto.csv"
    models = [fg.fit(table, "mpg", features="horsepower", random_state=s).model for s in range(20)]
    print(f"Auto.csv: {dict(Counter(model.description for model in models))}.")
    rng, ratios, misses = np.random.default_rng(SEED), [], []
    for _ in range(100):
        x = np.exp(rng.normal(15, 2.5, 260))
        y = 1.2 * x * (1 + rng.normal(0, 0.12, 260))
        both = fg.fit(x, y), fg.fit(x, y, degree=1)
        ratios.append(both[0].test.mse / both[1].test.mse)
        misses.append([abs(own.model.predict([x.max()])[0] / x.max() / 1.2 - 1) for own in both])
    print(
        "Heavy-tailed proportional tables have {:.2f} times the line's test MSE at the median, "
        "{:.1f} at the 90th percentile and at most {:.1f}. At the largest x the model is off by "
        "{:.1%} on average, and the line by {:.1%}.".format(
            *np.quantile(ratios, [0.5, 0.9, 1]), *np.mean(misses, axis=0)
        )
    )


def logistic(x, a, k, m):
    return a / (1 + np.exp(-k * (x - m)))


def peak(x, a, m, w):
    return a * np.exp(-(((x - m) / w) ** 2) / 2)


def peer_curves(x, y):
    """The named curves, each with the start that a script would guess."""
    top, middle, span = y.max(), np.median(x), np.ptp(x)
    rate = np.sign(np.polyfit(x, y, 1)[0]) / span
    return [
        (lambda x, a, k: a * np.exp(k * x), (y.mean(), rate)),
        (lambda x, a, b: a * x**b, (y.mean(), np.sign(rate))),
        (lambda x, a, b: a + b * np.log(x), (y.mean(), 1)),
        (lambda x, a, k: a * x / (k + x), (top, middle)),
        (lambda x, a, k: a * (1 - np.exp(-k * x)), (top, 1 / middle)),
        (lambda x, a, k, c: a * np.exp(k * x) + c, (y.mean(), rate, 0)),
        (lambda x, a, b, c: a * x**b + c, (y.mean(), np.sign(rate), 0)),
        (lambda x, a, b, c: a + b * np.log(x + c), (y.mean(), 1, 1)),
        (logistic, (top, 4 * rate, middle)),
        (lambda x, a, e, b: a / (1 + (x / e) ** b), (top, middle, 1)),
        (lambda x, a, e, b: a * (1 - 1 / (1 + (x / e) ** b)), (top, middle, 1)),
        (peak, (top, x[y.argmax()], span / 4)),
        (lambda x, a, k, m, c: logistic(x, a, k, m) + c, (np.ptp(y), 4 * rate, middle, y.min())),
        (lambda x, a, e, b, c: a / (1 + (x / e) ** b) + c, (np.ptp(y), middle, 1, y.min())),
        (lambda x, a, m, w, c: peak(x, a, m, w) + c, (np.ptp(y), x[y.argmax()], span / 4, y.min())),
    ]


def with_curve_fit(x, y):
    """Each fold starts from the fit to every row, and a curve that fails on those is dropped."""
    from scipy.optimize import curve_fit

    folds = np.arange(len(x)) % 5
    for function, start in peer_curves(x, y):
        try:
            whole = curve_fit(function, x, y, start)[0]
            for fold in range(5):
                values = curve_fit(function, x[folds != fold], y[folds != fold], whole)[0]
                function(x[folds == fold], *values)
        except RuntimeError:
            continue


def least_time(function, *arguments, **options):
    times = []
    for _ in range(5):
        start = time.process_time()
        function(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


def speed():
    rng, own, peer = np.random.default_rng(SEED), [], []
    for kind in KINDS:
        x = rng.uniform(0.5, 10, 200)
        y = true_curve(kind, rng)(x)
        y += rng.normal(0, 0.08 * y.std(), 200)
        own.append(least_time(fg.PolynomialRegressor(family="curves").fit, x[:, None], y))
        with warnings.catch_warnings(action="ignore"):
            peer.append(least_time(with_curve_fit, x, y))
    print(
        f"Trying all the curves on 200 rows takes {np.mean(own) * 1000:.1f} ms, and with curve_fit "
        f"{np.mean(peer) * 1000:.0f} ms. The ratio is at most {max(np.divide(own, peer)):.2f}."
    )


if __name__ == "__main__":
    for part in (nist, shapes, degrees, calibrations, cases, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()

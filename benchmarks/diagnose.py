"""`diagnose` against scikit-learn's `validation_curve`, over the same relatives and folds.

Run `python benchmarks/diagnose.py [--rows 2000] [--cpu-time]`. The method is in docs/benchmarks.md.
"""

import argparse
import resource
import time
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.datasets import make_friedman1
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_val_score, validation_curve
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from timing import describe_machine
from xgboost import XGBRegressor

import fitgauge as fg
from fitgauge.data.settings import Settings
from fitgauge.families.estimators.inputs import read_examples, training_examples
from fitgauge.families.estimators.inspection import fitted
from fitgauge.families.estimators.known import hyperparameters_of
from fitgauge.families.estimators.recipes import recipe_of

MODELS = {
    "polynomial": make_pipeline(StandardScaler(), PolynomialFeatures(2), LinearRegression()),
    "ridge": make_pipeline(StandardScaler(), PolynomialFeatures(4), Ridge()),
    "tree": DecisionTreeRegressor(),
    "forest": RandomForestRegressor(30),
    "neighbours": KNeighborsRegressor(),
    "gradient boosting": GradientBoostingRegressor(),
    "histogram boosting": HistGradientBoostingRegressor(),
    "XGBoost": XGBRegressor(n_jobs=1),
    "LightGBM": LGBMRegressor(n_jobs=1),
    "SVR": make_pipeline(StandardScaler(), SVR()),
    "MLP": make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(32,), max_iter=50)),
}


def timed(function, clock):
    """The quickest of as many runs as fit in a second."""
    times = []
    while sum(times) < 1:
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def curves(recipe, ladders, X, y, folds):
    for parameter, values in ladders.items():
        options = {"cv": folds, "scoring": "neg_mean_squared_error", "error_score": "raise"}
        validation_curve(recipe, X, y, param_name=parameter, param_range=values, **options)


def within_reach(dial):
    """Rounds go on for as long as they gain, which the peer cannot know. It stops at four times."""
    return dial.values[: dial.own + 3] if dial.costly else dial.values


def compare(model, X, y, clock):
    """Seconds for `diagnose`, and for `validation_curve` on its whole ladders and on its curve."""
    data = training_examples(read_examples(X, y, None), Settings(test_size=0.2)).data
    recipe, folds = recipe_of(model, 0), data.split.fold_rows()
    own = fitted(recipe, data.dataset.take(data.split.train))
    dials = hyperparameters_of(recipe, own, len(folds[0][0]), y.std())
    ladders = {dial.parameter: within_reach(dial) for dial in dials}
    diagnose = partial(fg.diagnose, model, X, y, folds=5, time_budget=None)
    report = diagnose()
    parameter = next(dial.parameter for dial in dials if dial.name == report.curve.parameter)
    drawn = {parameter: report.curve.values}
    peers = (partial(curves, recipe, values, X, y, folds) for values in (ladders, drawn))
    return [timed(function, clock) for function in (diagnose, *peers)], report.verdict.kind


def at_scale(clock):
    """Run first, as the peak memory is that of the whole process."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 5))
    y = X @ rng.normal(size=5) + rng.normal(size=len(X))
    own = timed(partial(fg.diagnose, Ridge(), X, y), clock)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    ratio = own / timed(partial(cross_val_score, Ridge(), X, y), clock)
    print(f"Ridge on a million rows: {own:.1f} s, {ratio:.1f} cross_val_scores, {peak:.0f} MB.")
    levels = rng.integers(5, size=(400, 5000))
    table = {f"c{i}": np.array(list("abcde"))[column] for i, column in enumerate(levels)}
    signal = levels[:3].sum(axis=0)
    table |= {"actual": signal + rng.normal(size=5000), "predicted": signal}
    table["split"] = np.where(np.arange(5000) < 4000, "train", "test")
    print(f"check with 400 category columns: {timed(partial(fg.check, table), clock):.1f} s.\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    warnings.simplefilter("ignore")
    describe_machine("scikit-learn", "lightgbm")
    with threadpool_limits(1):
        at_scale(clock)
    X, y = make_friedman1(options.rows, n_features=5, noise=1, random_state=0)
    print("| family | verdict | diagnose, s | times faster | than the drawn curve alone |")
    print("|---|---|---|---|---|")
    ratios = []
    for name, model in MODELS.items():
        with threadpool_limits(1):
            (own, *peers), kind = compare(model, X, y, clock)
        ratios.append(np.divide(peers, own))
        print(
            f"| {name} | {kind} | {own:.3f} | {ratios[-1][0]:.1f} | {ratios[-1][1]:.1f} |",
            flush=True,
        )
    whole, drawn = map(geometric_mean, np.transpose(ratios))
    print(f"| geometric mean | | | {whole:.1f} | {drawn:.1f} |")


if __name__ == "__main__":
    main()

"""The commands as whole processes, and the reading of text files."""

import io
import json
import subprocess
import sys
from functools import partial

import joblib
import numpy as np
import pandas as pd
from public_tables import public_folder
from shapes import described, held, simulate

import fitgauge as fg
from calls.peers import (
    alone,
    as_good,
    compare,
    friedman,
    pipeline,
    predictions,
    the_same,
)
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.reader import read_pieces

FIT_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

path, target, features, top = sys.argv[1:]
table = pd.read_csv(path, na_values="?").dropna()
X, y = table[features.split(",")], table[target]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
model = make_pipeline(StandardScaler(), PolynomialFeatures(include_bias=False), Ridge(1e-8))
search = GridSearchCV(model, {"polynomialfeatures__degree": range(1, int(top) + 1)})
print(search.fit(X_train, y_train).score(X_test, y_test))
"""
PREDICT_SCRIPT = """
import sys
import joblib
import pandas as pd

model, table = joblib.load(sys.argv[1]), pd.read_csv(sys.argv[2])
table.assign(prediction=model.predict(table.drop(columns="y"))).to_csv(sys.stdout, index=False)
"""
CHECK_SCRIPT = """
import sys
import pandas as pd
from sklearn.metrics import r2_score

sides = dict(list(pd.read_csv(sys.argv[1]).groupby("split")))
print([r2_score(sides[s].actual, sides[s].predicted) for s in ("train", "test")][1])
"""
CATBOOST_SCRIPT = """
import sys
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.model_selection import train_test_split

table = pd.read_csv(sys.argv[1])
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="y"), table.y, test_size=0.2)
model = CatBoostRegressor(verbose=False, allow_writing_files=False)
print(model.fit(X_train, y_train).score(X_test, y_test))
"""
EXPLAIN_SCRIPT = """
import sys
import joblib
import pandas as pd
import shap

model, table = joblib.load(sys.argv[1]), pd.read_csv(sys.argv[2])
X = table.drop(columns="y")
parts = shap.Explainer(model.predict, X.median().to_frame().T)(X, silent=True).values
table.assign(prediction=model.predict(X)).join(pd.DataFrame(parts)).to_csv(sys.stdout, index=False)
"""


def run(*arguments):
    return subprocess.check_output(
        [sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL
    )


def command_fit(path, size, target, features, top):
    ours = ["fit", path, "--target", target, "--features", features, "--json"]
    compare(
        "fitgauge fit",
        size,
        f"script, grid search to {top}",
        lambda: json.loads(run("-m", "fitgauge", *ours))["test"]["r2"],
        lambda: float(run("-c", FIT_SCRIPT, path, target, features, top)),
        as_good,
    )


def commands(folder):
    table, own, other = folder / "table.csv", folder / "model.json", folder / "model.joblib"
    for rows, features, top in ((500, 1, 10), (500_000, 1, 10), (100_000, 5, 5)):
        X, y = simulate(rows, features, "pandas")
        X.assign(y=y).round(5).to_csv(table, index=False)
        command_fit(table, described(rows, features), "y", ",".join(X), top)
        fg.fit(X, y, degree=3, test_size=0).model.save(own)
        joblib.dump(pipeline(3).fit(X, y), other)
        compare(
            "fitgauge predict",
            described(rows, features),
            "script",
            partial(run, "-m", "fitgauge", "predict", own, table),
            partial(run, "-c", PREDICT_SCRIPT, other, table),
            lambda *texts: the_same(*(pd.read_csv(io.BytesIO(t)).prediction for t in texts)),
        )
        if rows == 500:
            explaining(own, other, table)
    for rows in (200, 1_000_000):
        predictions(rows).round(5).to_csv(table, index=False)
        compare(
            "fitgauge check",
            described(rows),
            "script",
            lambda: json.loads(run("-m", "fitgauge", "check", table, "--json"))["test"]["r2"],
            lambda: float(run("-c", CHECK_SCRIPT, table)),
        )
    alone(
        "fitgauge export",
        "56 terms",
        partial(run, "-m", "fitgauge", "export", own, "--format", "sql"),
    )
    alone("fitgauge --help", "", partial(run, "-m", "fitgauge", "--help"))


def reading(folder, rows=2_000_000):
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcdy"))
    mixed = floats.round(4).assign(
        b=rng.integers(1000, size=rows), c=rng.choice(["north", "south", "east", "west"], rows)
    )
    dated = mixed.assign(
        d=np.datetime64("2020-01-01") + rng.integers(2000, size=rows).astype("m8[D]")
    )
    path = folder / "reading.csv"

    def ours():
        pieces = read_pieces(path, ReadOptions(), ["y"])
        return np.concatenate([t.columns(dict.fromkeys(t.names))["y"].values for t in pieces])

    for kind, table in {"17 digits": floats, "with text": mixed, "with dates": dated}.items():
        table.to_csv(path, index=False)
        theirs = partial(pd.read_csv, path, parse_dates=["d"] if table is dated else None)
        size = described(rows, 5, kind)
        compare("read_pieces", size, "`pandas.read_csv`", ours, lambda f=theirs: f().y)


def auto(_):
    command_fit(public_folder("tables") / "Auto.csv", "Auto.csv", "mpg", "horsepower", 10)


def explaining(own, other, table):
    compare(
        "fitgauge predict --explain",
        described(500, 1),
        "script with shap",
        partial(run, "-m", "fitgauge", "predict", own, table, "--explain"),
        partial(run, "-c", EXPLAIN_SCRIPT, other, table),
        lambda *texts: the_same(*(pd.read_csv(io.BytesIO(t)).prediction for t in texts)),
    )


def default_command(folder):
    path = folder / "table.csv"
    for rows in (200, 100_000):
        X, y = friedman(rows, 10)
        held(X, "pandas").assign(y=y).round(5).to_csv(path, index=False)
        ours = ["-m", "fitgauge", "fit", path, "--target", "y", "--json"]
        compare(
            "fitgauge fit",
            described(rows, 10),
            "script with CatBoost",
            lambda ours=ours: json.loads(run(*ours))["test"]["r2"],
            lambda: float(run("-c", CATBOOST_SCRIPT, path)),
            as_good,
        )

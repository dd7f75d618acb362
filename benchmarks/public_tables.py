"""The public tables as data frames, and the peers that are run on them."""

import json
import math
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from fitgauge.tables.options import ReadOptions, as_names
from fitgauge.tables.reader import read_pieces


def public_folder(name):
    root = Path(os.environ.get("FITGAUGE_DATA", Path(__file__).parents[2] / "shared"))
    folder = next((f for f in (root / "data" / name, root / name) if f.is_dir()), None)
    return folder or sys.exit(f"Skipped: {name}/ is not in ../shared/data or FITGAUGE_DATA.")


def public_tables():
    """Each table's name, features and target."""
    folder = public_folder("tables")
    for name, entry in json.loads((folder / "index.json").read_text()).items():
        options = ReadOptions(missing=as_names(entry.get("missing")))
        (table,) = read_pieces(folder / name, options, [entry["target"]])
        unused = table.find_all(entry["drop"]) + table.names[: table.unnamed_first]
        columns = table.columns({n: None for n in table.names if n not in unused})
        frame = pd.DataFrame({n: as_series(column) for n, column in columns.items()})
        target = table.find(entry["target"])
        frame = frame.dropna(subset=target)
        yield name, frame.drop(columns=target), frame[target].to_numpy()


def as_series(column):
    if column.kind != "category":
        return column.values
    return pd.Categorical.from_codes(
        np.nan_to_num(column.values, nan=-1).astype(int), column.labels
    )


def line(X):
    numbers = X.select_dtypes("number").columns
    curved = make_pipeline(
        SimpleImputer(strategy="median"),
        StandardScaler(),
        PolynomialFeatures(1, include_bias=False),
    )
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((curved, numbers), remainder=texts)
    return make_pipeline(columns, RidgeCV(np.logspace(-4, 3, 8)))


def grid_search(X):
    numbers = X.select_dtypes("number").shape[1]
    degrees = [d for d in range(1, 11) if d == 1 or math.comb(numbers + d, d) <= 1000]
    grid = {"columntransformer__pipeline__polynomialfeatures__degree": degrees}
    folds = KFold(5, shuffle=True, random_state=0)
    return GridSearchCV(line(X), grid, cv=folds, scoring="neg_mean_squared_error")


def catboost(X):
    """With its default settings, and its own handling of categories, which must be text."""
    from catboost import CatBoostRegressor

    texts = list(X.select_dtypes("category"))

    def as_text(rows):
        return rows.assign(**{c: rows[c].astype(object).fillna("").astype(str) for c in texts})

    booster = CatBoostRegressor(cat_features=texts, verbose=False, allow_writing_files=False)
    return make_pipeline(FunctionTransformer(as_text), booster)

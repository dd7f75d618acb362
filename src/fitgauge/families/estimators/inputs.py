"""The user's rows: as the estimator takes them, and as columns that fitgauge can read."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fitgauge.arrays import (
    as_vector,
    as_weights,
    check_finite,
    check_labels,
    check_lengths,
    check_target_varies,
    unmasked,
)
from fitgauge.data.clocks import find_clocks
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import RawRows
from fitgauge.data.screening import is_free_text
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.splitter import split_table
from fitgauge.data.weights import Weighting, with_weights
from fitgauge.errors import FitgaugeError, quoted
from fitgauge.families.estimators.inspection import is_pairwise, last_step, steps
from fitgauge.tables.column import Column
from fitgauge.tables.frames import read_memory
from fitgauge.tables.limits import MAX_COLUMNS
from fitgauge.tables.options import ReadOptions
from fitgauge.validation.training import TrainingSet

# Sparse rows are made dense for the reference models only up to this many cells.
_DENSE_CELLS = 5_000_000


def read_examples(X: Any, y: Any, weights: Any, groups: Any = None, suffix: str = "") -> Dataset:
    """`X` is kept untouched, beside those of its columns that can be read, which may be none."""
    if isinstance(y, str):
        raise FitgaugeError(f"y{suffix} must be the target's values, and X the other columns.")
    check_labels(X, y, weights, groups)
    values = as_vector(y, f"y{suffix}")
    check_finite(values, f"y{suffix}")
    X = _indexable(unmasked(X), f"X{suffix}")
    check_lengths(**{f"X{suffix}": X.shape[0], f"y{suffix}": len(values)})
    name = getattr(y, "name", None)
    target = Column(name if name and isinstance(name, str) else "y", "number", values)
    dataset = replace(_readable(X, target), raw=RawRows(X), group=_group(groups, len(values)))
    if weights is None:
        return dataset
    weights = as_weights(weights, len(values), f"sample_weight{suffix}")
    dataset = with_weights(dataset, weights)
    return dataset if weights.all() else dataset.take(np.flatnonzero(weights))


def training_examples(dataset: Dataset, settings: Settings) -> TrainingSet:
    check_target_varies(dataset.target.values, "y")
    # With no columns to compare, equal targets must not pass for copied rows.
    distinct = (Column("", "number", np.arange(len(dataset), dtype=np.float64)),)
    split = split_table(replace(dataset, features=dataset.features or distinct), settings).split
    return TrainingSet(
        SplitData(dataset, split), settings, Weighting() if dataset.weights else None
    )


def as_seen_by(model: Any, dataset: Dataset) -> Dataset:
    """Without the columns that a fitted pipeline drops, which no rival may have either."""
    if is_pairwise(last_step(model)[1]):  # Its columns are rows.
        return replace(dataset, features=(), clocks=())
    named = {name: own for name, *own in getattr(steps(model)[0][1], "transformers_", ())}
    step, rest = named.get("remainder", (None, ()))
    if not (isinstance(step, str) and step == "drop" and dataset.offered):
        return dataset
    dropped = {c if isinstance(c, str) else dataset.offered[c] for c in rest}
    features = tuple(c for c in dataset.features if c.name not in dropped)
    unused = tuple(c for c in dataset.features if c.name in dropped)
    return replace(dataset, features=features, identifiers=unused)


def _group(groups: Any, rows: int) -> Column | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        raise FitgaugeError(f"groups must be one label per row, such as X[{quoted(groups)}].")
    table = read_memory({"group": groups}, ReadOptions())
    check_lengths(y=rows, groups=len(table))
    return table.column("group", "category")


def _indexable(X: Any, name: str) -> Any:
    if X is None or isinstance(X, str | os.PathLike | dict) or np.isscalar(X):
        raise FitgaugeError(
            f"{name} must be an array or a data frame, as the estimator takes it, not "
            f"{type(X).__name__}."
        )
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "columns"):
        return X
    try:
        array = np.asarray(X)
    except ValueError:  # Lists of words may differ in length.
        are_words = all(isinstance(word, str) for row in X for word in np.ravel(row).tolist())
        array = np.fromiter(X, dtype=object) if are_words else np.empty(())
    if array.ndim == 0:
        raise FitgaugeError(f"{name} must be rows of equal length, in an array or a data frame.")
    if array.dtype.kind in "US":  # NumPy would turn the numbers beside text into text too.
        array = np.asarray(X, dtype=object)
    return array[:, None] if array.ndim == 1 and array.dtype.kind in "biuf" else array


def _readable(X: Any, target: Column) -> Dataset:
    unread = Dataset(features=(), target=target)
    too_large = hasattr(X, "toarray") and X.shape[0] * X.shape[1] > _DENSE_CELLS
    if too_large or (len(X.shape) == 2 and X.shape[1] > MAX_COLUMNS):
        return unread
    try:
        table = read_memory(X, ReadOptions())
    except FitgaugeError:  # The estimator may well take what is no table, such as images.
        return unread
    typed = {}
    for name in table.visible:
        with suppress(FitgaugeError):
            typed[name] = table.column(name)
    return Dataset(
        features=tuple(c for c in typed.values() if len(c.present()) and not is_free_text(c)),
        target=target,
        clocks=find_clocks(table, typed, target.name),
        offered=tuple(table.visible),
    )

"""The user's rows: as the estimator takes them, as columns that fitgauge can read, and split."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from fitgauge.arrays import Floats, Integers, as_vector, check_finite, check_labels, check_lengths
from fitgauge.data.dataset import Dataset
from fitgauge.data.screening import is_free_text
from fitgauge.data.settings import Settings
from fitgauge.data.splits.split import Fold, Split
from fitgauge.data.splits.splitter import split_table
from fitgauge.errors import FitgaugeError, quoted
from fitgauge.families.estimators.inspection import steps
from fitgauge.tables.column import Column
from fitgauge.tables.frames import read_memory
from fitgauge.tables.limits import MAX_COLUMNS
from fitgauge.tables.options import ReadOptions

# Sparse rows are made dense for the reference models only up to this many cells.
_DENSE_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Examples:
    """`X` is untouched. `dataset` has those of its columns that can be read, which may be none."""

    X: Any
    dataset: Dataset

    @classmethod
    def of(cls, X: Any, y: Any, suffix: str = "") -> "Examples":
        if isinstance(y, str):
            raise FitgaugeError(f"y{suffix} must be the target's values, and X the other columns.")
        check_labels(X, y)
        target = as_vector(y, f"y{suffix}")
        check_finite(target, f"y{suffix}")
        X = _indexable(X, f"X{suffix}")
        check_lengths(**{f"X{suffix}": X.shape[0], f"y{suffix}": len(target)})
        name = getattr(y, "name", None)
        names, columns = _readable_columns(X)
        column = Column(name if name and isinstance(name, str) else "y", "number", target)
        return cls(X, Dataset(features=columns, target=column, offered=names))

    @property
    def y(self) -> Floats:
        return self.dataset.target.values

    def inputs(self, rows: Integers) -> Any:
        return self.X[rows] if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)

    def take(self, rows: Integers) -> "Examples":
        return Examples(self.inputs(rows), self.dataset.take(rows))

    def grouped(self, groups: Any) -> "Examples":
        if isinstance(groups, str):
            raise FitgaugeError(f"groups must be one label per row, such as X[{quoted(groups)}].")
        table = read_memory({"group": groups}, ReadOptions())
        check_lengths(y=len(self.y), groups=len(table))
        return Examples(self.X, replace(self.dataset, group=table.column("group", "category")))


@dataclass(frozen=True, eq=False)
class Problem:
    """Examples split as `fit` splits a table, so that copies, groups and order are respected."""

    examples: Examples
    settings: Settings
    settled: Split | None = None

    def as_seen_by(self, model: Any) -> "Problem":
        """Without the columns that a fitted pipeline drops, which no rival may have either."""
        dataset, first = self.examples.dataset, steps(model)[0][1]
        named = {name: (step, own) for name, step, own in getattr(first, "transformers_", ())}
        step, rest = named.get("remainder", (None, ()))
        is_dropped = isinstance(step, str) and step == "drop" and dataset.offered
        dropped = (
            [c if isinstance(c, str) else dataset.offered[c] for c in rest] if is_dropped else []
        )
        if not dropped:
            return self
        kept = tuple(column for column in dataset.features if column.name not in dropped)
        return Problem(
            Examples(self.examples.X, replace(dataset, features=kept)), self.settings, self.split
        )

    @cached_property
    def split(self) -> Split:
        if self.settled:
            return self.settled
        dataset = self.examples.dataset
        # With no columns to compare, equal targets must not pass for copied rows.
        distinct = (Column("", "number", np.arange(len(dataset), dtype=np.float64)),)
        return split_table(
            replace(dataset, features=dataset.features or distinct), self.settings
        ).split

    @cached_property
    def train(self) -> Examples:
        rows = self.split.train
        return self.examples.take(np.sort(rows)) if len(self.split.test) else self.examples

    @cached_property
    def folds(self) -> list[Fold]:
        split = self.split
        bounds = (
            range(len(split.train) + 1) if split.leave_one_out else split.bounds[split.first_fold :]
        )
        folds = []
        for start, stop in pairwise(bounds):
            later = split.train[len(split.train) if split.forward else stop :]
            folds.append((np.sort(np.append(split.train[:start], later)), split.train[start:stop]))
        return folds

    @cached_property
    def units(self) -> Integers:
        """A number for each row, shared by rows that are not independent of one another."""
        dataset = self.examples.dataset
        if dataset.group is None and self.split.distinct_share == 1:
            return np.arange(len(dataset))
        # Copies have the same target, which is enough to count them once.
        values = (dataset.group or dataset.target).values
        return np.unique(values, return_inverse=True, equal_nan=False)[1]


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
    except ValueError:
        array = np.empty(())
    if array.ndim == 0:
        raise FitgaugeError(f"{name} must be rows of equal length, in an array or a data frame.")
    if array.dtype.kind in "US":  # NumPy would turn the numbers beside text into text too.
        array = np.asarray(X, dtype=object)
    return array[:, None] if array.ndim == 1 and array.dtype.kind in "biuf" else array


def _readable_columns(X: Any) -> tuple[tuple[str, ...], tuple[Column, ...]]:
    too_large = hasattr(X, "toarray") and X.shape[0] * X.shape[1] > _DENSE_CELLS
    if too_large or (len(X.shape) == 2 and X.shape[1] > MAX_COLUMNS):
        return (), ()
    try:
        table = read_memory(X, ReadOptions())
    except FitgaugeError:  # The estimator may well take what is no table, such as images.
        return (), ()
    names = tuple(table.visible)
    columns = []
    for name in names:
        with suppress(FitgaugeError):
            columns.append(table.column(name))
    return names, tuple(c for c in columns if len(c.present()) and not is_free_text(c))

"""Holding a model against boosted trees, on a bounded sample of its training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.split import Fold, Split
from fitgauge.model.model import Model
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.validation.curve import Curve
from fitgauge.validation.structure import has_structure
from fitgauge.verdict import trees

_MOST_FOLDS = 5
_MANY_TERMS, _MANY_ROWS = 100, 500
_CHUNK_ROWS = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class TreeModel:
    """Boosted trees that read new rows just as the polynomial they beat does."""

    trees: trees.Trees
    polynomial: Model

    @numerics
    def predict(self, data: Any, **reading: Any) -> Floats:
        """One prediction per row. It takes whatever `Model.predict` takes."""
        return np.concatenate(list(map(self.predict_rows, self.polynomial.read(data, **reading))))

    def predict_rows(self, columns: Sequence[Column], rows: Integers | None = None) -> Floats:
        encode = self.polynomial.encoding.encoder(columns)
        rows = np.arange(len(columns[0].values)) if rows is None else rows
        chunks = np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))
        with trees.one_thread():
            return np.concatenate([self.trees.predict(encode(chunk).T) for chunk in chunks])

    def __repr__(self) -> str:
        return f"TreeModel({self.trees.booster.n_iter_} boosted trees)"


def challenge(model: Model, curve: Curve, dataset: Dataset, split: Split) -> trees.TreeTrial | None:
    """None where the residuals show nothing for trees to find, which spares importing them."""
    degree = model.degree
    if (
        len(split.train) < trees.FEWEST_ROWS
        or not curve.validation_mse[degree] > 100 * curve.rounding_mse
    ):
        return None
    sample = _Sample.of(model, dataset, split)
    residuals = sample.y - model.predict_rows(dataset.features, sample.rows)
    if not (_hides_structure(model, curve) or has_structure(sample.x, residuals, sample.parts)):
        return None
    if sample.is_whole and len(sample.folds) == split.folds == len(curve.fold_rows):
        return trees.try_trees(sample.x.T, sample.y, sample.folds, curve.fold_mse[:, degree])
    # The model has seen these rows. Its folds tell how much worse it does on rows that it has not.
    optimism = math.sqrt(curve.steady.validation_mse[degree]) / model.solution.rmse
    return sample.against(residuals * optimism)


def _hides_structure(model: Model, curve: Curve) -> bool:
    """Hundreds of terms bend to each neighbourhood of training rows, whose errors then cancel.

    On fewer rows trees seldom beat such a model, and importing them would double the wait.
    """
    return not model.plain and curve.terms[model.degree] >= _MANY_TERMS and curve.rows >= _MANY_ROWS


def challenge_errors(
    reader: Model, dataset: Dataset, split: Split, errors: Floats, look_first: bool
) -> trees.TreeTrial | None:
    """For any model, from its error on each row while held out: NaN for a row that never was."""
    if len(split.train) < trees.FEWEST_ROWS:
        return None
    sample = _Sample.of(reader, dataset, split)
    errors = errors[sample.rows]
    known = ~np.isnan(errors)
    if look_first and not has_structure(sample.x[:, known], errors[known], sample.parts[known]):
        return None
    return sample.against(errors)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Training rows taken evenly from each part of a split. `x` is columns by rows."""

    split: Split
    rows: Integers
    parts: Integers
    x: Floats
    y: Floats

    @classmethod
    def of(cls, model: Model, dataset: Dataset, split: Split) -> "_Sample":
        size = min(len(split.train), trees.sample_size(len(model.encoding.inputs)))
        positions = np.arange(size) * len(split.train) // size
        rows = split.train[positions]
        x = model.encoding.encoder(dataset.features)(rows)
        return cls(split, rows, _parts(split, positions), x, dataset.target.values[rows])

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == len(self.split.train)

    @property
    def folds(self) -> list[Fold]:
        parts, forward = self.parts, self.split.forward
        return [
            (np.flatnonzero(parts < p if forward else parts != p), np.flatnonzero(parts == p))
            for p in np.unique(parts)[int(forward) :]
        ]

    def against(self, errors: Floats) -> trees.TreeTrial | None:
        folds = [(train, held) for train, held in self.folds if not np.isnan(errors[held]).any()]
        if not folds:
            return None
        own_mse = np.array([np.mean(errors[held] ** 2) for _, held in folds])
        trial = trees.try_trees(self.x.T, self.y, folds, own_mse)
        caveat = f", from a sample of {len(self.rows):,} rows"
        return trial if self.is_whole else trial.with_caveat(caveat)


def _parts(split: Split, positions: Integers) -> Integers:
    """The split's own parts, which keep groups, copies and time order; many are joined to a few."""
    if split.leave_one_out:
        return positions % _MOST_FOLDS
    parts = np.searchsorted(split.bounds, positions, side="right") - 1
    first = split.first_fold
    return first + (parts - first) * min(split.folds, _MOST_FOLDS) // split.folds

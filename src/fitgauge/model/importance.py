"""What drives a model's predictions: how far each column's part varies from row to row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import RawRows, can_be_mixed, mixed, predictions
from fitgauge.model.explaining import explain
from fitgauge.model.shapley import Game, cost
from fitgauge.model.state import ModelState
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column

# The rows that are explained: fewer, the more terms must be worked out for each.
_MOST_ROWS, _FEWEST_ROWS, _TERMS = 1000, 200, 20_000_000
# A row's work grows with the square of its width, so very wide tables get fewer still.
_MOST_CELLS = 100_000
# Someone else's estimator may be slow, so it is asked for about this many predictions.
_PREDICTIONS, _FEWEST_RAW_ROWS, _MOST_RAW_COLUMNS = 20_000, 20, 1000


class Influence(NamedTuple):
    """A column on some rows, and its part in their predictions."""

    column: Column
    parts: Floats
    share: float


@numerics
def influences(model: ModelState, columns: Sequence[Column]) -> list[Influence]:
    """Strongest first."""
    count = max(_TERMS // (cost(len(columns)) * model.predictor.terms), _FEWEST_ROWS)
    rows = evenly_spread(
        len(columns[0].values), min(count, _MOST_ROWS, _MOST_CELLS // len(columns))
    )
    _, parts = explain(model, [column.take(rows) for column in columns])
    predicted = np.isfinite(parts[0])
    rows, parts = rows[predicted], parts[:, predicted]
    return [Influence(columns[i].take(rows), parts[i], share) for i, share in _ranked(parts)]


def importance_later(estimator: Any, train: Dataset) -> Callable[[], dict[str, float]]:
    """The importance of someone else's estimator, for when it is asked for. It copies few rows."""
    sample = train.take(evenly_spread(len(train), _MOST_ROWS))
    return partial(_importance, estimator, replace(sample, raw=RawRows(sample.X)))


def _importance(estimator: Any, sample: Dataset) -> dict[str, float]:
    """Strongest first, or nothing where the rows are no table of a modest width."""
    X, names = sample.X, sample.offered
    if not (sample.features and can_be_mixed(X) and X.shape[1] == len(names) <= _MOST_RAW_COLUMNS):
        return {}
    known = {column.name: _typical_row(column) for column in sample.features}
    typical = np.array([known.get(name, 0) for name in names])[:, None]
    picked = evenly_spread(len(sample), max(_PREDICTIONS // cost(len(names)), _FEWEST_RAW_ROWS))

    def predict(members: Flags, rows: Integers) -> Floats:
        return predictions(estimator, mixed(X, np.where(members, picked[rows], typical)))

    base = float(predictions(estimator, mixed(X, typical))[0])
    parts = Game(predict, picked != typical, base, len(names)).parts()
    return {names[i]: share for i, share in _ranked(parts)}


def _typical_row(column: Column) -> int:
    """One with the median, or the commonest category."""
    if column.kind == "category":
        commonest = np.bincount(column.present().astype(np.intp), minlength=1).argmax()
        return int(np.argmax(column.values == commonest))
    return int(np.argsort(column.values)[len(column.present()) // 2])


def _ranked(parts: Floats) -> list[tuple[int, float]]:
    """Each column's place and share. Centring keeps the choice of typical row out of it."""
    sizes = np.abs(parts - parts.mean(axis=1, keepdims=True)).mean(axis=1)
    shares = sizes / (sizes.sum() or 1)
    return [(i, float(shares[i])) for i in np.argsort(-shares, kind="stable").tolist()]

"""What drives a model's predictions: how far each column's Shapley part varies from row to row.

Explaining whole rows would miss a column that is seldom other than typical, such as a rare flag.
So each column gets rows of its own, spread over its values, and joins a random coalition in each.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import RawRows, can_be_mixed, mixed
from fitgauge.model.model import Model
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column

# The cases that the columns share, and the fewest and the most for each. A case is four
# predictions, and someone else's estimator may be slow.
_CASES, _CASES_OF_OTHERS, _FEWEST_CASES, _MOST_CASES = 8000, 4000, 12, 500
_MOST_ORDERS = 6
_SAMPLE_ROWS, _MOST_COLUMNS_OF_OTHERS = 2000, 1000
_BLOCK_CELLS = 1 << 20


class _Cases(NamedTuple):
    """Rows to try a column on, and the share of all the rows that each stands for."""

    rows: Integers
    share: float


@numerics
def importance(model: Model, columns: Sequence[Column]) -> dict[str, float]:
    """Each column's share, strongest first."""
    x, owners = model.encoding.encoder(columns)(slice(None)), model.encoding.owners
    inputs = np.arange(len(x))[:, None]
    return _shares(lambda donors: model.predict_inputs(x[inputs, donors[owners]]), columns, _CASES)


def importance_later(estimator: Any, train: Dataset) -> Callable[[], dict[str, float]]:
    """That of someone else's estimator, for when it is asked for. It keeps only a few rows."""
    sample = train.take(evenly_spread(len(train), _SAMPLE_ROWS))
    return partial(_of_estimator, estimator, replace(sample, raw=RawRows(sample.X)))


def _of_estimator(estimator: Any, sample: Dataset) -> dict[str, float]:
    """Nothing where the rows are no table of a modest width."""
    X, names = sample.X, sample.offered
    if not (can_be_mixed(X) and 0 < X.shape[1] == len(names) <= _MOST_COLUMNS_OF_OTHERS):
        return {}
    # A column that fitgauge cannot read, such as free text, counts as different in every row.
    known, unread = {c.name: c for c in sample.features}, np.arange(float(len(sample)))
    columns = [known.get(name) or Column(name, "number", unread) for name in names]
    try:
        with warnings.catch_warnings(action="ignore"):
            return _shares(
                lambda donors: np.ravel(estimator.predict(mixed(X, donors))),
                columns,
                _CASES_OF_OTHERS,
            )
    except Exception:  # It may refuse a mix of values that no real row has.
        return {}


def _shares(
    predict: Callable[[Integers], Floats], columns: Sequence[Column], cases: int
) -> dict[str, float]:
    """`predict` takes columns by new rows: which row gives each its cell."""
    typical = np.array([_typical_row(column) for column in columns])
    each = min(max(cases // len(columns), _FEWEST_CASES), _MOST_CASES)
    found = [_cases(column, row, each) for column, row in zip(columns, typical, strict=True)]
    owners = np.repeat(np.arange(len(columns)), [len(own.rows) for own in found])
    rows = np.concatenate([own.rows for own in found])
    # What few columns leave over goes to more orders, which matter where three interact.
    orders = min(max(cases // max(len(rows), 1), 1), _MOST_ORDERS)
    parts = _parts(predict, typical, np.tile(owners, orders), np.tile(rows, orders))
    parts = parts.reshape(orders, -1).mean(axis=0)
    # The mean absolute deviation, over these cases and over the typical rows, whose part is 0.
    weights = np.array([own.share for own in found])[owners]
    means, covered = (np.bincount(owners, weights * v, len(columns)) for v in (parts, 1))
    sizes = np.bincount(owners, weights * np.abs(parts - means[owners]), len(columns))
    sizes = sizes + (1 - covered) * np.abs(means)
    shares = (sizes / (sizes.sum() or 1)).tolist()
    return {columns[i].name: shares[i] for i in np.argsort(-sizes, kind="stable")}


def _parts(
    predict: Callable[[Integers], Floats], typical: Integers, owners: Integers, rows: Integers
) -> Floats:
    """What each case's column adds to those before it in a random order, and to those after."""
    random, parts = np.random.default_rng(0), np.empty(len(rows))
    step = max(_BLOCK_CELLS // (4 * len(typical)), 1)
    for span in (slice(first, first + step) for first in range(0, len(rows), step)):
        turns = random.random((len(typical), len(rows[span])))
        own = turns[owners[span], np.arange(turns.shape[1])]
        members = np.hstack([turns <= own, turns < own, turns >= own, turns > own])
        found = predict(np.where(members, np.tile(rows[span], 4), typical[:, None])).reshape(4, -1)
        parts[span] = (found[0] - found[1] + found[2] - found[3]) / 2
    # A formula may have no value for a mix.
    return np.where(np.isfinite(parts), parts, 0.0)


def _typical_row(column: Column) -> int:
    """One with the median, or the commonest category."""
    if column.kind == "category":
        commonest = np.bincount(column.present().astype(np.intp), minlength=1).argmax()
        return int(np.argmax(column.values == commonest))
    return int(np.argsort(column.values)[max(len(column.present()) - 1, 0) // 2])


def _cases(column: Column, typical: int, most: int) -> _Cases:
    rows = np.argsort(column.values, kind="stable")
    rows = rows[column.values[rows] != column.values[typical]]
    picked = rows[evenly_spread(len(rows), most)]
    return _Cases(picked, len(rows) / len(column.values) / max(len(picked), 1))

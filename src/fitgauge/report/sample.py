"""The few rows that a report keeps, for charts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.tables.column import Column

_MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class RowSample:
    """Aligned rows. `features` is empty where the model's inputs are not known as columns."""

    actual: Floats
    predicted: Floats
    features: tuple[Column, ...] = ()


class ForecastSample(NamedTuple):
    """The rows just before and just after the last training date, which is feature `date`."""

    date: int
    before: RowSample
    after: RowSample


def pick_rows(count: int, most: int = _MOST_ROWS) -> Integers:
    """Rising positions, the same every time. Even steps could fall in with a table's rhythm."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False, shuffle=False))


def sample_of(dataset: Dataset, predicted: Floats) -> RowSample:
    rows = pick_rows(len(dataset))
    features = tuple(column.take(rows) for column in dataset.features)
    return RowSample(dataset.target.values[rows], predicted[rows], features)

"""One side's predictions, reduced to exact scores and a bounded sample. Those of chunks merge."""

from dataclasses import dataclass, replace

import numpy as np

from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.metrics import Scores, Stats

# Reference models can be fitted to this many rows or cells in a few seconds.
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000


@dataclass(frozen=True, eq=False)
class Side:
    actual: Stats
    errors: Stats
    # The rows whose positions in the table hash lowest, so chunking cannot change the sample.
    # The first feature is the prediction.
    sample: Dataset

    @classmethod
    def of(cls, rows: Dataset) -> "Side":
        actual, weights = rows.target.values, rows.weight_values
        errors = rows.features[0].values - actual
        return cls(Stats.of(actual, weights), Stats.of_errors(errors, weights), _bounded(rows))

    def merge(self, other: "Side") -> "Side":
        both = join_datasets([self.sample, other.sample])
        sample = _bounded(both.take(np.argsort(both.row_numbers)))
        return Side(self.actual.merge(other.actual), self.errors.merge(other.errors), sample)

    def without(self, names: list[str]) -> "Side":
        kept = tuple(column for column in self.sample.features if column.name not in names)
        return replace(self, sample=replace(self.sample, features=kept))

    @property
    def scores(self) -> Scores:
        return Scores.of(self.errors, self.actual)


def _bounded(rows: Dataset) -> Dataset:
    size = min(_MOST_ROWS, max(_MOST_CELLS // (len(rows.features) + 1), 1000))
    if len(rows) <= size:
        return rows
    return rows.take(np.sort(np.argpartition(hash_keys(rows.row_numbers, 0), size)[:size]))

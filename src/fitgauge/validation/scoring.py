"""A model's scores on the test rows, in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.hashing import in_share
from fitgauge.data.splits.split import Split
from fitgauge.metrics import Scores, Stats
from fitgauge.tables.source import sample_rows
from fitgauge.validation.score_intervals import with_intervals


@dataclass(frozen=True, eq=False)
class Tested:
    scores: Scores
    # The test rows, or a sample of a long table's, and the errors on those.
    rows: Dataset
    errors: Floats

    @classmethod
    def of(
        cls, scores: Scores, rows: Dataset, errors: Floats, units: NDArray[Any] | None
    ) -> "Tested":
        if units is None and rows.group:
            units = rows.group.values
        weights = rows.weights_of(np.arange(len(rows)))
        return cls(with_intervals(scores, errors, rows.target.values, weights, units), rows, errors)

    def predictions(self, some: Dataset) -> Floats:
        """For some of the test rows."""
        places = np.searchsorted(self.rows.table_rows, some.table_rows)
        return some.target.values + self.errors[places]


@dataclass(frozen=True, eq=False)
class _Sums:
    target: Stats
    errors: Stats
    samples: list[tuple[Dataset, Floats]]

    def merge(self, later: "_Sums") -> "_Sums":
        target, errors = self.target.merge(later.target), self.errors.merge(later.errors)
        return _Sums(target, errors, self.samples + later.samples)


def score(predict: Callable[[Dataset], Floats], data: SplitData) -> Tested | None:
    """None if there are no test rows."""
    count = data.stats.test.target.rows if data.chunks else len(data.split.test)
    if not count:
        return None
    share = sample_rows(len(data.dataset.features)) / 2 / count if data.chunks else 1.0

    def of_chunk(chunk: Dataset, split: Split) -> _Sums | None:
        if not len(split.test):
            return None
        rows = chunk.take(split.test)
        errors, weights = predict(rows) - rows.target.values, rows.weight_values
        sample = rows, errors
        if share < 1:
            kept = np.flatnonzero(in_share(rows.row_numbers, share))
            sample = rows.take(kept), errors[kept]
        target = Stats.of(rows.target.values, weights)
        return _Sums(target, Stats.of_errors(errors, weights), [sample])

    sums = data.reduce(of_chunk, _Sums.merge, "Testing")
    datasets, sampled_errors = zip(*sums.samples, strict=True)
    rows, errors = join_datasets(datasets), np.concatenate(sampled_errors)
    units = data.split.units_of(data.split.test)
    if data.chunks and data.splitter:
        units = data.splitter(rows).units
    return Tested.of(Scores.of(sums.errors, sums.target), rows, errors, units)


def training_scores(predict: Callable[[Dataset], Floats], data: SplitData) -> Scores:
    def of_chunk(chunk: Dataset, split: Split) -> Stats:
        rows = chunk.take(split.train)
        return Stats.of_errors(predict(rows) - rows.target.values, rows.weight_values)

    return Scores.of(data.reduce(of_chunk, Stats.merge, "Scoring"), data.stats.train.target)

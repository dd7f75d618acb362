"""A model's scores on the test rows, in one pass."""

from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.hashing import in_share
from fitgauge.data.splits.split import Split
from fitgauge.metrics import Scores, Stats
from fitgauge.model.model import Model
from fitgauge.tables.source import sample_rows
from fitgauge.validation.score_intervals import with_intervals
from fitgauge.verdict.challenge import TreeModel


@dataclass(frozen=True, eq=False)
class Tested:
    scores: Scores
    # The test rows, or a sample of a long table's, and the errors on those.
    rows: Dataset
    errors: Floats


@dataclass(frozen=True, eq=False)
class _Sums:
    target: Stats
    errors: Stats
    samples: list[tuple[Dataset, Floats]]

    def merge(self, later: "_Sums") -> "_Sums":
        target, errors = self.target.merge(later.target), self.errors.merge(later.errors)
        return _Sums(target, errors, self.samples + later.samples)


def score(model: Model | TreeModel, data: SplitData, count: int) -> Tested | None:
    """`count` is how many test rows there are, or a little more."""
    if not count:
        return None
    share = sample_rows(len(data.dataset.features)) / 2 / count if data.chunks else 1.0

    def of_chunk(chunk: Dataset, split: Split) -> _Sums | None:
        if not len(split.test):
            return None
        rows = chunk.take(split.test)
        errors = model.predict_rows(rows.features) - rows.target.values
        sample = rows, errors
        if share < 1:
            kept = np.flatnonzero(in_share(rows.row_numbers, share))
            sample = rows.take(kept), errors[kept]
        return _Sums(Stats.of(rows.target.values), Stats.of(errors), [sample])

    sums = data.reduce(of_chunk, _Sums.merge, "Testing")
    datasets, sampled_errors = zip(*sums.samples, strict=True)
    rows, errors = join_datasets(datasets), np.concatenate(sampled_errors)
    # Copies of a row have the same error, which is all that is needed to count them once.
    units = rows.group.values if rows.group else errors if data.split.distinct_share < 1 else None
    scores = Scores.from_spread(sums.target.rows, sums.errors.root_mean_square, sums.target.spread)
    return Tested(with_intervals(scores, errors, rows.target.values, units), rows, errors)

"""Predictions reduced to exact scores and a bounded sample. Digests of chunks merge."""

from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.metrics import Scores, Stats
from fitgauge.tables.column import Column
from fitgauge.tables.joining import join_columns
from fitgauge.verdict.trees import sample_size


@dataclass(frozen=True, eq=False, kw_only=True)
class Side:
    """Of one side's rows."""

    actual: Stats
    errors: Stats
    # The rows whose positions in the table hash lowest, so chunking cannot change the sample.
    positions: Integers
    # Actual values, predictions, then any features.
    sample: tuple[Column, ...]

    @classmethod
    def of(cls, columns: tuple[Column, ...], positions: Integers) -> "Side":
        actual, predicted = columns[0].values, columns[1].values
        return cls(
            actual=Stats.of(actual),
            errors=Stats.of(predicted - actual),
            positions=positions,
            sample=columns,
        )._bounded()

    def merge(self, other: "Side") -> "Side":
        positions = np.append(self.positions, other.positions)
        order, pairs = np.argsort(positions), zip(self.sample, other.sample, strict=True)
        return Side(
            actual=self.actual.merge(other.actual),
            errors=self.errors.merge(other.errors),
            positions=positions[order],
            sample=tuple(join_columns(pair).take(order) for pair in pairs),
        )._bounded()

    @property
    def rows(self) -> int:
        return self.actual.rows

    @property
    def scores(self) -> Scores:
        return Scores.from_spread(self.rows, self.errors.root_mean_square, self.actual.spread)

    def _bounded(self) -> "Side":
        size = sample_size(len(self.sample))
        if len(self.positions) <= size:
            return self
        kept = np.sort(np.argpartition(hash_keys(self.positions, 0), size)[:size])
        sample = tuple(column.take(kept) for column in self.sample)
        return replace(self, positions=self.positions[kept], sample=sample)

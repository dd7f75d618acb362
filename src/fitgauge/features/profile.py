"""What the training rows of one column hold, gathered chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.execution import map_in_order
from fitgauge.tables.column import Column

_CHUNK_ROWS = 1 << 17


@dataclass(frozen=True, eq=False)
class Profile:
    filled: int
    gaps: int
    low: float
    high: float
    total: float
    # Rows in each category; empty for numbers and dates.
    counts: Integers

    @classmethod
    def of(cls, values: Floats, categories: int) -> "Profile":
        rows, total = len(values), float(values.sum())
        if np.isnan(total):
            values = values[~np.isnan(values)]
            total = float(values.sum())
        codes = values if categories else values[:0]
        counts = np.bincount(codes.astype(np.intp), minlength=categories)
        low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
        return cls(len(values), rows - len(values), low, high, total, counts)

    def merge(self, other: "Profile") -> "Profile":
        return Profile(
            self.filled + other.filled,
            self.gaps + other.gaps,
            min(self.low, other.low),
            max(self.high, other.high),
            self.total + other.total,
            self.counts + other.counts,
        )

    @property
    def mean(self) -> float:
        # Clipping keeps the mean of a constant exactly that constant.
        return min(max(self.total / self.filled, self.low), self.high) if self.filled else 0.0


def profile_columns(columns: Sequence[Column], rows: Integers) -> list[Profile]:
    def of_chunk(start: int) -> list[Profile]:
        chunk = rows[start : start + _CHUNK_ROWS]
        return [Profile.of(column.values[chunk], len(column.labels)) for column in columns]

    chunks = map_in_order(of_chunk, range(0, len(rows), _CHUNK_ROWS))
    return reduce(lambda a, b: list(map(Profile.merge, a, b)), chunks)

"""What the training rows of one column hold, gathered chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats, Integers, as_span
from fitgauge.execution import map_in_order
from fitgauge.tables.column import Column

_CHUNK_ROWS = 1 << 17
_SAMPLE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Profile:
    filled: int
    gaps: int
    low: float
    high: float
    # A few thousand evenly spaced values from each chunk.
    sample: Floats
    # Rows in each category; empty for numbers and dates.
    counts: Integers

    @classmethod
    def of(cls, values: Floats, categories: int) -> "Profile":
        rows = len(values)
        if np.isnan(low := float(values.min())):
            values = values[~np.isnan(values)]
            low = float(values.min(initial=np.inf))
        high = float(values.max(initial=-np.inf))
        counts = np.bincount(values[: rows if categories else 0].astype(np.intp), None, categories)
        sample = values[:: rows // _SAMPLE_ROWS + 1].copy()
        return cls(len(values), rows - len(values), low, high, sample, counts)

    def merge(self, other: "Profile") -> "Profile":
        return Profile(
            self.filled + other.filled,
            self.gaps + other.gaps,
            min(self.low, other.low),
            max(self.high, other.high),
            np.concatenate([self.sample, other.sample]),
            self.counts + other.counts,
        )

    @property
    def median(self) -> float:
        """A value that occurs, so that filling a 0/1 column leaves it 0/1."""
        middle = (len(self.sample) - 1) // 2
        return float(np.partition(self.sample, middle)[middle]) if self.filled else 0.0


def profile_columns(columns: Sequence[Column], rows: Integers) -> list[Profile]:
    def of_chunk(start: int) -> list[Profile]:
        chunk = as_span(rows[start : start + _CHUNK_ROWS])
        return [
            Profile.of(np.ascontiguousarray(column.values[chunk]), len(column.labels))
            for column in columns
        ]

    chunks = map_in_order(of_chunk, range(0, len(rows), _CHUNK_ROWS))
    return reduce(lambda a, b: list(map(Profile.merge, a, b)), chunks)

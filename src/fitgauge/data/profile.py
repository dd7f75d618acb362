"""What some rows of one column hold. The profiles of chunks merge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column
from fitgauge.tables.limits import MAX_CATEGORIES
from fitgauge.tables.style import Kind


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    kind: Kind
    filled: int
    gaps: int
    low: float
    high: float
    # By each category's key: its rows' weight, and its first spelling. Empty for numbers and dates.
    counts: dict[str, float]
    labels: dict[str, str]

    @classmethod
    def of(cls, column: Column, rows: Integers | slice, weights: Floats | None) -> "Profile":
        values = column.values[rows]
        count = len(values)
        if np.isnan(low := float(values.min(initial=np.inf))):
            known = ~np.isnan(values)
            values, weights = values[known], None if weights is None else weights[known]
            low = float(values.min(initial=np.inf))
        high = float(values.max(initial=-np.inf))
        counts: dict[str, float] = {}
        labels: dict[str, str] = {}
        if column.labels:
            by_code = np.bincount(values.astype(np.intp), weights)
            for code in np.flatnonzero(by_code).tolist():
                key = category_key(column.labels[code])
                counts[key], labels[key] = float(by_code[code]), column.labels[code]
        return cls(
            column.name, column.kind, len(values), count - len(values), low, high, counts, labels
        )

    def merge(self, later: "Profile") -> "Profile":
        counts = self.counts | {k: self.counts.get(k, 0) + n for k, n in later.counts.items()}
        if len(counts) > MAX_CATEGORIES:
            raise FitgaugeError(
                f"Column {quoted(self.name)} has more than the limit of {MAX_CATEGORIES:,} "
                f"categories. Name it in {option('drop')}, or in {option('group')} if it is an id."
            )
        return Profile(
            self.name,
            self.kind if self.filled else later.kind,
            self.filled + later.filled,
            self.gaps + later.gaps,
            min(self.low, later.low),
            max(self.high, later.high),
            counts,
            later.labels | self.labels,
        )

    @property
    def is_constant(self) -> bool:
        return len(self.counts) == 1 if self.kind == "category" else self.low == self.high


def profile_columns(
    columns: Sequence[Column], rows: Integers | slice = slice(None), weights: Floats | None = None
) -> list[Profile]:
    """`weights` are those of `rows`."""
    return [Profile.of(column, rows, weights) for column in columns]


def merge_profiles(first: Sequence[Profile], later: Sequence[Profile]) -> list[Profile]:
    return list(map(Profile.merge, first, later))

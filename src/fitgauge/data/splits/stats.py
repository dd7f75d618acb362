"""What the rows on each side of a split hold. The statistics of chunks merge."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.profile import Profile, merge_profiles, profile_columns
from fitgauge.data.splits.split import Split
from fitgauge.metrics import Stats


@dataclass(frozen=True, eq=False)
class SideStats:
    profiles: list[Profile]
    target: Stats
    target_ends: tuple[float, float]

    @classmethod
    def of(cls, dataset: Dataset, rows: Integers) -> "SideStats":
        span = slice(None) if len(rows) == len(dataset) else rows
        y = dataset.target.values[span]
        weights = dataset.weights.values[span] if dataset.weights else None
        ends = float(y.min(initial=np.inf)), float(y.max(initial=-np.inf))
        return cls(profile_columns(dataset.features, span, weights), Stats.of(y, weights), ends)

    @property
    def mean_weight(self) -> float:
        return self.target.weight / self.target.rows

    def merge(self, later: "SideStats") -> "SideStats":
        lows, highs = zip(self.target_ends, later.target_ends, strict=True)
        profiles = merge_profiles(self.profiles, later.profiles)
        return SideStats(profiles, self.target.merge(later.target), (min(lows), max(highs)))


@dataclass(frozen=True, eq=False)
class SplitStats:
    train: SideStats
    test: SideStats
    # The target in the training rows that a fold holds out.
    validated: Stats
    # Each part's rows, and their weight.
    sizes: Integers
    weights: Floats

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> "SplitStats":
        train, test = SideStats.of(dataset, split.train), SideStats.of(dataset, split.test)
        validated, rows, weights = train.target, split.validated, dataset.weight_values
        if len(rows) < len(split.train):
            own = None if weights is None else weights[rows]
            validated = Stats.of(dataset.target.values[rows], own)
        sizes = totals = np.diff(split.bounds)
        if weights is not None:
            totals = np.array([weights[split.train[a:b]].sum() for a, b in pairwise(split.bounds)])
        return cls(train, test, validated, sizes, totals.astype(float))

    def merge(self, later: "SplitStats") -> "SplitStats":
        return SplitStats(
            self.train.merge(later.train),
            self.test.merge(later.test),
            self.validated.merge(later.validated),
            self.sizes + later.sizes,
            self.weights + later.weights,
        )

    def unsplit(self) -> "SplitStats":
        """As they would be if every row trained."""
        both, nothing = self.train.merge(self.test), SideStats([], Stats(), (np.inf, -np.inf))
        sizes, weights = np.array([both.target.rows]), np.array([both.target.weight])
        return SplitStats(both, nothing, Stats(), sizes, weights)

"""What the rows on each side of a split hold. The censuses of chunks merge."""

from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.profile import Profile, merge_profiles, profile_columns
from fitgauge.data.splits.split import Split
from fitgauge.metrics import Stats


@dataclass(frozen=True, eq=False)
class SplitStats:
    # Of the training rows: each feature, the target's range, and the rows in each part.
    profiles: list[Profile]
    target_ends: tuple[float, float]
    sizes: Integers
    test_rows: int
    # The target in the training rows, and in those of them that a fold holds out.
    trained: Stats
    validated: Stats

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> "SplitStats":
        profiles = profile_columns(dataset.features, split.train)
        y, is_all = dataset.target.values, len(split.train) == len(dataset)
        own = y if is_all else y[split.train]
        trained = Stats.of(own)
        validated = trained if len(split.validated) == len(own) else Stats.of(y[split.validated])
        ends = float(own.min(initial=np.inf)), float(own.max(initial=-np.inf))
        return cls(profiles, ends, np.diff(split.bounds), len(split.test), trained, validated)

    def merge(self, later: "SplitStats") -> "SplitStats":
        lows, highs = zip(self.target_ends, later.target_ends, strict=True)
        return SplitStats(
            merge_profiles(self.profiles, later.profiles),
            (min(lows), max(highs)),
            self.sizes + later.sizes,
            self.test_rows + later.test_rows,
            self.trained.merge(later.trained),
            self.validated.merge(later.validated),
        )

"""The training rows as a family sees them. Nothing here is learned from the test rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.data.batches import training_rows
from fitgauge.data.dataset import Dataset
from fitgauge.data.encoding import Encoding, extended, learn_encoding
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData, for_training
from fitgauge.data.splits.hashing import level_numbers
from fitgauge.data.splits.levels import FEWEST_LEVELS
from fitgauge.data.splits.splitter import SMALL_TABLE, split_table
from fitgauge.data.weights import Weighting
from fitgauge.linalg.axes import learn_axes
from fitgauge.linalg.rows import Rows
from fitgauge.metrics import Scores, root_mean_square, rounding_mse
from fitgauge.notes import Note
from fitgauge.validation import thresholds


@dataclass(frozen=True, eq=False)
class TrainingSet:
    data: SplitData
    settings: Settings
    weighting: Weighting | None = None
    # Set where a recipe that was chosen on other rows must find its inputs in the same places.
    fixed_encoding: Encoding | None = None
    # For a trial on a sample: the most rows to use.
    limit: int | None = None

    @property
    def encoding(self) -> Encoding:
        return self.fixed_encoding or self._learned[0]

    @property
    def notes(self) -> list[Note]:
        return self._learned[1]

    @cached_property
    def rows(self) -> Rows:
        rows = training_rows(self.data, self.encoding)
        return rows.thinned(self.limit) if self.limit else rows

    @cached_property
    def is_long_tailed(self) -> bool:
        """Whether an input is skewed or has outliers, which puts an unguarded curve at risk."""
        return bool(learn_axes(self.rows.sample().x, self.encoding.indicators).long_tailed.any())

    @cached_property
    def pure_mse(self) -> float:
        """The error within levels, which no model of them can lower. 0 where there are none."""
        dataset, split = self.data.dataset, self.data.split
        if not split.levels:
            return 0.0
        rows = dataset.take(split.train)
        cells = level_numbers(rows.features)
        y, weights = rows.target.values, dataset.weights_of(split.train)
        means = group_means(cells, y, weights)
        return root_mean_square(y - means[cells], weights) ** 2

    @cached_property
    def is_designed(self) -> bool:
        """Whether the rows are a few runs at a few settings of each of several numbers."""
        x = self.rows.sample().x
        counts = [len(np.unique(values)) for values in x] if x.shape[1] < SMALL_TABLE else []
        return len(counts) > 1 and max(counts) <= FEWEST_LEVELS and not self.rows.shifts

    @property
    def evidence(self) -> int:
        """How many rows there are, counting copies, and the replicates of a level, once."""
        return self.data.split.levels or self.rows.distinct

    @property
    def has_few_features(self) -> bool:
        return len(self.data.dataset.features) <= thresholds.CURVE_FEATURES

    @cached_property
    def rounding_mse(self) -> float:
        target = self.data.stats.train.target
        return rounding_mse(target.spread, target.mean)

    @cached_property
    def missed_structure(self) -> dict[object, bool]:
        """What `structure.misses_structure` has found so far, by each candidate's predictions."""
        return {}

    def validation_scores(self, mse: float) -> Scores | None:
        """From the error pooled over all the folds; None if that is NaN."""
        if math.isnan(mse):
            return None
        target = self.data.stats.validated
        count = sum(map(self.rows.size, self.rows.folds)) if self.limit else target.rows
        return replace(Scores.from_spread(count, math.sqrt(mse), target.spread), mse=mse)

    def scores(self, rows: Integers, predicted: Floats) -> Scores:
        dataset = self.data.dataset
        weights = dataset.weights.values[rows] if dataset.weights else None
        return Scores.of_rows(predicted, dataset.target.values[rows], weights)

    def with_inputs_kept(self, **changes: Any) -> "TrainingSet":
        return replace(self, fixed_encoding=self.encoding, **changes)

    def on(self, rows: Dataset) -> "TrainingSet":
        """For fitting the same recipe to these rows."""
        return self.with_inputs_kept(data=for_training(rows), limit=None)

    def afresh(self, rows: Dataset) -> "TrainingSet":
        """For choosing a model anew on these rows, with no test and no verdict."""
        settings = replace(self.settings, test_size=0, judged=False)
        return TrainingSet(split_table(rows, settings), settings, self.weighting)

    @cached_property
    def unsplit(self) -> "TrainingSet":
        """With the test rows too, for the final fit."""
        return self.widened(self.data.unsplit())

    def widened(self, data: SplitData) -> "TrainingSet":
        """For the same recipe on more rows. A textbook fit starts afresh."""
        whole = TrainingSet(data, self.settings, self.weighting)
        if self.settings.textbook:
            return whole
        profiles = whole.data.stats.train.profiles
        return replace(whole, fixed_encoding=extended(self.encoding, whole.encoding, profiles))

    @cached_property
    def _learned(self) -> tuple[Encoding, list[Note]]:
        data = self.data
        features, profiles = data.dataset.features, data.stats.train.profiles
        return learn_encoding(features, data.split.train, profiles, self.settings)

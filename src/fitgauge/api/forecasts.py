"""What the report on a forecast adds: how it fares against the last season, and rows to draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.hashing import hash_rows
from fitgauge.model.building import predictor_of
from fitgauge.report.sample import ForecastSample, sample_of
from fitgauge.tables.joining import identities
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.dates import forecast_date, origins_of
from fitgauge.validation.last_season import Forecasts, LastSeason, Timeline, against, seasons_of
from fitgauge.validation.scoring import Tested
from fitgauge.validation.training import TrainingSet

# A close-up has this many rows on each side of the last training date.
_CLOSE_ROWS = 170


@dataclass(frozen=True, eq=False)
class ForecastTest:
    training: TrainingSet
    own: Candidate
    test: Tested | None
    # The place of the date among the features.
    date: int

    @classmethod
    def of(
        cls, training: TrainingSet, own: Candidate, test: Tested | None
    ) -> "ForecastTest | None":
        """None unless the folds are forecasts along a date. Other test rows count for nothing."""
        if own.validation is None or (column := forecast_date(training.data)) is None:
            return None
        date = training.data.dataset.features.index(column)
        last = np.nanmax(column.values[training.data.split.train])
        days = test.rows.features[date].present() if test and test.rows.features else np.empty(0)
        return cls(training, own, test if len(days) and days.min() >= last else None, date)

    @cached_property
    def last_season(self) -> dict[str, LastSeason]:
        """By side. The season is the one that is hardest to beat on the folds."""
        data, rounding = self.training.data, self.training.rounding_mse
        trained = data.dataset.take(self._dated)
        history = self._timeline(trained, trained)
        rows, predicted = self.own.held_out
        origins = origins_of(data.split, data.dataset.features[self.date])[rows]
        folds = self._forecasts(data.dataset.take(rows), trained, origins, predicted)
        tried = (against(season, history, folds, rounding) for season in seasons_of(history.days))
        if not (found := [result for result in tried if result]):
            return {}
        best = min(found, key=lambda result: result.mse / max(result.model_mse, rounding, 1e-300))
        if (test := self.test) is None:
            return {"validation": best}
        origins = np.full(len(test.errors), history.days.max())
        later = self._forecasts(test.rows, trained, origins, test.rows.target.values + test.errors)
        tested = against(best.season, history, later, rounding)
        return {"validation": best} | ({"test": tested} if tested else {})

    def sample(self, model: Any) -> ForecastSample | None:
        if self.test is None:
            return None
        dataset, later = self.training.data.dataset, self.test.rows
        by_date = self._dated[np.argsort(dataset.features[self.date].values[self._dated])]
        before = dataset.take(by_date[-_CLOSE_ROWS:])
        first = np.argsort(later.features[self.date].values)[:_CLOSE_ROWS]
        after = later.take(first)
        return ForecastSample(
            self.date,
            sample_of(before, predictor_of(model)(before)),
            sample_of(after, after.target.values + self.test.errors[first]),
        )

    @cached_property
    def _dated(self) -> Integers:
        data = self.training.data
        train = data.split.train
        return train[~np.isnan(data.dataset.features[self.date].values[train])]

    def _forecasts(
        self, rows: Dataset, trained: Dataset, origins: Floats, predicted: Floats
    ) -> Forecasts:
        weights = rows.weights_of(np.arange(len(rows)))
        return Forecasts(self._timeline(rows, trained), origins, predicted, weights)

    def _timeline(self, rows: Dataset, trained: Dataset) -> Timeline:
        """Where dates repeat, each set of categories is a series of its own, such as a shop's."""
        days, members = rows.features[self.date].values, np.zeros(len(rows), dtype=np.intp)
        places = [j for j, column in enumerate(trained.features) if column.kind == "category"]
        if places and 2 * len(np.unique(trained.features[self.date].values)) <= len(trained):
            known, own = (
                hash_rows([identities(side.features[j]) for j in places])
                for side in (trained, rows)
            )
            known = np.unique(known)
            members = np.where(np.isin(own, known), np.searchsorted(known, own), len(known))
        return Timeline(days, members, rows.target.values)

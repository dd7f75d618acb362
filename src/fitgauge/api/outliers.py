"""Wild rows on their way through a fit: left out where that is allowed, and then reported."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.gap_codes import GapCodes, find_gap_codes, gap_code_notes, with_gaps
from fitgauge.data.leaving_out import long_without, other_rows, training_without, unsplit_without
from fitgauge.data.locating import Locator, in_memory
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import Split
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.report.report import Report
from fitgauge.report.sample import RowSample, sample_of
from fitgauge.validation.outliers.columns import most_left_out
from fitgauge.validation.outliers.finding import Finding, Outlier, as_looked_at, find
from fitgauge.validation.outliers.search import OutlierSearch
from fitgauge.validation.scoring import Tested, score
from fitgauge.validation.thresholds import DECIDING_SHARE, FORESEEN_ROWS, FORESEEN_SHARE, HIGH_R2
from fitgauge.verdict.warnings import outliers as wording

_NO_ROWS = np.arange(0)
_ONLY_NAMED = "Nothing was left out of the fit, so check for a slip."
_IN_TEST_TABLE = "The test score is given both with and without such rows."


class Fitted(NamedTuple):
    """What is asked of the judged model, and only if a row is named."""

    predict: Callable[[Dataset], Floats]
    # Some rows' positions in the table, and its errors on them: held out, where that can be had.
    errors: Callable[[], tuple[Integers, Floats]]
    # What keeping the slips costs it, if that can be known.
    cost: Callable[[], str | None] = lambda: None


@dataclass(frozen=True, eq=False, kw_only=True)
class WildRows:
    search: OutlierSearch
    # Whether the models are fitted without slips, and whether the verdict may overlook any.
    leaves_out: bool = False
    overlooks: bool = True
    separate: SplitData | None = None
    # Where the user will find a row of the table, and one of `separate`.
    locate: Locator = in_memory
    locate_test: Locator = in_memory
    # Those that were found in someone else's rows, and could only be warned of.
    unread_codes: GapCodes | None = None

    @classmethod
    def of_fit(cls, data: SplitData, settings: Settings, **known: Any) -> "WildRows":
        overlooks = settings.outliers == "auto"
        leaves_out = overlooks and not settings.textbook
        return cls(search=OutlierSearch(data), leaves_out=leaves_out, overlooks=overlooks, **known)

    @classmethod
    def of_others(cls, data: SplitData, separate: SplitData | None, **known: Any) -> "WildRows":
        """For someone else's model, which has been fitted to the rows as they are."""
        names = [(column.name, column.kind) for column in data.dataset.features]
        if separate:
            own = {(column.name, column.kind): column for column in separate.dataset.features}
            features = tuple(own[name] for name in names if name in own)
            narrowed = replace(separate.dataset, features=features)
            separate = SplitData(narrowed, separate.split) if len(features) == len(names) else None
        codes = find_gap_codes(data.dataset)
        if codes:
            data = _readable(data, codes)
            separate = separate and _readable(separate, codes)
        return cls(search=OutlierSearch(data), separate=separate, unread_codes=codes, **known)

    @cached_property
    def untrained(self) -> Integers:
        """The training rows that the tested model does without."""
        return self.search.in_training.slips if self.leaves_out else _NO_ROWS

    @cached_property
    def unfitted(self) -> Integers:
        """The rows that the model to use does without."""
        return self.search.in_table.slips if self.leaves_out else _NO_ROWS

    def training_data(self, settings: Settings) -> SplitData:
        data = self.search.data
        return training_without(data, self.untrained, settings) if len(self.untrained) else data

    @cached_property
    def final_data(self) -> SplitData | None:
        """The rows that the model to use is fitted to. None if no row is left out anywhere."""
        if not (len(self.untrained) or len(self.unfitted)):
            return None
        return unsplit_without(self.search.data, self.unfitted)

    def tame_test(
        self, tested: Tested, data: SplitData, predict: Callable[[Dataset], Floats]
    ) -> Tested | None:
        """The scores on the test rows of `data` that are not wild. None if that is all of them."""
        wild = (self._in_test_table if self.separate else self.search.in_table).may_be_wrong
        if not len(wild):
            return None
        if data.chunks:
            tame = score(predict, long_without(data, wild))
            return tame if tame and tame.scores.rows < tested.scores.rows else None
        kept = np.flatnonzero(~np.isin(tested.rows.table_rows, wild))
        if len(kept) in (0, len(tested.rows)):
            return None
        rows, errors = tested.rows.take(kept), tested.errors[kept]
        scores = Scores.of_rows(rows.target.values + errors, rows.target.values, rows.weight_values)
        return Tested.of(scores, rows, errors, None)

    @cached_property
    def can_be_overlooked(self) -> bool:
        """Whether the verdict may rest on the other rows: all are slips, and none was learned."""
        found = (*self.search.in_table.outliers, *self._in_test_table.outliers)
        are_slips = all(outlier.reading in ("slip", "lone") for outlier in found)
        were_learned = len(self.search.in_training.may_be_wrong) and not self.leaves_out
        return self.overlooks and are_slips and not were_learned

    def reported(self, report: Report, fit: Fitted) -> Report:
        """With the rows named, and a verdict that takes them into account."""
        table, separate = self._unforeseen(fit), self._in_test_table
        if not (table.outliers or separate.outliers):
            report = replace(report, test_without_outliers=None)
            if not self.unread_codes:
                return report
        unfitted = set(self.unfitted.tolist())
        own = [replace(outlier, left_out=outlier.row in unfitted) for outlier in table.outliers]
        fate = wording.left_out(len(unfitted)) if self.leaves_out else fit.cost() or _ONLY_NAMED
        notes = (
            *gap_code_notes(self.unread_codes or {}, are_read=False),
            *wording.outlier_notes(table, self.locate, fate),
            *wording.about_restored(self._restored),
            *wording.outlier_notes(separate, self.locate_test, _IN_TEST_TABLE),
        )
        kept, verdict = [outlier for outlier in own if not outlier.left_out], report.verdict
        if self._casts_doubt(report, kept, fit):
            verdict, report = wording.in_doubt(kept), replace(report, remedy=None)
        elif report.test and (tame := report.test_without_outliers):
            verdict = wording.with_basis(verdict, report.test, tame, not self.can_be_overlooked)
        return replace(
            report,
            verdict=verdict,
            notes=(*notes, *report.notes),
            outliers=(*sorted(own, key=lambda outlier: outlier.row), *separate.outliers),
            outlier_sample=self._sample(table, fit.predict),
        )

    def _unforeseen(self, fit: Fitted) -> Finding:
        """Without a pattern that the model predicts while held out, as a calendar does weekends."""
        table = self.search.in_table
        if len(table.outliers) < FORESEEN_ROWS or len(self.unfitted):
            return table
        errors, misses = dict(zip(*fit.errors(), strict=True)), {}
        for outlier in table.outliers:
            if outlier.expected is not None and outlier.row in errors:
                misses[outlier.row] = abs(errors[outlier.row] / (outlier.value - outlier.expected))
        if len(misses) < FORESEEN_ROWS or np.quantile([*misses.values()], 0.75) > FORESEEN_SHARE:
            return table
        # Rows that were never held out, such as a forecast's first, go with the rest.
        stay = [o.expected is None or misses.get(o.row, 0) > 0.5 for o in table.outliers]
        return table.only(np.flatnonzero(stay).tolist())

    def _casts_doubt(self, report: Report, kept: list[Outlier], fit: Fitted) -> bool:
        """Neither the model nor the features are to blame for what a few wrong rows explain."""
        kind, readings = report.verdict.kind, {outlier.reading for outlier in kept}
        is_low = kind in ("data-limited", "inconclusive")
        if is_low and self.unread_codes:
            return True
        if not kept or (readings == {"slip"} and self.can_be_overlooked):
            return False
        if kind == "good":  # Its R² may come from the wild rows alone.
            tame = report.test_without_outliers
            at_stake = tame is not None and tame.r2 < HIGH_R2
        else:
            at_stake = is_low or readings == {"slip"}
        at_stake |= self._restored > 0
        return at_stake and self._share_of_error(kept, fit) > DECIDING_SHARE

    def _share_of_error(self, kept: list[Outlier], fit: Fitted) -> float:
        rows = _with_all_columns(self.search.in_table, self.search.data)
        places, errors = fit.errors()
        is_wild = np.isin(places, [outlier.row for outlier in kept])
        unscored = np.isin(rows.table_rows, np.setdiff1d([o.row for o in kept], places))
        own = np.append(errors[is_wild], (fit.predict(rows) - rows.target.values)[unscored])
        if is_wild.all():
            return 0.0
        stats = self.search.data.stats
        others = stats.train.target.rows + stats.test.target.rows - len(own)
        # A flexible model bends to wild rows, and passes their errors on to its other rows.
        misses = (o.value - o.expected for o in kept if o.expected is not None)
        wild = max(math.hypot(*own), math.hypot(*misses))
        rest = root_mean_square(errors[~is_wild]) * math.sqrt(others)
        return (wild / math.hypot(wild, rest)) ** 2 if wild else 0.0

    @cached_property
    def _in_test_table(self) -> Finding:
        return self.search.in_test_table(self.separate) if self.separate else Finding()

    @property
    def _restored(self) -> int:
        """How many rows passed for slips until the test rows showed more like them."""
        return len(np.setdiff1d(self.untrained, self.unfitted))

    def _sample(self, table: Finding, predict: Callable[[Dataset], Floats]) -> RowSample | None:
        sides = (table, self.search.data), (self._in_test_table, self.separate)
        parts = [_with_all_columns(found, data) for found, data in sides if found.rows and data]
        if not parts:
            return None
        predicted = np.concatenate(list(map(predict, parts)))
        bare = [Dataset(features=rows.features, target=rows.target) for rows in parts]
        return sample_of(join_datasets(bare), predicted)


def without_slips(rows: Dataset, forward: bool) -> Dataset:
    """For a few rows that are all to be trained on."""
    slips = find(as_looked_at(rows, forward), most_left_out(len(rows)))[0].slips
    return other_rows(rows, slips) if len(slips) else rows


def _with_all_columns(finding: Finding, data: SplitData) -> Dataset:
    """Someone else's model needs the rows as they were given."""
    if data.chunks and finding.rows:
        return finding.rows
    named = [outlier.row for outlier in finding.outliers]
    return data.dataset.take(np.flatnonzero(np.isin(data.dataset.table_rows, named)))


def _readable(data: SplitData, codes: GapCodes) -> SplitData:
    """With the codes as gaps, and without the rows that then have no target."""
    rows = with_gaps(data.dataset, codes)
    known = ~np.isnan(rows.target.values)
    places = np.cumsum(known) - 1
    train, test = (places[side[known[side]]] for side in (data.split.train, data.split.test))
    split = Split(train=train, test=test, bounds=(0, len(train)), forward=data.split.forward)
    return SplitData(rows.take(np.flatnonzero(known)), split)

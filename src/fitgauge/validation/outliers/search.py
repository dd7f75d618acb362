"""The wild rows of a split table: first of its training rows alone, and then of all of them.

A look takes a sample of a larger table. One pass then shortlists the rows that are unlike that
sample's, and a second look takes those too.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import Split
from fitgauge.validation.outliers.columns import most_left_out
from fitgauge.validation.outliers.finding import Finding, as_looked_at, find, joined
from fitgauge.validation.outliers.look import Look

Side: TypeAlias = Literal["train", "test"]
_SAMPLE_ROWS, _SHORTLIST_ROWS = 2000, 20_000
# More rows get their pass only if the sample has wild rows, or a column reaches far beyond it.
_CHEAP_PASS = 1 << 15
# A shortlist is looked at among this many times as many other rows.
_DILUTION = 3


class _Shortlist(NamedTuple):
    rows: Dataset
    strangeness: Floats


@dataclass(frozen=True, eq=False)
class OutlierSearch:
    data: SplitData

    @cached_property
    def in_training(self) -> Finding:
        """Owes nothing to the test rows."""
        finding, _ = self._first
        if len(self._sample) == self.data.stats.train.target.rows:
            return finding
        if strange := self._shortlist(self.data, "train"):
            return self._among(self.data.split.train, strange, self._is_followed)
        return finding

    @cached_property
    def in_table(self) -> Finding:
        trained = self.in_training
        if not (strange := self._shortlist(self.data, "test")):
            return trained
        strange = joined(trained.rows, strange) if trained.rows else strange
        return self._among(np.arange(len(self.data.dataset)), strange).with_others_of(trained)

    def in_test_table(self, separate: SplitData) -> Finding:
        """For a table of test rows, with the same features."""
        if not (strange := self._shortlist(separate, "test")):
            return Finding()
        # Numbered on from the training table's last row, for as long as they are among its rows.
        offset = int(self.data.dataset.table_rows.max()) + 1
        strange = replace(strange, positions=strange.row_numbers + offset, order=None)
        others = self._some_of(self.data.split.train, len(strange))
        most = self._most + most_left_out(separate.stats.test.target.rows)
        found, _ = find(joined(others, strange), most)
        found = found.only([i for i, o in enumerate(found.outliers) if o.row >= offset])
        own = (replace(o, row=o.row - offset, in_test_table=True) for o in found.outliers)
        return replace(found, outliers=tuple(own))

    @cached_property
    def _sample(self) -> Dataset:
        return self._some_of(self.data.split.train)

    @cached_property
    def _first(self) -> tuple[Finding, Look | None]:
        return find(self._sample, self._most, self._is_followed)

    @property
    def _most(self) -> int:
        stats = self.data.stats
        return most_left_out(stats.train.target.rows + stats.test.target.rows)

    @property
    def _is_followed(self) -> bool:
        return self.data.split.forward and bool(self.data.stats.test.target.rows)

    @property
    def _room(self) -> int:
        """On a shortlist. A table in memory can be looked at whole."""
        rows = len(self.data.split.train)
        return min(_SHORTLIST_ROWS, rows // _DILUTION) if self.data.chunks else _SHORTLIST_ROWS

    def _some_of(self, rows: Integers, shortlisted: int = 0) -> Dataset:
        picked = evenly_spread(len(rows), max(_SAMPLE_ROWS, _DILUTION * shortlisted))
        return as_looked_at(self.data.dataset.take(np.sort(rows[picked])), self.data.split.forward)

    def _among(self, rows: Integers, strange: Dataset, is_followed: bool = False) -> Finding:
        both = joined(self._some_of(rows, len(strange)), strange)
        both = both.take(np.unique(both.row_numbers, return_index=True)[1])
        # A shortlist that is full of wild rows has missed others.
        return find(both, min(self._most, self._room - 1), is_followed)[0]

    def _shortlist(self, data: SplitData, side: Side) -> Dataset | None:
        finding, look = self._first
        count = getattr(data.stats, side).target.rows
        if look is None or not count:
            return None
        if count > _CHEAP_PASS and not (finding.outliers or self._reaches_further(data, side)):
            return None
        room, forward = self._room, data.split.forward

        def of_chunk(chunk: Dataset, split: Split) -> _Shortlist:
            rows = chunk.take(getattr(split, side))
            strangeness = look.strangeness(as_looked_at(replace(rows, clocks=())))
            return _strangest(_Shortlist(as_looked_at(rows, forward), strangeness), room)

        def merge(first: _Shortlist, later: _Shortlist) -> _Shortlist:
            both = np.append(first.strangeness, later.strangeness)
            return _strangest(_Shortlist(joined(first.rows, later.rows), both), room)

        strange = data.reduce(of_chunk, merge, "Looking for wild rows").rows
        return strange if len(strange) else None

    def _reaches_further(self, data: SplitData, side: Side) -> bool:
        """Whether some column goes beyond the sample's values by more than their range."""
        stats, sample = getattr(data.stats, side), self._sample
        ends = [*((profile.low, profile.high) for profile in stats.profiles), stats.target_ends]
        columns = (*sample.features[: len(stats.profiles)], sample.target)
        for column, (low, high) in zip(columns, ends, strict=True):
            if column.kind != "category" and len(values := column.present()):
                least, most = values.min(), values.max()
                if max(least - low, high - most) > most - least:
                    return True
        return False


def _strangest(rows: _Shortlist, room: int) -> _Shortlist:
    places = np.flatnonzero(rows.strangeness > 1)
    places = places[np.argsort(-rows.strangeness[places], kind="stable")[:room]]
    return _Shortlist(rows.rows.take(places), rows.strangeness[places])

"""A table that is typed and split, and can be passed over whether or not it fits in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.split import Split
from fitgauge.data.splits.stats import SplitStats
from fitgauge.runtime.threads import Result


@dataclass(frozen=True, eq=False)
class SplitData:
    # Every row, or for a long table an even sample. Whatever needs only a look at rows uses this.
    dataset: Dataset
    split: Split
    # For a long table: all its rows, and how to split any chunk of them.
    chunks: Chunks | None = None
    deal: Callable[[Dataset], Split] | None = None

    def reduce(
        self,
        function: Callable[[Dataset, Split], Result | None],
        merge: Callable[[Result, Result], Result],
        doing: str,
    ) -> Result:
        """One pass over all the rows."""
        if self.chunks and (deal := self.deal):
            return self.chunks.reduce(lambda chunk: function(chunk, deal(chunk)), merge, doing)
        result = function(self.dataset, self.split)
        assert result is not None  # Nobody asks about a side that has no rows.
        return result

    @cached_property
    def stats(self) -> SplitStats:
        return self.reduce(SplitStats.of, SplitStats.merge, "Profiling")


def all_for_testing(dataset: Dataset) -> Split:
    return Split(train=np.arange(0), test=np.arange(len(dataset)), bounds=(0, 0))

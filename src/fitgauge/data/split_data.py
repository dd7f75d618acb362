"""A table that is typed and split, and can be passed over whether or not it fits in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.split import Split, all_for_testing, all_for_training
from fitgauge.data.splits.stats import SplitStats
from fitgauge.runtime.threads import Result


@dataclass(frozen=True, eq=False)
class SplitData:
    # Every row, or for a long table an even sample. Whatever needs only a look at rows uses this.
    dataset: Dataset
    split: Split
    # For a long table: all its rows, and how to split any chunk of them.
    chunks: Chunks | None = None
    splitter: Callable[[Dataset], Split] | None = None
    # Spares a pass, where the statistics follow from others.
    known_stats: SplitStats | None = None

    def reduce(
        self,
        function: Callable[[Dataset, Split], Result | None],
        merge: Callable[[Result, Result], Result],
        doing: str,
    ) -> Result:
        """One pass over all the rows."""
        if self.chunks and (splitter := self.splitter):
            return self.chunks.reduce(lambda chunk: function(chunk, splitter(chunk)), merge, doing)
        result = function(self.dataset, self.split)
        assert result is not None  # Nobody asks about a side that has no rows.
        return result

    @cached_property
    def stats(self) -> SplitStats:
        return self.known_stats or self.reduce(SplitStats.of, SplitStats.merge, "Profiling")

    def unsplit(self) -> "SplitData":
        """With every row for training, in one part."""
        whole = for_training(self.dataset, self.chunks)
        return replace(whole, known_stats=self.stats.unsplit())

    def then(self, step: Callable[[Dataset], Dataset]) -> "SplitData":
        """With a change to every chunk that leaves its rows in place."""
        chunks = self.chunks and self.chunks.then(step)
        return SplitData(step(self.dataset), self.split, chunks, self.splitter)


def for_training(dataset: Dataset, chunks: Chunks | None = None) -> SplitData:
    return _one_sided(all_for_training, dataset, chunks)


def for_testing(dataset: Dataset, chunks: Chunks | None = None) -> SplitData:
    return _one_sided(all_for_testing, dataset, chunks)


def _one_sided(side: Callable[[int], Split], dataset: Dataset, chunks: Chunks | None) -> SplitData:
    return SplitData(dataset, side(len(dataset)), chunks, lambda chunk: side(len(chunk)))

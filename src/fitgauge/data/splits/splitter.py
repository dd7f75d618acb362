"""Splitting a long table: ranks as for any table, cut where a sample and one pass say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.splits import split as plan
from fitgauge.data.splits.copies import Repeats
from fitgauge.data.splits.exact_cut import Window, find_cut
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.ranks import Ranker, Ranks, Shuffle, by_latest_row, times
from fitgauge.notes import Note
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.source import piece_rows

MOST_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits any chunk of the table."""

    rank: Ranker
    # Where each part after the first begins, and then the test rows if there are any.
    cuts: Ranks
    # The split's settings, without rows.
    pattern: plan.Split

    def __call__(self, chunk: Dataset) -> plan.Split:
        order, ends = plan.by_part(self.rank(chunk), self.cuts)
        bounds = (0, *ends[: len(self.pattern.bounds) - 1])
        return replace(
            self.pattern, train=order[: bounds[-1]], test=order[bounds[-1] :], bounds=bounds
        )


def deal_long(
    chunks: Chunks,
    sample: Dataset,
    rows: int,
    repeats: Repeats,
    compared: Sequence[str],
    settings: Settings,
) -> Splitter:
    """`rows` counts the usable rows. `repeats` is of the `compared` features and the target."""
    forward = plan.is_forward(sample, settings)
    # In file order nothing can bring far-apart copies together; groups bring their own.
    share = 1.0 if sample.group or (forward and not sample.order) else repeats.distinct_share
    rank: Ranker = Shuffle(plan.seed(settings), compared if share < 1 else None)
    if forward:
        rank = by_latest_row(chunks) if sample.group else times

    def over_ranks(collect: Callable[[Ranks, Integers], Window]) -> Window:
        if isinstance(rank, Shuffle) and share == 1 and not sample.group and rows == chunks.rows:
            return _without_reading(collect, rows, rank.seed)
        return chunks.reduce(lambda c: collect(rank(c), c.row_numbers), Window.merge, "Splitting")

    ordered, test_cut = np.sort(rank(sample)), []
    if (wanted := plan.wanted_training_rows(rows, settings.test_size)) < rows:
        if (cut := find_cut(over_ranks, ordered, rows, wanted)) is None:
            raise plan.inseparable(sample)
        ordered, test_cut = ordered[: np.searchsorted(ordered, cut)], [cut]
    cuts = plan.fold_cuts(ordered, min(settings.folds, MOST_FOLDS), forward)
    notes = [plan.copies_note(f"about {round(rows * (1 - share)):,} rows")] if share < 1 else []
    return Splitter(
        rank,
        np.array([*ordered[cuts], *test_cut], dtype=ordered.dtype),
        _pattern(cuts, forward, share, notes),
    )


def _pattern(cuts: list[int], forward: bool, share: float, notes: list[Note]) -> plan.Split:
    return plan.Split(
        train=np.arange(0),
        test=np.arange(0),
        bounds=(0,) * (len(cuts) + 2),
        first_fold=int(forward or not cuts),
        forward=forward,
        distinct_share=share,
        notes=tuple(notes),
    )


def _without_reading(collect: Callable[[Ranks, Integers], Window], rows: int, seed: int) -> Window:
    """Where every row is used and ranked by its position, the table is not needed."""

    def of_block(start: int) -> Window:
        positions = np.arange(start, min(start + piece_rows(1), rows))
        return collect(hash_keys(positions, seed), positions)

    return reduce(Window.merge, map_in_order(of_block, range(0, rows, piece_rows(1))))

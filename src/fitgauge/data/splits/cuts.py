"""Cutting sorted ranks into parts, at places that part no rows of equal rank."""

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.splits.ranks import Ranks
from fitgauge.data.splits.shuffled import count_test_rows, fold_bounds
from fitgauge.errors import FitgaugeError, counted

FEWEST_TRAINING_ROWS = 3


def wanted_training_rows(rows: int, test_size: float) -> int:
    wanted = rows - count_test_rows(test_size, rows)
    if test_size < 1 and wanted < FEWEST_TRAINING_ROWS:
        return rows
    if wanted < 1:
        raise FitgaugeError(
            f"A test size of {test_size:,} leaves none of the {counted(rows, 'usable row')} to "
            "train on. Lower it."
        )
    return wanted


def free_positions(ordered: Ranks) -> Integers:
    """The positions in rank order at which a cut parts no rows that belong together."""
    return np.flatnonzero(ordered[1:] != ordered[:-1]) + 1


def fold_cuts(ordered: Ranks, folds: int, forward: bool) -> list[int]:
    """Where in the training rows' sorted ranks each part after the first begins."""
    free, rows = free_positions(ordered), len(ordered)
    folds = min(folds, len(free) + (not forward)) * (rows >= FEWEST_TRAINING_ROWS)
    if not forward:
        return nearest(free, list(fold_bounds(rows, folds)[1:-1])) if folds > 1 else []
    # The first half always trains, so that each fold's model is near the final one in size.
    lead = max(min(rows // 2, rows - folds), 2)
    starts = fold_bounds(rows - lead, min(folds, rows - lead))[:-1] if folds else ()
    return nearest(free, [lead + start for start in starts]) if starts else []


def nearest(free: Integers, wanted: list[int]) -> list[int]:
    """A different free position for each wanted one, in order, and as near to it as can be."""
    after = np.minimum(np.searchsorted(free, wanted), len(free) - 1)
    before = np.maximum(after - 1, 0)
    chosen = np.where(wanted - free[before] <= free[after] - wanted, before, after)
    steps = np.arange(len(wanted))
    chosen = np.minimum(np.maximum.accumulate(chosen - steps), len(free) - len(wanted)) + steps
    cuts: list[int] = free[chosen].tolist()
    return cuts


def by_part(ranks: Ranks, cuts: Ranks) -> tuple[Integers, list[int]]:
    """Row numbers, part by part and rising within a part, and where each part ends."""
    if len(cuts) > 32:
        parts = np.searchsorted(cuts, ranks, side="right")
        ends = np.cumsum(np.bincount(parts, minlength=len(cuts) + 1)).tolist()
        return np.argsort(parts, kind="stable"), ends
    parts, ends = np.zeros(len(ranks), dtype=np.uint8), []
    for cut in cuts:
        parts += (later := ranks >= cut).view(np.uint8)
        ends.append(len(ranks) - int(np.count_nonzero(later)))
    return np.argsort(parts, kind="stable"), [*ends, len(ranks)]

"""How `fit` splits rows: each gets a rank, and the ranks are cut at their quantiles.

A rank is a seeded hash, or a time. Rows that must stay together share one, so no cut parts them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.splits.copies import find_originals
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.shuffled import count_test_rows, fold_bounds, generator
from fitgauge.errors import FitgaugeError, counted, quoted
from fitgauge.notes import Note
from fitgauge.tables.column import Column

_FEWEST_TRAINING_ROWS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """`train` is in parts, which begin at `bounds`; see `least_squares.rows.Rows`."""

    train: Integers
    test: Integers
    bounds: tuple[int, ...]
    first_fold: int = 1
    forward: bool = False
    leave_one_out: bool = False
    distinct_share: float = 1.0
    notes: tuple[Note, ...] = ()

    @property
    def folds(self) -> int:
        return len(self.train) if self.leave_one_out else len(self.bounds) - 1 - self.first_fold

    @property
    def validated(self) -> Integers:
        return self.train[0 if self.leave_one_out else self.bounds[self.first_fold] :]

    def without_folds(self) -> "Split":
        return Split(train=self.train, test=self.test, bounds=(0, len(self.train)))


def no_split(rows: int) -> Split:
    return Split(train=np.arange(rows), test=np.arange(0), bounds=(0, rows))


def split_rows(dataset: Dataset, settings: Settings) -> Split:
    rows, forward = len(dataset), is_forward(dataset, settings)
    units, notes = _units(dataset, settings)
    ranks = _ranks(dataset, units, settings, forward)
    ordered = np.sort(ranks)

    trained = wanted_training_rows(rows, settings.test_size)
    if trained < rows:
        if not len(free := _free_positions(ordered)):
            raise inseparable(dataset)
        trained = _nearest(free, [trained])[0]
    elif settings.test_size:
        notes.append(Note("no_test_rows", "There are too few rows to keep any for a test."))
    one_each = not forward and _FEWEST_TRAINING_ROWS <= trained <= settings.folds
    one_each = one_each and len(_free_positions(ordered[:trained])) == trained - 1
    cuts = [] if one_each else fold_cuts(ordered[:trained], settings.folds, forward)

    order, _ = by_part(ranks, ordered[[cut for cut in (*cuts, trained) if cut < rows]])
    return Split(
        train=order[:trained],
        test=order[trained:],
        bounds=(0, *cuts, trained),
        first_fold=int(forward or not cuts),
        forward=forward,
        leave_one_out=one_each,
        distinct_share=_distinct_share(None if dataset.group else units, order[:trained]),
        notes=tuple(notes),
    )


def is_forward(dataset: Dataset, settings: Settings) -> bool:
    return dataset.order is not None or not settings.shuffle


def seed(settings: Settings) -> int:
    return int(generator(settings.random_state).randint(1 << 31))


def wanted_training_rows(rows: int, test_size: float) -> int:
    wanted = rows - count_test_rows(test_size, rows)
    if test_size < 1 and wanted < _FEWEST_TRAINING_ROWS:
        return rows
    if wanted < 1:
        raise FitgaugeError(
            f"A test size of {test_size:,} leaves none of the {counted(rows, 'usable row')} to "
            "train on. Lower it."
        )
    return wanted


def inseparable(dataset: Dataset) -> FitgaugeError:
    name = (dataset.group or dataset.order or dataset.target).name
    return FitgaugeError(
        f"Every row has the same {quoted(name)}, so none can be kept apart for a test. "
        "Choose another column to group or order by."
    )


def compared_features(dataset: Dataset, settings: Settings) -> Sequence[Column]:
    """A row counter makes every row look new. In an ordered split, though, it is the time."""
    forward = is_forward(dataset, settings)
    return [
        c for c in dataset.features if forward or not _counts_rows(c.values)
    ] or dataset.features


def copies_note(rows: str) -> Note:
    message = f"Found {rows} copied from an earlier one. Copies stay on one side of every split."
    return Note("copied_rows", message)


def _free_positions(ordered: NDArray[Any]) -> Integers:
    """The positions in rank order at which a cut parts no rows that belong together."""
    return np.flatnonzero(ordered[1:] != ordered[:-1]) + 1


def fold_cuts(ordered: NDArray[Any], folds: int, forward: bool) -> list[int]:
    """Where in the training rows' sorted ranks each part after the first begins."""
    free, rows = _free_positions(ordered), len(ordered)
    folds = min(folds, len(free) + (not forward)) * (rows >= _FEWEST_TRAINING_ROWS)
    if not forward:
        return _nearest(free, list(fold_bounds(rows, folds)[1:-1])) if folds > 1 else []
    # The first half always trains, so that each fold's model is near the final one in size.
    lead = max(min(rows // 2, rows - folds), 2)
    starts = fold_bounds(rows - lead, min(folds, rows - lead))[:-1] if folds else ()
    return _nearest(free, [lead + start for start in starts]) if starts else []


def _units(dataset: Dataset, settings: Settings) -> tuple[Integers | None, list[Note]]:
    """For each row, the first row that it must stay with; None if every row stands alone."""
    columns = [*compared_features(dataset, settings), dataset.order, dataset.target]
    contents = [column.values for column in columns if column]
    if dataset.group:
        groups = dataset.group.values
        _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
        units, ungrouped = firsts[inverse], np.flatnonzero(np.isnan(groups))
        if len(ungrouped):
            originals = find_originals([values[ungrouped] for values in contents])
            units[ungrouped] = ungrouped if originals is None else ungrouped[originals]
        return units, []
    originals = find_originals(contents)
    if originals is None:
        return None, []
    copies = counted(int(np.count_nonzero(originals != np.arange(len(dataset)))), "row")
    return originals, [copies_note(copies)]


def _counts_rows(values: Floats) -> bool:
    return bool(values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all())


def _distinct_share(originals: Integers | None, rows: Integers) -> float:
    return 1.0 if originals is None else float(np.mean(originals[rows] == rows))


def _ranks(
    dataset: Dataset, units: Integers | None, settings: Settings, forward: bool
) -> NDArray[Any]:
    positions = np.arange(len(dataset))
    if not forward:
        return hash_keys(positions if units is None else units, seed(settings))
    times = dataset.order.values if dataset.order else positions
    if units is None:
        return times
    if not dataset.group:
        return times[units]
    # Groups go in order of their last row, and then of their first appearance.
    latest = np.full(len(dataset), -np.inf)
    np.maximum.at(latest, units, times)
    return np.argsort(np.argsort(latest, kind="stable"))[units]


def _nearest(free: Integers, wanted: list[int]) -> list[int]:
    """A different free position for each wanted one, in order, and as near to it as can be."""
    after = np.minimum(np.searchsorted(free, wanted), len(free) - 1)
    before = np.maximum(after - 1, 0)
    chosen = np.where(wanted - free[before] <= free[after] - wanted, before, after)
    steps = np.arange(len(wanted))
    chosen = np.minimum(np.maximum.accumulate(chosen - steps), len(free) - len(wanted)) + steps
    cuts: list[int] = free[chosen].tolist()
    return cuts


def by_part(ranks: NDArray[Any], cuts: NDArray[Any]) -> tuple[Integers, list[int]]:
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


def split_note(split: Split, dataset: Dataset, settings: Settings, train: int, test: int) -> Note:
    if dataset.order:
        how = f"ordered by {quoted(dataset.order.name)}"
    elif split.forward:
        how = "kept in their order"
    else:
        seeded = isinstance(settings.random_state, int | np.integer)
        how = f"shuffled (seed {settings.random_state})" if seeded else "shuffled"
    if dataset.group:
        how += f", each {quoted(dataset.group.name)} whole"
    training = f"{train:,} to train"
    if split.folds:
        training += f" in {counted(split.folds, 'forward fold' if split.forward else 'fold')}"
    testing = f", {'the last ' * split.forward}{test:,} to test" if test else ""
    return Note("split", f"Rows were {how}: {'all ' * (not test)}{training}{testing}.")

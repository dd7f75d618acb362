"""One splitter for every table: rank the rows, and cut the ranks at their quantiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.copies import Repeats, distinct_share
from fitgauge.data.splits.cuts import (
    FEWEST_TRAINING_ROWS,
    by_part,
    fold_cuts,
    free_positions,
    nearest,
    wanted_training_rows,
)
from fitgauge.data.splits.exact_cut import Window, find_cut
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.levels import MeasuredLevels, find_levels, may_have_levels
from fitgauge.data.splits.ranks import (
    Ranker,
    Ranks,
    choose_ranker,
    compared_features,
    contents,
    is_forward,
)
from fitgauge.data.splits.shuffled import generator
from fitgauge.data.splits.split import Split, all_for_training
from fitgauge.errors import FitgaugeError, counted, quoted
from fitgauge.notes import Note
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.joining import identities
from fitgauge.tables.source import piece_rows

_TEST_SHARE, _FOLDS, _MOST_FOLDS = 0.2, 5, 1000
# With fewer rows, a test of a fifth of them says little, and random folds move the verdict.
SMALL_TABLE = 100
# Such a table is tested by nested cross-validation, in at most this many folds.
OUTER_FOLDS = 10
# Enough to break any tie in the target.
_SORTED_FEATURES = 20


@dataclass(frozen=True, eq=False)
class LongTable:
    """What a sample cannot tell of a long table. `rows` counts the usable ones."""

    chunks: Chunks
    rows: int
    # The features that copies agree on, and how often rows repeat in those and the target.
    compared: Sequence[str]
    repeats: Repeats


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits any chunk of the table."""

    rank: Ranker
    # Where each part after the first begins, and then the test rows if there are any.
    cuts: Ranks
    # The split's settings, without rows.
    pattern: Split
    has_units: bool
    is_long: bool
    levels: MeasuredLevels | None = None

    def __call__(self, chunk: Dataset) -> Split:
        ranks = self.rank(chunk)
        order, ends = by_part(ranks, self.cuts)
        bounds = (0, *ends[: len(self.pattern.bounds) - 1])
        train, test = order[: bounds[-1]], order[bounds[-1] :]
        units = ranks if self.has_units else None
        split = replace(self.pattern, train=train, test=test, bounds=bounds, units=units)
        if self.levels is None:
            return split
        numbers = self.levels.numbers(chunk)
        positions = chunk.row_numbers[train] if self.is_long else None
        folds = self.levels.folds(numbers[train], chunk.target.values[train], positions)
        split = split.with_parts([train[folds == fold] for fold in range(self.levels.fold_count)])
        return replace(split, units=numbers, levels=len(self.levels.known))


def split_table(sample: Dataset, settings: Settings, long: LongTable | None = None) -> SplitData:
    """`sample` is all the rows, unless the table is `long`."""
    forward, rows = is_forward(sample, settings), long.rows if long else len(sample)
    compared = long.compared if long else compared_features(sample, settings)
    share = long.repeats.distinct_share if long else distinct_share(contents(sample, compared))
    seed = 0 if forward else int(generator(settings.random_state).randint(1 << 31))
    chunks = long.chunks if long else None
    rank = choose_ranker(sample, chunks, compared if share < 1 else None, None if forward else seed)
    ordered, test_cut, notes = np.sort(rank(sample)), [], []
    has_units = share < 1 or sample.group is not None
    if share < 1 and not sample.group:
        notes.append(_copies_note(round(rows * (1 - share)), is_exact=long is None))

    test_size = settings.test_size
    if test_size is None:
        test_size = _TEST_SHARE if forward or rows >= SMALL_TABLE else 0
    if (wanted := wanted_training_rows(rows, test_size)) < rows:
        goes_by_position = not (forward or has_units)
        test_cut = [_test_cut(ordered, wanted, rank, long, seed if goes_by_position else None)]
        if test_cut[0] is None:
            raise _inseparable(sample)
        ordered = ordered[: np.searchsorted(ordered, test_cut[0])]
    elif test_size:
        notes.append(Note("no_test_rows", "There are too few rows to keep any for a test."))

    folds = settings.folds or _FOLDS
    is_small = settings.folds is None and len(ordered) < SMALL_TABLE
    one_each = not (forward or long) and (is_small or folds >= len(ordered))
    cuts = [] if one_each else fold_cuts(ordered, min(folds, _MOST_FOLDS), forward)
    pattern = replace(
        all_for_training(0),
        bounds=(0,) * (len(cuts) + 2),
        first_fold=int(forward or not cuts),
        forward=forward,
        distinct_share=1.0 if sample.group else share,
        notes=tuple(notes),
    )
    cut_ranks = np.array([*ordered[cuts], *test_cut], ordered.dtype)
    splitter = Splitter(rank, cut_ranks, pattern, has_units, is_long=long is not None)
    split = splitter(sample)
    may_go_by_level = not (settings.folds or forward or has_units) and may_have_levels(sample)
    if may_go_by_level and (levels := find_levels(sample.take(split.train))):
        splitter = replace(splitter, levels=levels)
        split = splitter(sample)
    elif one_each:
        split = _leaving_one_out(sample, split)
    return SplitData(sample, split, chunks, splitter if long else None)


def _leaving_one_out(dataset: Dataset, split: Split) -> Split:
    """A fold for each row or unit, in an order that neither the seed nor the file decides.

    The order is the target's, so folds that are joined by dealing them out are all alike.
    """
    train = split.train
    if len(train) < FEWEST_TRAINING_ROWS:
        return split
    columns = [*dataset.features[:_SORTED_FEATURES], dataset.target]
    train = train[np.lexsort([identities(column)[train] for column in columns])]
    if split.units is None:
        return replace(split, train=train, bounds=(0, len(train)), leave_one_out=True)
    _, firsts, members = np.unique(split.units[train], return_index=True, return_inverse=True)
    parts = [train[members == unit] for unit in np.argsort(firsts)]
    return split.with_parts(parts).in_folds(_MOST_FOLDS) if len(parts) > 1 else split


def _test_cut(
    ordered: Ranks, wanted: int, rank: Ranker, long: LongTable | None, seed: int | None
) -> Any:
    """The rank of the first test row. With a `seed`, ranks are hashes of positions alone."""
    if long is None:
        free = free_positions(ordered)
        return ordered[nearest(free, [wanted])[0]] if len(free) else None

    def over_ranks(collect: Callable[[Ranks, Integers], Window]) -> Window:
        if seed is not None and long.rows == long.chunks.rows:
            return _without_reading(collect, long.rows, seed)
        return long.chunks.reduce(
            lambda chunk: collect(rank(chunk), chunk.row_numbers), Window.merge, "Splitting"
        )

    return find_cut(over_ranks, ordered, long.rows, wanted)


def _without_reading(collect: Callable[[Ranks, Integers], Window], rows: int, seed: int) -> Window:
    """Where every row is used and ranked by its position, the table is not needed."""

    def of_block(start: int) -> Window:
        positions = np.arange(start, min(start + piece_rows(1), rows))
        return collect(hash_keys(positions, seed), positions)

    return reduce(Window.merge, map_in_order(of_block, range(0, rows, piece_rows(1))))


def _copies_note(copies: int, is_exact: bool) -> Note:
    rows = "about " * (not is_exact) + counted(copies, "row")
    message = f"Found {rows} copied from an earlier one. Copies stay on one side of every split."
    return Note("copied_rows", message)


def _inseparable(dataset: Dataset) -> FitgaugeError:
    name = (dataset.group or dataset.order or dataset.target).name
    return FitgaugeError(
        f"Every row has the same {quoted(name)}, so none can be kept apart for a test. "
        "Choose another column to group or order by."
    )


def split_note(data: SplitData, settings: Settings) -> Note:
    dataset, split = data.dataset, data.split
    train, test = data.stats.train.target.rows, data.stats.test.target.rows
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
    if split.levels:
        training += f" of whole levels ({split.levels:,} in all)"
    if settings.test_size is None and not (test or split.forward) and split.folds > 1:
        outer = min(split.folds, OUTER_FOLDS)
        unit = quoted(dataset.group.name) if dataset.group else "row"
        left_out = "level" if split.levels else unit
        return Note(
            "split",
            f"With only {train:,} rows, none were kept back. Validation leaves out each {left_out} "
            f"in turn, and the test repeats the whole fit in {outer} outer folds.",
        )
    testing = f", {'the last ' * split.forward}{test:,} to test" if test else ""
    return Note("split", f"Rows were {how}: {'all ' * (not test)}{training}{testing}.")

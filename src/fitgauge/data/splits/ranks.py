"""A rank for each row: a seeded hash, or a time. It is the same in any chunk, on any worker.

Rows that must stay together share a rank, so that no cut parts them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats
from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.splits.hashing import hash_keys, hash_rows
from fitgauge.tables.joining import identities

Ranks: TypeAlias = NDArray[Any]
Ranker: TypeAlias = Callable[[Dataset], Ranks]
# Values are told apart to this fraction of their range, which a change of units cannot upset.
_STEPS = 2.0**24


def is_forward(dataset: Dataset, settings: Settings) -> bool:
    return dataset.order is not None or not settings.shuffle


def compared_features(dataset: Dataset, settings: Settings) -> list[str]:
    """A row counter makes every row look new. In an ordered split, though, it is the time."""
    forward = is_forward(dataset, settings)
    kept = [c for c in dataset.features if forward or not _counts_rows(c.values)]
    return [column.name for column in kept or dataset.features]


def _counts_rows(values: Floats) -> bool:
    return bool(values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all())


def contents(chunk: Dataset, compared: Sequence[str]) -> list[Floats]:
    """What must agree for two rows to be copies. The target comes last."""
    columns = [*(c for c in chunk.features if c.name in compared), chunk.order, chunk.target]
    return [identities(column) for column in columns if column]


def choose_ranker(
    sample: Dataset, chunks: Chunks | None, compared: Sequence[str] | None, seed: int | None
) -> Ranker:
    """`compared` is None for a table without copies, and `seed` for a forward split."""
    keys: Ranker = attrgetter("row_numbers")
    if compared is not None:
        keys = by_contents(sample, partial(contents, compared=compared))
    if seed is not None:
        return _shuffled(keys, seed)
    if sample.group:
        return _by_latest_row(sample, chunks)
    return _by_time if sample.order or compared is None else _by_first_copy(sample, keys)


def _by_time(chunk: Dataset) -> Ranks:
    return chunk.order.values if chunk.order else chunk.row_numbers


def by_contents(sample: Dataset, cells: Callable[[Dataset], list[Floats]]) -> Ranker:
    """A hash of each row's `cells`, which is the same in any units."""
    grids = []
    for values in cells(sample):
        distinct = np.unique(np.nan_to_num(values, nan=np.nanmin(values, initial=np.inf)))
        grids.append((distinct[0], (distinct[len(distinct) // 2] - distinct[0]) / _STEPS or 1.0))

    def rank(chunk: Dataset) -> Ranks:
        pairs = zip(cells(chunk), grids, strict=True)
        # The odd offset keeps round numbers off the edges of the steps.
        return hash_rows([np.floor((v - origin) / step + 0.382) for v, (origin, step) in pairs])

    return rank


def _shuffled(keys: Ranker, seed: int) -> Ranker:
    """Rows go by their group, if they have one, and otherwise by their `keys`."""

    def rank(chunk: Dataset) -> Ranks:
        own = keys(chunk)
        if chunk.group:
            groups = identities(chunk.group)
            own = np.where(np.isnan(groups), own.astype(np.uint64), hash_rows([groups]))
        return hash_keys(own, seed)

    return rank


def _by_first_copy(sample: Dataset, keys: Ranker) -> Ranker:
    """In file order, with each copy of a sampled row moved back to where that first stands."""
    known, firsts = np.unique(keys(sample), return_index=True)
    positions = sample.row_numbers[firsts]

    def rank(chunk: Dataset) -> Ranks:
        own = keys(chunk)
        places = np.minimum(np.searchsorted(known, own), len(known) - 1)
        return np.where(known[places] == own, positions[places], chunk.row_numbers)

    return rank


def _by_latest_row(sample: Dataset, chunks: Chunks | None) -> Ranker:
    """Groups go in order of their last row. This holds two numbers for each group."""

    def groups_of(chunk: Dataset) -> Floats:
        return identities(chunk.group or chunk.target)

    def latest(groups: Floats, when: Floats) -> tuple[Floats, Floats]:
        distinct, inverse = np.unique(groups, return_inverse=True)
        last = np.full(len(distinct), -np.inf)
        np.maximum.at(last, inverse, when)
        return distinct, last

    def of_chunk(chunk: Dataset) -> tuple[Floats, Floats]:
        return latest(groups_of(chunk), _by_time(chunk))

    def merge(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        return latest(np.append(a[0], b[0]), np.append(a[1], b[1]))

    groups, last = chunks.reduce(of_chunk, merge, "Ordering groups") if chunks else of_chunk(sample)
    order = np.argsort(last, kind="stable")
    places, in_order = np.argsort(order), last[order]

    def rank(chunk: Dataset) -> Ranks:
        own = groups_of(chunk)
        alone = np.searchsorted(in_order, _by_time(chunk)) - 0.5
        return np.where(np.isnan(own), alone, places[np.searchsorted(groups, own)])

    return rank

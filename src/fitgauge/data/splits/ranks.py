"""Ranks for the rows of a long table. A row's rank is the same in any chunk, on any worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats
from fitgauge.data.chunks import Chunks
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.hashing import hash_keys, hash_rows
from fitgauge.tables.joining import identities

Ranks: TypeAlias = NDArray[Any]
Ranker: TypeAlias = Callable[[Dataset], Ranks]


def contents(chunk: Dataset, compared: Sequence[str]) -> list[Floats]:
    """What must agree for two rows to be copies."""
    columns = [*(c for c in chunk.features if c.name in compared), chunk.order, chunk.target]
    return [identities(column) for column in columns if column]


@dataclass(frozen=True)
class Shuffle:
    seed: int
    # The features that copies agree on; None if the table has no copies.
    compared: Sequence[str] | None

    def __call__(self, chunk: Dataset) -> Ranks:
        keys: Ranks = chunk.row_numbers
        if self.compared is not None:
            keys = hash_rows(contents(chunk, self.compared))
        if chunk.group:
            groups = identities(chunk.group)
            keys = np.where(np.isnan(groups), keys.astype(np.uint64), hash_rows([groups]))
        return hash_keys(keys, self.seed)


def times(chunk: Dataset) -> Ranks:
    return chunk.order.values if chunk.order else chunk.row_numbers


def by_latest_row(chunks: Chunks) -> Ranker:
    """Groups go in order of their last row. This holds two numbers for each group."""

    def groups_of(chunk: Dataset) -> Floats:
        return identities(chunk.group or chunk.target)

    def latest(groups: Floats, when: Floats) -> tuple[Floats, Floats]:
        distinct, inverse = np.unique(groups, return_inverse=True)
        last = np.full(len(distinct), -np.inf)
        np.maximum.at(last, inverse, when)
        return distinct, last

    groups, last = chunks.reduce(
        lambda chunk: latest(groups_of(chunk), times(chunk)),
        lambda a, b: latest(np.append(a[0], b[0]), np.append(a[1], b[1])),
        "Ordering groups",
    )
    order = np.argsort(last, kind="stable")
    places, in_order = np.argsort(order), last[order]

    def rank(chunk: Dataset) -> Ranks:
        own = groups_of(chunk)
        alone = np.searchsorted(in_order, times(chunk)) - 0.5
        return np.where(np.isnan(own), alone, places[np.searchsorted(groups, own)])

    return rank

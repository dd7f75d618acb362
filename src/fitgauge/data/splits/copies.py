"""Rows that are copies of one another, as opposed to rows that agree by chance."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.splits.hashing import Hashes, hash_rows

# Fewer distinct rows than this cannot be spread over folds and a test set.
_FEWEST_DISTINCT = 8
_SAMPLED_DISTINCT = 4096
_REPLICATED = 0.8


@dataclass(frozen=True, eq=False)
class Repeats:
    """The distinct rows of a long table whose contents hash lowest, and how often each occurs.

    Copies hash alike, so this sample has all of a row's copies or none.
    """

    hashes: Hashes
    counts: Integers
    # Columns by rows.
    cells: Floats

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> "Repeats":
        hashes = hash_rows(columns)
        # Look first at a share that is sure to hold enough, unless rows repeat.
        share = 1.2 * _SAMPLED_DISTINCT / len(hashes)
        while True:
            rows = np.flatnonzero(hashes < np.uint64(min(share, 1) * (2**64 - 2048)))
            cells = np.array([values[rows] for values in columns])
            found = cls(hashes[rows], np.ones(len(rows), dtype=np.intp), cells)._lowest()
            if share >= 1 or len(found.hashes) == _SAMPLED_DISTINCT:
                return found
            share *= 8

    def merge(self, other: "Repeats") -> "Repeats":
        hashes, counts = np.append(self.hashes, other.hashes), np.append(self.counts, other.counts)
        return Repeats(hashes, counts, np.hstack([self.cells, other.cells]))._lowest()

    @property
    def distinct_share(self) -> float:
        """1 unless there are copies beyond chance."""
        distinct, rows = len(self.hashes), int(self.counts.sum())
        sampled = float(self.hashes[-1]) / 2**64 if distinct == _SAMPLED_DISTINCT else 1.0
        by_chance = distinct == rows or _expected_by_chance(self.cells, self.counts, sampled)
        return 1.0 if by_chance else distinct / rows

    def _lowest(self) -> "Repeats":
        hashes, firsts, inverse = np.unique(self.hashes, return_index=True, return_inverse=True)
        counts, kept = np.bincount(inverse, self.counts).astype(np.intp), slice(_SAMPLED_DISTINCT)
        return Repeats(hashes[kept], counts[kept], self.cells[:, firsts[kept]])


def distinct_share(columns: Sequence[Floats]) -> float:
    """The share of the rows that are no copies of earlier ones."""
    originals = find_originals(columns)
    return 1.0 if originals is None else float(np.mean(originals == np.arange(len(originals))))


def find_originals(columns: Sequence[Floats]) -> Integers | None:
    """The first row that each row equals; None if there are no copies beyond chance."""
    # Where one column alone never repeats, no row does. The last is the target, the likeliest.
    if not _has_repeats(columns[-1]):
        return None
    hashes = hash_rows(columns)
    if not _has_repeats(hashes):
        return None
    _, firsts, inverse, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    by_chance = _expected_by_chance((values[firsts] for values in columns), counts)
    return None if by_chance else firsts[inverse]


def _has_repeats(values: Floats | Integers) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def _expected_by_chance(columns: Iterable[Floats], counts: Integers, sampled: float = 1.0) -> bool:
    """`columns` hold the distinct rows, or the share `sampled` of them."""
    distinct = len(counts)
    if distinct < _FEWEST_DISTINCT:
        return True
    if counts.min() == counts.max():
        return False  # Chance does not repeat every row equally often.
    columns = list(columns)
    if len(columns) > 1 and len(np.unique(hash_rows(columns[:-1]))) < _REPLICATED * distinct:
        return True  # Replicates differ in the target alone, and some agree once it is rounded.
    # How many pairs of distinct rows would agree everywhere, were the columns independent.
    pairs = math.comb(distinct, 2) / sampled
    for values in columns:
        ties = np.unique(values, return_counts=True)[1]
        pairs *= float(ties @ (ties - 1)) / (distinct * (distinct - 1))
    repeats = int(counts.sum()) - distinct
    # Related columns agree more often than independent ones, hence the generous margins.
    return pairs >= 0.1 * repeats or pairs >= 0.05 * distinct

"""Rows that are copies of one another, as opposed to rows that agree by chance."""

import math
from collections.abc import Sequence

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.splits.hashing import hash_rows

# Fewer distinct rows than this cannot be spread over folds and a test set.
_FEWEST_DISTINCT = 8


def find_originals(columns: Sequence[Floats]) -> Integers | None:
    """The first row that each row equals; None if there are no copies beyond chance.

    A position, unlike a hash of the contents, gives the same split in any units.
    """
    # Where one column alone never repeats, no row does. The last is the target, the likeliest.
    if not _has_repeats(columns[-1]):
        return None
    hashes = hash_rows(columns)
    if not _has_repeats(hashes):
        return None
    _, firsts, inverse, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    return None if _expected_by_chance(columns, firsts, counts) else firsts[inverse]


def _has_repeats(values: Floats | Integers) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def _expected_by_chance(columns: Sequence[Floats], firsts: Integers, counts: Integers) -> bool:
    distinct = len(firsts)
    if distinct < _FEWEST_DISTINCT:
        return True
    if counts.min() == counts.max():
        return False  # Chance does not repeat every row equally often.
    # How many pairs of distinct rows would agree everywhere, were the columns independent.
    pairs = float(math.comb(distinct, 2))
    for values in columns:
        ties = np.unique(values[firsts], return_counts=True)[1]
        pairs *= float(ties @ (ties - 1)) / (distinct * (distinct - 1))
    repeats = int(counts.sum()) - distinct
    # Related columns agree more often than independent ones, hence the generous margins.
    return pairs >= 0.1 * repeats or pairs >= 0.05 * distinct

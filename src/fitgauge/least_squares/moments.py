"""Cross-products of centred powers, from far fewer sums.

The product of two powers is a power, so the cross-products of 495 terms (8 columns, degree 4)
hold only 12,870 distinct sums. Write a power above the top degree with its columns in rising
order: it splits in just one way into a term below the top degree, one column, and a term of the
top degree. For each such middle column, one small matrix product gives all its sums.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.least_squares.terms import Terms


@dataclass(frozen=True, eq=False)
class Moments:
    # The terms below the top degree, sorted by their last column; a slice if already so.
    lower: Integers | slice
    # Per column: how many of `lower` end at or before it, and where the top terms from it begin.
    splits: tuple[tuple[int, int], ...]
    # Where each cross-product lies among the sums.
    positions: Integers

    def sums(self, design: Floats) -> Floats:
        terms = len(design) - 1
        pieces = [design[::terms] @ design.T]  # The constant and the target against everything.
        lower = design[self.lower]
        for column, (count, first) in enumerate(self.splits, start=1):
            left, right = lower[:count], design[first:terms]
            if len(left) < len(right):
                pieces.append((left * design[column]) @ right.T)
            else:
                pieces.append(left @ (right * design[column]).T)
        return np.concatenate(pieces, axis=None)

    def cross_products(self, stacked_sums: Floats) -> Floats:
        return stacked_sums.take(self.positions, axis=1, mode="clip")  # "clip" skips a check.


@lru_cache(maxsize=4)
def moments_for(terms: Terms) -> Moments:
    columns, count, below_top = len(terms.caps), len(terms), terms.ends[-2]
    # Each column gets a random 64-bit key, and a product the sum of its columns' keys.
    column_keys = np.random.default_rng(0).integers(1 << 64, size=columns + 1, dtype=np.uint64)
    keys = np.zeros(count + 1, dtype=np.uint64)
    keys[1 : columns + 1], keys[-1] = column_keys[:-1], column_keys[-1]
    for made, parents, column, _ in terms.long_steps:
        keys[made] = keys[parents] + column_keys[column]

    last = np.array([term[-1] if term else 0 for term in terms.products[:below_top]])
    lower = np.argsort(last, kind="stable")
    firsts = [term[0] for term in terms.products[below_top:]]
    splits = tuple(
        (int(np.count_nonzero(last <= column)), below_top + firsts.index(column))
        for column in range(columns)
    )
    pieces = [keys[::count, None] + keys]
    for column, (size, first) in enumerate(splits):
        pieces.append(keys[lower[:size], None] + column_keys[column] + keys[first:count])
    sum_keys = np.concatenate(pieces, axis=None)
    order = np.argsort(sum_keys)
    positions = order[np.searchsorted(sum_keys[order], keys[:, None] + keys)]
    return Moments(slice(below_top) if columns == 1 else lower, splits, positions)

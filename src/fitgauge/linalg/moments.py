"""Cross-products of centred powers, from far fewer sums.

The product of two powers is a power, so the cross-products of 495 terms (8 columns, degree 4)
hold only 12,870 distinct sums. Write a power above the top degree with its columns in rising
order: it is a term that ends at some column, times a top-degree term that starts there or later.
So one small matrix product for each column gives all the sums.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.terms import Terms

# Columns share products beyond this many: some sums are repeated, but thin products are slow.
_MOST_PRODUCTS = 8


@dataclass(frozen=True, eq=False)
class Moments:
    # The rows of the design matrix on the left and on the right of each product.
    products: tuple[tuple[Integers | slice, slice], ...]
    # Where each cross-product lies among the sums.
    positions: Integers

    def sums(self, design: Floats) -> Floats:
        # Unlike @, dot releases the interpreter lock however small its result.
        pieces = [np.dot(design[left], design[right].T) for left, right in self.products]
        return np.concatenate(pieces, axis=None)

    def cross_products(self, stacked_sums: Floats) -> Floats:
        return stacked_sums.take(self.positions, axis=1, mode="clip")  # "clip" skips a check.


@lru_cache(maxsize=4)
def moments_for(terms: Terms) -> Moments:
    columns, count, top = len(terms.caps), len(terms), terms.ends[-2]
    lasts = np.array([term[-1] if term else -1 for term in terms.products])
    top_firsts = [term[0] for term in terms.products[top:]]
    # The constant and the target meet every row of the design.
    products: list[tuple[Integers | slice, slice]] = [(slice(None, None, count), slice(None))]
    for group in np.array_split(np.arange(columns), min(columns, _MOST_PRODUCTS)):
        left = np.flatnonzero(np.isin(lasts, group)) if columns > 1 else slice(1, count)
        products.append((left, slice(top + top_firsts.index(group[0]), count)))

    # Each column gets a random 64-bit key, and a power the sum of its columns' keys.
    column_keys = np.random.default_rng(0).integers(1 << 64, size=columns + 1, dtype=np.uint64)
    keys = np.zeros(count + 1, dtype=np.uint64)
    keys[1 : columns + 1], keys[-1] = column_keys[:-1], column_keys[-1]
    for made, parents, column, _ in terms.long_steps:
        keys[made] = keys[parents] + column_keys[column]
    sum_keys = np.concatenate([keys[left, None] + keys[right] for left, right in products], None)
    return Moments(tuple(products), _places_among(sum_keys, keys[:, None] + keys))


def _places_among(known: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> Integers:
    """Random keys index a table by their leading bits. The few that collide are searched for."""
    bits = (8 * len(known)).bit_length()
    table = np.zeros(1 << bits, dtype=np.int32)
    table[(known >> (64 - bits)).view(np.int64)] = np.arange(len(known))
    places = table.take((wanted >> (64 - bits)).view(np.int64)).astype(np.intp)
    collided, order = known.take(places) != wanted, np.argsort(known)
    places[collided] = order[np.searchsorted(known[order], wanted[collided])]
    return places

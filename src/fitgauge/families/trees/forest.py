"""Decision trees as plain arrays, so that a saved model needs no scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Floats, Integers
from fitgauge.predictor.fields import Field

LEAF = -1
# A tree's leaves are the bits of one machine word.
MOST_LEAVES = 64
_MOST_TREES = 500
_ALL_LEAVES = (1 << MOST_LEAVES) - 1
_BLOCK_ROWS = 256


class Tree(NamedTuple):
    """Each split is followed by its whole lower branch, and then by its upper one.

    No node points to another, so nothing that a file holds can make a loop.
    """

    # What each node splits on, or LEAF.
    features: Integers
    # A split's threshold, which belongs to the lower branch, or a leaf's value.
    numbers: Floats

    @classmethod
    def read(cls, field: Field, feature_count: int) -> "Tree":
        features = field["features"].numbers()
        is_known = (features % 1 == 0) & (features >= LEAF) & (features < feature_count)
        field["features"].require(is_known.all(), f"whole, from {LEAF} to {feature_count - 1}")
        unfinished = 1 + np.cumsum(np.where(features == LEAF, -1, 1))
        is_tree = 0 < len(features) < 2 * MOST_LEAVES and unfinished[:-1].all()
        field.require(is_tree and not unfinished[-1], f"a tree of at most {MOST_LEAVES} leaves")
        return cls(features.astype(np.intp), field["numbers"].numbers(len(features)))

    @property
    def values(self) -> Floats:
        return np.compress(self.features == LEAF, self.numbers)

    def scaled(self, factor: float) -> "Tree":
        return Tree(self.features, self.numbers * np.where(self.features == LEAF, factor, 1))

    def splits(self) -> Iterator[tuple[int, float, int]]:
        """Each one's feature, its threshold, and as bits the leaves outside its lower branch."""
        leaves = 0
        # The splits whose lower branch has begun, each with that branch's first leaf.
        begun: list[tuple[int, float, int]] = []
        for feature, number in zip(self.features.tolist(), self.numbers.tolist(), strict=True):
            if feature != LEAF:
                begun.append((feature, number, leaves))
                continue
            leaves += 1
            if begun:
                feature, threshold, first = begun.pop()
                yield feature, threshold, _ALL_LEAVES - ((1 << leaves) - (1 << first))


@dataclass(frozen=True, eq=False)
class Forest:
    """Each threshold that a row exceeds rules out some leaves, and the row's is the first left.

    So one look-up for each feature serves all the trees, and none is walked.
    """

    trees: Sequence[Tree]

    @classmethod
    def read(cls, field: Field, feature_count: int) -> "Forest":
        field.require(0 < len(field.entries()) <= _MOST_TREES, f"1 to {_MOST_TREES} trees")
        return cls([Tree.read(entry, feature_count) for entry in field.entries()])

    def sums(self, features: Floats, counts: Sequence[int]) -> Floats:
        """From features by rows: for each count, the sum of that many leading trees."""
        lookups, values = self._lookups, self._values
        starts = np.arange(len(self.trees)) * MOST_LEAVES
        sums = np.empty((len(counts), features.shape[1]))
        for first in range(0, features.shape[1], _BLOCK_ROWS):
            block = features[:, first : first + _BLOCK_ROWS]
            left = np.full((block.shape[1], len(self.trees)), _ALL_LEAVES, dtype=np.uint64)
            for feature, thresholds, leaves in lookups:
                left &= leaves.take(thresholds.searchsorted(block[feature]), axis=0)
            found = values.take(starts + np.bitwise_count((left - 1) & ~left))
            sums[:, first : first + _BLOCK_ROWS] = [found[:, :n].sum(axis=1) for n in counts]
        return sums

    @cached_property
    def _values(self) -> Floats:
        values = np.zeros((len(self.trees), MOST_LEAVES))
        for row, tree in zip(values, self.trees, strict=True):
            row[: len(tree.values)] = tree.values
        return values

    @cached_property
    def _lookups(self) -> list[tuple[int, Floats, NDArray[np.uint64]]]:
        """Each feature, its thresholds, and every tree's leaves left after 0, 1, 2... of those."""
        splits: dict[int, list[tuple[float, int, int]]] = {}
        for place, tree in enumerate(self.trees):
            for feature, threshold, leaves in tree.splits():
                splits.setdefault(feature, []).append((threshold, place, leaves))
        lookups = []
        for feature, own in splits.items():
            numbers, places, kept = zip(*own, strict=True)
            thresholds, steps = np.unique(numbers, return_inverse=True)
            left = np.full((len(thresholds) + 1, len(self.trees)), _ALL_LEAVES, dtype=np.uint64)
            np.bitwise_and.at(left, (steps + 1, np.array(places)), np.array(kept, dtype=np.uint64))
            lookups.append((feature, thresholds, np.bitwise_and.accumulate(left)))
        return lookups

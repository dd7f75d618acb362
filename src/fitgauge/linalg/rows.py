"""The rows that a pass runs over, and how they fall into chunks and folds."""

import functools
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from fitgauge.arrays import Floats, Integers, as_span, evenly_spread
from fitgauge.runtime.threads import Result, map_in_order

# To leave one out, rows are dealt into this many folds, for whatever has no shortcut.
DEALT_FOLDS = 20
# Held-out predictions are kept for this many rows, which measure a gain to a percent or so.
HELD_OUT_ROWS = 6000
_SAMPLE_ROWS = 1024
_CHUNK_ROWS = 1 << 17
_CHUNK_CELLS = 1 << 22
# Below this many cells of the design matrix, a thread costs more than it saves.
_CELLS_PER_THREAD = 1 << 18


class Batch(NamedTuple):
    """Consecutive rows, `start` of them in. `x` is columns by rows; parts begin at `bounds`."""

    x: Floats
    y: Floats
    # About 1 on average, or None if the rows count alike.
    weights: Floats | None
    start: int
    bounds: tuple[int, ...]

    def blocks(self, size: int) -> Iterator["Batch"]:
        for first in range(0, len(self.y), size):
            span = slice(first, first + size)
            weights = None if self.weights is None else self.weights[span]
            yield Batch(self.x[:, span], self.y[span], weights, self.start + first, self.bounds)

    def weighted(self, values: Floats) -> Floats:
        """Values by rows, scaled in place so that their squares carry the rows' weights."""
        if self.weights is not None:
            values *= np.sqrt(self.weights)
        return values

    @property
    def parts(self) -> Integers:
        """Each row's part, for a chunk that holds all its rows."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def runs(self) -> Iterator[tuple[int, slice]]:
        """Each part that has rows here, with their span."""
        start, stop, bounds = self.start, self.start + len(self.y), self.bounds
        for part in range(bisect_right(bounds, start) - 1, len(bounds) - 1):
            if bounds[part] >= stop:
                return
            if bounds[part] < bounds[part + 1]:
                yield part, slice(max(bounds[part] - start, 0), bounds[part + 1] - start)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(ABC):
    """Training rows in parts, of which part `i` has `bounds[i + 1] - bounds[i]` rows.

    Each part from `first_fold` on is a fold, held out in turn. A fold is predicted from all
    the other parts or, when `forward`, from those before it.
    """

    bounds: tuple[int, ...]
    columns: int
    # The last `shifts` columns add a constant each and enter no product of a plain polynomial.
    shifts: int = 0
    first_fold: int = 0
    forward: bool = False
    leave_one_out: bool = False
    # The share of the rows that are not copies of others, and so count as evidence.
    distinct_share: float = 1.0

    @abstractmethod
    def reduce(
        self,
        function: Callable[[Batch], Result],
        merge: Callable[[Result, Result], Result],
        terms: int,
    ) -> Result:
        """One pass, merged in a fixed order. `terms` tells how much work a row is."""

    @abstractmethod
    def weight(self, part: int) -> float:
        """The sum of a part's weights."""

    @abstractmethod
    def thinned(self, size: int) -> "HeldRows":
        """At most `size` of the rows, in memory and still in their parts."""

    @abstractmethod
    def _joined(self, groups: Sequence[Sequence[int]]) -> Self:
        """With each group of parts as one part, and no others."""

    def regrouped(self, groups: Sequence[Sequence[int]]) -> Self:
        """The first group of parts always trains, and any other is a fold."""
        return replace(
            self._joined(groups),
            bounds=(0, *accumulate(sum(map(self.size, group)) for group in groups)),
            first_fold=1,
            forward=False,
            leave_one_out=False,
        )

    def unfolded(self) -> Self:
        return self.regrouped([range(self.parts)])

    def sample(self, size: int = _SAMPLE_ROWS) -> Batch:
        held = self.thinned(size)
        return held.batch(0, len(held))

    def __len__(self) -> int:
        return self.bounds[-1]

    @property
    def distinct(self) -> int:
        return max(round(len(self) * self.distinct_share), 1)

    @property
    def parts(self) -> int:
        return len(self.bounds) - 1

    @property
    def folds(self) -> range:
        return range(self.first_fold, self.parts)

    @property
    def fold_weights(self) -> Floats:
        return np.array([self.weight(fold) for fold in self.folds], dtype=np.float64)

    @property
    def total_weight(self) -> float:
        return sum(map(self.weight, range(self.parts)))

    def size(self, part: int) -> int:
        return self.bounds[part + 1] - self.bounds[part]

    def training_parts(self, fold: int) -> list[int]:
        return [*range(fold), *range(self.parts if self.forward else fold + 1, self.parts)]

    def training_size(self, fold: int) -> int:
        return self.bounds[fold] if self.forward else len(self) - self.size(fold)


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldRows(Rows):
    """Rows in memory: part `i` is `load(order[bounds[i]:bounds[i + 1]])`."""

    load: Callable[[Integers], tuple[Floats, Floats]]
    order: Integers
    # By the numbers in `order`.
    weights: Floats | None = None

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None) -> "HeldRows":
        """In one part, with no folds."""

        def load(rows: Integers) -> tuple[Floats, Floats]:
            span = as_span(rows)
            return x[:, span], y[span]

        order = np.arange(len(y))
        return cls(
            load=load,
            order=order,
            weights=weights,
            bounds=(0, len(y)),
            columns=len(x),
            first_fold=1,
        )

    def batch(self, start: int, stop: int) -> Batch:
        rows = self.order[start:stop]
        weights = None if self.weights is None else self.weights[rows]
        return Batch(*self.load(rows), weights, start, self.bounds)

    def weight(self, part: int) -> float:
        rows = self.order[self.bounds[part] : self.bounds[part + 1]]
        return len(rows) if self.weights is None else float(self.weights[rows].sum())

    def reduce(
        self,
        function: Callable[[Batch], Result],
        merge: Callable[[Result, Result], Result],
        terms: int,
    ) -> Result:
        def run(span: tuple[int, int]) -> Result:
            return function(self.batch(*span))

        # The chunks depend on the job alone, so every machine sums alike.
        rows = len(self)
        largest = min(_CHUNK_ROWS, _CHUNK_CELLS // max(self.columns, 1))
        worth_threads = min(8, rows * terms // _CELLS_PER_THREAD, rows // (2 * terms))
        count = max(-(-rows // largest), worth_threads)
        count += count % 2 if count > 1 else 0
        spans = list(pairwise(rows * i // count for i in range(count + 1)))
        return functools.reduce(merge, map_in_order(run, spans))

    def thinned(self, size: int) -> "HeldRows":
        return self if len(self) <= size else self.only(evenly_spread(len(self), size))

    def only(self, kept: Integers) -> "HeldRows":
        """The rows at these rising positions, still in their parts."""
        bounds = tuple(np.searchsorted(kept, self.bounds).tolist())
        return replace(self, order=self.order[kept], bounds=bounds)

    def in_folds(self, always_train: Integers, folds: Sequence[Integers]) -> "HeldRows":
        parts = [always_train, *folds] if len(always_train) else folds
        return replace(
            self,
            order=np.concatenate(parts),
            bounds=(0, *accumulate(map(len, parts))),
            first_fold=len(parts) - len(folds),
            forward=False,
            leave_one_out=False,
        )

    def _joined(self, groups: Sequence[Sequence[int]]) -> Self:
        parts = [part for group in groups for part in group]
        if parts == list(range(self.parts)):
            return self
        spans = [self.order[self.bounds[part] : self.bounds[part + 1]] for part in parts]
        return replace(self, order=np.concatenate(spans))


def dealt(rows: Rows, most: int = DEALT_FOLDS) -> Rows:
    """In at most this many real folds, by dealing out the rows or folds of a leave-one-out."""
    if not rows.leave_one_out:
        if rows.forward or len(rows.folds) <= most:
            return rows
        groups = [rows.folds[first::most] for first in range(most)]
        return replace(rows.regrouped(groups), first_fold=0)
    held, count = rows.thinned(len(rows)), min(most, len(rows))
    return held.in_folds(held.order[:0], [held.order[first::count] for first in range(count)])

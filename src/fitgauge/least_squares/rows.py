"""The rows that a pass runs over, and how they fall into chunks and folds."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.execution import map_in_order

Result = TypeVar("Result")

_SAMPLE_ROWS = 1024
_CHUNK_ROWS = 1 << 17
_CHUNK_CELLS = 1 << 22
# Below this many cells of the design matrix, a thread costs more than it saves.
_CELLS_PER_THREAD = 1 << 18


class Chunk(NamedTuple):
    """Consecutive rows. `x` is columns by rows, and `start` counts the rows before it."""

    x: Floats
    y: Floats
    start: int

    def blocks(self, size: int) -> Iterator["Chunk"]:
        for first in range(0, len(self.y), size):
            span = slice(first, first + size)
            yield Chunk(self.x[:, span], self.y[span], self.start + first)


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows in parts: part `i` is `order[bounds[i]:bounds[i + 1]]`.

    Each part from `first_fold` on is a fold, held out in turn. A fold is predicted from all
    the other parts or, when `forward`, from those before it.
    """

    load: Callable[[Integers], tuple[Floats, Floats]]
    order: Integers
    bounds: tuple[int, ...]
    columns: int
    # The last `shifts` columns add a constant each and enter no product.
    shifts: int = 0
    first_fold: int = 0
    forward: bool = False
    leave_one_out: bool = False
    # The share of the rows that are not copies of others, and so count as evidence.
    distinct_share: float = 1.0

    def __len__(self) -> int:
        return len(self.order)

    @property
    def parts(self) -> int:
        return len(self.bounds) - 1

    @property
    def folds(self) -> range:
        return range(self.first_fold, self.parts)

    def size(self, part: int) -> int:
        return self.bounds[part + 1] - self.bounds[part]

    def training_size(self, fold: int) -> int:
        return self.bounds[fold] if self.forward else len(self) - self.size(fold)

    def regrouped(self, always_train: Integers, folds: list[Integers]) -> "Rows":
        parts = [always_train, *folds] if len(always_train) else folds
        return replace(
            self,
            order=np.concatenate(parts),
            bounds=tuple(np.cumsum([0, *map(len, parts)]).tolist()),
            first_fold=len(parts) - len(folds),
            forward=False,
            leave_one_out=False,
        )

    def unfolded(self) -> "Rows":
        return replace(self, bounds=(0, len(self)), first_fold=1, leave_one_out=False)

    def sample(self, size: int = _SAMPLE_ROWS) -> Chunk:
        return Chunk(*self.load(self.order[:: -(-len(self) // size)]), 0)

    def runs(self, block: Chunk) -> Iterator[tuple[int, slice]]:
        """Each part that a block touches, with its span inside the block."""
        start, stop = block.start, block.start + len(block.y)
        for part in range(bisect_right(self.bounds, start) - 1, self.parts):
            if self.bounds[part] >= stop:
                return
            yield part, slice(max(self.bounds[part] - start, 0), self.bounds[part + 1] - start)

    def map(self, function: Callable[[Chunk], Result], terms: int) -> Iterator[Result]:
        """One pass. The chunks depend on the job alone, so every machine sums alike."""

        def run(span: tuple[int, int]) -> Result:
            return function(Chunk(*self.load(self.order[span[0] : span[1]]), span[0]))

        rows = len(self)
        largest = min(_CHUNK_ROWS, _CHUNK_CELLS // max(self.columns, 1))
        worth_threads = min(8, rows * terms // _CELLS_PER_THREAD, rows // terms)
        count = max(-(-rows // largest), worth_threads)
        count += count % 2 if count > 1 else 0
        return map_in_order(run, list(pairwise(rows * i // count for i in range(count + 1))))

"""Which rows of a table, or of one chunk of it, train and test, and in which folds."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Integers
from fitgauge.notes import Note

# The rows to train on, and the rows held out.
Fold: TypeAlias = tuple[Integers, Integers]


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """`train` is in parts, which begin at `bounds`; see `linalg.rows.Rows`."""

    train: Integers
    test: Integers
    bounds: tuple[int, ...]
    first_fold: int = 1
    forward: bool = False
    leave_one_out: bool = False
    # A number for each row, shared by rows that are no independent evidence. None if all are.
    units: NDArray[Any] | None = None
    # The share of the rows that count as evidence, copies counting once.
    distinct_share: float = 1.0
    # How many levels there are, if the folds hold out whole ones. `units` then numbers them.
    levels: int = 0
    notes: tuple[Note, ...] = ()

    @property
    def folds(self) -> int:
        return len(self.train) if self.leave_one_out else len(self.bounds) - 1 - self.first_fold

    @property
    def validated(self) -> Integers:
        return self.train[0 if self.leave_one_out else self.bounds[self.first_fold] :]

    @property
    def parts(self) -> list[Integers]:
        cuts = range(1, len(self.train)) if self.leave_one_out else self.bounds[1:-1]
        return np.split(self.train, cuts)

    def units_of(self, rows: Integers) -> NDArray[Any] | None:
        return None if self.units is None else self.units[rows]

    def fold_rows(self, most: int | None = None) -> list[Fold]:
        """Each fold's rows, for a model that must be refitted. Folds past `most` are joined."""
        split = self if most is None else self.in_folds(most)
        parts, folds = split.parts, []
        for number in range(len(parts) - split.folds, len(parts)):
            others = parts[:number] + ([] if self.forward else parts[number + 1 :])
            folds.append((np.sort(np.concatenate(others)), parts[number]))
        return folds

    def in_folds(self, most: int) -> "Split":
        """With neighbouring folds joined if they run forward, and otherwise dealt out in turn."""
        if self.folds <= most:
            return self
        if self.forward:
            kept = [1 + fold * self.folds // most for fold in range(most + 1)]
            return replace(self, bounds=(0, *(self.bounds[place] for place in kept)))
        parts = self.parts
        return self.with_parts([np.concatenate(parts[first::most]) for first in range(most)])

    def with_parts(self, parts: list[Integers]) -> "Split":
        return replace(
            self,
            train=np.concatenate(parts),
            bounds=(0, *accumulate(map(len, parts))),
            first_fold=0,
            leave_one_out=False,
        )


def all_for_training(rows: int) -> Split:
    return Split(train=np.arange(rows), test=np.arange(0), bounds=(0, rows))


def all_for_testing(rows: int) -> Split:
    return Split(train=np.arange(0), test=np.arange(rows), bounds=(0, 0))

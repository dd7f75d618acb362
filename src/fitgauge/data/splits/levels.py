"""Tables that were measured at a few levels, such as doses, and are predicted between them.

Rows of one level share whatever went wrong with it. A model that is validated on them learns that
by heart, so the folds hold out whole levels.
"""

from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.ranks import Ranker, Ranks, by_contents
from fitgauge.tables.joining import identities

# Fewer levels leave too few to fit a curve to, and more lie so close that none is learned by heart.
FEWEST_LEVELS, _MOST_LEVELS = 5, 100
# Among other numbers, a column's levels count if the table is narrow and they leave a gap that is
# this share of their range, and this many times the usual one. Ratings and counts leave none.
_NARROW, _GAP_SHARE, _GAP_RATIO = 4, 0.15, 2.5
# Duplicates, a few of them lost. Values that are merely rounded repeat less often.
_REPLICATES = 1.7
_SAMPLE_ROWS, _MOST_FOLDS = 2000, 20


@dataclass(frozen=True, eq=False)
class MeasuredLevels:
    keys: Ranker
    # The training rows' distinct keys, in order.
    known: Ranks
    # For levels along one column: the numbers of the lowest and the highest.
    ends: tuple[int, ...] = ()

    @classmethod
    def along(cls, name: str, train: Dataset) -> "MeasuredLevels":
        def keys(rows: Dataset) -> Floats:
            return next(column.values for column in rows.features if column.name == name)

        values = keys(train)
        known = np.unique(values[~np.isnan(values)])
        return cls(keys, known, (0, len(known) - 1))

    @property
    def fold_count(self) -> int:
        inner = len(self.known) - len(self.ends)
        return inner if inner <= _MOST_FOLDS else _MOST_FOLDS // 2

    def numbers(self, rows: Dataset) -> Integers:
        return np.minimum(np.searchsorted(self.known, self.keys(rows)), len(self.known) - 1)

    def folds(self, numbers: Integers, y: Floats, positions: Integers | None) -> Integers:
        """Neighbouring levels go to different folds, and the outermost ones' rows to all.

        Holding one of those out whole would test an extrapolation that the model never makes.
        Their rows are dealt in the order of `y` or, in a long table's chunk, of `positions`.
        """
        places = numbers - bool(self.ends)
        for own in (numbers == end for end in self.ends):
            places[own] = np.argsort(np.argsort(y[own])) if positions is None else positions[own]
        return places % self.fold_count


def may_have_levels(dataset: Dataset) -> bool:
    """A quick look, which settles most tables."""
    columns = (c.values[: 2 * _MOST_LEVELS] for c in dataset.features if c.kind != "category")
    return len(dataset.features) <= _NARROW and any(
        len(np.unique(values)) <= min(_MOST_LEVELS, len(values) - 1) for values in columns
    )


def find_levels(sample: Dataset) -> MeasuredLevels | None:
    few = sample.take(evenly_spread(len(sample), _SAMPLE_ROWS))
    columns = [column for column in few.features if column.kind != "category"]
    counted = [(c.name, *np.unique(c.present(), return_counts=True)) for c in columns]
    varied = [found for found in counted if len(found[1]) >= FEWEST_LEVELS]
    coarse = [(name, values) for name, values, counts in varied if _repeat(counts)]
    if len(varied) == 1 and (len(columns) == 1 or (coarse and len(coarse[0][1]) > FEWEST_LEVELS)):
        return MeasuredLevels.along(coarse[0][0], sample) if coarse else None
    if gappy := [name for name, values in coarse if _has_gap(values)]:
        return MeasuredLevels.along(gappy[0], sample)
    # A composite design has five values of each number, and needs every one of its points.
    if len(coarse) < len(varied) or all(len(values) <= FEWEST_LEVELS for _, values in coarse):
        return None
    cells = by_contents(few, lambda rows: list(map(identities, rows.features)))
    known, counts = np.unique(cells(few), return_counts=True)
    return MeasuredLevels(cells, known) if _repeat(counts) else None


def _repeat(counts: Integers) -> bool:
    """Whether the levels are few and replicated, and none holds most of the rows."""
    rows = int(counts.sum())
    return bool(len(counts) <= min(_MOST_LEVELS, rows / _REPLICATES) and 2 * counts.max() <= rows)


def _has_gap(values: Floats) -> bool:
    gaps = np.diff(values)
    return bool(gaps.max() > max(_GAP_SHARE * gaps.sum(), _GAP_RATIO * float(np.median(gaps))))

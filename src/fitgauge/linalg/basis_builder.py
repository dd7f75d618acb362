"""The first look at the training rows, which fixes the terms and the basis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.errors import FitgaugeError
from fitgauge.linalg.basis import Basis, sheared, unit_scale
from fitgauge.linalg.factor import DEPENDENT, triangular_factor, without_dependent_terms
from fitgauge.linalg.rows import Batch, Rows
from fitgauge.linalg.terms import Terms, terms_for

# A column that earlier ones explain to within this share of its spread is sheared.
_ALL_BUT_REPEATED = 1e-3
# Beyond this spread, or its reciprocal, a mean squared error does not fit in a float.
_LARGEST_SPREAD = 1e153


@dataclass(frozen=True, eq=False)
class BasisBuilder:
    """Most tables need only a sample. A pass over all rows is made when it cannot settle things."""

    rows: Rows
    highest_degree: int
    intercept: bool

    @cached_property
    def sample(self) -> Batch:
        return self.rows.sample()

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.sample.x[: self.rows.columns - self.rows.shifts], axis=1)

    @cached_property
    def terms(self) -> Terms:
        """A column with k distinct values has no use for powers above k - 1."""
        top = self.highest_degree
        caps = (self._sorted[:, 1:] != self._sorted[:, :-1]).sum(axis=1).tolist()
        if doubtful := [column for column, cap in enumerate(caps) if cap < top]:
            for column, values in zip(doubtful, self._distinct(doubtful, top + 1), strict=True):
                caps[column] = len(values) - 1 if self.intercept else int(np.count_nonzero(values))
        if not (self.intercept or any(caps) or self.rows.shifts):
            raise FitgaugeError("Every feature is 0 in every row, so the model needs an intercept.")
        return terms_for(tuple(min(cap, top) for cap in caps), self.rows.shifts, top)

    def centred_basis(self, degree: int) -> Basis:
        nodes, scales = np.zeros((1, self.rows.columns)), np.ones((1, self.rows.columns))
        values = self._sorted
        curved = slice(len(values))
        if self.intercept:
            nodes[0, curved] = values.sum(axis=1) / values.shape[1]
        centres = nodes[0, curved]
        scales[0, curved] = unit_scale(np.maximum(values[:, -1] - centres, centres - values[:, 0]))
        return Basis(self.terms.up_to(degree), nodes, scales, *self._target, self.intercept)

    def newton_basis(self, degree: int) -> Basis:
        shear = self._shear() if degree > 1 else None
        powers = max(degree, 1)
        nodes, sizes = np.zeros((2, powers, self.rows.columns))
        curved = slice(len(self._sorted))
        points, sizes[:, curved] = self._leja(powers, shear)
        nodes[:, curved] = points[:-1]
        terms = self.terms.up_to(degree)
        return Basis(terms, nodes, unit_scale(sizes), *self._target, self.intercept, shear)

    @cached_property
    def _target(self) -> tuple[float, float]:
        """The target's centre and scale."""
        y = self.sample.y
        centre = float(y.sum()) / len(y) if self.intercept else 0.0
        spread = float(np.abs(y - centre).max())
        if spread and not 1 / _LARGEST_SPREAD < spread < _LARGEST_SPREAD:
            raise FitgaugeError(
                f"The target varies by about {spread:.0e}, so its squared errors do not fit in a "
                "floating-point number. Express it in other units."
            )
        return centre, math.ldexp(1.0, -math.frexp(spread)[1])

    def _distinct(self, columns: list[int], most: int) -> list[Floats]:
        def of_chunk(chunk: Batch) -> list[Floats]:
            return [np.unique(chunk.x[column])[:most].copy() for column in columns]

        if len(self.sample.y) == len(self.rows):
            return of_chunk(self.sample)
        return self.rows.reduce(
            of_chunk,
            lambda a, b: [np.union1d(*pair)[:most] for pair in zip(a, b, strict=True)],
            self.rows.columns,
        )

    def _leja(self, count: int, shear: Floats | None) -> tuple[Floats, Floats]:
        """Leja points of all rows. Those of the chunks' own points serve, so they merge."""
        curved = len(self._sorted)
        sample = np.sort(sheared(self.sample.x[:curved], shear), axis=1)
        start = sample[:, sample.shape[1] // 2] if self.intercept else np.zeros(curved)

        def of_chunk(chunk: Batch) -> tuple[Floats, Floats]:
            return _leja_points(sheared(chunk.x[:curved], shear), start, count)

        def merge(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
            return _leja_points(np.vstack([a[0], b[0]]).T, start, count)

        return self.rows.reduce(of_chunk, merge, count * curved + 1)

    def _shear(self) -> Floats | None:
        """Swap a column that nearly repeats others for what it adds: a duration for an end time."""
        curved = len(self._sorted)
        x = self.sample.x[:curved]
        if x.shape[1] < 2 * curved + 8:
            return None
        centred = x - x.mean(axis=1, keepdims=True)
        scales = unit_scale(np.abs(centred).max(axis=1))
        scaled = np.column_stack([centred.T * scales, np.zeros(x.shape[1])])
        kept, factor = without_dependent_terms(triangular_factor(scaled))
        sizes = np.linalg.norm(factor[:, :-1], axis=0)
        left = np.abs(np.diag(factor)[:-1])
        shear = np.zeros((curved, curved))
        for i in np.flatnonzero((left < _ALL_BUT_REPEATED * sizes) & (left > DEPENDENT * sizes)):
            if self.terms.caps[kept[i]] < self.highest_degree:
                continue
            units = scales[kept[:i]] / scales[kept[i]]
            weights = np.linalg.solve(factor[:i, :i], factor[:i, i]) * units
            # Round weights keep the equation readable, and drop the columns that play no part.
            places = -np.floor(np.log10(left[i] / sizes[:i] * units)).astype(int)
            shear[kept[i], kept[:i]] = list(map(round, weights.tolist(), places.tolist()))
        return shear if shear.any() else None


def _leja_points(x: Floats, start: Floats, count: int) -> tuple[Floats, Floats]:
    """After `start`, each column's values where its Newton polynomial so far is largest.

    Also gives that largest size for each power, which is zero once the values are used up.
    """
    points, sizes = np.empty((count + 1, len(x))), np.empty((count, len(x)))
    points[0] = start
    columns = np.arange(len(x))
    product, distance = np.ones(x.shape), np.empty(x.shape)
    for power in range(count):
        product *= np.abs(np.subtract(x, points[power, :, None], out=distance), out=distance)
        largest = product.argmax(axis=1)
        points[power + 1], sizes[power] = x[columns, largest], product[columns, largest]
        product *= unit_scale(sizes[power])[:, None]
    return points, sizes

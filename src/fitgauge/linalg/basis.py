"""Well-conditioned columns that span the same polynomials as plain powers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.terms import Terms

# A block of the design matrix this large stays in cache and still amortises Python's overhead.
_BLOCK_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Basis:
    """The `k`-th power of column `j` is the product of `(x - nodes[i, j]) * scales[i, j]`, i < k.

    With one row of nodes, used for every power, these are centred powers. With nodes spread
    over the data they are Newton polynomials, which stay distinct however skewed it is. Scales
    are powers of two, so they add no rounding.
    """

    terms: Terms
    nodes: Floats
    scales: Floats
    y_centre: float
    y_scale: float
    intercept: bool
    # Row j: the multiples of earlier columns to take from column j, if it nearly repeats them.
    shear: Floats | None = None

    @property
    def first(self) -> int:
        """The index of the first term in use: without an intercept the constant is skipped."""
        return 0 if self.intercept else 1

    @cached_property
    def ends(self) -> Integers:
        return np.array([end - self.first for end in self.terms.ends])

    @property
    def block_rows(self) -> int:
        return block_rows(len(self.terms))

    def up_to(self, degree: int) -> "Basis":
        powers = slice(max(degree, 1))
        return replace(
            self,
            terms=self.terms.up_to(degree),
            nodes=self.nodes[powers],
            scales=self.scales[powers],
        )

    def design(self, x: Floats, y: Floats | None = None) -> Floats:
        """Terms by rows. If `y` is given, it is centred and scaled, and comes last."""
        terms = self.terms
        x = sheared(x, self.shear)
        design = np.empty((len(terms) + (y is not None), x.shape[1]))
        design[0] = 1
        if y is not None:
            np.subtract(y, self.y_centre, out=design[-1])
            design[-1] *= self.y_scale
        if terms.degree:
            columns, linear = terms.linear_columns, design[1 : terms.ends[1]]
            np.subtract(x[columns], self.nodes[0, columns, None], out=linear)
            linear *= self.scales[0, columns, None]
        if len(self.nodes) == 1:
            for made, parents, column, _ in terms.long_steps:
                np.multiply(design[parents], design[self._linear_row[column]], out=design[made])
        else:
            curved = slice(len(terms.caps))
            factors = x[curved] - self.nodes[:, curved, None]
            factors *= self.scales[:, curved, None]
            for made, parents, column, power in terms.steps:
                np.multiply(design[parents], factors[power, column], out=design[made])
        return design[self.first :]

    def restore(self, sums: Floats) -> Floats:
        """From weighted sums of the terms to the target's units."""
        return sums / self.y_scale + self.y_centre

    @cached_property
    def _linear_row(self) -> dict[int, int]:
        linear = self.terms.products[1 : self.terms.ends[1]]
        return {term[0]: row for row, term in enumerate(linear, start=1)}


def block_rows(terms: int) -> int:
    return min(max(_BLOCK_CELLS // (terms + 1), 800), 50_000)


def sheared(x: Floats, shear: Floats | None) -> Floats:
    if shear is None:
        return x
    result = x.copy()
    result[: len(shear)] -= shear @ x[: len(shear)]
    return result


def unit_scale(sizes: Floats) -> Floats:
    """The powers of two that bring these sizes between a half and one. Zero gets 1."""
    scales: Floats = np.ldexp(1.0, -np.maximum(np.frexp(sizes)[1], -1000))
    return scales

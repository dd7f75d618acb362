"""One degree's coefficients, refined against residuals computed with 20 extra bits.

Each number is held as a coarse part, on a grid so wide that products and sums of such parts are
exact, plus a small remainder. The arithmetic is ordinary float64, so it is the same everywhere.
"""

import math
import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.linalg.basis import Basis, sheared, unit_scale
from fitgauge.linalg.factor import Factor, solve_triangle
from fitgauge.linalg.rows import Batch, Rows

# Two coarse parts make 40 bits, which leaves 13 for a sum over terms or over a block's rows.
_COARSE_BITS = 20
_BLOCK_ROWS = 1 << 13
_ALWAYS_REFINED_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Solution:
    """The weights of the factor's terms are `weights + corrections`, a sum too fine for a float."""

    factor: Factor
    weights: Floats
    corrections: Floats
    rows: int
    rmse: float

    @property
    def degree(self) -> int:
        return self.factor.basis.terms.degree

    @property
    def spread(self) -> float:
        """The training rows' RMSE at degree 0: the scale against which rounding is judged."""
        return math.sqrt(self.factor.squared_errors[0] / self.rows) / self.factor.basis.y_scale

    def predict(self, x: Floats, out: Floats) -> None:
        basis, weights = self.factor.basis, self._target_weights
        # A straight line is so little work that forming its terms would take much of the time.
        is_line = len(x) == self.degree == len(weights) - 1 == 1
        if is_line and 1e-100 < basis.scales[0, 0] < 1e100:
            np.subtract(x[0], basis.nodes[0, 0], out=out)
            out *= weights[1] * basis.scales[0, 0]
            out += weights[0] + basis.y_centre
            return
        for first in range(0, len(out), basis.block_rows):
            span = slice(first, first + basis.block_rows)
            np.add(np.dot(weights, basis.design(x[:, span])), basis.y_centre, out=out[span])

    @cached_property
    def _target_weights(self) -> Floats:
        """For every term of the basis, in the target's units."""
        basis = self.factor.basis
        weights = np.zeros(basis.ends[-1])
        weights[self.factor.kept] = (self.weights + self.corrections) / basis.y_scale
        return weights


def solve(rows: Rows, factor: Factor) -> Solution:
    basis, errors = factor.basis, factor.squared_errors
    weights = solve_triangle(factor.triangle[:-1, :-1], factor.triangle[:-1, -1])
    # In a large table with any real noise, the last few digits are not worth another pass.
    if len(rows) * len(weights) > _ALWAYS_REFINED_CELLS and errors[-1] > 1e-8 * errors[0]:
        rmse = math.sqrt(errors[-1] / len(rows)) / basis.y_scale
        return Solution(factor, weights, np.zeros_like(weights), len(rows), rmse)
    used = factor.kept + basis.first
    all_weights = np.zeros(len(basis.terms))
    all_weights[used] = weights

    def of_chunk(chunk: Batch) -> list[Floats]:
        size = min(basis.block_rows, _BLOCK_ROWS)
        return [_gradient(basis, all_weights, block) for block in chunk.blocks(size)]

    pieces = np.vstack(rows.reduce(of_chunk, operator.iadd, len(used) + 1))
    sums = np.array([math.fsum(column) for column in pieces.T.tolist()])
    projected = factor.inverse.T @ sums[used]
    squared_error = max(sums[-1] - projected @ projected, 0.0)
    rmse = math.sqrt(squared_error / len(rows)) / basis.y_scale
    return Solution(factor, weights, factor.inverse @ projected, len(rows), rmse)


def _gradient(basis: Basis, weights: Floats, block: Batch) -> Floats:
    """Each term's product with the residuals, then their own, as an exact row and a remainder."""
    coarse, fine, scales = _terms(basis, block.x)
    scaled = weights / scales
    coarse_weights = _coarse(scaled, unit_scale(np.abs(scaled).max())) * scales
    y, y_rest = _difference(block.y, basis.y_centre)
    residuals, rest = _difference(y * basis.y_scale, coarse_weights @ coarse)
    rest += y_rest * basis.y_scale - (weights - coarse_weights) @ coarse - weights @ fine
    total = residuals + rest
    square = total @ total
    if block.weights is not None:
        square = total @ (residuals := total * block.weights)
        total, rest = residuals, np.zeros_like(rest)
    coarse_total = _coarse(total, unit_scale(np.abs(total).max()))
    fine_total = (residuals - coarse_total) + rest
    exact, remainder = coarse @ coarse_total, coarse @ fine_total + fine @ total
    return np.vstack([np.append(exact, square), np.append(remainder, 0.0)])


def _terms(basis: Basis, x: Floats) -> tuple[Floats, Floats, Floats]:
    """The coarse and fine parts of every term, and the scale that sets each one's grid."""
    terms = basis.terms
    x = sheared(x, basis.shear)
    coarse, fine = np.empty((2, len(terms), x.shape[1]))
    scales = np.ones(len(terms))
    coarse[0], fine[0] = 1, 0

    def factors(columns: list[int] | slice, power: int) -> tuple[Floats, Floats, Floats]:
        value, rest = _difference(x[columns], basis.nodes[power, columns, None])
        scale = basis.scales[power, columns, None]
        return _split(value * scale, rest * scale)

    if terms.degree:
        linear = slice(1, terms.ends[1])
        coarse[linear], fine[linear], scales[linear] = factors(terms.linear_columns, 0)
    if terms.degree > 1:
        by_power = [factors(slice(len(terms.caps)), power) for power in range(len(basis.nodes))]
        for made, parents, column, power in terms.steps if len(by_power) > 1 else terms.long_steps:
            big, small = by_power[power][0][column], by_power[power][1][column]
            rest = fine[parents] * (big + small)
            rest += coarse[parents] * small
            coarse[made], fine[made], scales[made] = _split(coarse[parents] * big, rest)
    return coarse, fine, scales


def _split(value: Floats, rest: Floats) -> tuple[Floats, Floats, Floats]:
    scales = unit_scale(np.abs(value).max(axis=1))
    coarse = _coarse(value, scales[:, None])
    value -= coarse
    value += rest
    return coarse, value, scales


def _coarse(values: Floats, scales: Floats) -> Floats:
    """Round to the grid, by adding and removing a number that pushes the finer bits out."""
    pusher = 1.5 * 2.0 ** (52 - _COARSE_BITS) / scales
    rounded = values + pusher
    rounded -= pusher
    return rounded


def _difference(a: Floats, b: Floats | float) -> tuple[Floats, Floats]:
    """`a - b` and its exact rounding error (Knuth's two-sum)."""
    value = a - b
    virtual = value - a
    return value, (a - (value - virtual)) - (b + virtual)

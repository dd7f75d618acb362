"""Leave-one-out errors for every degree, from each row's residual and leverage in one fit."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.factor import Factor
from fitgauge.linalg.rows import DEALT_FOLDS, Batch, dealt
from fitgauge.linalg.sweep import Sweep, by_qr, precise_factor

# With leverage this close to 1 the shortcut divides by rounding, so the row is really left out.
_LEAST_SLACK = 1e-6


@dataclass(frozen=True, eq=False)
class _Errors:
    folds: Floats
    hard_rows: Integers

    def merge(self, other: "_Errors") -> "_Errors":
        hard_rows = np.concatenate([self.hard_rows, other.hard_rows])
        return _Errors(self.folds + other.folds, hard_rows)


def leave_one_out(builder: BasisBuilder, degree: int) -> Sweep:
    rows, total = builder.rows.thinned(len(builder.rows)), precise_factor(builder, degree)
    folds = min(DEALT_FOLDS, len(rows))
    # A degree with as many terms as rows passes through them all, whichever is left out.
    degrees = int(np.count_nonzero(total.ranks < len(rows)))
    factor = total.up_to(max(degrees - 1, 0))
    basis, rank = factor.basis, len(factor.kept)
    in_degree = (np.arange(rank) < factor.ranks[:, None]).astype(np.float64)
    explained = in_degree * factor.triangle[:-1, -1]

    def of_block(block: Batch) -> _Errors:
        design = block.weighted(basis.design(block.x, block.y))
        orthonormal = factor.inverse.T @ design[factor.kept]
        residuals = design[-1] - explained @ orthonormal
        slack = 1 - in_degree @ np.square(orthonormal, out=orthonormal)
        hard = np.flatnonzero(slack[-1] < _LEAST_SLACK)
        residuals[:, hard], slack[:, hard] = 0, 1
        residuals /= slack
        np.square(residuals, out=residuals)
        firsts = [(fold - block.start) % folds for fold in range(folds)]
        sums = np.array([residuals[:, first::folds].sum(axis=1) for first in firsts])
        return _Errors(sums, block.start + hard)

    def of_chunk(chunk: Batch) -> _Errors:
        return reduce(_Errors.merge, map(of_block, chunk.blocks(basis.block_rows)))

    found = rows.reduce(of_chunk, _Errors.merge, len(basis.terms))
    errors = np.full((folds, len(total.ranks)), np.nan)
    errors[:, : len(factor.ranks)] = found.folds
    # A few at a time, since each fold holds a summary of its own.
    for first in range(0, len(found.hard_rows), 64):
        hard = found.hard_rows[first : first + 64]
        apart = rows.in_folds(np.delete(rows.order, hard), list(rows.order[hard, None]))
        refitted = by_qr(apart, builder.newton_basis(basis.terms.degree)).fold_errors
        np.add.at(errors[:, : len(factor.ranks)], hard % folds, refitted)
    return Sweep(total, errors, dealt(rows).fold_weights)


def left_out(factor: Factor, sample: Batch) -> Floats:
    """Each row's prediction by the fit to all the others; NaN where those do not determine it."""
    design = factor.basis.design(sample.x, sample.y)
    orthonormal = factor.inverse.T @ design[factor.kept]
    residuals = (design[-1] - factor.triangle[:-1, -1] @ orthonormal) / factor.basis.y_scale
    slack = 1 - (sample.weighted(orthonormal) ** 2).sum(axis=0)
    return np.where(slack < _LEAST_SLACK, np.nan, sample.y - residuals / slack)

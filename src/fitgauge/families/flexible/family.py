"""Every degree of a flexible plan on every fold.

A penalty only adds to the diagonal of the cross-products, so each degree is still a leading block.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.rounds import Plan
from fitgauge.families.flexible.search import Scope, search
from fitgauge.linalg.factor import penalised_factor, solve_leading
from fitgauge.linalg.fold_fits import FoldFits
from fitgauge.linalg.rows import Batch, HeldRows, Rows
from fitgauge.linalg.summary import PRODUCTS, summarise
from fitgauge.runtime.threads import map_in_order
from fitgauge.validation.curve import Curve

_STIFFER = 4.0
_STIFFEST = 1e4
_WORTH_STIFFENING = 0.003
_THREADED_TERMS = 150
_THREADED_ROWS = 500
_COSTLY_TERMS = 1000


@dataclass(frozen=True, eq=False)
class FlexibleSolution:
    basis: FlexibleBasis
    weights: Floats
    rows: int
    rmse: float
    # The training rows' RMSE at degree 0.
    spread: float

    @property
    def degree(self) -> int:
        return len(self.basis.ends) - 1

    @property
    def coefficients(self) -> list[float]:
        """The weights, for a sum on the target's transformed scale instead of its standard one."""
        target = self.basis.target
        coefficients: list[float] = (self.weights * (target.high - target.low)).tolist()
        coefficients[0] += target.low
        return coefficients

    def predict(self, x: Floats, out: Floats) -> None:
        basis = self.basis
        for first in range(0, len(out), basis.block_rows):
            span = slice(first, first + basis.block_rows)
            out[span] = basis.restore(np.dot(self.weights, basis.design(x[:, span])))


@dataclass(frozen=True, eq=False)
class FlexibleLadder:
    curve: Curve
    plan: Plan
    # Terms by degrees, fitted to all the rows.
    weights: Floats
    fold_fits: list[tuple[FlexibleBasis, Floats]]
    parts: list[Floats]

    def solution(self, degree: int, rows: int) -> FlexibleSolution:
        errors, fit = self.curve.train_mse, _up_to(self.plan.basis, self.weights, degree)
        return FlexibleSolution(*fit, rows, errors[degree] ** 0.5, errors[0] ** 0.5)

    def folds(self, rows: Rows, degree: int) -> FoldFits:
        basis = self.plan.basis.up_to(degree)
        fits = [_up_to(*fit, degree) for fit in self.fold_fits]
        return FoldFits(rows, basis, self.parts, self.plan.penalties[: basis.ends[-1]], fits)


def climb_flexible(rows: Rows, plan: Plan) -> FlexibleLadder:
    """Cross-validate the plan. The folds may call for stiffer penalties than the sample did."""
    basis = plan.basis
    parts = summarise(rows, basis, PRODUCTS)
    run = map_in_order if len(plan.penalties) >= _THREADED_TERMS else map

    def solved(stiffness: float, folds: range) -> list[Floats]:
        def of_fold(fold: int) -> Floats:
            training = reduce(np.add, (parts[part] for part in rows.training_parts(fold)))
            return solve_leading(penalised_factor(training, stiffness * plan.penalties), basis.ends)

        return list(run(of_fold, folds))

    def error(weights: list[Floats]) -> float:
        tops = (np.append(own[:, -1], -1) for own in weights)
        return sum(w @ parts[fold] @ w for fold, w in zip(probed, tops, strict=True))

    # Many terms mean many rows, and then two folds can tell.
    probed = rows.folds[-2:] if len(plan.penalties) > _COSTLY_TERMS else rows.folds
    stiffness, fold_weights = 1.0, solved(1.0, probed)
    while len(rows.folds) > 1 and stiffness < _STIFFEST:
        stiffer = solved(stiffness * _STIFFER, probed)
        if not error(stiffer) < (1 - _WORTH_STIFFENING) * error(fold_weights):
            break
        stiffness, fold_weights = stiffness * _STIFFER, stiffer
    fold_weights = solved(stiffness, rows.folds[: len(rows.folds) - len(probed)]) + fold_weights

    plan = replace(plan, penalties=stiffness * plan.penalties)
    triangle = penalised_factor(reduce(np.add, parts), plan.penalties)
    weights = solve_leading(triangle, basis.ends)
    errors = _squared_errors(rows, basis, weights, dict(zip(rows.folds, fold_weights, strict=True)))
    fold_errors, fold_rows = errors[rows.first_fold : -1], rows.fold_sizes
    train_mse = errors[-1] / len(rows)
    curve = Curve(
        degrees=tuple(range(len(basis.ends))),
        terms=tuple(basis.ends.tolist()),
        rows=rows.distinct,
        train_mse=tuple(train_mse.tolist()),
        validation_mse=tuple((fold_errors.sum(axis=0) / fold_rows.sum()).tolist()),
        fold_mse=fold_errors / fold_rows[:, None],
        fold_rows=fold_rows,
        forward=rows.forward,
        rounding_mse=max(1e-24 * train_mse[0], math.ulp(0.0)),
        shrunk=True,
    )
    return FlexibleLadder(curve, plan, weights, [(basis, own) for own in fold_weights], parts)


def with_own_searches(ladder: FlexibleLadder, rows: Rows, scope: Scope) -> FlexibleLadder:
    """Validate each fold on a plan that was made without it, ranges and all."""
    curve, scope = ladder.curve, replace(scope, like=ladder.plan)
    fold_mse, fits = curve.fold_mse.copy(), ladder.fold_fits.copy()

    def without(fold: int) -> tuple[Floats, tuple[FlexibleBasis, Floats]] | None:
        training = rows.training_parts(fold)
        if plan := search(rows.regrouped([training]), scope):
            own = climb_flexible(rows.regrouped([training, [fold]]), plan)
            degrees = np.minimum(curve.degrees, own.curve.degrees[-1])
            return own.curve.fold_mse[0, degrees], own.fold_fits[0]
        return None

    # A long table's passes keep the workers busy by themselves.
    run = map_in_order if isinstance(rows, HeldRows) and len(rows) >= _THREADED_ROWS else map
    for index, found in enumerate(run(without, rows.folds)):
        fold_mse[index], fits[index] = found or (fold_mse[index, 0], fits[index])
    pooled = tuple((curve.fold_rows @ fold_mse / curve.fold_rows.sum()).tolist())
    curve = replace(curve, fold_mse=fold_mse, validation_mse=pooled)
    return replace(ladder, curve=curve, fold_fits=fits)


def _up_to(basis: FlexibleBasis, weights: Floats, degree: int) -> tuple[FlexibleBasis, Floats]:
    basis = basis.up_to(degree)
    return basis, weights[: basis.ends[-1], len(basis.ends) - 1].copy()


def _squared_errors(
    rows: Rows, basis: FlexibleBasis, weights: Floats, fold_weights: dict[int, Floats]
) -> Floats:
    """By degree, for each part while held out and then for the fit to all.

    Summaries cannot give these, since undoing the target's scale and holding its range are not
    linear. The pass has no cross-products to form, so it is short.
    """
    shape = (rows.parts + 1, len(basis.ends))

    def of_chunk(chunk: Batch) -> Floats:
        sums = np.zeros(shape)
        for block in chunk.blocks(basis.block_rows):
            design = basis.design(block.x)
            held_out = [(p, span, fold_weights[p]) for p, span in block.runs() if p in fold_weights]
            for part, span, own in [*held_out, (-1, slice(None), weights)]:
                errors = basis.restore(own.T @ design[:, span]) - block.y[span]
                sums[part] += np.einsum("ij,ij->i", errors, errors)
        return sums

    return rows.reduce(of_chunk, np.add, len(weights))

"""Every degree of a flexible plan on every fold.

A penalty only adds to the diagonal of the cross-products, so each degree is still a leading block.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.predictor import Flexible
from fitgauge.families.flexible.rounds import Plan
from fitgauge.families.flexible.search import Scope, search
from fitgauge.linalg.factor import invert_triangle, penalised_factor, solve_leading
from fitgauge.linalg.fold_fits import FoldFits
from fitgauge.linalg.rows import Batch, HeldRows, Rows
from fitgauge.linalg.summary import PRODUCTS, summarise
from fitgauge.runtime.threads import map_in_order
from fitgauge.validation import thresholds
from fitgauge.validation.degree_curve import Curve

_STIFFER = 4.0
_STIFFEST = 1e4
_WORTH_STIFFENING = 0.003
_THREADED_TERMS = 150
_THREADED_ROWS = 500
_COSTLY_TERMS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class ShrunkCurve(Curve):
    """Shrinkage keeps a high degree tame, so the effective number of parameters tells the size."""

    parameters: tuple[float, ...]

    @property
    def heading(self) -> str:
        return "Effective parameters"

    @property
    def labels(self) -> list[str]:
        return [f"{count:.1f}" for count in self.parameters[: len(self.values)]]

    def name(self, position: int) -> str:
        return f"{self.labels[position]} effective parameters"

    def is_as_good(self, degree: int, lowest: int) -> bool:
        return self.gain(degree, lowest) <= thresholds.SHRUNK_GAIN

    def to_dict(self) -> dict[str, object]:
        return super().to_dict() | {"effective_parameters": self.parameters[: len(self.values)]}


@dataclass(frozen=True, eq=False)
class Validated:
    """A plan, with every degree of it fitted to all the rows and to each fold's."""

    curve: ShrunkCurve
    plan: Plan
    rows: Rows
    # Terms by degrees.
    weights: Floats
    by_fold: list[tuple[FlexibleBasis, Floats]]
    parts: list[Floats]

    def predictor(self, degree: int) -> Flexible:
        curve, fit = self.curve, _up_to(self.plan.basis, self.weights, degree)
        return Flexible(
            *fit, len(self.rows), curve.train_mse[degree] ** 0.5, curve.parameters[degree]
        )

    def fold_fits(self, degree: int) -> FoldFits:
        basis = self.plan.basis.up_to(degree)
        fits = [_up_to(*fit, degree) for fit in self.by_fold]
        return FoldFits(self.rows, basis, self.parts, self.plan.penalties[: basis.ends[-1]], fits)


def effective_parameters(triangle: Floats, penalties: Floats) -> Floats:
    """The trace of the hat matrix, for the first one, two and more terms."""
    inverse = invert_triangle(triangle[:-1, :-1])
    counts: Floats = np.cumsum(np.clip(1 - penalties @ (inverse * inverse), 0, 1))
    return counts


def cross_validate(rows: Rows, plan: Plan) -> Validated:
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
    fold_losses, train_mse = errors[rows.first_fold : -1], errors[-1] / rows.total_weight
    curve = ShrunkCurve(
        values=tuple(range(len(basis.ends))),
        terms=tuple(basis.ends.tolist()),
        parameters=tuple(effective_parameters(triangle, plan.penalties)[basis.ends - 1].tolist()),
        rows=rows.distinct,
        train_mse=tuple(train_mse.tolist()),
        validation_mse=_pooled(fold_losses, rows),
        fold_losses=fold_losses,
        rounding_mse=max(1e-24 * train_mse[0], math.ulp(0.0)),
    )
    return Validated(curve, plan, rows, weights, [(basis, own) for own in fold_weights], parts)


def _pooled(fold_losses: Floats, rows: Rows) -> tuple[float, ...]:
    return tuple((fold_losses.sum(axis=0) / rows.fold_weights.sum()).tolist())


def with_own_searches(shared: Validated, scope: Scope) -> Validated:
    """Validate each fold on a plan that was made without it, ranges and all."""
    curve, rows, scope = shared.curve, shared.rows, replace(scope, like=shared.plan)
    fold_losses, fits = curve.fold_losses.copy(), shared.by_fold.copy()

    def without(fold: int) -> tuple[Floats, tuple[FlexibleBasis, Floats]] | None:
        training = rows.training_parts(fold)
        if plan := search(rows.regrouped([training]), scope):
            own = cross_validate(rows.regrouped([training, [fold]]), plan)
            degrees = np.minimum(curve.degrees, own.curve.degrees[-1])
            return own.curve.fold_losses[0, degrees], own.by_fold[0]
        return None

    # A long table's passes keep the workers busy by themselves.
    run = map_in_order if isinstance(rows, HeldRows) and len(rows) >= _THREADED_ROWS else map
    for index, found in enumerate(run(without, rows.folds)):
        fold_losses[index], fits[index] = found or (fold_losses[index, 0], fits[index])
    curve = replace(curve, fold_losses=fold_losses, validation_mse=_pooled(fold_losses, rows))
    return replace(shared, curve=curve, by_fold=fits)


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
                weighted = errors if block.weights is None else errors * block.weights[span]
                sums[part] += np.einsum("ij,ij->i", errors, weighted)
        return sums

    return rows.reduce(of_chunk, np.add, len(weights))

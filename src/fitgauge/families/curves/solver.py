"""Nonlinear least squares, for many starts or many folds at once.

The linear parameters are solved for at every step (variable projection), so Levenberg and
Marquardt's search has only the other one or two to find.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.families.curves.formula import Edges, Formula, guarded
from fitgauge.linalg.rows import Batch, Rows

# Keeps the normal equations solvable where a fold cannot determine a parameter.
_RIDGE = 1e-14
_MOST_CLOSING_STEPS = 100


class Fits(NamedTuple):
    """Each array has a row for each fit."""

    linear: Floats
    nonlinear: Floats
    # The linear parameters' columns, and the residuals, both weighted.
    design: Floats
    residuals: Floats
    # The sums of squares; infinite where the formula has no value.
    losses: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    formula: Formula
    x: Floats
    y: Floats
    # The roots of the weights, fits by rows: 0 for a row that a fit does not see.
    roots: Floats
    # Nonlinear parameters that must stay above zero.
    positive: Collection[str] = ()

    def at(self, nonlinear: Floats) -> Fits:
        """With the best linear parameters for each row of the others."""
        formula, shape = self.formula, (len(nonlinear), len(self.y))
        values = dict.fromkeys(formula.linear, 0.0) | _named(formula.nonlinear, nonlinear)
        rest, columns = formula.evaluate(self.x, values, formula.linear)
        design = _stacked(columns, formula.linear, shape, self.roots)
        wanted = np.broadcast_to((self.y - rest) * self.roots, shape)[:, None]
        linear = _regress(design, wanted)
        residuals = (wanted - linear @ design)[:, 0]
        losses = np.einsum("ij,ij->i", residuals, residuals)
        return Fits(linear[:, 0], nonlinear, design, residuals, np.fmin(losses, np.inf))

    def values(self, fits: Fits) -> dict[str, Floats]:
        formula = self.formula
        return _named(formula.linear, fits.linear) | _named(formula.nonlinear, fits.nonlinear)

    def parameters(self, fits: Fits) -> Floats:
        """Fits by parameters, in the formula's order."""
        values = self.values(fits)
        return np.hstack([values[name] for name in self.formula.parameters])

    def descend(
        self,
        starts: Floats,
        tolerance: float,
        steps: int,
        is_hopeless: Callable[[float], bool] = lambda _: False,
        caution: Floats | float = 1e-3,
    ) -> tuple[Fits, Flags]:
        """Also tells which fits have settled: a full step would gain under `tolerance`.

        It gives up once the first fit is near its end, and the loss that it expects is hopeless.
        `caution` is the first step's damping.
        """
        fits, names = self.at(starts), self.formula.nonlinear
        settled = np.full(len(starts), not names)
        damping, scales = np.ones((len(starts), 1)) * caution, np.zeros(starts.shape)
        is_positive = np.array([name in self.positive for name in names])
        rounding = 1e-25 * float(np.square(self.y * self.roots[0]).sum())
        pace = math.inf
        for _ in range(steps if names else 0):
            derivatives = self.formula.evaluate(self.x, self.values(fits), names)[1]
            slopes = _stacked(derivatives, names, fits.residuals.shape, self.roots)
            # Such as 0*log(0) at a zero dose, where the curve does not move at all.
            slopes[~np.isfinite(slopes)] = 0
            slopes -= _regress(fits.design, slopes) @ fits.design
            gram, pull = slopes @ slopes.swapaxes(1, 2), slopes @ fits.residuals[:, :, None]
            gains = (_solve(gram, pull) * pull).sum(axis=(1, 2))
            settled = gains <= tolerance * fits.losses + rounding
            is_done = settled | ~(damping[:, 0] < 1e12) | np.isinf(fits.losses)
            # A parameter that is running off to infinity promises gains that never come.
            hope = min(gains[0], 4 * pace)
            if is_done.all() or (fits.losses[0] > 3 * hope and is_hopeless(fits.losses[0] - hope)):
                break
            # Scales that never shrink keep a parameter from running off where it has no effect.
            scales = np.fmax(scales, np.einsum("ijj->ij", gram))
            step = _solve(gram + (damping * scales)[:, None] * np.eye(len(names)), pull)[:, :, 0]
            now = fits.nonlinear
            by_factor = now * np.exp(np.clip(step / now, -2, 2))
            trial = self.at(np.where(is_positive, by_factor, now + step))
            pace = max(min(pace, gains[0]) / 4, fits.losses[0] - trial.losses[0])
            is_better = trial.losses < fits.losses
            damping *= np.where(is_better, 0.1, np.maximum(10, 0.1 / damping[:, 0]))[:, None]
            if not is_better.all():
                for new, old in zip(trial, fits, strict=True):
                    new[~is_better] = old[~is_better]
            fits = trial
        return fits, settled & np.isfinite(fits.losses)


def jacobian(formula: Formula, x: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The predictions, and their derivatives as parameters by rows."""
    names = formula.parameters
    predicted, derivatives = formula.evaluate(x, dict(zip(names, values, strict=True)), names)
    slopes = _stacked(derivatives, names, (1, x.shape[1]), 1.0)[0]
    slopes[~np.isfinite(slopes)] = 0
    return predicted, slopes


def close_in(
    formula: Formula, edges: Edges, rows: Rows, values: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Gauss-Newton steps over all the rows, which find digits that the loss is too flat to show.

    Also gives the triangular factor of the derivatives and, in its last column, the residuals.
    """

    def factor_at(values: Floats) -> Floats:
        def of_batch(batch: Batch) -> Floats:
            predicted, slopes = jacobian(formula, guarded(batch.x, edges), values)
            return _triangle(batch.weighted(np.vstack([slopes, batch.y - predicted])).T)

        return rows.reduce(of_batch, lambda *both: _triangle(np.vstack(both)), 8 * len(values))

    factor, share = factor_at(values), 1.0
    for _ in range(_MOST_CLOSING_STEPS):
        pull, loss = math.hypot(*factor[:-1, -1]), math.hypot(*factor[:, -1])
        if not pull > tolerance * loss:
            break
        trial = values + share * (inverse_of(factor)[0] @ factor[:-1, -1])
        new = factor_at(trial)
        is_close = pull < 1e-4 * loss
        if math.hypot(*new[:-1, -1]) < pull if is_close else math.hypot(*new[:, -1]) < loss:
            values, factor = trial, new
        elif (share := share / 4) < 0.05:
            break
    return values, factor


def inverse_of(factor: Floats) -> tuple[Floats, Flags]:
    """The root of the parameters' covariance over the noise's, and those that are entangled."""
    triangle = np.nan_to_num(factor[:-1, :-1], posinf=0, neginf=0)
    lengths = np.hypot.reduce(triangle, axis=0, initial=0)
    lengths[lengths == 0] = 1
    left, sizes, right = np.linalg.svd(triangle / lengths)
    kept = sizes > 1e-9
    inverse = (right[kept].T / sizes[kept]) @ left[:, kept].T / lengths[:, None]
    return inverse, (np.abs(right[~kept]) > 0.01).any(axis=0)


def _triangle(tall: Floats) -> Floats:
    square = np.zeros((tall.shape[1],) * 2)
    square[: len(tall)] = np.linalg.qr(tall, mode="r")
    return square


def _named(names: Sequence[str], values: Floats) -> dict[str, Floats]:
    return {name: values[:, place, None] for place, name in enumerate(names)}


def _stacked(
    columns: Mapping[str, Any], names: Sequence[str], shape: tuple[int, ...], roots: Floats | float
) -> Floats:
    stack = np.empty((shape[0], len(names), shape[1]))
    for place, name in enumerate(names):
        np.multiply(columns[name], roots, out=stack[:, place])
    return stack


def _regress(design: Floats, targets: Floats) -> Floats:
    """For each fit, its targets' coefficients as targets by columns."""
    transposed = design.swapaxes(1, 2)
    return _solve(design @ transposed, (targets @ transposed).swapaxes(1, 2)).swapaxes(1, 2)


def _solve(gram: Floats, right: Floats) -> Floats:
    diagonal = np.einsum("ijj->ij", gram)[:, :, None] + 1e-300
    if gram.shape[1] <= 1:
        return np.asarray(right / diagonal)
    scales = diagonal**-0.5
    scaled = gram * scales * scales.swapaxes(1, 2) + _RIDGE * np.eye(gram.shape[1])
    solution: Floats = np.linalg.solve(scaled, right * scales) * scales
    return solution

"""A plan that was made on some rows, fitted to others."""

import math
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.cross_validation import effective_parameters
from fitgauge.families.flexible.predictor import Flexible
from fitgauge.families.flexible.rounds import Plan
from fitgauge.families.flexible.search import SAMPLE_ROWS, Scope
from fitgauge.families.flexible.target import TargetScale, log_offset, unguarded_scale
from fitgauge.linalg.axes import learn_axes
from fitgauge.linalg.factor import penalised_factor, solve_triangle
from fitgauge.linalg.rows import Rows
from fitgauge.linalg.summary import PRODUCTS, summarise
from fitgauge.metrics import root_mean_square


def refit(plan: Plan, degree: int, rows: Rows, scope: Scope) -> Flexible:
    """The same terms, transforms and penalties, on these rows' ranges.

    Inputs that the plan has not seen, such as a new category's, enter as shifts.
    """
    old, sample = plan.basis.up_to(degree), rows.sample(SAMPLE_ROWS)
    added = np.arange(len(plan.unguarded), rows.columns)
    unguarded = np.append(plan.unguarded, np.zeros(len(added), dtype=bool))
    ends = None if len(sample.y) == len(rows) else scope.ends
    axes = learn_axes(sample.x, scope.indicators, sample.y, ends, unguarded, old.axes).axes
    target = _scale_like(old.target, unguarded, sample.y, scope.target_ends)
    inputs, powers = np.zeros((2, len(added), old.inputs.shape[1]), dtype=np.intp)
    inputs[:, 0], powers[:, 0] = added, 1
    basis = FlexibleBasis(
        axes, target, np.insert(old.inputs, 1, inputs, 0), np.insert(old.powers, 1, powers, 0)
    )
    # One row's worth of doubt, so that a category that is seen once gets half of its shift.
    penalties = np.insert(plan.penalties[: old.ends[-1]], 1, np.ones(len(added)))
    triangle = penalised_factor(summarise(rows.unfolded(), basis, PRODUCTS)[0], penalties)
    weights = solve_triangle(triangle[:-1, :-1], triangle[:-1, -1])
    parameters = float(effective_parameters(triangle, penalties)[-1])
    fitted, probe = Flexible(basis, weights, len(rows), math.nan, parameters), rows.sample()
    errors = fitted.predictions(probe.x) - probe.y
    return replace(fitted, rmse=root_mean_square(errors, probe.weights))


def _scale_like(
    old: TargetScale, unguarded: Flags, y: Floats, ends: tuple[float, float]
) -> TargetScale:
    if ends[0] == ends[1]:
        return old
    if unguarded.any():
        return unguarded_scale(*ends)
    if old.kind != "same" and ends[0] < 0:
        return TargetScale("same", 0.0, *ends)
    offset = old.offset or (log_offset(y, ends[0]) if old.kind == "log" else 0.0)
    return replace(TargetScale.spanning(old.kind, offset, *ends), lift=old.lift).within_range()

"""Cross-validating degrees, and how high to go when the user names no highest one."""

import math
from dataclasses import replace

from fitgauge.data.settings import Settings
from fitgauge.errors import FitgaugeError, counted
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.leave_one_out import leave_one_out
from fitgauge.linalg.rows import Rows
from fitgauge.linalg.sweep import Sweep, sweep_degrees
from fitgauge.linalg.terms import MAX_TERMS, Terms
from fitgauge.validation import thresholds
from fitgauge.validation.degree_curve import LOOK_AHEAD, Curve

USUAL_DEGREE = 12
# `fit` goes this far while the error keeps falling.
FURTHEST_DEGREE = 30
_MAX_SUMMARY_CELLS = 300_000_000
_TRIAL_ROWS = 5000
_TERMS = 1000
_BRIEF_TERMS = 130
# Whether the target curves at all is the first question, so degree 2 gets more room.
_QUADRATIC_TERMS = 2500
# Rows times terms squared: about a fifth of a second.
_FIRST_ROUND_WORK = 1e10


def check_terms(terms: Terms, degree: int) -> None:
    if terms.ends[degree] > MAX_TERMS:
        columns = counted(len(terms.caps) + terms.shifts, "column")
        raise FitgaugeError(
            f"Degree {degree} on {columns} needs {terms.ends[degree]:,} terms, and the limit is "
            f"{MAX_TERMS:,}. {'Lower the degree or use' if degree > 1 else 'Use'} fewer features."
        )


def trace_curve(builder: BasisBuilder, degree: int) -> tuple[Curve, Sweep]:
    """Cross-validate every degree up to this one."""
    check_terms(builder.terms, degree)
    rows, terms = builder.rows, builder.terms.ends[degree]
    if rows.parts * terms**2 > _MAX_SUMMARY_CELLS:
        raise FitgaugeError(
            f"{rows.parts:,} folds of {terms:,} terms would take too much memory. Use at most "
            f"{_MAX_SUMMARY_CELLS // terms**2:,} folds, or one per row for leave-one-out."
        )
    sweep = leave_one_out(builder, degree) if rows.leave_one_out else sweep_degrees(builder, degree)
    return _in_target_units(sweep, rows), sweep


def _in_target_units(sweep: Sweep, rows: Rows) -> Curve:
    factor, basis = sweep.factor, sweep.factor.basis
    unit = basis.y_scale**-2
    rounding = 1e-12 / basis.y_scale + 1e-15 * abs(basis.y_centre)
    return Curve(
        values=tuple(range(len(basis.ends))),
        terms=tuple(factor.ranks.tolist()),
        rows=rows.distinct,
        train_mse=tuple((factor.squared_errors * (unit / rows.total_weight)).tolist()),
        validation_mse=tuple(
            (sweep.fold_errors.sum(axis=0) / sweep.fold_weights.sum() * unit).tolist()
        ),
        fold_losses=sweep.fold_errors,
        rounding_mse=max(rounding * rounding, math.ulp(0.0)),
    )


def usual_degree(builder: BasisBuilder) -> int:
    """As high as the rows can bear, and at least 1."""
    rows = builder.rows
    fewest = min(map(rows.training_size, rows.folds), default=len(rows) - 1) * rows.distinct_share
    bearable = max(fewest // 2, min(fewest, 30)) + (not builder.intercept)
    return min(_highest_within(builder, bearable), USUAL_DEGREE)


def search_degrees(builder: BasisBuilder, settings: Settings, briefly: bool) -> tuple[Curve, Sweep]:
    """Up to the user's limit and, if that binds, a little further for the verdict's sake."""
    top = settings.max_degree
    if top is None:
        return _while_paying(builder, settings.degree, briefly)
    curve, sweep = trace_curve(builder, top)
    further = min(usual_degree(builder), curve.best_degree + LOOK_AHEAD)
    if further <= top or not settings.judged:
        return curve, sweep
    # A gain that is material shows in a few rows for each term.
    trial = builder.rows.thinned(max(20 * builder.terms.ends[further], _TRIAL_ROWS))
    is_worth_it = 2 * len(trial) < len(builder.rows)
    if is_worth_it and trace_curve(replace(builder, rows=trial), further)[0].best_degree <= top:
        return curve, sweep
    return trace_curve(builder, further)


def _while_paying(builder: BasisBuilder, judged: int | None, briefly: bool) -> tuple[Curve, Sweep]:
    """Trace the degrees that are cheap, then higher ones for as long as they keep paying.

    `briefly` goes on only while they pay handsomely, as the flexible model is the better bet.
    """
    # Columns with few values make many terms redundant, so terms may outnumber the rows.
    usual, furthest = usual_degree(builder), _highest_within(builder, 4 * len(builder.rows))
    cheap = (_FIRST_ROUND_WORK / len(builder.rows)) ** 0.5
    cheap = max(
        _highest_within(builder, min(cheap, _BRIEF_TERMS) if briefly else cheap), 3 - briefly
    )
    top = max(min(usual, max(cheap, (judged or 0) + 2)), judged or 0)
    while True:
        curve, sweep = trace_curve(builder, top)
        if (
            briefly
            and curve.gain(min(max(top - 2, 1), top), curve.best_degree) < thresholds.GLARING_GAIN
        ):
            return curve, sweep
        # A symmetric curve gains only at every other degree, so one idle degree proves nothing.
        idle = top - curve.best_degree
        beyond_usual = idle == 0 or top >= USUAL_DEGREE
        if idle > 1 or curve.undetermined or top >= (furthest if beyond_usual else usual):
            return curve, sweep
        top = min(max(top + 1, _highest_within(builder, 2 * builder.terms.ends[top])), furthest)


def _highest_within(builder: BasisBuilder, terms: float) -> int:
    ends = builder.terms.ends[: FURTHEST_DEGREE + 1]
    for degree in range(2, len(ends)):
        limit = min(terms, _QUADRATIC_TERMS if degree == 2 else _TERMS)
        if not ends[degree - 1] < ends[degree] <= limit:
            return degree - 1
    return len(ends) - 1

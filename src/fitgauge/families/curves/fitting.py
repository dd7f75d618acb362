"""From a form to its parameters: found on a sample, on each fold, and last on all the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Flags
from fitgauge.families.curves.formula import guarded
from fitgauge.families.curves.named import Form
from fitgauge.families.curves.predictor import Curve
from fitgauge.families.curves.solver import Fits, Problem, close_in, inverse_of, jacobian
from fitgauge.linalg.rows import HELD_OUT_ROWS, Batch, HeldRows, Rows, dealt
from fitgauge.metrics import root_mean_square
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, HeldOut
from fitgauge.validation.training import TrainingSet

# A search stops where a further step would gain this share of one row's error.
_ENOUGH = 1e-2
_STEPS, _FOLD_STEPS = 25, 8
_GRID_ROWS = 100
# The equation as written errs by at most this share of the target's range.
_ROUNDING = 5e-7
_PROBES = np.linspace(0, 1, 50)
# Up to this many rows are left out one at a time. More are dealt into folds.
_ONE_AT_A_TIME = 200


def problem_of(form: Form, batch: Batch, most_rows: int | None = None) -> Problem:
    """With weights that bring the target to about 1, whatever its units, and that sum to 1."""
    kept = slice(None, None, -(-len(batch.y) // most_rows) if most_rows else 1)
    weights = np.ones(len(batch.y[kept])) if batch.weights is None else batch.weights[kept]
    roots = np.sqrt(weights / weights.sum())[None] / _unit(batch)
    x = guarded(batch.x[:, kept], form.edges)
    return Problem(form.formula, x, batch.y[kept], roots, form.positive)


def _unit(batch: Batch) -> float:
    return float(batch.y.max() - batch.y.min()) or 1.0


class Start(NamedTuple):
    """A form with one start, and its MSE there."""

    form: Form
    mse: float


def best_start(form: Form, sample: Batch) -> Start:
    losses = problem_of(replace(form, edges=()), sample, _GRID_ROWS).at(form.starts).losses
    return Start(
        replace(form, starts=form.starts[[losses.argmin()]]), losses.min() * _unit(sample) ** 2
    )


def quick_fit(
    form: Form, sample: Batch, is_hopeless: Callable[[float], bool], is_wanted: bool
) -> Start | None:
    """None if it does not settle or, unless the user wants this curve, is not sensible."""
    problem, unit = problem_of(replace(form, edges=()), sample), _unit(sample) ** 2
    fits, settled = problem.descend(
        form.starts, _ENOUGH / len(sample.y), _STEPS, lambda loss: is_hopeless(loss * unit)
    )
    mse = float(fits.losses[0]) * unit
    if not (settled[0] or (mse < math.inf and is_hopeless(mse))):
        return None
    probes = np.zeros((len(sample.x), len(_PROBES) + 1))
    probes[0, 1:] = sample.x[0].min() + _PROBES * np.ptp(sample.x[0])
    heights = form.formula.evaluate(probes, problem.values(fits))[0][0]
    low, high, room = heights[1:].min(), heights[1:].max(), thresholds.OVERSHOOT * _unit(sample)
    strays = len(sample.x) == 1 and not sample.y.min() - room < low <= high < sample.y.max() + room
    # A peak that lies beyond the rows, or soars inside a gap, is only a guess.
    turns = low < heights[[1, -1]].min() or high > heights[[1, -1]].max()
    if form.turns and not is_wanted and (strays or not turns):
        return None
    if not (is_wanted or _levels_off(problem, fits)):
        return None
    # A curve of one feature keeps its value at zero, if it has one.
    edges = ((0, 0.0),) if len(form.edges) == 1 and math.isfinite(heights[0]) else form.edges
    return Start(replace(form, starts=fits.nonlinear, edges=edges, strays=strays), mse)


def _levels_off(problem: Problem, fits: Fits) -> bool:
    """A saturating curve whose bend is within two standard errors of none is a line."""
    if not (problem.positive and len(problem.formula.parameters) == 2):
        return True
    (height, bend) = jacobian(problem.formula, problem.x, problem.parameters(fits)[0])[1]
    height, bend = height * problem.roots[0], bend * problem.roots[0] * fits.nonlinear[0, 0]
    own = bend - height * (height @ bend) / (height @ height)
    return bool(own @ own * (len(own) - 2) > 4 * fits.losses[0])


@dataclass(frozen=True, eq=False)
class Folds:
    """The training rows, or a sample of many, and which of them each fit sees."""

    training: TrainingSet

    @cached_property
    def rows(self) -> HeldRows:
        rows = self.training.rows
        one_each = rows.leave_one_out and len(rows) <= _ONE_AT_A_TIME
        rows = rows.thinned(HELD_OUT_ROWS)
        return rows if one_each else dealt(rows).thinned(HELD_OUT_ROWS)

    @cached_property
    def batch(self) -> Batch:
        return self.rows.batch(0, len(self.rows))

    @cached_property
    def _masks(self) -> tuple[Flags, Flags]:
        """Fits by rows: those seen, and those held out. The first fit sees every row."""
        rows = self.rows
        parts = np.arange(len(rows)) if rows.leave_one_out else self.batch.parts
        folds = (parts if rows.leave_one_out else np.array(rows.folds))[:, None]
        seen = parts < folds if rows.forward else parts != folds
        return np.vstack([parts >= 0, seen]), np.vstack([parts < 0, parts == folds])

    def candidate(self, form: Form) -> Candidate:
        """Every fold is fitted afresh, all of them at once."""
        (seen, held), whole = self._masks, problem_of(form, self.batch)
        problem = replace(whole, roots=whole.roots * seen)
        starts = form.starts.repeat(len(seen), axis=0)
        fits, _ = problem.descend(starts, _ENOUGH / len(whole.y), _FOLD_STEPS)
        predicted = form.formula.evaluate(problem.x, problem.values(fits))[0]
        is_held = held.any(axis=0)
        held_out = HeldOut(self.rows.order[is_held], np.where(held, predicted, 0).sum(0)[is_held])
        scores, started = self.training.scores(*held_out), replace(form, starts=fits.nonlinear[:1])
        return Candidate(
            name=f"the {form.title}",
            fit=lambda training: fit_curve(started, training.rows)[0],
            size=len(form.formula.parameters),
            train_mse=root_mean_square(predicted[0] - whole.y, self.batch.weights) ** 2,
            validation=scores if math.isfinite(scores.mse) else None,
            predict_held_out=lambda: held_out,
            is_short=True,
        )


def fit_curve(form: Form, rows: Rows) -> tuple[Curve, bool, list[str]]:
    """Also gives whether it converged, and which parameters the rows cannot separate."""
    sample = rows.sample(HELD_OUT_ROWS)
    problem = problem_of(form, sample)
    fits, _ = problem.descend(form.starts, 1e-6, _STEPS)
    start = problem.parameters(fits)[0]
    tolerance = 1e-12 if len(sample.y) == len(rows) else 1e-6
    values, factor = close_in(form.formula, form.edges, rows, start, tolerance)
    spread, entangled = inverse_of(factor)
    slopes = np.abs(jacobian(form.formula, problem.x, values)[1]).max(axis=1)
    is_linear = [name in form.formula.linear for name in form.formula.parameters]
    curve = Curve(
        title=form.title,
        formula=form.formula,
        values=values,
        spread=spread,
        tolerances=np.fmin(_ROUNDING * _unit(sample) / slopes / len(values), np.abs(values)),
        edges=form.edges,
        is_never_negative=form.has_positive_parts and bool((values[is_linear] >= 0).all()),
        rows=len(rows),
        rmse=math.hypot(*factor[:, -1]) / math.sqrt(rows.total_weight),
    )
    pull = math.hypot(*factor[:-1, -1]) / math.sqrt(rows.total_weight)
    has_converged = pull <= 1e-4 * curve.rmse + 1e-10 * float(np.abs(sample.y).max())
    return curve, has_converged, list(compress(form.formula.parameters, entangled))

"""The choice between the plain polynomials and the flexible model."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple

from fitgauge.data.settings import Settings
from fitgauge.families.flexible.axes import learn_axes
from fitgauge.families.flexible.family import FlexibleLadder, climb_flexible, with_own_searches
from fitgauge.families.flexible.search import Scope, search
from fitgauge.families.polynomial.degrees import search_degrees, usual_degree
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.rows import Rows, in_batches
from fitgauge.linalg.sweep import Sweep
from fitgauge.validation.curve import Curve, gain_error, trace_curve
from fitgauge.validation.structure import has_structure

# A verdict looks this many degrees past `max_degree`, to see whether it cost anything.
LOOK_AHEAD = 2
_FEWEST_ROWS = 20
_LOW_DEGREE = 5
_MANY_ROWS = 5000
# A longer table is narrowed down on a trial sample, so that its passes are spent on the winner.
_LONG_TABLE = 1 << 17
_TRIAL_ROWS = 1 << 15


class Plain(NamedTuple):
    curve: Curve
    ladder: Sweep


class Contest(NamedTuple):
    """The best plain degree, and the share of its validation error that the flexible one saves."""

    plain_degree: int
    gain: float


@dataclass(frozen=True, eq=False)
class Selection:
    winner: Plain | FlexibleLadder
    rows: Rows
    contest: Contest | None = None
    # The highest plain degree that a trial ruled out, beyond those in the winner's curve.
    ruled_out: int = 0


def select(builder: BasisBuilder, scope: Scope, settings: Settings) -> Selection:
    rows = builder.rows
    if len(rows) <= _LONG_TABLE or rows.leave_one_out:
        return _contest(builder, scope, settings)
    trial = _contest(replace(builder, rows=rows.thinned(_TRIAL_ROWS)), scope, settings)
    curve = trial.winner.curve
    if isinstance(trial.winner, Plain):
        # The trial rules out the higher degrees, but those that the user named are all traced.
        beyond_best = min(curve.best_degree + (settings.max_degree is None), curve.degrees[-1])
        top = max(beyond_best, settings.degree or 0, settings.max_degree or 0, 1)
        return Selection(Plain(*trace_curve(builder, top)), rows, trial.contest, curve.degrees[-1])
    ladder = climb_flexible(rows, trial.winner.plan)
    ladder = with_own_searches(ladder, rows, scope) if rows.forward else ladder
    # Rows that the trial lacked, such as a long tail's, may undo its lead.
    own, tried = (min(c.validation_mse) for c in (ladder.curve, curve))
    if trial.contest and own * (1 - trial.contest.gain) > 0.9 * tried and own > 1.1 * tried:
        return _contest(builder, scope, settings)
    return Selection(ladder, rows, trial.contest)


def _contest(builder: BasisBuilder, scope: Scope, settings: Settings) -> Selection:
    if settings.textbook or not settings.intercept or builder.rows.distinct < _FEWEST_ROWS:
        return Selection(_plain(builder, settings), builder.rows)
    plain = _plain(builder, settings, briefly=True)
    long_tailed = bool(learn_axes(builder.sample.x, scope.indicators).long_tailed.any())
    if _leaves_only_noise(plain, builder.rows, long_tailed):
        return Selection(plain, builder.rows)
    rows = in_batches(builder.rows) if builder.rows.leave_one_out else builder.rows
    plan = search(rows, scope)
    if plan is None:
        return Selection(plain, builder.rows)
    flexible = climb_flexible(rows, plan)
    if rows.forward or scope.is_wide_for(rows.distinct):
        flexible = with_own_searches(flexible, rows, scope)

    own, rival = (allowed(family.curve, settings) for family in (plain, flexible))
    contest = Contest(own.best_degree, _gain(own, own.best_degree, rival))
    if rival.best_degree and not _is_as_good(own, rival, long_tailed):
        return Selection(flexible, rows, contest)
    stopped_early = plain.curve.degrees[-1] - plain.curve.best_degree < LOOK_AHEAD
    if stopped_early and settings.max_degree is None:
        plain = _plain(builder, settings)
    return Selection(plain, builder.rows, contest)


def allowed(curve: Curve, settings: Settings) -> Curve:
    """Without the degrees past the user's limits, which only the verdict looks at."""
    highest = curve.degrees[-1] if settings.max_degree is None else settings.max_degree
    if settings.max_terms is not None:
        highest = min(highest, bisect_right(curve.terms, settings.max_terms) - 1)
    return curve if highest >= curve.degrees[-1] else curve.up_to(highest)


def _plain(builder: BasisBuilder, settings: Settings, briefly: bool = False) -> Plain:
    top = settings.max_degree
    if top is None:
        return Plain(*search_degrees(builder, settings.degree, briefly))
    plain = Plain(*trace_curve(builder, top))
    further = min(usual_degree(builder), plain.curve.best_degree + LOOK_AHEAD)
    if further <= top or not settings.judged:
        return plain
    # A gain that is material shows in a few rows for each term.
    trial = builder.rows.thinned(max(20 * builder.terms.ends[further], _MANY_ROWS))
    is_worth_it = 2 * len(trial) < len(builder.rows)
    if is_worth_it and trace_curve(replace(builder, rows=trial), further)[0].best_degree <= top:
        return plain
    return Plain(*trace_curve(builder, further))


def _leaves_only_noise(plain: Plain, rows: Rows, long_tailed: bool) -> bool:
    """Whether a small plain model is so evidently right that nothing else needs a try."""
    curve = plain.curve
    best, top = curve.best_degree, curve.degrees[-1]
    is_small = 0 < best <= _LOW_DEGREE and 10 * curve.terms[best] <= curve.rows and not rows.shifts
    if not (is_small and top > best and curve.only_noise_gained(best, top)):
        return False
    if top >= max(best + LOOK_AHEAD, 4) and not long_tailed:
        return True
    # These few degrees could miss a sharp feature, which many rows would show in their residuals.
    folds = (
        plain.ladder.folds(rows, best) if curve.rows >= _MANY_ROWS and not rows.forward else None
    )
    if folds is None:
        return False
    sample, held_out = folds.held_out()
    return not has_structure(sample.x, sample.y - held_out, sample.parts)


def _gain(plain: Curve, degree: int, rival: Curve) -> float:
    own = max(plain.validation_mse[degree], plain.rounding_mse)
    return 1 - rival.validation_mse[rival.lowest_degree] / own


def _is_as_good(plain: Curve, rival: Curve, long_tailed: bool) -> bool:
    degree, best = plain.best_degree, rival.lowest_degree
    gain, chance = _gain(plain, degree, rival), min(8 / plain.rows, 0.1)
    if 1 in plain.undetermined:
        return gain <= 0.02
    # If the rival does not get below the plain fit's noise, the plain form is right, and all that
    # the rival gains is in estimating it.
    noise = plain.train_mse[degree] * plain.rows / max(plain.rows - plain.terms[degree], 1)
    right_form = rival.validation_mse[best] >= (1 - chance) * noise
    # An unguarded curve runs wild on a row further out than any so far, so it has less grace.
    if degree > _LOW_DEGREE:
        return gain <= -0.3
    if degree > 1:
        return gain <= (0.15 if right_form and not long_tailed else 0)
    doubt = gain_error(plain.fold_mse[:, degree], rival.fold_mse[:, best], plain.fold_rows)
    return gain <= max(0.02, chance, min(doubt, 0.05), 0.15 * right_form)

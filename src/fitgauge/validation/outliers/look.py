"""A robust look at some rows: fit without the suspects, and hold their misses against the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.encoding import Encoding
from fitgauge.validation import thresholds
from fitgauge.validation.outliers.columns import (
    NO_INPUT,
    far_inputs,
    has_gap,
    in_rare_category,
    piles,
    usual_ends,
)
from fitgauge.validation.outliers.smoother import Smoother, smooth
from fitgauge.validation.outliers.tail import apart, suspect, wrong_sign

_MOST_FITS, _MOST_INPUTS = 4, 150


@dataclass(frozen=True, eq=False, kw_only=True)
class Look:
    """The arrays have an entry for each row that was looked at."""

    wild: Flags
    # Rows with a far value that their target goes along with. They may well be right.
    lone: Flags
    # The input whose value lies far from the column's others.
    far_input: Integers
    # What the trusted rows suggest for each row's target.
    expected: Floats

    encoding: Encoding
    inputs: Integers
    smoother: Smoother
    # Up to this miss, and within these ends of each input, another row is like these.
    usual_miss: float
    usual_ends: tuple[Floats, Floats]

    def strangeness(self, rows: Dataset) -> Floats:
        """Above 1 for other rows that deserve a look of their own."""
        x, smoother = self.encoding.encoder(rows.features)(slice(None)), self.smoother
        misses = np.abs(smoother.scale(rows.target.values) - smoother.predict(x[self.inputs]))
        low, high = self.usual_ends
        beyond = np.maximum(low - x, x - high) / np.where(high > low, high - low, 1)
        found: Floats = np.maximum(misses / self.usual_miss, 1 + beyond.max(axis=0, initial=-1))
        return found


class _Fit(NamedTuple):
    trusted: Flags
    smoother: Smoother
    # On the smoother's scale: each row's error while held out, and its size by that row's standard.
    errors: Floats
    misses: Floats

    def expected(self, y: Floats) -> Floats:
        return self.smoother.scale.undo(self.smoother.scale(y) - self.errors)


def look_at(rows: Dataset, encoding: Encoding, most: int) -> Look | None:
    """`most` may be slips. None if the rows are too few, or too alike, to show what is usual."""
    if len(rows) < thresholds.FEWEST_USUAL_ROWS:
        return None
    y = rows.target.values
    x, indicators = encoding.encoder(rows.features)(slice(None)), encoding.indicators
    piled, at_bound = piles(y)
    far_input = far_inputs(x, indicators, most)
    is_far = far_input != NO_INPUT
    eligible = ~(at_bound | is_far)
    if np.count_nonzero(eligible) < thresholds.FEWEST_USUAL_ROWS:
        return None

    # A few huge targets would drag the first fit so far that they no longer stood out.
    suspects = _among(eligible, suspect, np.abs(y - _middle(y[eligible])))
    inputs = _strongest(x, y, eligible & ~suspects)
    judged = eligible & ~(piled | in_rare_category(x, indicators))
    fit_to = partial(_fit, rows, x[inputs], indicators[inputs], judged)
    for _ in range(_MOST_FITS):
        if np.ptp(y[eligible & ~suspects]) == 0:
            return None
        fit = fit_to(eligible & ~suspects)
        suspects = _among(eligible, suspect, fit.misses, fit.smoother.slack)
        if np.array_equal(eligible & ~suspects, fit.trusted):
            break

    wild = judged & suspects
    if wild.any():
        is_design = len(x) > 1 and len(y) < thresholds.DESIGN_ROWS
        unexplained = _among(eligible, _unexplained, fit.misses, fit.smoother, is_design)
        wild &= unexplained | _evident_slips(fit, y, eligible)
        wild &= np.count_nonzero(eligible & ~wild) >= thresholds.FEWEST_USUAL_ROWS
        # Beyond the trusted rows the curve is a guess, so a row there gets a say in another.
        if (beyond := wild & fit.smoother.terms.lie_beyond(x[inputs])).any():
            again = fit_to(eligible & (beyond | ~wild))
            if not _is_spoiled(again, fit, y):
                wild &= ~beyond | _among(eligible, suspect, again.misses, again.smoother.slack)

    usual_miss = thresholds.SUSPECT_STEP * fit.misses[fit.trusted].max() + fit.smoother.slack
    lone = is_far & _goes_along(fit, x[inputs], y, usual_miss) if is_far.any() else is_far
    return Look(
        wild=wild | (is_far & ~lone),
        lone=lone,
        far_input=far_input,
        expected=fit.expected(y),
        encoding=encoding,
        inputs=inputs,
        smoother=fit.smoother,
        usual_miss=usual_miss,
        usual_ends=usual_ends(x[:, ~is_far] if is_far.any() else x, indicators),
    )


def _fit(rows: Dataset, x: Floats, indicators: Flags, judged: Flags, trusted: Flags) -> _Fit:
    smoother, errors, spreads = smooth(x, rows.target.values, indicators, trusted)
    misses = np.abs(errors) * (_middle(spreads) / spreads)
    if weights := rows.weights:  # A row of little weight is known to be noisy.
        misses *= np.sqrt(np.minimum(weights.values / _middle(weights.values), 1))
    if (unsure := has_gap(rows)).any():  # Such a row may have any target that others have.
        outside = _outside(smoother.scale(rows.target.values), trusted)
        misses[unsure] = np.minimum(misses, np.maximum(outside, _middle(misses)))[unsure]
    if not judged.all():  # The rest keep their place in the tail, but cannot top it.
        misses = np.minimum(misses, misses[judged].max(initial=0))
    return _Fit(trusted, smoother, errors, misses)


def _unexplained(misses: Floats, smoother: Smoother, is_design: bool) -> Flags:
    """A miss too small to do much harm must be glaring. In a design it must be both."""
    glaring = apart(misses, smoother.slack, thresholds.GLARING_TAIL_STEPS)
    is_large = misses > smoother.spread
    if is_design:
        return glaring & is_large
    return glaring | (is_large & apart(misses, smoother.slack, thresholds.WILD_TAIL_STEPS))


def _evident_slips(fit: _Fit, y: Floats, eligible: Flags) -> Flags:
    """Targets beyond all others that would fit with their sign or decimal point put right."""
    scale, slack = fit.smoother.scale, fit.smoother.slack
    usual = float(np.quantile(np.abs(fit.errors[fit.trusted]), 0.95)) + slack

    def fits(repaired: Floats) -> Flags:
        return np.abs(scale(repaired) - scale(y) + fit.errors) < usual

    steps = thresholds.SLIP_TAIL_STEPS, thresholds.SLIP_STEP
    is_out = _among(eligible, apart, fit.misses, slack, *steps) & (_outside(y, fit.trusted) > 0)
    return (wrong_sign(y) & fits(-y)) | (is_out & (fits(y / 10) | fits(y / 100)))


def _is_spoiled(again: _Fit, first: _Fit, y: Floats) -> bool:
    """Whether the rows that were let in have cost the others their fit."""
    after, before = (_middle(np.abs(y - fit.expected(y))[first.trusted]) for fit in (again, first))
    slack = thresholds.CURVE_SLACK * float(y[first.trusted].std())
    return after > thresholds.WILD_STEP * (before + slack)


def _among(rows: Flags, test: Callable[..., Flags], sizes: Floats, *more: Any) -> Flags:
    found = np.zeros(len(rows), dtype=bool)
    found[rows] = test(sizes[rows], *more)
    return found


def _goes_along(fit: _Fit, x: Floats, y: Floats, usual_miss: float) -> Flags:
    """Whether each row's target is far out too. One slip cannot move both a feature and that."""
    smoother, terms = fit.smoother, fit.smoother.terms
    values, edge = smoother.scale(y), x.clip(terms.low, terms.low + terms.width)
    at_edge = smoother.predict(edge)
    onward = (values - at_edge) * np.sign(smoother.predict(x) - at_edge)
    has_no_slope = bool(np.ptp(x[:, fit.trusted], axis=1).max() == 0)
    is_out = np.maximum(onward, _outside(values, fit.trusted)) > thresholds.WILD_STEP * usual_miss
    return is_out | has_no_slope


def _outside(values: Floats, trusted: Flags) -> Floats:
    low, high = float(values[trusted].min()), float(values[trusted].max())
    return np.abs(values - np.minimum(np.maximum(values, low), high))


def _strongest(x: Floats, y: Floats, trusted: Flags) -> Integers:
    """The inputs to fit. Of many, those that go most with the target, the strongest first."""
    if len(x) <= 8:
        return np.arange(len(x))
    centred = x[:, trusted] - x[:, trusted].mean(axis=1, keepdims=True)
    strengths = np.abs(centred @ y[trusted]) / np.maximum(np.linalg.norm(centred, axis=1), 1e-300)
    return np.argsort(-strengths)[:_MOST_INPUTS]


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])

"""Choosing the flexible model's terms, penalties and target scale on a bounded sample.

Each round has more terms than the last, for as long as that pays.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers, is_constant
from fitgauge.families.flexible.prior import HIGHEST_POWER, Prior
from fitgauge.families.flexible.rounds import (
    FIRST_ROUNDS,
    ROUNDS,
    Attempt,
    Plan,
    Rounds,
    left_one_out,
)
from fitgauge.families.flexible.target import TargetScale, target_scales, unguarded_scale
from fitgauge.linalg.axes import AxesFit, learn_axes
from fitgauge.linalg.rows import Batch, Rows
from fitgauge.metrics import correlation
from fitgauge.runtime.threads import map_in_order
from fitgauge.validation import thresholds

MOST_TERMS = 1100
SAMPLE_ROWS = 12_000
_THREADED_ROWS = 1000
# A scale for the target stays in the running while its RMSE is within this over the rows.
_CLOSE_ROWS = 100
# A long-tailed input that correlates this much with the target is tried unguarded.
_IN_STEP = 0.35
# A larger round is tried if the last one cut the error by this much for each of its terms.
_GAIN_PER_TERM = 3.3e-5


@dataclass(frozen=True, eq=False)
class Scope:
    """What the search may use."""

    # For each input, the column that it belongs to, and whether it is only ever 0 or 1.
    owners: Integers
    indicators: Flags
    # Of all the training rows: the lowest and the highest of each input, and of the target.
    ends: Floats
    target_ends: tuple[float, float]
    # The inputs that move on with time, so that rows to come will lie beyond their range.
    trending: Flags
    highest_degree: int
    most_terms: int
    # Rows of one group are no independent evidence.
    groups: float = math.inf
    # A plan whose scale for the target, and whose unguarded inputs, are to be kept.
    like: Plan | None = None

    def is_wide_for(self, rows: int) -> bool:
        return bool(min(rows, self.groups) < thresholds.ROWS_PER_COLUMN * (self.owners.max() + 1))


def search(rows: Rows, scope: Scope) -> Plan | None:
    """None if the sample's inputs or its target do not vary."""
    sample = rows.sample(SAMPLE_ROWS)
    if is_constant(sample.y):
        return None
    ways = [rounds for rounds in _ways(rows, sample, scope) if rounds.start.caps.any()]
    rivals = list((map_in_order if len(sample.y) >= _THREADED_ROWS else map)(Rounds.first, ways))
    if not rivals:
        return None
    # With few rows for each column, more terms mostly find noise.
    if scope.is_wide_for(rows.distinct) and not any(rival.is_unsettled for rival in rivals):
        return _leaders(rivals, sample, 0)[0].plan
    # Few rows cannot tell the ways apart so early, but they are cheap to refit.
    margin = _CLOSE_ROWS / len(sample.y) * (len(sample.y) < 10 * _CLOSE_ROWS)
    for number in range(FIRST_ROUNDS, len(ROUNDS)):
        rivals, margin = _leaders(rivals, sample, margin), 0
        error = rivals[0].unseen_error
        rivals = [own.rounds.attempt(own.belief, number) for own in rivals]
        terms, most = len(rivals[0].plan.penalties) - 1, rivals[0].rounds.most_terms
        exhausted = terms < ROUNDS[number][0] + len(scope.owners) or terms == most
        # The prior has learned from these very rows, so few of them show a gain by chance.
        worthwhile = _GAIN_PER_TERM * terms + 50 / len(sample.y)
        if exhausted or rivals[0].unseen_error > (1 - worthwhile) * error:
            return _leaders(rivals, sample, 0)[0].plan
    return rivals[0].rounds.plan(rivals[0].belief, MOST_TERMS)


def _ways(rows: Rows, sample: Batch, scope: Scope) -> Iterator[Rounds]:
    """Each scale for the target; and, unguarded, any long-tailed inputs that it follows closely.

    Held to its range, a target that grows in step with an input would lose to the straight line.
    """
    x, y, is_whole = sample.x, sample.y, len(sample.y) == len(rows)
    ends = (float(y.min()), float(y.max())) if is_whole else scope.target_ends
    most = ROUNDS[FIRST_ROUNDS][0] if scope.is_wide_for(rows.distinct) else MOST_TERMS
    most = min(scope.most_terms - 1, min(max(5 * len(rows) // 4, 60), most) + len(x))

    def spread(unguarded: Flags) -> AxesFit:
        return learn_axes(x, scope.indicators, y, None if is_whole else scope.ends, unguarded)

    def ways(spread: AxesFit, unguarded: Flags, scales: list[TargetScale]) -> Iterator[Rounds]:
        u = spread.axes.straight(x)
        caps = np.minimum(spread.distinct - 1, np.where(unguarded, 1, HIGHEST_POWER))
        # Of inputs that repeat one another, as the gaps of one instrument do, one will serve.
        fingerprints = (u @ np.random.default_rng(0).normal(size=len(y))).round(8)
        caps[np.delete(np.arange(len(u)), np.unique(fingerprints, return_index=True)[1])] = 0
        u[caps == 0] = 0
        start = Prior.neutral(scope.owners, caps, (u * u).mean(axis=1), unguarded)
        for target in scales:
            yield Rounds(
                sample, spread.axes, u, target, start, scope.highest_degree, len(rows), most
            )

    like, unguarded = scope.like, scope.trending if scope.like is None else scope.like.unguarded
    if not unguarded.any():
        # A held-out row's target must have a logarithm too, so all the rows decide the kinds.
        scales = target_scales(y, *ends, never_below=scope.target_ends[0])
        kept = [own for own in scales if like is None or own.kind == like.basis.target.kind]
        yield from ways(guarded := spread(unguarded), unguarded, kept or scales[:1])
        unguarded = guarded.long_tailed & (like is None)
        for j in np.flatnonzero(unguarded):
            unguarded[j] = abs(correlation(x[j], y)) > _IN_STEP
    if unguarded.any():
        yield from ways(spread(unguarded), unguarded, [unguarded_scale(*ends)])


def _leaders(rivals: list[Attempt], sample: Batch, margin: float) -> list[Attempt]:
    """The best attempt, and then those within this share of its error."""
    if len(rivals) == 1:
        return rivals
    scored = sorted((left_one_out(rival, sample) for rival in rivals), key=lambda pair: pair[0])
    return [
        rival
        for error, rival in scored[: None if margin else 1]
        if error <= scored[0][0] * (1 + margin)
    ]

"""Whether the largest of some sizes stand apart from the tail of the others.

On a log scale, the steps between a tail's sorted values tell how heavy it is (Hill's estimator).
So a step that would be glaring above normal noise is ordinary above lognormal noise.
"""

import math

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.validation import thresholds

# The fewest and the most rows that a tail is measured on.
_SHORTEST_TAIL, _LONGEST_TAIL = 4, 30


def suspect(sizes: Floats, slack: float = 0.0) -> Flags:
    """The sizes above the lowest step that is worth a closer look."""
    ordered, steps = _steps(sizes, slack)
    wide = np.flatnonzero(steps[: _most(len(sizes))] > math.log(thresholds.SUSPECT_STEP))
    return sizes >= (ordered[wide[-1]] if len(wide) else math.inf)


def apart(
    sizes: Floats, slack: float, tail_steps: float, least: float = thresholds.WILD_STEP
) -> Flags:
    """The sizes above the lowest step that is a ratio of `least`, and `tail_steps` wide.

    The lowest, so that wild rows cannot hide each other.
    """
    ordered, steps = _steps(sizes, slack)
    length = min(max(len(sizes) // 4, _SHORTEST_TAIL), _LONGEST_TAIL)
    for last in np.flatnonzero(steps[: _most(len(sizes))] > math.log(least))[::-1]:
        tail = steps[last + 1 : last + 1 + length]
        prior, prior_rows = thresholds.USUAL_TAIL, thresholds.USUAL_TAIL_ROWS
        total = prior * prior_rows + tail @ np.arange(1, len(tail) + 1)
        heaviness = total / (prior_rows + len(tail))
        # Steps shrink down a tail, so one beneath several rows says more.
        if steps[last] * (last + 1) ** 0.25 > tail_steps * heaviness:
            flags: Flags = sizes >= ordered[last]
            return flags
    return np.zeros(len(sizes), dtype=bool)


def far_values(values: Floats, tests: int) -> Flags:
    """The values that are wild within their own column. One that recurs is a level, and is not."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < _SHORTEST_TAIL:
        return np.zeros(len(values), dtype=bool)
    sizes = np.abs(distinct - distinct[(len(distinct) - 1) // 2])
    far = apart(sizes, 0.0, thresholds.VALUE_TAIL_STEPS + math.log(tests))
    return np.isin(values, distinct[far & (counts == 1)]) | wrong_sign(values)


def sole_exception(values: Floats) -> Flags:
    """The one value that differs from all the others, unless those are zeros."""
    usual = np.median(values)
    odd: Flags = values != usual
    return odd & bool(usual and np.count_nonzero(odd) == 1)


def wrong_sign(values: Floats) -> Flags:
    """The one value whose sign no other has, if it is no mere end of the others' tail."""
    for signed in (values, -values):
        if np.count_nonzero(odd := signed < 0) == 1 and _is_mirrored(np.unique(signed)):
            return odd
    return np.zeros(len(values), dtype=bool)


def has_step(columns: Floats) -> Flags:
    """For each of several columns at once, whether `far_values` may find any."""
    ordered = np.sort(columns, axis=1)
    rows = ordered.shape[1]
    widest = (ordered[:, 1:] - ordered[:, :-1]).max(axis=1)
    inner = ordered[:, rows - 1 - _most(rows)] - ordered[:, _most(rows)]
    signs = np.sign(ordered[:, [0, 1, -2, -1]])
    found: Flags = (widest > 2 * inner) | (signs[:, 0] < signs[:, 1]) | (signs[:, 2] < signs[:, 3])
    return found


def _is_mirrored(ordered: Floats) -> bool:
    """Whether the first value is far from the others, and would be among them without its sign."""
    if len(ordered) < _SHORTEST_TAIL or not 0 <= ordered[1] <= -ordered[0] <= 1.5 * ordered[-1]:
        return False
    tail = np.diff(ordered[1 : 2 + min(max(len(ordered) // 4, _SHORTEST_TAIL), 10)])
    usual = np.mean(tail * np.arange(1, len(tail) + 1))
    return bool(ordered[1] - ordered[0] > thresholds.SIGN_TAIL_STEPS * usual)


def _steps(sizes: Floats, slack: float) -> tuple[Floats, Floats]:
    """The sizes from the largest down, and the logarithms of the ratios between neighbours.

    The median is added to all, since the ratios of small sizes say nothing of a tail.
    """
    ordered = np.sort(sizes)[::-1]
    logs = np.log(ordered + max(ordered[len(ordered) // 2] + slack, math.ulp(0.0)))
    return ordered, logs[:-1] - logs[1:]


def _most(rows: int) -> int:
    return int(thresholds.MOST_WILD_SHARE * rows)

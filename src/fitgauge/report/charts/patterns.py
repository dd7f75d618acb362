"""What can be seen in a model's errors: a bend, a funnel, one large miss, or a lean."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import fdtrc

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.formatting import show_share
from fitgauge.metrics import root_mean_square
from fitgauge.report.charts.columns import SURE, groups_along, show_amount
from fitgauge.validation.mid_ranks import mid_ranks

# Fewer rows than the first show nothing that chance would not, and than the second, not much.
_FEWEST_ROWS, _ENOUGH_ROWS = 9, 80
# Rows are compared in this many groups, or level by level if they repeat that few levels.
_GROUPS, _MOST_LEVELS = 8, 12
# A pattern is stated below the first p-value, and mentioned with a doubt below the second.
_CLEAR, _POSSIBLE = 0.005, 0.05
# Many rows prove patterns too slight to see: a bias in typical errors, and a ratio of scatters.
_LEAST_BIAS, _LEAST_RATIO = 0.25, 1.5


def patterns(
    along: Floats, errors: Floats, place: Callable[[Floats], str]
) -> tuple[str, tuple[Floats, Floats] | None]:
    """In words, with the average errors that show any bend. `place` names a stretch of `along`."""
    if len(errors) < _FEWEST_ROWS:
        return "no bend or funnel was looked for, as they are too few", None
    if not np.ptp(along) > 1e-9 * np.abs(errors).max():  # As a constant's predictions do.
        along = np.zeros(len(along))
    order, most = mid_ranks(along), _MOST_LEVELS if len(set(along)) <= _MOST_LEVELS else _GROUPS
    groups = groups_along(along, min(len(errors) // 2, most))
    # A funnel can fool a test of the errors, and skew a test of their ranks, so both must agree.
    chance = max(_chance_of_bend(order, groups, values) for values in (errors, mid_ranks(errors)))
    means, found, trend = group_means(groups, errors), [], None
    if chance < _POSSIBLE and np.ptp(means) > 2 * _LEAST_BIAS * root_mean_square(errors):
        worst = np.argmax(np.abs(means) * np.sqrt(np.bincount(groups)))
        where = place(along[groups == worst])
        found.append((chance, f"the errors bend: at {where}, {_bias(means[worst])}"))
        trend = (group_means(groups, along), means) if len(errors) >= 4 * len(means) else None
    # A clear bend passes for uneven scatter, unless there are rows enough to take it away.
    if trend or not (found and chance < _CLEAR):
        found += _funnel(along, errors - (means[groups] if trend else np.median(errors)), place)
    if all(p >= _CLEAR for p, _ in found) and (other := _outlier(errors) or _lean(errors)):
        return other, None
    clauses = [words + ", though that may be chance" * (p >= _CLEAR) for p, words in sorted(found)]
    doubt = ", but so few rows can hide one" * (len(errors) < _ENOUGH_ROWS)
    return "; ".join(clauses) or f"no bend or funnel stands out in this chart{doubt}", trend


def _chance_of_bend(order: Floats, groups: Integers, values: Floats) -> float:
    """Of one turn or, counting for less, of several turns or of groups that differ."""
    rarer = min(_chance_of_curve(order, values, 4), _chance_of_groups(groups, values))
    return min(_chance_of_curve(order, values, 2), 2 * rarer)


def _chance_of_curve(order: Floats, values: Floats, degree: int) -> float:
    powers = np.vander(2 * order / len(order) - 1, degree + 1)
    weights, _, rank, _ = np.linalg.lstsq(powers, values)
    return _f_test(values, powers @ weights, int(rank))


def _chance_of_groups(groups: Integers, values: Floats) -> float:
    return _f_test(values, group_means(groups, values)[groups], int(groups.max()) + 1)


def _f_test(values: Floats, fitted: Floats, terms: int) -> float:
    """The p-value of a least-squares fit against a constant."""
    if terms < 2 or not np.ptp(values):
        return 1.0
    explained, left = root_mean_square(fitted - values.mean()), root_mean_square(values - fitted)
    ratio, spare = explained / max(left, 1e-9 * explained), len(values) - terms
    return float(fdtrc(terms - 1, spare, ratio**2 * spare / (terms - 1)))


def _funnel(
    along: Floats, errors: Floats, place: Callable[[Floats], str]
) -> Iterator[tuple[float, str]]:
    """Sizes that grow or shrink steadily (Spearman's test) or, more rarely, differ among thirds."""
    groups, ranks = groups_along(along, 3), mid_ranks(np.abs(errors))
    chance = min(_chance_of_curve(mid_ranks(along), ranks, 1), 4 * _chance_of_groups(groups, ranks))
    spreads = group_means(groups, np.abs(errors))
    narrow, wide = spreads.argmin(), spreads.argmax()
    if chance < _POSSIBLE and spreads[wide] > _LEAST_RATIO * spreads[narrow]:
        ratio = spreads[wide] / max(spreads[narrow], spreads[wide] / 100)
        times = "over 99" if ratio > 99 else f"{ratio:.{int(ratio < 10)}f}"
        ends = " as at ".join(place(along[groups == group]) for group in (wide, narrow))
        yield chance, f"the errors scatter {times} times as widely at {ends}"


def _bias(error: float) -> str:
    return f"the model is {show_amount(abs(error))} too {'low' if error > 0 else 'high'} on average"


def _outlier(errors: Floats) -> str:
    worst = float(np.abs(errors).max())
    share = float(1 / np.sum((errors / worst) ** 2)) if worst else 0
    words = f"one miss of {show_amount(worst)} makes up {show_share(share)} of the squared error"
    # Among few rows, the largest of ordinary errors has a large share too.
    return words * (share > max(0.5, 1 - len(errors) / 40))


def _lean(errors: Floats) -> str:
    """To one side, on average or in number."""
    count, mean = len(errors), float(errors.mean())
    if abs(mean) > max(_LEAST_BIAS, 3 / math.sqrt(count + 8)) * root_mean_square(errors):
        return _bias(mean)
    high, low = np.count_nonzero(errors < 0), np.count_nonzero(errors > 0)
    words = f"{high / count:.0%} of predictions are too high, and {low / count:.0%} too low"
    return words * bool(abs(high - low) > max(0.3 * count, SURE * math.sqrt(count)))

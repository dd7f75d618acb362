"""A cheap look for structure that a model has missed: do neighbouring rows err alike?

Only pairs of rows from different parts count. Copies and groups share a part, so their likeness
is never taken for structure.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.metrics import root_mean_square
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.mid_ranks import mid_ranks
from fitgauge.validation.thresholds import ADVICE_R2, MATERIAL_GAIN, SLIGHT_GAIN
from fitgauge.validation.training import TrainingSet

_FEWEST_ROWS, _ROWS, _FOLDS = 40, 2000, 5
_NEIGHBOURS = 3
_COLUMNS, _PAIRED_COLUMNS = 200, 10
# Neighbours must share this much of their error, and by this many standard errors. On few rows
# they must share more, since trees use up some rows' worth of error in finding anything.
_LEAST_SHARE, _ROWS_USED_UP = 0.03, 40
_SURE = 4.0
# Validation error over training error. Smooth signals stay below this, and steps go above it.
_STRAINED_ERROR = 1.3


def has_structure(x: Floats, residuals: Floats, parts: Integers) -> bool:
    """`x` is columns by rows, and `parts` numbers each row's fold."""
    residuals = residuals - residuals.mean()
    if not (len(x) and 0 < (size := root_mean_square(residuals)) < math.inf):
        return False
    # A few wild rows must not decide the answer.
    residuals = np.clip(residuals / size, -3, 3)
    residuals -= residuals.mean()
    least = (_LEAST_SHARE + _ROWS_USED_UP / len(residuals)) * (residuals @ residuals)
    ranks = np.array(list(map(mid_ranks, x))) / len(residuals)
    return any(
        likeness > max(least, _SURE * error) for likeness, error in _looks(ranks, residuals, parts)
    )


def _looks(ranks: Floats, residuals: Floats, parts: Integers) -> Iterator[tuple[float, float]]:
    """Neighbours along one column, in two, and in all: idle columns hide the rest from the last."""
    rows = len(residuals)
    slices, squares = min(max(rows // 12, 4), 48), min(max(math.isqrt(rows // 8), 3), 12)
    by_column = [_in_cells(_cut(column, slices), residuals, parts) for column in ranks[:_COLUMNS]]
    yield from by_column
    telling = np.argsort([-likeness for likeness, _ in by_column])[:_PAIRED_COLUMNS]
    for first, second in combinations(_cut(ranks[telling], squares), 2):
        yield _in_cells(first * squares + second, residuals, parts)
    if len(ranks) > 1:
        yield _among_nearest(ranks, residuals, parts)


def _cut(ranks: Floats, cells: int) -> Integers:
    return (ranks * cells).astype(np.intp)


def _in_cells(cells: Integers, residuals: Floats, parts: Integers) -> tuple[float, float]:
    """The sum of each residual times its cell-mates' mean, and that sum's standard error."""
    count = int(parts.max()) + 1
    keys, size = cells * count + parts, (int(cells.max()) + 1) * count

    def over_pairs(values: Floats) -> Floats:
        sums = np.bincount(keys, values, size).reshape(-1, count)
        products: Floats = sums.sum(axis=1) ** 2 - (sums**2).sum(axis=1)
        return products

    weights = np.bincount(cells) / np.maximum(over_pairs(np.ones(len(cells))), 1)
    variance = 2 * weights**2 @ over_pairs(residuals**2)
    return float(weights @ over_pairs(residuals)), math.sqrt(max(float(variance), 0))


def _among_nearest(ranks: Floats, residuals: Floats, parts: Integers) -> tuple[float, float]:
    points = ranks.T.astype(np.float32)
    nearby = np.zeros((_NEIGHBOURS, len(residuals)))
    for part in np.unique(parts):
        own, others = np.flatnonzero(parts == part), np.flatnonzero(parts != part)
        if len(others) < _NEIGHBOURS:
            continue
        distances = points[own] @ (-2 * points[others].T)
        distances += (points[others] ** 2).sum(axis=1)
        for found in nearby:
            nearest = distances.argmin(axis=1)
            found[own] = residuals[others[nearest]]
            distances[np.arange(len(own)), nearest] = np.inf
    products = residuals * nearby / _NEIGHBOURS
    # Most pairs are found from both ends, which doubles the variance.
    return float(products.sum()), math.sqrt(2 * (products**2).sum())


def misses_structure(training: TrainingSet, candidate: Candidate) -> bool:
    """Whether a more flexible family is worth a try, which spares most tables its cost."""
    known, key = training.missed_structure, candidate.predict_held_out
    if key not in known:
        known[key] = _misses_structure(training, candidate)
    return known[key]


def _misses_structure(training: TrainingSet, candidate: Candidate) -> bool:
    validation, split = candidate.validation, training.data.split
    if not validation or validation.mse <= 100 * training.rounding_mse:
        return False
    if len(split.train) < _FEWEST_ROWS:
        return False
    dataset, step = training.data.dataset, math.ceil(len(candidate.held_out.rows) / _ROWS)
    rows, predicted = candidate.held_out.take(slice(None, None, step))
    residuals = (dataset.target.values[rows] - predicted) * np.sqrt(dataset.weights_of(rows))
    if candidate.hides_structure and _is_strained(candidate, residuals):
        return True
    folds = split.in_folds(_FOLDS)
    parts = np.empty(len(dataset), dtype=np.intp)
    parts[folds.train] = np.repeat(np.arange(len(folds.bounds) - 1), np.diff(folds.bounds))
    x = training.encoding.encoder(dataset.features)(rows)
    return has_structure(x, residuals, parts[rows])


def errs_like_noise(training: TrainingSet, candidate: Candidate) -> bool:
    """Whether it explains something, and neighbours show nothing more to explain."""
    validation, split = candidate.validation, training.data.split
    if not validation or validation.r2 < SLIGHT_GAIN:
        return False
    # A few rows or levels have no neighbours to compare, so only a rival can explain a low R².
    is_blind = split.levels or len(split.train) < _FEWEST_ROWS
    has_room = training.pure_mse < (1 - MATERIAL_GAIN) * validation.mse
    if is_blind and has_room and validation.r2 < ADVICE_R2:
        return False
    return not misses_structure(training, candidate)


def _is_strained(candidate: Candidate, residuals: Floats) -> bool:
    """A smooth model of edges and pockets spends many terms, or leaves no bell curve of errors."""
    kurtosis = float(np.mean((residuals / (root_mean_square(residuals) or 1.0)) ** 4))
    is_normal = abs(kurtosis - 3) < 3 * math.sqrt(24 / len(residuals))
    return not is_normal or candidate.mse > _STRAINED_ERROR * candidate.train_mse

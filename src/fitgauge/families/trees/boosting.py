"""Growing the trees. scikit-learn loads here, on first use, and sees only ranks."""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from fitgauge.arrays import Floats
from fitgauge.families.trees.forest import LEAF, MOST_LEAVES, Tree

# Many leaves, each shrunk by this many rows' worth of doubt, did better on real tables than few
# leaves or large ones.
_RATE, _PRIOR_ROWS, _FEATURE_SHARE = 0.1, 10, 0.5
# Older versions of SQLite cannot parse much deeper trees.
_DEEPEST = 12
# The time that a split takes follows the number of thresholds on offer, so the features share them.
_THRESHOLDS, _FEWEST_EACH, _MOST_EACH = 8000, 30, 1000
_SKLEARN_THRESHOLDS = 254
# A threshold lies this far from one value to the next. Round numbers often fall just halfway, where
# rounding would then decide their side, and differently in other units or in an export.
_NEARLY_HALFWAY = 0.49371


def boost(features: Floats, y: Floats, weights: Floats | None, rounds: int) -> list[Tree]:
    """`y` must be centred and of about unit size, as gradients are held in single precision."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    most = min(max(_THRESHOLDS // len(features), _FEWEST_EACH), _MOST_EACH)
    columns: list[tuple[int, Floats]] = []
    for feature, values in enumerate(features):
        thresholds = _thresholds(values, most)
        # More than scikit-learn takes are dealt out among copies of the feature.
        copies = max(math.ceil(len(thresholds) / _SKLEARN_THRESHOLDS), 1)
        columns += [(feature, thresholds[first::copies]) for first in range(copies)]
    bins = np.column_stack([own.searchsorted(features[feature]) for feature, own in columns])
    booster = HistGradientBoostingRegressor(
        learning_rate=_RATE,
        max_iter=rounds,
        max_leaf_nodes=min(max(math.isqrt(len(y)), 2), MOST_LEAVES),
        max_depth=_DEEPEST,
        min_samples_leaf=1,
        l2_regularization=_PRIOR_ROWS,
        max_features=_FEATURE_SHARE,
        max_bins=max(int(bins.max()) + 1, 2),
        early_stopping=False,
        random_state=0,
    )
    # OpenMP's threads stall badly on a busy machine.
    with threadpool_limits(1, user_api="openmp"):
        booster.fit(bins, y, sample_weight=weights)

    owners = np.array([feature for feature, _ in columns])
    table = np.zeros((len(columns), _SKLEARN_THRESHOLDS))
    for row, (_, own) in zip(table, columns, strict=True):
        row[: len(own)] = own
    trees = []
    for (tree,) in booster._predictors:
        column, is_leaf = tree.nodes["feature_idx"], tree.nodes["is_leaf"]
        thresholds = table[column, tree.nodes["num_threshold"].astype(np.intp)]
        numbers = np.where(is_leaf, tree.nodes["value"], thresholds)
        trees.append(Tree(np.where(is_leaf, LEAF, owners[column]), numbers))
    return trees


def _thresholds(values: Floats, most: int) -> Floats:
    """In the gaps between the values, with about as many rows from each to the next."""
    ordered = np.sort(values)
    gaps = np.flatnonzero(np.diff(ordered) > 64 * np.spacing(np.abs(ordered[1:])))
    if len(gaps) > most:
        wanted = np.arange(1, most + 1) * len(values) // (most + 1)
        gaps = np.unique(gaps[np.minimum(gaps.searchsorted(wanted), len(gaps) - 1)])
    return ordered[gaps] * (1 - _NEARLY_HALFWAY) + ordered[gaps + 1] * _NEARLY_HALFWAY

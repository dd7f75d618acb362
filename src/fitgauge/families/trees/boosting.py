"""Growing the trees. scikit-learn loads here, on first use, and sees only ranks."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from fitgauge.arrays import Floats
from fitgauge.families.trees.forest import LEAF, MOST_LEAVES, Tree

# Many leaves, each shrunk by this many rows' worth of doubt, did better on real tables than few
# leaves or large ones.
_RATE, _PRIOR_ROWS, _FEATURE_SHARE = 0.15, 3, 0.5
# Steps are found in few rounds. A step gains at least this share of what the best threshold does.
_STEP_RATE, _SCOUTING_ROUNDS, _STEP_GAIN = 0.3, 20, 0.03
# Older versions of SQLite cannot parse much deeper trees.
_DEEPEST = 12
# The time that a split takes follows the number of thresholds on offer, so the features share them.
_THRESHOLDS, _FEWEST_EACH, _MOST_EACH = 8000, 30, 1000
_SKLEARN_THRESHOLDS = 254
# A threshold lies this far from one value to the next. Round numbers often fall just halfway, where
# rounding would then decide their side, and differently in other units or in an export.
_NEARLY_HALFWAY = 0.49371


def boost(
    features: Floats, y: Floats, weights: Floats | None, rounds: int, steps: bool
) -> list[Tree]:
    """`y` must be centred and of about unit size, as gradients are held in single precision.

    With `steps`, the trees keep to the few thresholds that did most in a first, short run. Greedy
    trees find a chequerboard's edges only after many idle splits, which then fit noise.
    """
    most = min(max(_THRESHOLDS // len(features), _FEWEST_EACH), _MOST_EACH)
    thresholds = [_thresholds(values, most) for values in features]
    if not steps:
        return _grow(features, thresholds, y, weights, _RATE, rounds)[0]
    gains: defaultdict[tuple[int, float], float] = defaultdict(float)
    scouts = _grow(features, thresholds, y, weights, _STEP_RATE, _SCOUTING_ROUNDS)
    for tree, own in zip(*scouts, strict=True):
        for feature, threshold, gain in zip(*tree, own, strict=True):
            gains[feature, threshold] += gain * (feature != LEAF)
    least = _STEP_GAIN * max(gains.values())
    kept = sorted(split for split, gain in gains.items() if gain > least)
    thresholds = [np.array([at for own, at in kept if own == f]) for f in range(len(features))]
    return _grow(features, thresholds, y, weights, _STEP_RATE, rounds)[0]


def _grow(
    features: Floats,
    thresholds: Sequence[Floats],
    y: Floats,
    weights: Floats | None,
    rate: float,
    rounds: int,
) -> tuple[list[Tree], list[Floats]]:
    """The trees, and what each of their nodes gained."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    columns: list[tuple[int, Floats]] = []
    for feature, own in enumerate(thresholds):
        # More thresholds than scikit-learn takes are dealt out among copies of the feature.
        copies = max(math.ceil(len(own) / _SKLEARN_THRESHOLDS), 1)
        columns += [(feature, own[first::copies]) for first in range(copies)]
    bins = np.column_stack([own.searchsorted(features[feature]) for feature, own in columns])
    booster = HistGradientBoostingRegressor(
        learning_rate=rate,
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
    table = np.array([np.pad(own, (0, _SKLEARN_THRESHOLDS - len(own))) for _, own in columns])
    trees, grown = [], [tree.nodes for (tree,) in booster._predictors]
    for nodes in grown:
        column, is_leaf = nodes["feature_idx"], nodes["is_leaf"]
        at = table[column, nodes["num_threshold"].astype(np.intp)]
        trees.append(
            Tree(np.where(is_leaf, LEAF, owners[column]), np.where(is_leaf, nodes["value"], at))
        )
    return trees, [nodes["gain"] for nodes in grown]


def _thresholds(values: Floats, most: int) -> Floats:
    """In the gaps between the values, with about as many rows from each to the next."""
    ordered = np.sort(values)
    gaps = np.flatnonzero(np.diff(ordered) > 64 * np.spacing(np.abs(ordered[1:])))
    if len(gaps) > most:
        wanted = np.arange(1, most + 1) * len(values) // (most + 1)
        gaps = np.unique(gaps[np.minimum(gaps.searchsorted(wanted), len(gaps) - 1)])
    return ordered[gaps] * (1 - _NEARLY_HALFWAY) + ordered[gaps + 1] * _NEARLY_HALFWAY

"""Predictions at a parameter's smaller values, from the fit at a larger one."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Floats, check_finite
from fitgauge.families.estimators.inspection import is_a, steps


class Shortcut(NamedTuple):
    # Takes the fitted last step, rows as that step sees them, rising values, and the training
    # targets. Gives one row of predictions for each value.
    by_last_step: Callable[[Any, Any, Sequence[Any], Floats], Floats]
    # A fit goes this many times as far as is asked, to spare the next.
    reach: float

    def predict(self, values: Sequence[Any], model: Any, X: Any, y: Floats) -> Floats:
        *before, final = (step for _, step in steps(model))
        for step in before:
            X = step.transform(X)
        check_finite(predicted := self.by_last_step(final, X, values, y), "The prediction")
        return predicted


def _by_depth(model: Any, X: Any, depths: Sequence[int | None], y: Floats) -> Floats:
    """A shallower tree is the top of a deeper one, but for the draws that break ties."""
    trees = [tree.tree_ for tree in getattr(model, "estimators_", [model])]
    leaves = np.reshape(model.apply(X), (-1, len(trees))).T
    total = np.zeros((len(depths), leaves.shape[1]))
    for tree, nodes in zip(trees, leaves, strict=True):
        splits = np.flatnonzero(tree.children_left >= 0)
        parents = np.zeros(tree.node_count, dtype=np.intp)
        parents[tree.children_left[splits]] = parents[tree.children_right[splits]] = splits
        # scikit-learn counts the root as depth 1 here, but as 0 in max_depth.
        levels, values = tree.compute_node_depths() - 1, tree.value[:, 0, 0]
        for position in reversed(range(len(depths))):
            while (too_deep := levels[nodes] > (depths[position] or math.inf)).any():
                nodes = np.where(too_deep, parents[nodes], nodes)
            total[position] += values[nodes]
    return total / len(trees)


def _by_neighbours(model: Any, X: Any, counts: Sequence[int], y: Floats) -> Floats:
    """The nearest few are the first of the nearest many."""
    distances, neighbours = model.kneighbors(X)
    ends = np.array([count for count in counts if count < distances.shape[1]], dtype=np.intp)
    if (distances[:, ends - 1] >= (1 - 1e-9) * distances[:, ends]).any():
        raise ValueError("Which of several equally near rows count depends on how many are sought.")
    weights = np.ones(distances.shape)
    if model.weights == "distance":
        weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
    means: Floats = np.cumsum(weights * y[neighbours], axis=1) / np.cumsum(weights, axis=1)
    return means[:, np.subtract(counts, 1)].T


def _by_round(model: Any, X: Any, rounds: Sequence[int], y: Floats) -> Floats:
    if is_a(model, "XGBModel"):
        return np.array([model.predict(X, iteration_range=(0, count)) for count in rounds], float)
    if is_a(model, "LGBMModel"):
        return np.array([model.predict(X, num_iteration=count) for count in rounds])
    kept = {}
    for count, predicted in enumerate(model.staged_predict(X), start=1):
        if count in rounds:
            kept[count] = predicted
    # A booster that stopped early keeps its last prediction.
    return np.array([kept.get(count, predicted) for count in rounds])


BY_DEPTH = Shortcut(_by_depth, reach=math.inf)
BY_NEIGHBOURS = Shortcut(_by_neighbours, reach=7)
BY_ROUND = Shortcut(_by_round, reach=2)

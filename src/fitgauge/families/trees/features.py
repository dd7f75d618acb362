"""What trees split on: the inputs, with all the levels of a column as one ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.predictor.expression import Branch, Levels, Node

# A category's mean is drawn towards the overall one by this many rows' worth of doubt.
_PRIOR_ROWS = 5


@dataclass(frozen=True, eq=False)
class Features:
    inputs: Sequence[Input]
    # For each input that is a level, how far above its column's baseline it ranks.
    ranks: Floats

    @classmethod
    def learn(
        cls, inputs: Sequence[Input], x: Floats, y: Floats, weights: Floats | None
    ) -> "Features":
        """Categories rank by their mean of `y`, so that one split can part low from high."""
        features = cls(inputs, np.zeros(len(inputs)))
        for group in features.groups:
            if inputs[group[0]].kind == "level":
                members = np.vstack([1 - x[group].sum(axis=0), x[group]])
                members *= 1 if weights is None else weights
                means = members @ y / (members.sum(axis=1) + _PRIOR_ROWS)
                ranks = np.unique(means.round(9), return_inverse=True)[1]
                features.ranks[group] = ranks[1:] - ranks[0]
        return features

    @cached_property
    def groups(self) -> list[list[int]]:
        """Each feature's inputs."""
        groups: dict[str | int, list[int]] = {}
        for place, item in enumerate(self.inputs):
            groups.setdefault(item.column if item.kind == "level" else place, []).append(place)
        return list(groups.values())

    def of(self, x: Floats) -> Floats:
        """From inputs by rows to features by rows."""
        features = np.empty((len(self.groups), x.shape[1]))
        for row, group in zip(features, self.groups, strict=True):
            is_ranking = self.inputs[group[0]].kind == "level"
            row[:] = self.ranks[group] @ x[group] if is_ranking else x[group[0]]
        return features

    def branch(
        self, values: Sequence[Node], feature: int, threshold: float, below: Node, above: Node
    ) -> Branch:
        """For exports. A ranking's split names the categories that it parts from the baseline."""
        group = self.groups[feature]
        if (first := self.inputs[group[0]]).kind != "level":
            return Branch(values[group[0]], threshold, below, above)
        apart = [i for i in group if (self.ranks[i] <= threshold) != (threshold >= 0)]
        keys = sorted(key for i in apart for key in self.inputs[i].keys)
        is_apart = Levels(first.column, dict.fromkeys(keys, 1.0)) if keys else 0.0
        return Branch(is_apart, 0.5, *((below, above) if threshold >= 0 else (above, below)))

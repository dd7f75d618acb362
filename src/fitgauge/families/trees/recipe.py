"""How trees are fitted together with the leader, which is the best shorter model."""

from dataclasses import dataclass

import numpy as np

from fitgauge.families.trees.boosting import boost
from fitgauge.families.trees.features import Features
from fitgauge.families.trees.forest import Forest
from fitgauge.families.trees.predictor import Trees
from fitgauge.metrics import root_mean_square
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.training import TrainingSet

MOST_ROUNDS = 100
# Trees learn from a sample that takes them a few seconds at most.
_MOST_ROWS, _MOST_CELLS, _ROWS_AT_ANY_WIDTH = 50_000, 4_000_000, 2000


@dataclass(frozen=True)
class Recipe:
    """Boost from `start` times the leader, and then average: `strength` of that, and the leader."""

    start: float
    rounds: int = MOST_ROUNDS
    strength: float = 1.0
    # Whether to keep to the few thresholds that do most.
    steps: bool = False

    def fit(self, leader: Candidate | None, training: TrainingSet) -> Trees:
        share = 1 - self.strength + self.strength * self.start
        partner = leader.fit(training) if leader and share else None
        x, y, weights, *_ = training.rows.sample(sample_size(training))
        smooth = partner.predictions(x) if partner else np.zeros(len(y))
        rest = y - self.start * smooth
        centre = float(np.average(rest, weights=weights))
        scale = root_mean_square(rest - centre, weights) or 1.0
        standard = (rest - centre) / scale

        features = Features.learn(training.encoding.inputs, x, standard, weights)
        values = features.of(x)
        grown = boost(values, standard, weights, self.rounds, self.steps)
        forest = Forest([tree.scaled(self.strength * scale) for tree in grown])
        base = self.strength * centre
        fitted = share * smooth + base + forest.sums(values, [self.rounds])[0]
        rmse = root_mean_square(fitted - y, weights)
        return Trees(features, forest, base, partner, share, len(training.rows), rmse)


STEPS = Recipe(start=0, rounds=30, steps=True)


def sample_size(training: TrainingSet) -> int:
    return min(max(_MOST_CELLS // len(training.encoding.inputs), _ROWS_AT_ANY_WIDTH), _MOST_ROWS)

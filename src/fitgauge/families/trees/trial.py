"""Cross-validating the recipes for trees, on as few folds as will tell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.split_data import for_training
from fitgauge.data.splits.split import Fold
from fitgauge.families.trees.recipe import MOST_ROUNDS, STEPS, Recipe
from fitgauge.linalg.rows import dealt
from fitgauge.validation.candidate import Candidate, HeldOut
from fitgauge.validation.comparison import gain, gain_error
from fitgauge.validation.thresholds import LEAST_GAIN
from fitgauge.validation.training import TrainingSet

_ROUNDS = (MOST_ROUNDS, 70, 50, 30, 20, 14, 10)
_STRENGTHS = (1.0, 0.75, 0.5, 0.25)
_LEADER_ALONE = Recipe(start=1, strength=0)
_FOLDS = 5
# From this share of the leader, trees both mend its errors and average them away.
_START = 0.7
# Held-out rows that are enough to give up, to calibrate intervals, and to settle any contest.
_TELLING_ROWS, _ENOUGH_ROWS, _AMPLE_ROWS = 400, 1000, 2000
# Folds on which the leader has less than this share of its usual error lack its worst misses.
_TYPICAL_ERROR = 0.8


@dataclass(frozen=True, eq=False)
class Trial:
    """What each recipe predicts for the rows that have been held out so far."""

    training: TrainingSet
    leader: Candidate | None
    rows: Integers
    predicted: dict[Recipe, Floats]

    def then(self, later: "Trial") -> "Trial":
        both = {r: np.append(self.predicted[r], own) for r, own in later.predicted.items()}
        return replace(self, rows=np.append(self.rows, later.rows), predicted=both)

    @cached_property
    def best(self) -> Recipe:
        """Of those that surely gain, if any do. A light touch of trees is often the surer."""

        def rank(recipe: Recipe) -> tuple[bool, float]:
            # The final fit has more rows, and so bears more rounds. A partner lengthens the model.
            handicap = LEAST_GAIN * ((recipe.rounds < MOST_ROUNDS) + (recipe.start > 0))
            return not self.surely_gains(recipe), self._losses(recipe).sum() * (1 + handicap)

        return min((recipe for recipe in self.predicted if recipe != _LEADER_ALONE), key=rank)

    def gain(self, recipe: Recipe) -> tuple[float, float]:
        """Over the leader, with its standard error."""
        if self.leader is None:
            return 1, 0
        own, rival = self._losses(_LEADER_ALONE), self._losses(recipe)
        return gain(own.sum(), rival.sum(), 0), gain_error(own, rival)

    def surely_gains(self, recipe: Recipe) -> bool:
        found, error = self.gain(recipe)
        return found > max(error, self._margin)

    @property
    def is_decided(self) -> bool:
        (found, error), rows = self.gain(self.best), len(self.rows)
        if self.leader is None or found + error > self._margin:
            return rows >= (_ENOUGH_ROWS if found - 2 * error > self._margin else _AMPLE_ROWS)
        seen = self.training.scores(self.rows, self.predicted[_LEADER_ALONE])
        return rows >= _TELLING_ROWS and seen.mse >= _TYPICAL_ERROR * self.leader.mse

    @property
    def _margin(self) -> float:
        return self.leader.margin if self.leader and self.leader.margin > 0 else LEAST_GAIN

    def _losses(self, recipe: Recipe) -> Floats:
        dataset = self.training.data.dataset
        errors = self.predicted[recipe] - dataset.target.values[self.rows]
        return errors**2 * dataset.weights_of(self.rows)


def cross_validate(training: TrainingSet, leader: Candidate | None) -> Trial:
    # Trees cannot follow a trend beyond their rows, so a forecast leaves all of it to the leader.
    start = 0.0 if leader is None else 1.0 if training.rows.forward else _START
    folds = _folds(training)
    first = next(folds)
    usual, steps = (_try_fold(own, leader, training, first) for own in (Recipe(start), STEPS))
    trial = replace(usual, predicted=usual.predicted | steps.predicted)
    for fold in folds:
        if trial.is_decided:
            break
        recipe = STEPS if trial.best.steps else Recipe(start)
        trial = trial.then(_try_fold(recipe, leader, training, fold))
    return trial


def _folds(training: TrainingSet) -> Iterator[Fold]:
    """The latest comes first, which in a forecast has the most rows to learn from."""
    rows = dealt(training.rows, _FOLDS).thinned(len(training.rows))
    parts = np.split(rows.order, rows.bounds[1:-1])
    for fold in reversed(rows.folds):
        train = np.concatenate([parts[part] for part in rows.training_parts(fold)])
        yield np.sort(train), parts[fold]


def _try_fold(recipe: Recipe, leader: Candidate | None, training: TrainingSet, fold: Fold) -> Trial:
    """One fit tells of every shorter and weaker form of the recipe too."""
    dataset, (train, held) = training.data.dataset, fold
    rows = training.with_inputs_kept(data=for_training(dataset.take(train)), limit=None)
    trees = recipe.fit(leader, rows)
    smooth, predicted = np.zeros(len(held)), {}
    if leader:
        # The partner's terms were chosen with these rows in sight. The leader's own validation
        # allows for that where it matters, so its predictions stand in for the partner's.
        held, _, smooth = HeldOut(held, smooth).shared_with(leader.held_out)
        predicted[_LEADER_ALONE] = smooth
    x = training.encoding.encoder(dataset.features)(held)
    counts = [count for count in _ROUNDS if count <= recipe.rounds]
    stages = recipe.start * smooth + trees.base + trees.forest.sums(trees.features.of(x), counts)
    for rounds, boosted in zip(counts, stages, strict=True):
        for strength in _STRENGTHS if trees.partner else [1.0]:
            form = replace(recipe, rounds=rounds, strength=strength)
            predicted[form] = smooth + strength * (boosted - smooth)
    return Trial(training, leader, held, predicted)

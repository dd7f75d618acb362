"""Boosted trees as a family: when to try them, and which recipe the folds favour."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.split_data import for_training
from fitgauge.families.trees.predictor import Trees
from fitgauge.families.trees.recipe import MOST_ROUNDS, Recipe, sample_size
from fitgauge.linalg.rows import dealt
from fitgauge.notes import Note
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult
from fitgauge.validation.comparison import gain, gain_error
from fitgauge.validation.structure import misses_structure
from fitgauge.validation.thresholds import LEAST_GAIN
from fitgauge.validation.training import TrainingSet

_ROUNDS = (MOST_ROUNDS, 140, 100, 70, 50, 30, 20, 10)
_STRENGTHS = (1.0, 0.75, 0.5, 0.25)
# The leader by itself.
_LEADER = Recipe(start=1, strength=0)
# A leader that trees beat by this much has the wrong form, and they may do better without it.
_WRONG_FORM_GAIN = 0.3
_FOLDS = 5
# Held-out rows that are enough to calibrate intervals, and enough to settle any contest.
_ENOUGH_ROWS, _AMPLE_ROWS = 1000, 3000
_TOO_FEW = "The rows are too few to check trees on unseen ones. Bring more rows."


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    if not training.encoding.inputs or (leader and not misses_structure(training, leader)):
        return None
    trial = _cross_validate(training, leader) if training.data.split.folds else None
    # A leader that yields to any safer model must not yield to trees that lean on it.
    if trial and leader and leader.margin <= 0 and not trial.surely_gains:
        return None
    recipe = trial.best if trial else Recipe(start=0)
    held_out = HeldOut(np.arange(0), np.empty(0))
    if trial:
        held_out = HeldOut(trial.rows, trial.predicted[recipe])
    own = Candidate(
        name="a boosted-tree model",
        fit=partial(recipe.fit, leader),
        size=recipe.rounds,
        train_mse=math.nan,
        validation=training.scores(*held_out) if trial else None,
        predict_held_out=lambda: held_out,
        nonparametric=True,
    )
    size = sample_size(training)
    sampled = Note("tree_sample", f"The trees learn from an even sample of at most {size:,} rows.")
    return SearchResult(
        own=own,
        compared_with="any other that was tried" if trial else None,
        obstacle=None if trial else _TOO_FEW,
        notes=(sampled,) if training.data.stats.unsplit().train.target.rows > size else (),
    )


@dataclass(frozen=True, eq=False)
class _Trial:
    """What each recipe predicts for the rows that have been held out so far."""

    dataset: Dataset
    rows: Integers
    predicted: dict[Recipe, Floats]

    def then(self, later: "_Trial") -> "_Trial":
        both = {r: np.append(self.predicted[r], own) for r, own in later.predicted.items()}
        return _Trial(self.dataset, np.append(self.rows, later.rows), both)

    def losses(self, recipe: Recipe) -> Floats:
        errors = self.predicted[recipe] - self.dataset.target.values[self.rows]
        return errors**2 * self.dataset.weights_of(self.rows)

    @cached_property
    def best(self) -> Recipe:
        """Fewer rounds must gain, since the final fit has more rows and bears more rounds."""

        def error(recipe: Recipe) -> float:
            handicap = LEAST_GAIN * ((recipe.rounds < MOST_ROUNDS) + (recipe.start > 0))
            return float(self.losses(recipe).sum()) * (1 + handicap)

        return min((recipe for recipe in self.predicted if recipe != _LEADER), key=error)

    @cached_property
    def lead(self) -> tuple[float, float]:
        """The best recipe's gain over the leader, and the standard error of that."""
        if _LEADER not in self.predicted:
            return 1, 0
        own, rival = self.losses(_LEADER), self.losses(self.best)
        return gain(own.sum(), rival.sum(), 0), gain_error(own, rival)

    @property
    def surely_gains(self) -> bool:
        return self.lead[0] - 2 * self.lead[1] > LEAST_GAIN

    @property
    def is_decided(self) -> bool:
        needed = _ENOUGH_ROWS if self.surely_gains else _AMPLE_ROWS
        return len(self.rows) >= needed or sum(self.lead) < LEAST_GAIN


def _cross_validate(training: TrainingSet, leader: Candidate | None) -> _Trial:
    """One fold after another, until the outcome is plain."""
    # From half of the leader, trees can both mend its errors and average them away. But they cannot
    # follow a trend beyond their rows, so a forecast starts from all of it.
    start = 0.0 if leader is None else 1.0 if training.rows.forward else 0.5
    folds = _folds(training)
    first = next(folds)
    trial = _try_fold(start, leader, training, *first)
    if leader and trial.lead[0] > _WRONG_FORM_GAIN:
        alone = _try_fold(0, leader, training, *first)
        trial = _Trial(trial.dataset, trial.rows, trial.predicted | alone.predicted)
    for fold in folds:
        if trial.is_decided:
            break
        trial = trial.then(_try_fold(trial.best.start, leader, training, *fold))
    return trial


def _folds(training: TrainingSet) -> Iterator[tuple[Integers, Integers]]:
    """The rows that train and those held out. The latest fold comes first."""
    rows = dealt(training.rows, _FOLDS).thinned(len(training.rows))
    parts = np.split(rows.order, rows.bounds[1:-1])
    for fold in reversed(rows.folds):
        train = np.concatenate([parts[part] for part in rows.training_parts(fold)])
        yield np.sort(train), parts[fold]


def _try_fold(
    start: float, leader: Candidate | None, training: TrainingSet, train: Integers, held: Integers
) -> _Trial:
    dataset = training.data.dataset
    fold = training.with_inputs_kept(data=for_training(dataset.take(train)), limit=None)
    trees = Recipe(start).fit(leader, fold)
    x, smooth = training.encoding.encoder(dataset.features)(held), np.zeros(len(held))
    predicted = {}
    if trees.partner:
        trees.partner.predict(x, smooth)
        predicted[_LEADER] = smooth
    stages = start * smooth + trees.base + trees.forest.sums(trees.features.of(x), _ROUNDS)
    for rounds, boosted in zip(_ROUNDS, stages, strict=True):
        for strength in _STRENGTHS if trees.partner else [1.0]:
            predicted[Recipe(start, rounds, strength)] = smooth + strength * (boosted - smooth)
    return _Trial(dataset, held, predicted)


TREES = Family(name=Trees.family, validate=validate, read=Trees.read, has_terms=False)

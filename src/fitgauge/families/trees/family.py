"""Boosted trees as a family, tried where the best shorter model seems to miss something."""

import math
from functools import partial

import numpy as np

from fitgauge.families.trees.predictor import Trees
from fitgauge.families.trees.recipe import Recipe, sample_size
from fitgauge.families.trees.trial import cross_validate
from fitgauge.notes import Note
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult
from fitgauge.validation.structure import misses_structure
from fitgauge.validation.training import TrainingSet

_TOO_FEW = "The rows are too few to check trees on unseen ones. Bring more rows."


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    if not training.encoding.inputs or (leader and not misses_structure(training, leader)):
        return None
    trial = cross_validate(training, leader) if training.data.split.folds else None
    # A leader that yields to any safer model must not yield to trees that lean on it.
    if trial and leader and leader.margin <= 0 and not trial.surely_gains(trial.best):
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


TREES = Family(name=Trees.family, validate=validate, read=Trees.read, has_terms=False)

"""Scoring a recipe on rows that had no part in choosing or fitting it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitgauge.api.outliers import without_slips
from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.splitter import OUTER_FOLDS, split_table
from fitgauge.errors import FitgaugeError
from fitgauge.metrics import Scores
from fitgauge.model.automatic_weights import choose_for_noise
from fitgauge.model.building import fit_model, predictor_of
from fitgauge.tables.column import Column
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.scoring import Tested, score
from fitgauge.validation.training import TrainingSet

_FORWARD_SHARE = 0.2


def is_nested(training: TrainingSet) -> bool:
    """Whether the table is so small that no rows were kept back, and the user left that to us."""
    split = training.data.split
    return training.settings.test_size is None and not len(split.test) and split.folds > 1


def refit(
    candidate: Candidate, training: TrainingSet, rows: Dataset
) -> Callable[[Dataset], Floats]:
    """The predictions of the same recipe, fitted to these rows."""
    return predictor_of(fit_model(candidate, training.on(rows)))


def refusal(dataset: Dataset) -> type[Exception]:
    """What a fit raises if too few rows are left. Someone else's estimator may raise anything."""
    return Exception if dataset.raw else FitgaugeError


def nested_test(
    training: TrainingSet, candidate: Candidate | None, leaves_out: bool
) -> Tested | None:
    """Each row is predicted by a model fitted without it and, given no `candidate`, chosen so.

    With `leaves_out`, each fit also does without the slips that it finds among its own rows.
    """
    dataset, split = training.data.dataset, training.data.split
    predicted = np.empty(len(dataset))
    for train, held in split.fold_rows(OUTER_FOLDS):
        rows = dataset.take(train)
        rows = without_slips(rows, split.forward) if leaves_out else rows
        try:
            if candidate:
                predict = refit(candidate, training, rows)
            else:
                inner = training.afresh(rows)
                predict = predictor_of(fit_model(choose_for_noise(inner).own, inner))
            predicted[held] = predict(dataset.take(held))
        except refusal(dataset):
            return None
    actual = dataset.target.values
    scores = Scores.of_rows(predicted, actual, dataset.weight_values)
    return Tested.of(scores, dataset, predicted - actual, split.units)


def forward_test(training: TrainingSet, candidate: Candidate, clock: Column) -> Scores | None:
    """The recipe fitted to the earlier rows by this clock, and scored on the later ones."""
    timed = training.data.dataset.take(np.flatnonzero(~np.isnan(clock.values)))
    dataset = replace(timed, order=replace(clock, values=clock.present()), group=None)
    data = split_table(dataset, replace(training.settings, test_size=_FORWARD_SHARE))
    later = score(refit(candidate, training, dataset.take(np.sort(data.split.train))), data)
    return later.scores if later else None

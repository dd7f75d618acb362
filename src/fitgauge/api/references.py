"""Evidence from predictions alone: no refit is possible, so reference models stand in."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Floats, is_constant
from fitgauge.data.dataset import Dataset
from fitgauge.data.predictions.side import Side
from fitgauge.data.settings import Settings
from fitgauge.data.splits.splitter import split_table
from fitgauge.errors import FitgaugeError
from fitgauge.families.estimators import references
from fitgauge.model.model import Model
from fitgauge.tables.column import Column
from fitgauge.verdict import trees
from fitgauge.verdict.challenge import TreeModel, challenge
from fitgauge.verdict.evidence import Evidence, Rival, measure_gain
from fitgauge.verdict.rules import FEW_ROWS

_FEWEST_TEST_ROWS = 5


def weigh_predictions(scores: Evidence, train: Side, test: Side) -> Evidence:
    """References are chosen and fitted on the training sample, and compared on the test sample."""
    actual, predicted, *features = test.sample
    errors = predicted.values - actual.values
    evidence = replace(scores, cautious=references.is_cautious(predicted.values, errors))
    if scores.test and scores.test.mse <= scores.rounding_mse:
        return evidence
    if train.rows < FEW_ROWS or test.rows < _FEWEST_TEST_ROWS:
        return evidence
    rivals = []
    for name, other in _attempts(scores, train.sample, test.sample):
        gain, gain_error = measure_gain(errors**2, (other - actual.values) ** 2)
        own_mse = float(np.mean(errors**2))
        rivals.append(
            Rival(
                name=name,
                simpler=False,
                own_mse=own_mse,
                mse=own_mse * (1 - gain),
                gain=gain,
                gain_error=gain_error,
                scored_on="test",
            )
        )
    if not rivals:
        return evidence
    best = max(rivals, key=lambda rival: rival.gain)
    # References that trail far behind lack the model's columns, and so cannot vouch for it.
    if features and best.gain > -0.25:
        return references.standing_in(evidence, best, predicted.values, errors)
    return replace(evidence, outsider=best)


def _attempts(
    scores: Evidence, train: tuple[Column, ...], test: tuple[Column, ...]
) -> Iterator[tuple[str, Floats]]:
    """Each reference's name, and its predictions for the test sample."""
    actual, predicted, *features = train
    if features and (model := _reference(actual, tuple(features))):
        name = references.polynomial_name(model) if isinstance(model, Model) else trees.NAME
        yield name, model.predict_rows(test[2:])
    # A model that has memorised its training rows leaves nothing in their residuals.
    if scores.test and scores.train.mse > scores.test.mse / 2:
        residuals = replace(actual, values=actual.values - predicted.values)
        if model := _reference(residuals, train[1:]):
            name = "a correction fitted to its training residuals"
            yield name, test[1].values + model.predict_rows(test[1:])


def _reference(target: Column, features: tuple[Column, ...]) -> Model | TreeModel | None:
    if is_constant(target.values):
        return None
    dataset = Dataset(features=features, target=target)
    with suppress(FitgaugeError):  # Too many columns for our own model.
        training = references.polynomial_reference(dataset, split_table(dataset, Settings()).split)
        model, curve = training.model(training.degree), training.curve
        trial = challenge(model, curve, dataset, training.data.split) if curve else None
        return TreeModel(trial.fit(), model) if trial and trial.rival.gain > 0 else model
    return None

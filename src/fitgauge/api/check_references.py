"""Evidence from predictions alone: no refit is possible, so reference models stand in."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Floats, is_constant
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import for_testing
from fitgauge.data.splits.splitter import split_table
from fitgauge.errors import FitgaugeError
from fitgauge.families.registry import choose_model
from fitgauge.metrics import Scores
from fitgauge.model.building import fit_model
from fitgauge.model.model import Model
from fitgauge.validation.candidate import Candidate, HeldOut, unvalidated
from fitgauge.validation.comparison import compare
from fitgauge.validation.thresholds import FEW_ROWS, MATERIAL_GAIN
from fitgauge.validation.training import TrainingSet
from fitgauge.verdict.evidence import Evidence, is_cautious

_FEWEST_TEST_ROWS = 5


def with_references(evidence: Evidence, train: Dataset, test: Dataset) -> Evidence:
    """Each dataset's first feature is the prediction. References learn from `train` alone."""
    actual, (predicted, *features) = test.target.values, test.features
    evidence = replace(evidence, cautious=is_cautious(predicted.values, actual))
    if evidence.test and evidence.test.mse <= evidence.rounding_mse:
        return evidence
    if len(train) < FEW_ROWS or len(test) < _FEWEST_TEST_ROWS:
        return evidence

    def on_test_rows(candidate: Candidate, predicted: Floats) -> Candidate:
        held_out = HeldOut(np.arange(len(test)), predicted)
        scores = Scores.of_rows(predicted, actual, test.weight_values)
        return replace(candidate, validation=scores, predict_held_out=lambda: held_out)

    own = on_test_rows(unvalidated("the model", lambda _: None), predicted.values)
    comparisons = [
        compare(own, on_test_rows(*attempt), for_testing(test), evidence.rounding_mse)
        for attempt in _attempts(evidence, train, test)
    ]
    if not comparisons:
        return evidence
    best = max(comparisons, key=lambda comparison: comparison.gain)
    # References that trail far behind lack the model's columns, and so cannot vouch for it.
    if features and best.mse < best.own_mse / (1 - MATERIAL_GAIN):
        return evidence.with_stand_in(best)
    return replace(evidence, reference=best)


def _attempts(
    evidence: Evidence, train: Dataset, test: Dataset
) -> Iterator[tuple[Candidate, Floats]]:
    """Each reference, and its predictions for the test rows."""
    predicted, *features = train.features
    if features and (found := _reference(replace(train, features=tuple(features)))):
        yield found[0], found[1].predict_rows(test.features[1:])
    # A model that has memorised its training rows leaves nothing in their residuals.
    if evidence.test and evidence.train.mse > evidence.test.mse / 2:
        residuals = replace(train.target, values=train.target.values - predicted.values)
        if found := _reference(replace(train, target=residuals)):
            name = "a correction fitted to its training residuals"
            correction = replace(found[0], name=name, long_name="")
            yield correction, test.features[0].values + found[1].predict_rows(test.features)


def _reference(dataset: Dataset) -> tuple[Candidate, Model] | None:
    if is_constant(dataset.target.values):
        return None
    with suppress(FitgaugeError):  # Too many columns for our own models.
        training = TrainingSet(split_table(dataset, Settings()), Settings())
        candidate = choose_model(training).own
        return candidate, fit_model(candidate, training)
    return None

"""Evidence from predictions alone: no refit is possible, so reference models stand in."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, is_constant
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import for_training
from fitgauge.data.splits.splitter import split_table
from fitgauge.errors import FitgaugeError
from fitgauge.families.registry import choose_model
from fitgauge.model.building import fit_model
from fitgauge.model.model import Model
from fitgauge.validation.candidate import Candidate, HeldOut, predicting
from fitgauge.validation.comparison import Comparison, compare
from fitgauge.validation.losses import Loss
from fitgauge.validation.thresholds import FEW_ROWS, MATERIAL_GAIN, TELLING_COLUMN
from fitgauge.validation.training import TrainingSet
from fitgauge.validation.yardsticks import constant, constant_name, neighbours_mse, telling
from fitgauge.verdict.evidence import Evidence, StandIn, overreach

_FEWEST_TEST_ROWS = 5
# A reference takes a few seconds on this many inputs, where each level of a category is one.
_MOST_INPUTS = 200


class Reference(NamedTuple):
    training: TrainingSet
    own: Candidate
    model: Model

    def predict(self, rows: Dataset) -> Floats:
        names = [column.name for column in self.training.data.dataset.features]
        return self.model.predict_rows(tuple(c for c in rows.features if c.name in names))


def compare_on(test: Dataset, loss: Loss, own: Floats, rival: Floats, name: str) -> Comparison:
    """Two sets of predictions, on the rows for which both have one. `name` is the rival's."""
    scored = TrainingSet(for_training(replace(test, features=())), Settings())
    rows = np.flatnonzero(~np.isnan(own + rival))
    first, second = (predicting(HeldOut(rows, p[rows]), name, loss, scored) for p in (own, rival))
    return compare(first, second, scored)


def with_references(
    evidence: Evidence, train: Dataset, test: Dataset
) -> tuple[Evidence, Reference | None]:
    """Each dataset's first feature is the prediction. References learn from `train` alone."""
    predicted, loss = test.features[0].values, evidence.loss
    contest = partial(compare_on, test, loss)
    evidence = replace(evidence, overreach=overreach(predicted, test.target.values))
    is_exact = evidence.test and evidence.test.mse <= evidence.rounding_mse
    if len(test) < _FEWEST_TEST_ROWS or is_exact:
        return evidence, None
    level = loss.best_constant(train.target.values, train.weights_of(np.arange(len(train))))
    flat = np.full(len(test), level)
    evidence = replace(evidence, constant=contest(predicted, flat, constant_name(loss)))
    if len(train) < FEW_ROWS:
        return evidence, None

    reference = _reference(replace(train, features=train.features[1:]))
    if reference and reference.own.validation:
        training, candidate, rival = reference.training, reference.own, reference.predict(test)
        found = contest(predicted, rival, candidate.full_name)
        on_folds = compare(constant(training, loss), candidate, training)
        has_signal = on_folds.is_sure or contest(flat, rival, "").is_sure
        evidence = replace(evidence, reference=found, has_signal=has_signal)
        # A reference that trails far behind lacks the model's columns, and so cannot vouch for it.
        if found.mse < found.own_mse / (1 - MATERIAL_GAIN):
            stand_in = StandIn(candidate.mse, neighbours_mse(training))
            return evidence.with_stand_in(stand_in), reference
    # A model that has memorised its training rows leaves nothing in their residuals.
    if evidence.test and evidence.train.mse > evidence.test.mse / 2:
        residuals = replace(train.target, values=train.target.values - train.features[0].values)
        if correction := _reference(replace(train, target=residuals)):
            name = "a correction fitted to its training residuals"
            found = contest(predicted, predicted + correction.predict(test), name)
            evidence = replace(evidence, reference=found)
    return evidence, reference


def _reference(dataset: Dataset) -> Reference | None:
    if is_constant(dataset.target.values) or not dataset.features:
        return None
    with suppress(FitgaugeError):  # The columns may leave nothing to fit.
        training = TrainingSet(split_table(_narrowed(dataset), Settings()), Settings())
        candidate = choose_model(training).own
        return Reference(training, candidate, fit_model(candidate, training))
    return None


def _narrowed(dataset: Dataset) -> Dataset:
    """A wide table keeps the columns that surely tell something, as many as there is room for."""
    features, y = dataset.features, dataset.target.values
    widths = np.minimum([len(column.labels) or 1 for column in features], _MOST_INPUTS // 4)
    if widths.sum() <= _MOST_INPUTS:
        return dataset
    scores = np.array([telling(c.values, y, c.kind == "category") for c in features])
    order = np.argsort(-scores)
    fits = np.cumsum(widths[order]) <= _MOST_INPUTS
    kept = {order[0], *order[fits & (scores[order] > TELLING_COLUMN)]}
    return replace(dataset, features=tuple(features[place] for place in sorted(kept)))

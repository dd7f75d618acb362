"""From a candidate and some rows to a model, with its weights settled and its intervals."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fitgauge.arrays import Floats, evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.raw_rows import predictions
from fitgauge.data.split_data import SplitData
from fitgauge.data.weights import with_weights
from fitgauge.families.registry import choose_model
from fitgauge.linalg.rows import HELD_OUT_ROWS, Batch
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.model.automatic_weights import choose_for_noise
from fitgauge.model.bounds import Bounds, as_held
from fitgauge.model.calibration import calibrate
from fitgauge.model.horizon import with_growth_removed
from fitgauge.model.model import Model
from fitgauge.predictor.interface import Predictor
from fitgauge.tables.options import ReadOptions
from fitgauge.validation.candidate import Candidate, HeldOut, SearchResult
from fitgauge.validation.scoring import training_scores
from fitgauge.validation.training import TrainingSet

Fitted = TypeVar("Fitted")
# Weights that follow the fitted values are found by fitting again until those stop moving.
_MOST_REWEIGHTINGS, _SETTLED = 60, 1e-11
# Weights that fitgauge chose are rough anyway. They start from the targets themselves.
_OWN_REWEIGHTINGS = 2


def train(training: TrainingSet) -> tuple[TrainingSet, SearchResult, Model]:
    """Choose and fit. Weights that follow the predictions start from an unweighted choice."""
    if training.weighting and training.weighting.follows_predictions:
        training = weighted_by(fit_model(choose_model(training).own, training), training)
    search = choose_for_noise(training)
    search = replace(search, own=as_held(search.own, Bounds.of(training), training))
    return training, search, calibrated(fit_model(search.own, training), search.own, training)


def fit_model(candidate: Candidate, training: TrainingSet) -> Any:
    """A `Model` without calibrated intervals, or someone else's estimator as it is."""
    if rule := candidate.weighting:
        data = training.data.then(lambda d: with_weights(d, rule.of_predictions(d.target.values)))
        training = training.with_inputs_kept(data=data, weighting=rule)
    model = _fit_once(candidate, training)
    if not (training.weighting and training.weighting.follows_predictions):
        return model
    features, before = training.data.dataset.features, math.inf
    predicted = model.predict_rows(features)
    for _ in range(_OWN_REWEIGHTINGS if rule else _MOST_REWEIGHTINGS):
        model, last = _fit_once(candidate, weighted_by(model, training)), predicted
        change = root_mean_square((predicted := model.predict_rows(features)) - last)
        if not _SETTLED * root_mean_square(predicted) < change < before:
            break
        before = change
    return model


def weighted_by(model: Model, training: TrainingSet) -> TrainingSet:
    """With the weights that follow the model's predictions, if that is the rule."""
    if not (training.weighting and training.weighting.follows_predictions):
        return training
    return training.with_inputs_kept(data=training.data.then(weigher(model)))


def weigher(model: Model) -> Callable[[Dataset], Dataset]:
    """Gives rows the weights that the model's rule in y has for its predictions."""
    rule = model.weighting
    assert rule
    return lambda rows: with_weights(rows, rule.of_predictions(model.predict_rows(rows.features)))


def _fit_once(candidate: Candidate, training: TrainingSet) -> Any:
    fitted = candidate.fit(training)
    if not isinstance(fitted, Predictor):
        return fitted
    data, reading, weighting = training.data, training.settings.reading, training.weighting
    return Model(
        target=data.dataset.target.name,
        encoding=training.encoding,
        predictor=fitted,
        offered=data.dataset.offered,
        # Markers and date order carry over to new tables; the layout of one file does not.
        reading=ReadOptions(missing=reading.missing, date_format=reading.date_format),
        gap_codes=data.dataset.gap_codes,
        weighting=weighting and replace(weighting, mean=data.stats.train.mean_weight),
        bounds=Bounds.of(training),
        sources=training.settings.sources,
    )


def calibrated(
    model: Fitted, candidate: Candidate, training: TrainingSet, tested: Model | None = None
) -> Fitted:
    """With intervals from the candidate's errors on the folds, and a `tested` forecast's too."""
    if not isinstance(model, Model) or candidate.validation is None:
        return model
    dataset, held_out = training.data.dataset, candidate.held_out
    if tested and tested.horizon:
        test = training.data.split.test
        forecast = tested.predict_rows(dataset.features, test)
        held_out = HeldOut(np.append(held_out.rows, test), np.append(held_out.predicted, forecast))
    kept = evenly_spread(len(held_out.rows), HELD_OUT_ROWS)
    rows, weights = held_out.rows[kept], None
    if dataset.weights and model.weighting:
        weights = dataset.weights.values[rows] / model.weighting.mean
    elif model.weighting and model.weighting.follows_predictions:
        weights = model.weighting.of_predictions(model.predict_rows(dataset.features, rows))
        weights /= model.weighting.mean
    x = model.encoding.encoder(dataset.features)(rows)
    horizon, y = with_growth_removed(training, model.encoding, held_out.take(kept))
    if horizon:  # A few forecasts do not show how the errors' size changes with the date.
        x[horizon.input] = model.encoding.inputs[horizon.input].high
    batch, indicators = Batch(x, y, weights, 0, (0, len(y))), model.encoding.indicators
    levels = training.data.split.units_of(rows) if training.data.split.levels else None
    calibration = calibrate(model.predictor, batch, held_out.predicted[kept], indicators, levels)
    return replace(model, calibration=calibration, horizon=horizon)


def refitted(
    tested: Model, candidate: Candidate, training: TrainingSet, rows: SplitData | None = None
) -> Model:
    """The same recipe on every row, the test rows too, or else on these `rows`."""
    if not training.data.stats.test.target.rows:
        return tested
    model: Model = fit_model(candidate, training.widened(rows) if rows else training.unsplit)
    if model.encoding.has_inputs_of(tested.encoding) and not (model.weighting or tested.horizon):
        return replace(model, calibration=tested.calibration)
    return calibrated(model, candidate, training, tested)


def predictor_of(model: Any) -> Callable[[Dataset], Floats]:
    """Our own models read a dataset's columns, and others' the rows as they were given."""
    if isinstance(model, Model):
        return lambda dataset: model.predict_rows(dataset.features)
    return lambda dataset: predictions(model, dataset.X)


def train_scores(model: Model, training: TrainingSet) -> Scores:
    """The fit's own error serves, unless it has weights of fitgauge's, or a bound changes it."""
    if model.weighting and not training.weighting:
        return training_scores(predictor_of(model), training.data)
    target = training.data.stats.train.target
    if model.binding != Bounds():
        free = model.predictor.predictions(training.rows.sample().x)
        if free.min() < model.binding.floor or free.max() > model.binding.ceiling:
            return training_scores(predictor_of(model), training.data)
    return Scores.from_spread(target.rows, model.predictor.rmse, target.spread)

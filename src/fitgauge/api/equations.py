"""What a report adds for a short equation: its runners-up, and its test of fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitgauge.arrays import evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.hashing import level_numbers
from fitgauge.data.splits.splitter import SMALL_TABLE
from fitgauge.errors import quoted
from fitgauge.formatting import show_p
from fitgauge.linalg.rows import HELD_OUT_ROWS
from fitgauge.model.building import fit_model
from fitgauge.model.inference import LackOfFit, lack_of_fit
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.report.report import Report
from fitgauge.report.results import Finalist
from fitgauge.validation.candidate import SearchResult
from fitgauge.validation.thresholds import GLARING_GAIN
from fitgauge.validation.training import TrainingSet

# Rivals are compared this far beyond the rows, as a share of their range.
_REACH = 0.3


def with_equation_details(
    report: Report, search: SearchResult, training: TrainingSet, fitted_to: SplitData
) -> Report:
    """`fitted_to` has the rows of `report.model`."""
    model, weighted = report.model, search.own.weighting is not None
    if not model.predictor.is_least_squares:
        return report
    test = None if fitted_to.chunks else _lack_of_fit(model, fitted_to.dataset)
    finalists = tuple(
        Finalist(own.name.removeprefix("the "), int(own.size), own.mse, weighted)
        for own in search.finalists
    )
    notes = (*_about_parting(report.tested, search, training), *_about_lack_of_fit(test))
    return replace(report, finalists=finalists, lack_of_fit=test, notes=(*report.notes, *notes))


def _lack_of_fit(model: Model, rows: Dataset) -> LackOfFit | None:
    first = level_numbers(rows.take(np.arange(min(len(rows), HELD_OUT_ROWS))).features)
    if first.max() + 1 == len(first):  # This spares most long tables a sort.
        return None
    levels, parameters = level_numbers(rows.features), int(model.predictor.parameters)
    count = int(levels.max()) + 1
    # Many rows of a rounded number repeat by chance, and are no experiment's replicates.
    if len(rows) - count < count - parameters and len(rows) - parameters >= SMALL_TABLE:
        return None
    predicted, weights = model.predict_rows(rows.features), rows.weights_of(np.arange(len(rows)))
    if model.weighting and model.weighting.follows_predictions:
        weights = model.weighting.of_predictions(predicted)
    return lack_of_fit(levels, rows.target.values - predicted, weights, parameters)


def _about_lack_of_fit(test: LackOfFit | None) -> Iterator[Note]:
    if test is None:
        return
    between, within = test.degrees_of_freedom
    finding = (
        "The levels stray from the equation by more than their replicates' scatter explains."
        if test.p_value < 0.05
        else "By the replicates' scatter, there is no sure sign that the shape is wrong."
    )
    figures = f"F({between:,}, {within:,}) = {test.f:.3g}, p-value {show_p(test.p_value)}"
    yield Note("lack_of_fit", f"Lack of fit: {figures}. {finding}")


def _about_parting(model: Model, search: SearchResult, training: TrainingSet) -> Iterator[Note]:
    finalists = search.finalists
    close = [own for own in finalists[1:] if (1 - GLARING_GAIN) * own.mse <= finalists[0].mse]
    if not close or len(model.features) != 1 or model.encoding.inputs[0].kind != "number":
        return
    item, (column,) = model.encoding.inputs[0], training.data.dataset.features
    reach = _REACH * (item.high - item.low)
    below = item.low - reach if item.low < 0 else max(item.low - reach, (1 - _REACH) * item.low)
    beyond = [item.high + reach, below] if below < item.low else [item.high + reach]
    ends = [replace(column, values=np.array(beyond))]
    train = training.data.split.train
    few = training.on(training.data.dataset.take(train[evenly_spread(len(train), HELD_OUT_ROWS)]))
    rivals = [fit_model(replace(own, weighting=search.own.weighting), few) for own in close]
    own, others = model.predict_rows(ends), np.array([r.predict_rows(ends) for r in rivals])
    gaps = np.nan_to_num(np.abs(others - own))
    rival, end = np.unravel_index(gaps.argmax(), gaps.shape)
    place, name = f"{quoted(item.column)} = {ends[0].values[end]:.4g}", close[rival].full_name
    message = (
        f"The close runners-up part beyond the data: at {place} this model gives {own[end]:.4g}, "
        f"and {name} gives {others[rival, end]:.4g}."
    )
    if gaps.max() <= search.own.mse**0.5:
        message = (
            f"The close runners-up stay within the noise of this model from {quoted(item.column)} "
            f"= {below:.4g} to {item.high + reach:.4g}, a little beyond the data."
        )
    yield Note("runners_up", message)

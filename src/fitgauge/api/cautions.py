"""The warnings that `fit`, `diagnose` and `check` share, with the further fits that they take."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fitgauge.api.check_references import Reference
from fitgauge.api.testing import forward_test, refit, refusal
from fitgauge.arrays import evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.data.split_data import SplitData
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.families.registry import choose_model
from fitgauge.metrics import Scores
from fitgauge.model.building import fit_model, predictor_of
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation.candidate import Candidate, HeldOut
from fitgauge.validation.comparison import gain, gain_error
from fitgauge.validation.thresholds import MATERIAL_GAIN
from fitgauge.validation.training import TrainingSet
from fitgauge.verdict.warnings.leaks import find_leaks
from fitgauge.verdict.warnings.overlap import overlap_notes
from fitgauge.verdict.warnings.relabelling import about_relabelling
from fitgauge.verdict.warnings.subjects import find_subjects, group_note
from fitgauge.verdict.warnings.time_series import about_forward_split, find_clock, time_series_note

# What holding subjects out may cost: columns tried, rows searched, and refits of an estimator.
_MOST_COLUMNS, _MOST_ROWS, _MOST_REFITS = 2, 20_000, 5


def find_warnings(
    training: TrainingSet, own: Candidate, best: Any, separate: SplitData | None
) -> tuple[list[Note], Scores | None]:
    """Also gives the forward scores of a shuffled time series.

    `best` is the fitted model to use, whose errors are the likeliest to be noise.
    """
    dataset, split = training.data.dataset, training.data.split
    warnings, forward = [*find_leaks(dataset, split.train), *about_relabelling(dataset)], None
    if separate:
        warnings += overlap_notes(dataset, separate.dataset)
    if split.forward:
        warnings += about_forward_split(dataset, split)
    elif not separate:
        if found := _held_out_subjects(training, own):
            given = "that column as groups=" if dataset.raw else option("group", found[0].name)
            warnings.append(group_note(*found, "", f"use {given}"))
        if clock := find_clock(dataset, predictor_of(best)):
            with suppress(refusal(dataset)):
                forward = forward_test(training, own, clock)
            warnings += [time_series_note(clock, forward, bool(dataset.raw))] if forward else []
    return warnings, forward


def warnings_about_split(data: SplitData, reference: Reference | None) -> list[Note]:
    """For `check`, where the user has split the rows and the raw rows are the predictions."""
    dataset, split = data.dataset, data.split
    train, test = dataset.take(split.train), dataset.take(split.test)
    warnings = [*find_leaks(dataset, split.train), *about_relabelling(dataset)]
    warnings += overlap_notes(train, test)
    if reference and (found := _held_out_subjects(reference.training, reference.own)):
        columns = (*dataset.identifiers, *dataset.features)
        labels = next(column.values for column in columns if column.name == found[0].name)
        if np.isin(labels[split.test], labels[split.train]).mean() > 0.5:
            way_out = "keep each on one side of the split"
            warnings.append(group_note(*found, "a reference model's ", way_out))
    order = np.argsort(dataset.row_numbers)
    if clock := find_clock(dataset.take(order), lambda rows: rows.X):
        times = clock.values[np.argsort(order)]
        if np.mean(times[split.test] < np.nanmax(times[split.train], initial=-np.inf)) > 0.5:
            message = (
                f"The rows are a time series{f' in {quoted(clock.name)}' * bool(clock.name)}, and "
                "the model learned from later rows than it was tested on. So the scores are not "
                "those of a forecast. For that, test on the latest rows."
            )
            warnings.append(Note("time_series", message))
    return warnings


def _held_out_subjects(
    training: TrainingSet, own: Candidate
) -> tuple[Column, Scores, Scores] | None:
    """A column of subjects, with the scores on new ones and on those already seen."""
    dataset = training.data.dataset
    if dataset.group or own.validation is None:
        return None
    hold_out = _refitted_by_subject if dataset.raw else _chosen_by_subject
    for column in find_subjects(dataset)[:_MOST_COLUMNS]:
        try:
            grouped = hold_out(training, own, replace(dataset, group=column))
        except refusal(dataset):
            continue
        shuffled = _with_subjects_seen(training, own)
        if _is_surely_worse(grouped, shuffled, column, training):
            return column, training.scores(*grouped), training.scores(*shuffled)
    return None


def _with_subjects_seen(training: TrainingSet, own: Candidate) -> HeldOut:
    """Folds by level may hold subjects out already, by a trait. The test rows never do."""
    dataset, split = training.data.dataset, training.data.split
    if not (split.levels and len(split.test)):
        return own.held_out
    return HeldOut(split.test, predictor_of(fit_model(own, training))(dataset.take(split.test)))


def _chosen_by_subject(training: TrainingSet, _: Candidate, dataset: Dataset) -> HeldOut:
    """As `group` would have it: the column is no feature, and the model is chosen afresh."""
    rows = evenly_spread(len(dataset), _MOST_ROWS)
    features = tuple(column for column in dataset.features if column is not dataset.group)
    chosen = choose_model(training.afresh(replace(dataset, features=features).take(rows))).own
    if chosen.validation is None:
        raise FitgaugeError("The subjects are too few to validate this model.")
    return HeldOut(rows[chosen.held_out.rows], chosen.held_out.predicted)


def _refitted_by_subject(training: TrainingSet, own: Candidate, dataset: Dataset) -> HeldOut:
    """Stops at as many rows as the time budget allowed the estimator's own folds."""
    split = training.afresh(dataset).data.split
    predicted = np.full(len(dataset), np.nan)
    for train, held in split.fold_rows(_MOST_REFITS):
        predicted[held] = refit(own, training, dataset.take(train))(dataset.take(held))
        if np.count_nonzero(~np.isnan(predicted)) > min(len(own.held_out.rows), _MOST_ROWS):
            break
    return HeldOut.where_known(np.arange(len(dataset)), predicted)


def _is_surely_worse(
    grouped: HeldOut, shuffled: HeldOut, subjects: Column, training: TrainingSet
) -> bool:
    """Each subject counts as one piece of evidence."""
    dataset = training.data.dataset
    rows, *predictions = grouped.shared_with(shuffled)
    members = np.unique(subjects.values[rows], return_inverse=True)[1]
    actual, weights = dataset.target.values[rows], dataset.weights_of(rows)
    losses = ((predicted - actual) ** 2 * weights for predicted in predictions)
    new, seen = (np.bincount(members, loss).astype(np.float64) for loss in losses)
    found = gain(new.sum(), seen.sum(), training.rounding_mse * weights.sum())
    return found > max(MATERIAL_GAIN, 2 * gain_error(new, seen))

"""From a training to a report: score the model once, judge it, and try the remedy."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.diagnosis import cautions
from fitgauge.diagnosis.judge import Evidence, better_degree, judge
from fitgauge.diagnosis.leaks import find_leaks
from fitgauge.diagnosis.time_series import about_forward_split, find_clock, time_series_note
from fitgauge.features.dataset import Dataset
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.model.polynomial import Model
from fitgauge.report.results import Remedy, Report
from fitgauge.splits.overlap import overlap_notes
from fitgauge.splits.plan import split_rows
from fitgauge.tables.column import Column
from fitgauge.training import Training

_FORWARD_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Test rows: part of the training table, or a table of their own."""

    dataset: Dataset
    rows: Integers

    def errors(self, model: Model) -> Floats:
        predictions = model.predict_rows(self.dataset.features, self.rows)
        return predictions - self.dataset.target.values[self.rows]

    def scores(self, errors: Floats) -> Scores:
        return Scores.from_rmse(root_mean_square(errors), self.dataset.target.values[self.rows])


def assess(training: Training, model: Model, separate: Dataset | None) -> Report:
    dataset, split, settings = training.dataset, training.split, training.settings
    held_out = (
        HeldOut(separate, np.arange(len(separate))) if separate else HeldOut(dataset, split.test)
    )
    test, test_notes = None, []
    if len(held_out.rows):
        errors = held_out.errors(model)
        test = held_out.scores(errors)
        test_notes = list(cautions.about_test_rows(model, held_out.dataset, held_out.rows, errors))
    evidence = Evidence(
        curve=training.curve,
        degree=model.degree,
        train=Scores.from_rmse(model.solution.rmse, dataset.target.values[split.train]),
        validation=_validation(training, model.degree),
        test=test,
        untried_terms=training.untried_terms,
    )
    better = better_degree(evidence)
    remedy = None if better is None else _remedy(training, evidence, better, held_out)

    warnings, forward = find_leaks(dataset, split.train), None
    if split.forward:
        warnings += about_forward_split(dataset, split)
    elif separate is None and (clock := find_clock(dataset, remedy.model if remedy else model)):
        forward = _forward_scores(training, clock, model.degree)
        warnings.append(time_series_note(clock, forward))

    return Report(
        verdict=judge(evidence, better),
        train=evidence.train,
        validation=evidence.validation,
        test=test,
        forward=forward,
        model=model,
        chosen=settings.degree is None,
        curve=training.allowed_curve,
        remedy=remedy,
        notes=(
            *warnings,
            *split.notes,
            *dataset.notes,
            *training.notes,
            *((*separate.notes, *overlap_notes(dataset, separate)) if separate else ()),
            *test_notes,
            *cautions.about_terms(evidence, model),
            *cautions.about_search(evidence, remedy is not None, settings.max_degree is None),
            *cautions.about_scores(evidence, model),
        ),
    )


def _validation(training: Training, degree: int) -> Scores | None:
    curve = training.curve
    if curve is None or degree in curve.undetermined:
        return None
    error = curve.validation_mse[degree]
    y_true = training.dataset.target.values[training.split.validated]
    return replace(Scores.from_rmse(math.sqrt(error), y_true), mse=error)


def _remedy(training: Training, evidence: Evidence, degree: int, held_out: HeldOut) -> Remedy:
    model, validation = training.model(degree), _validation(training, degree)
    test = held_out.scores(held_out.errors(model)) if evidence.test else None
    description = f"{'Raise' if degree > evidence.degree else 'Lower'} the degree to {degree}"
    highest = training.settings.max_degree
    description += (
        f", past the limit of {highest}." if highest is not None and degree > highest else "."
    )
    before, after = (evidence.test, test) if test else (evidence.validation, validation)
    if before and after and evidence.curve:
        old, new = (show_error(s.mse, evidence.curve.rounding_mse) for s in (before, after))
        description += (
            f" {'Test' if test else 'Validation'} MSE goes from {old} to {new}, and R² from "
            f"{show_r2(before.r2)} to {show_r2(after.r2)}."
        )
        if test and after.mse > before.mse:
            description += " The test rows disagree with the folds, which have more rows to go on."
    return Remedy(description=description, model=model, validation=validation, test=test)


def _forward_scores(training: Training, clock: Column, degree: int) -> Scores:
    timed = training.dataset.take(np.flatnonzero(~np.isnan(clock.values)))
    dataset = replace(timed, order=replace(clock, values=clock.present()), group=None)
    settings = replace(training.settings, test_size=_FORWARD_SHARE)
    split = split_rows(dataset, settings)
    earlier = Training(dataset, split.without_folds(), settings, training.reading)
    later = HeldOut(dataset, split.test)
    return later.scores(later.errors(earlier.model(degree)))

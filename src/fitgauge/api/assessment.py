"""From a training to a report: score the model once, judge it, and try the remedy."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fitgauge.api.contrasts import contrasts
from fitgauge.arrays import Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import all_for_testing
from fitgauge.data.splits.splitter import split_note, split_table
from fitgauge.metrics import Scores
from fitgauge.model.model import Model
from fitgauge.report.complexity import DegreeCurve, Mark
from fitgauge.report.results import Remedy, Report
from fitgauge.report.sample import RowSample, pick_rows
from fitgauge.tables.column import Column
from fitgauge.validation.scoring import Tested, score
from fitgauge.validation.training import Training
from fitgauge.verdict import cautions
from fitgauge.verdict.by_degree import DegreeSearch
from fitgauge.verdict.challenge import TreeModel, challenge
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.remarks import about_outsider
from fitgauge.verdict.rules import judge, winner
from fitgauge.verdict.warnings.leaks import find_leaks
from fitgauge.verdict.warnings.overlap import overlap_notes
from fitgauge.verdict.warnings.relabelling import about_relabelling
from fitgauge.verdict.warnings.time_series import about_forward_split, find_clock, time_series_note

_FORWARD_SHARE = 0.2


def assess(training: Training, model: Model, separate: SplitData | None) -> Report:
    data, settings = training.data, training.settings
    dataset, split, stats = data.dataset, data.split, data.stats
    if separate:
        count = separate.chunks.rows if separate.chunks else len(separate.dataset)
        test_on = partial(score, data=separate, count=count)
    else:
        test_on = partial(score, data=data, count=stats.test.target.rows)
    tested = test_on(model)
    search = DegreeSearch(
        curve=training.curve,
        degree=model.degree,
        train=Scores.from_spread(
            stats.train.target.rows, model.solution.rmse, stats.train.target.spread
        ),
        validation=_validation(training, model.degree),
        test=tested.scores if tested else None,
        untried_terms=training.untried_terms,
    )
    evidence = replace(search.evidence(), learning_curve=training.learning_curve)
    # Other degrees first, and boosted trees only if none of them is materially better.
    if training.curve and winner(evidence):
        new = training.curve.best_degree
        remedy: Remedy | None = _other_degree(training, model.degree, new, test_on)
    else:
        evidence, remedy = _try_trees(training, model, evidence, tested)
    other_degree = remedy.model if remedy and remedy.parameter else None

    warnings, forward = [*find_leaks(dataset, split.train), *about_relabelling(dataset)], None
    if split.forward:
        warnings += about_forward_split(dataset, split)
    elif separate is None and (clock := find_clock(dataset, other_degree or model)):
        forward = _forward_scores(training, clock, model)
        warnings.append(time_series_note(clock, forward))

    marks: dict[int, Mark] = {model.degree: "chosen" if settings.degree is None else "yours"}
    if other_degree:
        marks[other_degree.degree] = "remedy"
    sample, right = _sample(model, dataset, split.train), (other_degree or model).degree
    return Report(
        verdict=judge(evidence),
        target=model.target,
        train=evidence.train,
        validation=evidence.validation,
        test=evidence.test,
        forward=forward,
        model=model,
        chosen=settings.degree is None,
        curve=DegreeCurve.of(training.allowed_curve, marks) if training.allowed_curve else None,
        learning_curve=evidence.learning_curve,
        remedy=remedy and remedy.compared(evidence),
        notes=(
            *warnings,
            *about_outsider(evidence),
            split_note(data, settings),
            *split.notes,
            *dataset.notes,
            *training.notes,
            *(separate.dataset.notes if separate else ()),
            *(overlap_notes(dataset, separate.dataset) if separate else ()),
            *(cautions.about_test_rows(model, tested.rows, tested.errors) if tested else ()),
            *cautions.about_terms(search, model),
            *cautions.about_search(search, remedy is not None, settings.max_degree is None),
            *cautions.about_scores(search, model),
        ),
        train_sample=sample,
        fit_contrasts=partial(contrasts, sample, model.target, right),
        test_sample=_sample(model, tested.rows, np.arange(len(tested.rows))) if tested else None,
    )


def _validation(training: Training, degree: int) -> Scores | None:
    curve = training.curve
    if curve is None or degree in curve.undetermined:
        return None
    error = curve.validation_mse[degree]
    rows = training.data.stats.validated
    return replace(Scores.from_spread(rows.rows, math.sqrt(error), rows.spread), mse=error)


def _try_trees(
    training: Training, model: Model, evidence: Evidence, tested: Tested | None
) -> tuple[Evidence, Remedy | None]:
    curve, data = training.curve, training.data
    trial = challenge(model, curve, data.dataset, data.split) if curve else None
    evidence = replace(evidence, outsider=trial.rival if trial else None)
    if not (trial and winner(evidence)):
        return evidence, None
    trees = TreeModel(trial.fit(), model)
    # Trees are slow to predict, so a long table's sample of test rows has to do.
    after = tested and score(
        trees, SplitData(tested.rows, all_for_testing(len(tested.rows))), len(tested.rows)
    )
    return evidence, Remedy(
        description="Use boosted trees (report.remedy.model in Python).",
        model=trees,
        validation=trial.validation,
        test=after.scores if after else None,
    )


def _other_degree(
    training: Training, old: int, new: int, test_on: Callable[[Model], Tested | None]
) -> Remedy:
    model, highest = training.model(new), training.settings.max_degree
    limit = f", past the limit of {highest}" if highest is not None and new > highest else ""
    return Remedy(
        description=f"{'Raise' if new > old else 'Lower'} the degree to {new}{limit}.",
        parameter="degree",
        value=new,
        model=model,
        validation=_validation(training, new),
        test=tested.scores if (tested := test_on(model)) else None,
    )


def _sample(model: Model, dataset: Dataset, rows: Integers) -> RowSample:
    picked = dataset.take(np.sort(rows[pick_rows(len(rows))]))
    return RowSample(picked.target.values, model.predict_rows(picked.features), picked.features)


def _forward_scores(training: Training, clock: Column, model: Model) -> Scores:
    timed = training.data.dataset.take(np.flatnonzero(~np.isnan(clock.values)))
    dataset = replace(timed, order=replace(clock, values=clock.present()), group=None)
    settings = replace(training.settings, test_size=_FORWARD_SHARE)
    data = SplitData(dataset, replace(split_table(dataset, settings).split))
    earlier = Training(data, settings, training.reading).model_like(model)
    later = score(earlier, data, len(data.split.test))
    assert later is not None
    return later.scores

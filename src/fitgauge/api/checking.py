"""`check`: the verdict on a model from any framework, from its predictions or from two scores."""

import math
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitgauge.api.assessment import write_report
from fitgauge.api.cautions import warnings_about_split
from fitgauge.api.check_references import with_references
from fitgauge.api.outliers import Fitted, WildRows
from fitgauge.api.requirements import check_floor, with_baseline, with_floor
from fitgauge.arrays import check_labels
from fitgauge.data.dataset import Dataset, join_datasets
from fitgauge.data.locating import Locator, in_memory, locator
from fitgauge.data.predictions.labels import TEST, TRAIN, VALIDATION, read_sides
from fitgauge.data.predictions.prediction_table import (
    choose_features,
    find_roles,
    read_predictions,
    without_echoes,
)
from fitgauge.data.predictions.side import Side
from fitgauge.data.raw_rows import RawRows, predictions
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import all_for_training
from fitgauge.data.weights import weight_column
from fitgauge.errors import FitgaugeError, listed, option, quoted
from fitgauge.metrics import Scores, rounding_mse
from fitgauge.notes import Note
from fitgauge.report.command import reproduction
from fitgauge.report.report import Report
from fitgauge.report.sample import RowSample, sample_of
from fitgauge.runtime.outputs import local_paths
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.tables.options import ReadOptions, as_names
from fitgauge.tables.reader import open_source
from fitgauge.tables.settling import with_settled_columns
from fitgauge.tables.source import Source
from fitgauge.validation.losses import SQUARED, Loss
from fitgauge.validation.scoring import Tested
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.kinds import diagnose_scores
from fitgauge.verdict.remarks import about_r2

_TOO_GOOD = Note(
    "leak",
    "Every test prediction is exactly the actual value. Check that it is no copy, and "
    "that the model never saw these rows.",
)


@numerics
def check(
    data: Any = None,
    *,
    actual: str = "actual",
    predicted: str = "predicted",
    split: str = "split",
    features: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    weights: Any = None,
    train_label: str | Iterable[str] | None = None,
    test_label: str | Iterable[str] | None = None,
    baseline: str | None = None,
    min_r2: float | None = None,
    train_r2: float | None = None,
    test_r2: float | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    names: str | Iterable[str] | None = None,
    clock: str | None = None,
    first_year: int | None = None,
) -> Report:
    """Judge a model by a table of its predictions, or by `train_r2` and `test_r2` alone.

    `actual`, `predicted` and `split` name the table's columns; `split` marks each row train or
    test. Any other columns are taken for the model's features, and let reference models look for
    what it missed. docs/options.md describes every option.
    """
    command = reproduction(check, locals())
    check_floor(min_r2)
    if data is None and baseline is not None:
        raise FitgaugeError(f"{option('baseline')} names a column, so give a table of predictions.")
    if data is None and train_r2 is not None and test_r2 is not None:
        return replace(with_floor(_from_scores(train_r2, test_r2), min_r2), command=command)
    if data is None or train_r2 is not None or test_r2 is not None:
        raise FitgaugeError(
            f"Give either a table of predictions, or both {option('train_r2')} and "
            f"{option('test_r2')}."
        )
    are_names = all(isinstance(name, str) for name in (actual, predicted, split))
    if not (are_names and isinstance(baseline, str | None)):
        raise FitgaugeError(
            "actual, predicted, split and baseline must be columns' names. To pass arrays, make a "
            "table of them: check({'actual': ..., 'predicted': ..., 'split': ...})."
        )
    check_labels(data, weights)
    reading = ReadOptions.among(locals())
    with ExitStack() as cleanup:
        source = open_source(data, reading, (actual, predicted, split), cleanup)
        found = find_roles(
            source.head, actual=actual, predicted=predicted, split=split, baseline=baseline
        )
        roles, other = found[:3], None if baseline is None else found[3]
        taken = [*found, *filter(None, [weight_column(weights, source.head)])]
        sides_of = partial(
            read_sides, roles[2], train=as_names(train_label), test=as_names(test_label)
        )

        def read(source: Source) -> tuple[dict[int, Side], list[Note]]:
            others, notes = choose_features(source.head, taken, features, drop)
            sides, more_notes = read_predictions(
                source, roles, others, features is not None, weights, sides_of, other
            )
            return sides, [*more_notes, *notes]

        sides, notes = with_settled_columns(source, read)
        report = _report(sides, roles[2], notes, features is not None, locator(source))
        if other:
            report = with_baseline(report, (sides.get(TEST) or sides[VALIDATION]).sample)
    return replace(with_floor(report, min_r2), command=command, sources=local_paths(data))


@numerics
def check_model(model: Any, train: Dataset, test: Dataset, loss: Loss) -> Report:
    """A fitted estimator, by its predictions for these rows."""
    in_test = {(column.name, column.kind) for column in test.features}

    def side(rows: Dataset, start: int) -> Side:
        columns = {column.name: column for column in rows.features}
        shared = [columns[c.name] for c in train.features if (c.name, c.kind) in in_test]
        predicted = Column("the prediction", "number", predictions(model, rows.X))
        weights = rows.weights if train.weights and test.weights else None
        places = start + np.arange(len(rows))
        features = (predicted, *shared)
        return Side.of(
            Dataset(features=features, target=rows.target, weights=weights, positions=places)
        )

    sides = {TRAIN: side(train, 0), TEST: side(test, len(train))}
    report = _report(sides, "", [], True, in_memory, loss)
    notes = tuple(note for note in report.notes if note.code != "evidence")
    return replace(report, model=model, tested=model, notes=notes)


def _report(
    sides: Mapping[int, Side],
    split: str,
    notes: list[Note],
    insisted: bool,
    locate: Locator,
    loss: Loss = SQUARED,
) -> Report:
    """`insisted` says that the user named the features, so none is set aside."""
    train, test = sides.get(TRAIN), sides.get(TEST) or sides.get(VALIDATION)
    if not (train and test):
        raise FitgaugeError(
            f"Column {quoted(split)} marks no complete row as {'test' if train else 'train'}. A "
            "verdict needs predictions both for rows that the model learned from and for others."
        )
    if not (train.actual.spread or test.actual.spread):
        raise FitgaugeError(
            f"Column {quoted(train.sample.target.name)} does not vary, so there is nothing to "
            "predict. Check that it holds the actual values."
        )
    if not insisted:
        train, test, aside = without_echoes(train, test)
        notes = [*notes, *aside]
    errors = test.sample.features[0].values - test.sample.target.values
    scores = Evidence(
        name="The model",
        train=train.scores,
        validation=None,
        test=Tested.of(test.scores, test.sample, errors, None).scores,
        loss=loss,
        rounding_mse=rounding_mse(train.actual.spread, train.actual.mean),
    )
    evidence, reference = with_references(scores, train.sample, test.sample)
    rows = _as_one_table(train.sample, test.sample)
    warnings = warnings_about_split(rows, reference)
    seen = _what_was_seen(evidence, [column.name for column in rows.dataset.features])
    report = write_report(
        evidence,
        notes=(*warnings, *[_TOO_GOOD] * (test.scores.rmse == 0), seen, *notes),
        target=rows.dataset.target.name,
        train_sample=_sample(train.sample),
        test_sample=_sample(test.sample),
    )
    wild = WildRows.of_others(rows, None, overlooks=False, locate=locate)
    both = rows.dataset
    errors_by_row = both.table_rows, both.X - both.target.values
    report = wild.reported(report, Fitted(lambda named: named.X, lambda: errors_by_row))
    has_both = TEST in sides and VALIDATION in sides
    return replace(report, validation=sides[VALIDATION].scores) if has_both else report


def _sample(rows: Dataset) -> RowSample:
    return sample_of(replace(rows, features=rows.features[1:]), rows.features[0].values)


def _as_one_table(train: Dataset, test: Dataset) -> SplitData:
    """With the predictions, which are each sample's first feature, as its raw rows."""
    both = join_datasets([train, test])
    predicted, *features = both.features
    rows = replace(both, features=tuple(features), raw=RawRows(predicted.values))
    split = replace(all_for_training(len(train)), test=np.arange(len(train), len(both)))
    return SplitData(rows, split)


def _from_scores(train_r2: float, test_r2: float) -> Report:
    verdict = diagnose_scores(train_r2, test_r2)
    train, test = (Scores(0, math.nan, math.nan, float(r2)) for r2 in (train_r2, test_r2))
    seen = Note(
        "evidence",
        "The evidence is two scores, which cannot tell a harmless gap from overfitting, or noise "
        "from underfitting. For a firmer verdict, check a table of predictions with its features.",
    )
    return Report(verdict=verdict, train=train, test=test, notes=(seen, *about_r2(train, test)))


def _what_was_seen(evidence: Evidence, features: list[str]) -> Note:
    seen = "The evidence is the predictions"
    if evidence.compared_with:
        seen += f", and reference models fitted to {listed(features, 4)}."
    elif features:
        seen += f"; {listed(features, 4)} gave reference models too little to go on."
    else:
        seen += " alone. Add the model's feature columns to let reference models challenge it."
    return Note("evidence", f"{seen} The model was not refitted: for that, use fitgauge.diagnose.")

"""`fitgauge check`."""

from typing import Annotated, Any

import typer

import fitgauge
from fitgauge.cli import flags
from fitgauge.cli.flags import COLUMNS, flag
from fitgauge.cli.output import finish, plain_errors, verdict_kinds
from fitgauge.runtime.outputs import check_output

_SCORES, _GATE = "Without a table", "Exit with 1"


@flags.with_reading_flags
def check(
    predictions: Annotated[
        str | None,
        typer.Argument(help="A table of actual and predicted values; - for standard input."),
    ] = None,
    actual: Annotated[str, flag(COLUMNS, "COLUMN", "The true values.")] = "actual",
    predicted: Annotated[str, flag(COLUMNS, "COLUMN", "The model's predictions.")] = "predicted",
    split: Annotated[str, flag(COLUMNS, "COLUMN", "Marks each row train or test.")] = "split",
    features: Annotated[
        list[str] | None, flag(COLUMNS, "A,B", "The model's features; by default, all the rest.")
    ] = None,
    drop: Annotated[list[str] | None, flag(COLUMNS, "A,B", "Columns that are no features.")] = None,
    weights: flags.Weights = None,
    train_label: Annotated[
        list[str] | None, flag(COLUMNS, "TEXT", "What marks a training row; repeat for more.")
    ] = None,
    test_label: Annotated[
        list[str] | None, flag(COLUMNS, "TEXT", "What marks a test row; repeat for more.")
    ] = None,
    baseline: Annotated[
        str | None, flag(_GATE, "COLUMN", "If surely worse than these other predictions.")
    ] = None,
    min_r2: Annotated[float | None, flag(_GATE, "R2", "If the test R² is below this.")] = None,
    train_r2: Annotated[float | None, flag(_SCORES, "R2", "The score on training rows.")] = None,
    test_r2: Annotated[float | None, flag(_SCORES, "R2", "The score on test rows.")] = None,
    as_json: flags.AsJson = False,
    page: flags.ReportFile = None,
    fail_on: flags.FailOn = None,
    **reading: Any,
) -> None:
    """Judge a model from any framework by its predictions, or by two scores."""
    with plain_errors():
        failing = verdict_kinds(fail_on)
        if page is not None:
            check_output(page, [predictions])
        report = fitgauge.check(
            predictions,
            actual=actual,
            predicted=predicted,
            split=split,
            features=features or None,
            drop=drop,
            weights=weights,
            train_label=train_label,
            test_label=test_label,
            baseline=baseline,
            min_r2=min_r2,
            train_r2=train_r2,
            test_r2=test_r2,
            **reading,
        )
        if page is not None:
            report.to_html(page)
    finish(report, as_json, full=False, failing=failing)

"""`fitgauge fit`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

import fitgauge
from fitgauge.cli import flags
from fitgauge.cli.flags import COLUMNS, MODEL, OUTPUT, SPLIT, flag
from fitgauge.cli.output import finish, plain_errors, verdict_kinds
from fitgauge.errors import FitgaugeError, quoted
from fitgauge.notes import Note
from fitgauge.runtime.outputs import check_output


@flags.with_reading_flags
def fit(
    data: Annotated[
        str,
        typer.Argument(
            help="A text file, workbook, or Parquet file or folder; - for standard input."
        ),
    ],
    target: Annotated[str, flag(COLUMNS, "COLUMN", "The column to predict.")],
    features: Annotated[list[str] | None, flag(COLUMNS, "A,B", "Use only these columns.")] = None,
    drop: Annotated[list[str] | None, flag(COLUMNS, "A,B", "Leave these columns out.")] = None,
    categorical: Annotated[
        list[str] | None, flag(COLUMNS, "A,B", "Read these codes as categories.")
    ] = None,
    weights: flags.Weights = None,
    family: Annotated[
        list[str] | None,
        flag(
            MODEL, "A,B", "Only these: polynomial, curves, flexible, calendar, trees, or a curve."
        ),
    ] = None,
    formula: Annotated[
        str | None, flag(MODEL, "TEXT", "Fit and judge this equation, as in a*exp(-b*time).")
    ] = None,
    start: Annotated[
        list[str] | None, flag(MODEL, "A=1,B=2", "Starting values for the formula.")
    ] = None,
    degree: Annotated[
        int | None, flag(MODEL, "N", "Judge this degree instead of choosing one.")
    ] = None,
    max_degree: Annotated[
        int | None, flag(MODEL, "N", "The highest degree to choose from.")
    ] = None,
    max_terms: Annotated[
        int | None, flag(MODEL, "N", "The most terms that the chosen model may have.")
    ] = None,
    plain: Annotated[
        bool, flag(MODEL, "", "Choose among textbook polynomials only.", "--plain")
    ] = False,
    intercept: Annotated[bool, flag(MODEL, "", "Without one, fit through the origin.")] = True,
    outliers: Annotated[
        str, flag(MODEL, "auto|keep", "With keep, read no gap codes and leave no wild row out.")
    ] = "auto",
    test_size: Annotated[
        str | None, flag(SPLIT, "SIZE", "A fraction or a number of rows; 0.2 from 100 rows on.")
    ] = None,
    test: Annotated[str | None, flag(SPLIT, "FILE", "Test on this table instead.")] = None,
    folds: Annotated[
        int | None, flag(SPLIT, "N", "Folds of cross-validation; 5 from 100 rows on.")
    ] = None,
    shuffle: Annotated[bool, flag(SPLIT, "", "Without it, test on the last rows.")] = True,
    seed: Annotated[int, flag(SPLIT, "N", "The seed of the shuffle.")] = 0,
    group: Annotated[
        str | None, flag(SPLIT, "COLUMN", "Keep each subject's rows together.")
    ] = None,
    order_by: Annotated[
        str | None, flag(SPLIT, "COLUMN", "Test on the latest rows by this column.")
    ] = None,
    scheduler: Annotated[
        str | None, flag("Cluster", "ADDRESS", "Work on this Dask cluster; local starts one.")
    ] = None,
    as_json: flags.AsJson = False,
    page: flags.ReportFile = None,
    save: Annotated[
        str | None, flag(OUTPUT, "FILE.json", "Save the model, for predict and export.")
    ] = None,
    full: flags.Full = False,
    fail_on: flags.FailOn = None,
    **reading: Any,
) -> None:
    """Choose a model, or judge your degree, and say whether it overfits or underfits."""
    with plain_errors():
        failing = verdict_kinds(fail_on)
        outputs = [check_output(path, [data, test]) for path in (page, save) if path is not None]
        if len(set(outputs)) < len(outputs):
            raise FitgaugeError("--report and --save name the same file. Give each its own.")
        report = fitgauge.fit(
            data,
            target,
            features=features or None,
            drop=drop,
            categorical=categorical,
            weights=weights,
            family=family or None,
            formula=formula,
            start=_start(start) if start else None,
            degree=degree,
            max_degree=max_degree,
            max_terms=max_terms,
            plain=plain,
            intercept=intercept,
            outliers=outliers,
            test_size=None if test_size is None else _size(test_size),
            test=test,
            folds=folds,
            shuffle=shuffle,
            random_state=seed,
            group=group,
            order_by=order_by,
            client=scheduler,
            **reading,
        )
        if save is not None:
            report.model.save(save)
        if page is not None:
            report.to_html(page)
    if save is not None:
        report = replace(report, notes=(*report.notes, _saved(report, save)))
    finish(report, as_json, full, failing)


def _saved(report: "fitgauge.Report", path: str) -> Note:
    message = f"Saved to {quoted(path, 200)}: the {report.model.description}."
    if not report.remedy:
        return Note("saved", f"{message} No better model was found.")
    better = report.remedy.model
    way = f"--degree {better.degree}" if better.plain else "no --degree, --formula or limit"
    return Note(
        "saved",
        f"{message} A better one was found, the {better.description}. For that, fit with {way}.",
    )


def _start(entries: list[str]) -> dict[str, float]:
    pairs = [pair.partition("=") for entry in entries for pair in entry.split(",")]
    try:
        return {name.strip(): float(value) for name, _, value in pairs}
    except ValueError:
        given = quoted(",".join(entries))
        raise FitgaugeError(f"--start must be like a=1,b=0.5, not {given}.") from None


def _size(text: str) -> float:
    """1 is a row, but 1.0 is a fraction."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise FitgaugeError(f"--test-size must be a number, not {quoted(text)}.") from None

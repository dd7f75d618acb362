"""The cells of the report's tables, which the terminal and the page both show."""

import math
from typing import NamedTuple

from fitgauge.errors import printable
from fitgauge.formatting import show_error, show_p, show_r2
from fitgauge.model.model import Model
from fitgauge.report.results import Results
from fitgauge.validation.complexity import ComplexityCurve

# Notes that put the scores themselves in doubt stand right beneath the verdict.
WARNINGS = (
    "outlier",
    "gap_code",
    "leak",
    "possible_group",
    "test_overlap",
    "time_series",
    "not_latest",
    "relabelled",
    "missing_predictions",
    "not_reproduced",
    "below_min_r2",
    "worse_than_baseline",
)


AFTER_A_CHOICE = "These take the form for granted, though it was chosen on the same rows."


class ScoreRow(NamedTuple):
    name: str
    rows: str
    mse: str
    rmse: str
    mae: str
    r2: str
    gloss: str


def score_rows(report: Results) -> list[ScoreRow]:
    held_out = "rows marked as validation" if report.model is None else "each fold while held out"
    entries = [
        ("train", report.train, "the rows it learned from"),
        ("validation", report.validation, held_out),
        (
            "test",
            report.test,
            "nested cross-validation" if report.nested else "rows kept back to the end",
        ),
        ("test, no outliers", report.test_without_outliers, "without the wild rows"),
        ("forward", report.forward, "later rows from earlier"),
        ("baseline", report.baseline, "on the test rows"),
    ]
    if remedy := report.remedy:
        name = "test" if remedy.test else "validation"
        label = remedy.model.predictor.name if isinstance(remedy.model, Model) else "remedy"
        entries.append((f"{name}, {label}", remedy.test or remedy.validation, "after the remedy"))
    rounding = _rounding(report)
    return [
        ScoreRow(
            name,
            f"{scores.rows:,}",
            show_error(scores.mse, rounding),
            show_error(scores.rmse, rounding**0.5),
            show_error(scores.mae, rounding**0.5),
            show_r2(scores.r2, 3),
            gloss,
        )
        for name, scores, gloss in entries
        if scores and scores.rows
    ]


def score_intervals(report: Results) -> str | None:
    test = report.test
    if not (test and test.rmse_interval and test.r2_interval and test.mse > _rounding(report)):
        return None
    rmse = " to ".join(map(show_error, test.rmse_interval))
    r2 = " to ".join(show_r2(end, 3) for end in test.r2_interval)
    return f"95% intervals: test RMSE {rmse}, R² {r2}"


def curve_rows(curve: ComplexityCurve) -> list[list[str]]:
    """The headings, then a row for each value."""
    measure, kind = "MSE" if curve.measure == "MSE" else "loss", "weighted " * curve.weighted
    rows = [[printable(curve.heading), f"{kind}train {measure}", f"{kind}validation {measure}"]]
    for label, *errors in zip(curve.labels, curve.train_mse, curve.validation_mse, strict=True):
        train, unseen = (show_error(error, curve.rounding_mse) for error in errors)
        rows.append([printable(label), train, curve.failure if math.isnan(errors[1]) else unseen])
    return rows


def finalist_rows(report: Results) -> list[list[str]]:
    """The headings, the chosen equation and its runners-up; or nothing."""
    if not report.finalists:
        return []
    error = "weighted " * report.finalists[0].weighted + "validation MSE"
    return [["Equation", "parameters", error]] + [
        [own.name, str(own.parameters), show_error(own.validation_mse, _rounding(report))]
        for own in report.finalists
    ]


def parameter_rows(model: Model, digits: int) -> list[list[str]]:
    rows = [["Term", "coefficient", "standard error", "95% interval", "p"]]
    rows[0][:2] = ["Parameter", "value"] if model.formula else rows[0][:2]
    for name, value in model.coefficients.items():
        error, (low, high) = model.standard_errors[name], model.confidence_intervals[name]
        tests = [show_error(error), _interval(low, high), show_p(model.p_values[name])]
        rows.append([name, f"{value:z.{digits}g}", *(["none"] * 3 if math.isnan(error) else tests)])
    return rows


def _interval(low: float, high: float) -> str:
    """With digits enough to tell its ends apart."""
    digits = next((d for d in range(4, 12) if f"{low:.{d - 1}g}" != f"{high:.{d - 1}g}"), 4)
    return f"{low:z.{digits}g} to {high:z.{digits}g}"


def _rounding(report: Results) -> float:
    return report.curve.rounding_mse if report.curve else 0.0

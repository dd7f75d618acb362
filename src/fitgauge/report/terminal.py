"""The report as lines of text, each a list of pieces with a Rich style."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from fitgauge.curve import Curve
from fitgauge.errors import printable
from fitgauge.formatting import show_error, show_r2
from fitgauge.model.naming import symbol
from fitgauge.model.polynomial import Model

if TYPE_CHECKING:
    from fitgauge.report.results import Report

Line: TypeAlias = list[tuple[str, str]]

_COLOURS = {"good": "green", "overfit": "red", "underfit": "red"}
# Notes that put the scores themselves in doubt stand right beneath the verdict.
_WARNINGS = ("leak", "test_overlap", "time_series", "not_latest")
_DEGREES_SHOWN = 8
_EQUATION_LINES = 3
_BAR = 20


def layout(report: "Report", width: int, full: bool) -> list[Line]:
    kind = report.verdict.kind
    head = _paragraph(
        f"{kind}: ", f"bold {_COLOURS.get(kind, 'yellow')}", report.verdict.summary, width
    )
    if report.remedy:
        head += _paragraph("Remedy: ", "bold", report.remedy.description, width)
    notes: list[Line] = []
    for note in report.notes:
        if note.code in _WARNINGS:
            head += _paragraph("Warning: ", "bold yellow", note.message, width)
        else:
            notes += _paragraph("- ", "dim", note.message, width)

    models = [report.model, report.remedy.model] if report.remedy else [report.model]
    equations = [
        line
        for model in models
        for line in _equation(model, f"Degree {model.degree}: " * (len(models) > 1), width, full)
    ]
    degrees = _degrees(report, report.curve, full) if report.curve else []
    sections = [head, _scores(report, width), degrees, equations, notes]
    return [line for section in sections if section for line in [[], *section]][1:]


def _paragraph(lead: str, style: str, text: str, width: int) -> list[Line]:
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [[(lead, style), (lines[0][len(lead) :], "")], *([(line, "")] for line in lines[1:])]


def _aligned(rows: Sequence[Sequence[str]], labelled: bool) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if labelled and index == 0 else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _scores(report: "Report", width: int) -> list[Line]:
    entries = [
        ("train", report.train, "the rows it learned from"),
        ("validation", report.validation, "each fold while held out"),
        ("test", report.test, "rows kept back to the end"),
        ("forward", report.forward, "later rows from earlier"),
    ]
    if remedy := report.remedy:
        name = "test" if remedy.test else "validation"
        scores = remedy.test or remedy.validation
        entries.append((f"{name}, degree {remedy.model.degree}", scores, "after the remedy"))
    rounding = report.curve.rounding_mse if report.curve else 0.0
    shown = [(name, scores, gloss) for name, scores, gloss in entries if scores]
    rows = [[f"Degree {report.model.degree}", "rows", "MSE", "RMSE", "R²"]] + [
        [
            name,
            f"{s.rows:,}",
            show_error(s.mse, rounding),
            show_error(s.rmse, rounding**0.5),
            show_r2(s.r2, 3),
        ]
        for name, s, _ in shown
    ]
    heading, *lines = _aligned(rows, labelled=True)
    room = len(heading) + 3 + max(len(gloss) for _, _, gloss in shown) <= width
    return [[(heading, "bold")]] + [
        [(line, ""), (f"   {gloss}" * room, "dim")]
        for line, (_, _, gloss) in zip(lines, shown, strict=True)
    ]


def _degrees(report: "Report", curve: Curve, full: bool) -> list[Line]:
    marks = {report.model.degree: "chosen" if report.chosen else "yours"}
    if report.remedy:
        marks[report.remedy.model.degree] = "remedy"
    # The marked degrees, the ends and the lowest; then whichever lie nearest to a mark.
    anchors = {*marks, curve.lowest_degree, 0, curve.degrees[-1]}
    nearest = sorted(
        curve.degrees, key=lambda d: (d not in anchors, min(abs(d - m) for m in marks))
    )
    shown = sorted(nearest if full else nearest[:_DEGREES_SHOWN])

    errors = curve.validation_mse
    rows = [["Degree", "train MSE", "validation MSE"]] + [
        [
            str(d),
            show_error(curve.train_mse[d], curve.rounding_mse),
            "too few rows" if math.isnan(errors[d]) else show_error(errors[d], curve.rounding_mse),
        ]
        for d in shown
    ]
    heading, *texts = _aligned(rows, labelled=False)
    # Bars past twice the error of the mean are cut short, so that the others stay readable.
    longest = max((errors[d] for d in shown if errors[d] <= 2 * errors[0]), default=0.0) or 1.0
    lines: list[Line] = [[(heading, "bold"), ("  shorter is better", "dim")]]
    for degree, text in zip(shown, texts, strict=True):
        style = "bold" if degree in marks else ""
        lines.append([(text, style), *_bar(errors[degree] / longest, marks.get(degree))])
    return lines


def _bar(share: float, mark: str | None) -> Iterator[tuple[str, str]]:
    if not math.isnan(share):
        bar = "━" * (_BAR - 1) + "›" if share > 1 else "━" * max(round(_BAR * share), 1)
        yield f"  {bar}", "cyan" if mark else "dim"
    if mark:
        yield f" ← {mark}", "bold"


def _equation(model: Model, lead: str, width: int, full: bool) -> list[Line]:
    """Lines break between terms only, so that the equation can be copied."""
    lines = [f"{lead}{printable(symbol(model.target))} ="]
    for index, term in enumerate(map(printable, model.equation_terms)):
        if index == 0 or len(lines[-1]) + 1 + len(term) <= width:
            lines[-1] += f" {term}"
        elif full or len(lines) < _EQUATION_LINES or len(model.equation_terms) <= 15:
            lines.append(f"    {term}")
        else:
            rest = len(model.equation_terms) - index
            ending = f"    and {rest:,} more of its terms: see --full, or model.equation in Python"
            return [*([(line, "")] for line in lines), [(ending, "dim")]]
    return [[(line, "")] for line in lines]

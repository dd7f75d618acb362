"""The report as lines of text, each a list of pieces with a Rich style."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from fitgauge.errors import printable
from fitgauge.model.importance import importance
from fitgauge.model.model import Model
from fitgauge.predictor.notation import symbol
from fitgauge.report.drivers import driver_rows
from fitgauge.report.results import Results
from fitgauge.report.shortening import shortened
from fitgauge.report.tabulation import (
    AFTER_A_CHOICE,
    WARNINGS,
    curve_rows,
    finalist_rows,
    parameter_rows,
    score_intervals,
    score_rows,
)
from fitgauge.validation.complexity import ComplexityCurve

Line: TypeAlias = list[tuple[str, str]]

_COLOURS = {"good": "green", "overfit": "red", "underfit": "red"}
_VALUES_SHOWN = 8
_READABLE_TERMS = 15
_BAR = 20


def layout(report: Results, width: int, full: bool) -> list[Line]:
    kind = report.verdict.kind
    head = paragraph(
        f"{kind}: ", f"bold {_COLOURS.get(kind, 'yellow')}", report.verdict.summary, width
    )
    if report.remedy:
        head += paragraph("Remedy: ", "bold", report.remedy.description, width)
        head += [[(f"  {printable(report.remedy.code)}", "cyan")]] if report.remedy.code else []
    notes: list[Line] = []
    for note in report.notes:
        if note.code in WARNINGS:
            head += paragraph("Warning: ", "bold yellow", note.message, width)
        else:
            notes += paragraph("- ", "dim", note.message, width)

    both = (report.model, report.remedy and report.remedy.model)
    models = [model for model in both if isinstance(model, Model)]
    equations = [
        line
        for model in models
        for line in _model(report, model, f"{_title(model)}: " * (len(models) > 1), width, full)
    ]
    curve = _complexity(report.curve, full) if report.curve and (report.curve.marks or full) else []
    own = report.model if isinstance(report.model, Model) else None
    is_shown = own and (own.formula or (full and own.predictor.is_least_squares))
    errors = _parameters(own, report.chosen, full) if own and is_shown else []
    sections = [
        head,
        _scores(report, width, full),
        curve,
        _finalists(report),
        equations,
        errors,
        notes,
    ]
    return [line for section in sections if section for line in [[], *section]][1:]


def _title(model: Model) -> str:
    return model.predictor.name[0].upper() + model.predictor.name[1:]


def paragraph(lead: str, style: str, text: str, width: int) -> list[Line]:
    lines = textwrap.wrap(
        printable(text),
        width,
        initial_indent=lead,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [[(lead, style), (lines[0][len(lead) :], "")], *([(line, "")] for line in lines[1:])]


def aligned(rows: Sequence[Sequence[str]], labelled: bool) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if labelled and index == 0 else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _scores(report: Results, width: int, full: bool) -> list[Line]:
    if not (shown := score_rows(report)):
        return []
    title = _title(report.model) if isinstance(report.model, Model) else "Scores"
    rows = [(title, "rows", "MSE", "RMSE", "MAE", "R²"), *(row[:-1] for row in shown)]
    heading, *texts = aligned(rows, labelled=True)
    room = len(heading) + 3 + max(len(row.gloss) for row in shown) <= width
    lines = [[(heading, "bold")]] + [
        [(text, ""), (f"   {row.gloss}" * room, "dim")]
        for text, row in zip(texts, shown, strict=True)
    ]
    # Beside a remedy, one model's interval invites the wrong comparison: the two share their rows.
    intervals = score_intervals(report) if full or not report.remedy else None
    return [*lines, [(intervals, "dim")]] if intervals else lines


def _complexity(curve: ComplexityCurve, full: bool) -> list[Line]:
    errors, marks, positions = curve.validation_mse, curve.marks, range(len(curve.values))
    scored = [i for i in positions if math.isfinite(errors[i])] or [0]
    # The marked values, the ends, the lowest and a few on a long way up; then those near a mark.
    anchors = {*marks, min(scored, key=errors.__getitem__), 0, positions[-1]}
    anchors |= {i for i in (1, 2, 4, 8) if 2 * i < min(marks, default=0) - 2}
    nearest = sorted(
        positions, key=lambda i: (i not in anchors, min(abs(i - m) for m in marks or [0]))
    )
    shown = sorted(nearest if full else nearest[:_VALUES_SHOWN])

    headings, *rows = curve_rows(curve)
    heading, *texts = aligned([headings, *(rows[i] for i in shown)], labelled=False)
    # Bars past twice the error of the simplest are cut short, so that the others stay readable.
    limit = 2 * errors[scored[0]]
    longest = max((errors[i] for i in shown if errors[i] <= limit), default=0.0) or 1.0
    lines: list[Line] = [[(heading, "bold"), ("  shorter is better", "dim")]]
    for i, text in zip(shown, texts, strict=True):
        lines.append([(text, "bold" * (i in marks)), *_bar(errors[i] / longest, marks.get(i))])
    return lines


def _bar(share: float, mark: str | None) -> Iterator[tuple[str, str]]:
    if not math.isnan(share):
        bar = "━" * (_BAR - 1) + "›" if share > 1 else "━" * max(round(_BAR * share), 1)
        yield f"  {bar}", "cyan" if mark else "dim"
    if mark:
        yield f" ← {mark}", "bold"


def _finalists(report: Results) -> list[Line]:
    if not (rows := finalist_rows(report)):
        return []
    heading, chosen, *others = aligned(rows, labelled=True)
    return [[(heading, "bold")], [(f"{chosen} ← chosen", "bold")], *([(o, "")] for o in others)]


def _parameters(model: Model, is_chosen: bool, full: bool) -> list[Line]:
    rows = [list(map(printable, row)) for row in parameter_rows(model, 8 if full else 6)]
    heading, *texts = aligned(rows, labelled=True)
    lines: list[Line] = [[(heading, "bold")], *([(text, "")] for text in texts)]
    if model.formula:
        lines.insert(0, [(printable(f"{symbol(model.target)} = {model.formula}"), "dim")])
    return lines + [[(AFTER_A_CHOICE, "dim")]] * is_chosen


def _model(report: Results, model: Model, lead: str, width: int, full: bool) -> list[Line]:
    """Its equation or, where nobody could read that, what drives it."""
    if not _is_long(model):
        return _equation(model, lead, width)
    assert report.train_sample
    columns = report.train_sample.features
    shares = report.importance if model is report.model else importance(model, columns)
    rows = [
        (f"{lead}Strongest columns", "share", "the prediction"),
        *driver_rows(model, columns, shares),
    ]
    texts = aligned([(shortened(name, 18), share) for name, share, _ in rows], labelled=True)
    lines: list[Line] = []
    for text, (*_, way) in zip(texts, rows, strict=True):
        indent, style = " " * (len(text) + 2), "" if lines else "bold"
        wrapped = textwrap.wrap(way, width, initial_indent=f"{text}  ", subsequent_indent=indent)
        lines += [[(line, style)] for line in wrapped or [text]]
    where = " Equation: --full, or model.equation in Python." * (not full)
    lines += [
        [(line, "dim")] for line in textwrap.wrap(f"Shares are by Shapley values.{where}", width)
    ]
    return [*lines, [], *_equation(model, lead, width)] if full else lines


def _is_long(model: Model) -> bool:
    """Counting the terms first spares writing a long equation."""
    if model.predictor.terms > _READABLE_TERMS:
        return not model.formula
    return sum(len(statement.terms) for statement in model.statements) > _READABLE_TERMS


def _equation(model: Model, lead: str, width: int) -> list[Line]:
    """Lines break between terms only, so that the equation can be copied."""
    lines: list[str] = []
    for name, terms in model.statements:
        lines.append(f"{lead * (not lines)}{printable(name)} =")
        for index, term in enumerate(map(printable, terms)):
            if index == 0 or len(lines[-1]) + 1 + len(term) <= width:
                lines[-1] += f" {term}"
            else:
                lines.append(f"    {term}")
    return [[(line, "")] for line in lines]

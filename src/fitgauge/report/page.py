"""The report as one self-contained page, or as a part of a notebook."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from fitgauge.errors import printable
from fitgauge.formatting import show_r2
from fitgauge.model.model import Model
from fitgauge.report.charts.columns import MOST_POINTS
from fitgauge.report.charts.gallery import charts_of
from fitgauge.report.charts.svg import to_svg
from fitgauge.report.page_equation import equation_of
from fitgauge.report.results import Results
from fitgauge.report.shortening import shortened
from fitgauge.report.tabulation import (
    AFTER_A_CHOICE,
    WARNINGS,
    curve_rows,
    finalist_rows,
    score_intervals,
    score_rows,
)
from fitgauge.runtime.threads import numerics

# Notes on how the rows were read, altered and split, as opposed to how to read the scores.
_DATA_NOTES = frozenset(
    """
    split refit weights zero_weight spelling
    copied_rows no_test_rows sheet no_header skipped_rows total_row unit na_category
    id_column free_text constant_column empty_column unused_columns error_columns missing_target
    missing_features incomplete_rows missing_order filled_gaps pooled_categories
    """.split()  # noqa: SIM905
)
# Every part of the page is bounded, so that the whole stays small whatever the table.
_MOST_NOTES = 30
_MOST_VALUES = 100
_TEXT_CHARACTERS = 900
_COMMAND_CHARACTERS = 20_000


@numerics
def page_of(report: Results, embedded: bool = False) -> str:
    """A whole document or, if `embedded`, one element whose styles reach nothing outside it."""
    charts = charts_of(report)
    pictures = {chart.name: Markup(to_svg(chart)) for chart in charts}
    models = {"The equation": report.model}
    models["The remedy's equation"] = report.remedy and report.remedy.model
    sides = (report.train, report.test)
    command = report.command or ""
    return _template().render(
        embedded=embedded,
        report=report,
        target=shortened(report.target, 60),
        facts=_facts(report),
        scores=score_rows(report),
        intervals=score_intervals(report),
        charts=charts,
        pictures=pictures,
        is_own_model=isinstance(report.model, Model),
        columns=len(report.train_sample.features) if report.train_sample else 0,
        curve=_curve_table(report),
        equations={title: equation_of(m) for title, m in models.items() if isinstance(m, Model)},
        finalists=finalist_rows(report),
        after_a_choice=AFTER_A_CHOICE,
        notes=_notes(report),
        most_points=MOST_POINTS if any(s and s.rows > MOST_POINTS for s in sides) else None,
        most_notes=_MOST_NOTES,
        command=Markup("\n").join(map(printable, _cut(command, _COMMAND_CHARACTERS).split("\n"))),
    )


def _facts(report: Results) -> list[tuple[str, str]]:
    """The few figures to take away, each with its caption."""
    rows = {row.name: row for row in score_rows(report)}
    if not rows:
        both = {"training": report.train, "test": report.test}
        return [(show_r2(s.r2, 3), f"R² on {name} rows") for name, s in both.items() if s]
    facts = [(rows["train"].r2, "R² on training rows")]
    if unseen := rows.get("test") or rows.get("validation"):
        facts.append((unseen.r2, f"R² on {unseen.name} rows"))
        facts.append((unseen.rmse, f"typical {unseen.name} error (RMSE)"))
    if tame := report.test_without_outliers:
        facts.append((show_r2(tame.r2, 3), "R² on test rows that are not wild"))
    return facts


def _curve_table(report: Results) -> list[list[str]]:
    if report.curve is None:
        return []
    heading, *rows = ([shortened(c, 30) for c in row] for row in curve_rows(report.curve))
    marks = report.curve.marks
    marked = [[*row, marks.get(place, "")] for place, row in enumerate(rows)]
    return [[*heading, ""], *(row for i, row in enumerate(marked) if i < _MOST_VALUES or row[-1])]


def _notes(report: Results) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = {"warnings": [], "choice": [], "data": [], "other": []}
    for note in report.notes:
        if note.code in WARNINGS:
            notes["warnings"].append(note.message)
        elif note.code in ("model_choice", "runners_up"):
            notes["choice"].append(note.message)
        else:
            notes["data" if note.code in _DATA_NOTES else "other"].append(note.message)
    return notes


def _describe(model: Any) -> str:
    if isinstance(model, Model):
        return model.description[0].upper() + model.description[1:]
    return shortened(" ".join(repr(model).split()), 110)


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"


def _as_text(value: object) -> object:
    """Applied to all that the template prints, before it is escaped."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _cut(printable(value), _TEXT_CHARACTERS)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("fitgauge.report", "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(describe=_describe, shortened=shortened)
    return environment.get_template("page.html")

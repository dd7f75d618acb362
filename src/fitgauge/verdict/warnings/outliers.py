"""How wild rows are named, and what they do to a verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fitgauge.data.dataset import Dataset
from fitgauge.data.locating import Locator
from fitgauge.errors import counted, option, printable, quoted
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation.outliers.finding import Finding, Outlier, Reading
from fitgauge.verdict.kinds import Verdict

_ROWS_SHOWN, _FEATURES_SHOWN, _TERMS_SHOWN = 6, 3, 4
_WHY_KEPT: dict[Reading, str] = {
    "lone": "It is kept, as its target goes along with it, but no other row can confirm that.",
    "many": "They are too many to be slips, and are kept. Look for a cause, such as another unit.",
    "recurring": "Such rows recur, so they are kept. A column that marks them may help.",
    "latest": "A series' latest rows are kept, since a change may have begun with them.",
}


def outlier_notes(finding: Finding, locate: Locator, about_slips: str) -> Iterator[Note]:
    """One note for each reading. `about_slips` says what became of those that look like slips."""
    for reading in dict.fromkeys(outlier.reading for outlier in finding.outliers):
        assert finding.rows
        places = [i for i, outlier in enumerate(finding.outliers) if outlier.reading == reading]
        places.sort(key=lambda place: finding.outliers[place].row)
        first = places[:_ROWS_SHOWN]
        located = locate([finding.outliers[place].row for place in first])
        shown = [
            f"{where} has {_values(finding.outliers[place], finding.rows.take(np.array([place])))}"
            for place, where in zip(first, located, strict=True)
        ]
        if more := len(places) - len(shown):
            shown.append(f"and {more:,} more, which report.outliers and --json list")
        rows = "One row lies" if len(places) == 1 else f"{len(places):,} rows lie"
        lead = "One row decides the slope" if reading == "lone" else f"{rows} far from the rest"
        fate = _WHY_KEPT.get(reading, about_slips)
        if finding.outliers[0].in_test_table:
            lead, fate = f"In the test table, {lead[0].lower()}{lead[1:]}", about_slips
        yield Note("outlier", f"{lead}: {'; '.join(shown)}. {fate}")


def about_restored(count: int) -> Iterator[Note]:
    if count:
        message = f"The model was chosen and tested without {count:,} of those rows, which passed"
        yield Note("outlier", f"{message} for slips among the training rows alone.")


def left_out(count: int) -> str:
    them = "it" if count == 1 else "them"
    return f"The model is fitted without {them}. To keep {them}, give {option('outliers', 'keep')}."


def cost_of_keeping(count: int, model: Model, without: Model) -> str:
    before, after = (show_error(own.predictor.rmse) for own in (model, without))
    them = "it" if count == 1 else "them"
    cost = f"This fit keeps {them}. Without {them}, its RMSE would be {after} instead of {before}"
    is_short = len(without.statements) == 1 and 0 < len(without.coefficients) <= _TERMS_SHOWN
    return f"{cost}, and its equation {printable(without.equation)}." if is_short else f"{cost}."


def with_basis(verdict: Verdict, test: Scores, without: Scores, rests_on_all: bool) -> Verdict:
    wild = counted(test.rows - without.rows, "wild row")
    if rests_on_all:
        basis = f"on every test row; without {wild}, test R² is {show_r2(without.r2)}"
    else:
        basis = f"on the test score without {wild}; with every row, test R² is {show_r2(test.r2)}"
    return replace(verdict, summary=f"{verdict.summary} This rests {basis}.")


def in_doubt(outliers: Sequence[Outlier]) -> Verdict:
    """In place of a verdict that would blame the features, or the number of rows."""
    if not outliers:
        cause = "A number that looks like a code for a gap was fitted as it stands"
        return Verdict("inconclusive", f"{cause}, so the scores say little. See to that first.")
    if all(outlier.reading == "lone" for outlier in outliers):
        cause = "The model rests on one row, named below, which no other can confirm."
        return Verdict("inconclusive", f"{cause} Check it, or measure between it and the rest.")
    rows, them = ("row", "it") if len(outliers) == 1 else ("rows", "them")
    return Verdict(
        "inconclusive",
        f"The scores say more of the wild {rows} named below than of the model. Correct or "
        f"explain {them}, and fit again.",
    )


def _values(outlier: Outlier, row: Dataset) -> str:
    if outlier.expected is None:
        (far,) = (column for column in row.features if column.name == outlier.column)
        return f"{_cell(far)}, with {_cell(row.target)}"
    features = [column for column in row.features if column.name]
    at = ", ".join(map(_cell, features)) if len(features) <= _FEATURES_SHOWN else ""
    expected = f"{float(f'{outlier.expected:.3g}'):.10g}"
    return f"{_cell(row.target)}{at and f' at {at}'} (others suggest {expected})"


def _cell(column: Column) -> str:
    value = column.values[0]
    if np.isnan(value):
        return f"no {quoted(column.name, 30)}"
    shown = f"{value:.10g}"
    if column.kind == "category":
        shown = quoted(column.labels[int(value)], 30)
    elif column.kind == "date":
        shown = np.datetime_as_string(np.datetime64(round(value * 86400), "s"), "auto")
    return f"{quoted(column.name, 30)} = {shown}"

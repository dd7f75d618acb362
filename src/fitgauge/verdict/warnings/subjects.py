"""Noticing a column that names subjects, whose other rows make a test too easy.

Any category that matters scores worse when it is held out. So the column must first look like one
of subjects, by its heading or else by its labels, and only then is it worth a fit.
"""

import re

import numpy as np

from fitgauge.arrays import evenly_spread, group_means
from fitgauge.data.dataset import Dataset
from fitgauge.data.identifiers import has_repeated_labels, named_as_subject
from fitgauge.data.screening import name_words
from fitgauge.errors import quoted
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation import thresholds
from fitgauge.verdict.warnings.time_series import are_years

_SAMPLE_ROWS = 20_000
# New rows will have these same labels, however many there are.
_ORDINARY_WORD = re.compile(
    r"treat\w*|trt|condition|dose|level|variety|cultivar|gen|genotype|species|breed|region|zone"
    r"|rating|grade|score|type|kind|category|class|brand|age|behandlung|sorte|traitement"
    r"|tratam\w+|trattamento|vari[eé]t[eéà]|variedade?"
    r"|time|hour|hr|day|week|month|mnth|monat|mois|mes|mese|stunde|heure|hora"
)
# Such as P01 or M12, but not a range such as 10-19.
_SERIAL_LABEL = re.compile(r"[^\d<>]*\d+")


def find_subjects(dataset: Dataset) -> list[Column]:
    """The likeliest first: those whose heading says so, and then those with most labels."""
    clocks = {clock.name for clock in dataset.clocks}
    # A lone feature cannot be held out: nothing would be left to predict from.
    features = dataset.features if len(dataset.features) > 1 else ()
    rows = evenly_spread(len(dataset), _SAMPLE_ROWS)
    sample, found = dataset.take(rows), []
    for column in (*dataset.identifiers, *features):
        if column.name in clocks or any(map(_ORDINARY_WORD.fullmatch, name_words(column.name))):
            continue
        if named_as_subject(column.name):
            is_evident = _repeats(column, thresholds.FEWEST_SUBJECTS)
        else:
            is_evident = _has_labels_of_subjects(column.take(rows), sample)
        if is_evident:
            found.append(column)
    return sorted(found, key=lambda c: (not named_as_subject(c.name), -_count(c)))


def group_note(column: Column, grouped: Scores, shuffled: Scores, whose: str, way_out: str) -> Note:
    return Note(
        "possible_group",
        f"{quoted(column.name)} seems to name subjects that repeat, so the test is of subjects "
        f"already seen. With each held out whole, {whose}R² is {show_r2(grouped.r2)} (RMSE "
        f"{show_error(grouped.rmse)}), not {show_r2(shuffled.r2)}. To predict for new ones, "
        f"{way_out}.",
    )


def _repeats(column: Column, fewest: int) -> bool:
    return has_repeated_labels(column) and _count(column) >= fewest


def _has_labels_of_subjects(column: Column, dataset: Dataset) -> bool:
    if not _repeats(column, thresholds.FEWEST_UNNAMED):
        return False
    if column.kind == "number":
        return _are_arbitrary_numbers(column, dataset)
    # Treatments too may be numbered, or many, or tried once in each block, but seldom two of these.
    are_numbered = all(map(_SERIAL_LABEL.fullmatch, column.labels))
    are_many = _count(column) >= thresholds.MANY_SUBJECTS
    return are_numbered + are_many + _is_panel(column, dataset) >= 2


def _are_arbitrary_numbers(column: Column, dataset: Dataset) -> bool:
    """A quantity has round values or a smooth effect. Subjects 7 and 8 have nothing in common."""
    known = ~np.isnan(column.values)
    x, y = column.values[known], dataset.target.values[known]
    labels, members, counts = np.unique(x, return_inverse=True, return_counts=True)
    if are_years(column) or np.mean(labels % 5 == 0) > 0.5:
        return False
    means = group_means(members, y)
    off_neighbours = np.median(np.abs(np.diff(means, 2))) / 2
    if off_neighbours <= thresholds.ROUGHNESS * means.std():
        return False
    within = np.sum((y - means[members]) ** 2) / (len(y) - len(labels))
    differ = off_neighbours**2 > thresholds.DISTINCT_LABELS * within * np.mean(1 / counts)
    # In a panel, growth from visit to visit may swamp the differences.
    return bool(differ) or _is_panel(column, dataset)


def _is_panel(column: Column, dataset: Dataset) -> bool:
    """Whether another column lists occasions, on most of which each label has one row."""
    known = ~np.isnan(column.values)
    labels, count = column.values[known], _count(column)
    first = np.flatnonzero(column.values == labels[0])
    for other in (*dataset.clocks, *dataset.features):
        if (
            len(np.unique(other.values[first])) == len(first)  # One label settles most cases.
            and 2 * len(labels) > count * _count(other)
            and len(np.unique(labels + 1j * other.values[known])) == len(labels)
        ):
            return True
    return False


def _count(column: Column) -> int:
    return len(np.unique(column.present()))

"""Noticing a column that names subjects, whose other rows make a test too easy.

Any category that matters scores worse when it is held out. So the column must first look like one
of subjects, by its heading or else by its labels, and only then is it worth a fit.
"""

import re

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.data.identifiers import has_repeated_labels, named_as_subject
from fitgauge.data.screening import name_words
from fitgauge.errors import option, quoted
from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation import thresholds
from fitgauge.verdict.warnings.layout import are_years, is_balanced, is_in_blocks

# New rows will have these same labels, however many there are.
_ORDINARY_WORD = re.compile(
    r"treat\w*|trt|condition|dose|level|variety|cultivar|gen|genotype|species|breed|region|zone"
    r"|rating|grade|score|type|kind|category|class|brand|age|behandlung|sorte|traitement"
    r"|tratam\w+|trattamento|vari[eé]t[eéà]|variedade?"
)
_SERIAL_LABEL = re.compile(r"([^\d<>]*)\d+")


def find_subjects(dataset: Dataset) -> list[Column]:
    """The likeliest first: those whose heading says so, and then those with most labels."""
    clocks = {clock.name for clock in dataset.clocks}
    # A lone feature cannot be held out: nothing would be left to predict from.
    features = dataset.features if len(dataset.features) > 1 else ()
    found = [
        column
        for column in (*dataset.identifiers, *features)
        if column.name not in clocks and _names_subjects(column, dataset.target.values)
    ]
    return sorted(found, key=lambda c: (not named_as_subject(c.name), -_count(c)))


def group_note(column: Column, grouped: Scores, shuffled: Scores, is_estimator: bool) -> Note:
    name = quoted(column.name)
    way_out = "that column as groups=" if is_estimator else option("group", column.name)
    return Note(
        "possible_group",
        f"{name} seems to name {_count(column):,} subjects that repeat, so these scores are for "
        f"subjects already seen. With each held out whole, validation R² is {show_r2(grouped.r2)} "
        f"(RMSE {show_error(grouped.rmse)}), not {show_r2(shuffled.r2)}. To predict for new ones, "
        f"use {way_out}.",
    )


def _names_subjects(column: Column, y: Floats) -> bool:
    if not has_repeated_labels(column) or (count := _count(column)) < thresholds.FEWEST_SUBJECTS:
        return False
    if any(map(_ORDINARY_WORD.fullmatch, name_words(column.name))):
        return False
    if named_as_subject(column.name):
        return True
    if count < thresholds.FEWEST_NUMBERED:
        return False
    is_planned = is_in_blocks(column) or is_balanced(column)
    if column.kind == "number":
        return _are_arbitrary_numbers(column, y, is_planned)
    return _are_serial(column.labels) or (is_planned and count >= thresholds.FEWEST_UNNUMBERED)


def _are_serial(labels: tuple[str, ...]) -> bool:
    """Such as P01, P02, or M1 and F1: a number after one of a few stems."""
    matches = [_SERIAL_LABEL.fullmatch(label) for label in labels]
    stems = {match[1] for match in matches if match}
    return all(matches) and 3 * len(stems) <= len(labels)


def _are_arbitrary_numbers(column: Column, y: Floats, is_planned: bool) -> bool:
    """A quantity has round values or a smooth effect. Subjects 7 and 8 have nothing in common."""
    known = ~np.isnan(column.values)
    labels, members, counts = np.unique(
        column.values[known], return_inverse=True, return_counts=True
    )
    if are_years(column) or np.mean(labels % 5 == 0) > 0.5:
        return False
    means = np.bincount(members, y[known]) / counts
    off_neighbours = np.median(np.abs(np.diff(means, 2))) / 2
    if off_neighbours <= thresholds.ROUGHNESS * means.std():
        return False
    within = np.sum((y[known] - means[members]) ** 2) / (len(members) - len(labels))
    by_chance = within * np.mean(1 / counts)
    return is_planned or bool(off_neighbours**2 > thresholds.DISTINCT_LABELS * by_chance)


def _count(column: Column) -> int:
    return len(np.unique(column.present()))

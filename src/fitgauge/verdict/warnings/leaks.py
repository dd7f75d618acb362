"""Columns that all but give the target away.

A precise calibration looks like a leak until one asks about the other columns. So a column is
named only if others are left, and then if they predict the target too and yet are not needed; or
if the match is exact, as no measurement is; or if the column is named after the target.
"""

import math
import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means, is_sorted
from fitgauge.data.dataset import Dataset
from fitgauge.data.screening import name_words
from fitgauge.errors import listed, option, quoted
from fitgauge.linalg.basis import unit_scale
from fitgauge.linalg.factor import invert_triangle, triangular_factor, without_dependent_terms
from fitgauge.metrics import correlation
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.validation.mid_ranks import mid_ranks
from fitgauge.validation.thresholds import (
    FEW_ROWS,
    LEAK_ALONE,
    LEAK_EXACT,
    LEAK_TOGETHER,
    MOST_LEAKING_COLUMNS,
)

_SAMPLE_ROWS = 2000


def find_leaks(dataset: Dataset, rows: Integers) -> list[Note]:
    if len(dataset.features) < 2 or len(rows) < FEW_ROWS:
        return []
    sample = np.sort(rows[:: math.ceil(len(rows) / _SAMPLE_ROWS)])
    y, columns = dataset.target.values[sample], [c.take(sample) for c in dataset.features]
    y_ranks = mid_ranks(y)
    suspects = [[column] for column in columns if _determines(column, y, y_ranks)]
    others = [column for column in columns if [column] not in suspects]
    if together := _sum_or_product(others, y):
        suspects.append(together)
        others = [column for column in others if column not in together]
    if not suspects or not others:
        return []
    outdone = _are_informative(others, y)
    suspects = [
        group
        for group in suspects
        # A column that was swept upward or downward drifts along with everything else.
        if (outdone and not _is_swept(group))
        or _is_exact(group, y)
        or _is_named_after(group, dataset.target.name)
    ]
    claims = [f"{listed([c.name for c in group])} together give" for group in suspects if group[1:]]
    if alone := [group[0].name for group in suspects if len(group) == 1]:
        claims.insert(0, f"{listed(alone)} {'each all but give' if alone[1:] else 'all but gives'}")
    return [
        Note(
            "leak",
            f"{claim} away {quoted(dataset.target.name)}. If that would not be known when "
            f"predicting, these scores are too good to be true: use {option('drop')}.",
        )
        for claim in claims
    ]


def _determines(column: Column, y: Floats, y_ranks: Floats) -> bool:
    known = ~np.isnan(column.values)
    x = column.values[known]
    if len(x) < FEW_ROWS:
        return False
    if column.kind == "category":
        labels, members = np.unique(x, return_inverse=True)
        means = group_means(members, y[known])[members]
        return 5 * len(labels) <= len(x) and _unexplained(means, y[known]) < LEAK_ALONE
    # Ranks see through any rising or falling transform, such as a logarithm.
    ranks = y_ranks if known.all() else mid_ranks(y[known])
    return column.kind == "number" and _unexplained(mid_ranks(x), ranks) < LEAK_ALONE


def _sum_or_product(columns: Sequence[Column], y: Floats) -> list[Column]:
    """A few columns of which the target is a weighted sum, or a product of powers."""
    numbers = [c for c in columns if c.kind == "number" and np.isnan(c.values).mean() < 0.1]
    if not 2 <= len(numbers) <= len(y) // 4:
        return []
    attempts = [(numbers, [column.values for column in numbers], y)]
    positive = [column for column in numbers if np.nanmin(column.values) >= 0]
    positive = [column for column in positive if np.mean(column.values > 0) > 0.7]
    if len(positive) > 1:
        attempts.append((positive, [np.log(column.values) for column in positive], np.log(y)))
    for candidates, values, target in attempts:
        left, losses = _regress(values, target)
        # A near copy of a needed column hides the loss of it, except against an exact fit.
        least_loss = np.clip(100 * left, LEAK_EXACT, LEAK_TOGETHER)
        needed = np.flatnonzero(losses > least_loss).tolist()
        few = 2 <= len(needed) <= MOST_LEAKING_COLUMNS
        if few and _regress([values[i] for i in needed], target)[0] < LEAK_TOGETHER:
            return [candidates[i] for i in needed]
    return []


def _is_swept(group: Sequence[Column]) -> bool:
    return len(group) == 1 and is_sorted(group[0].present())


def _is_named_after(group: Sequence[Column], target: str) -> bool:
    words = {re.sub(r"^(?:log10|log|ln|sqrt)", "", word) for word in name_words(group[0].name)}
    return len(group) == 1 and words.issuperset(name_words(target) or [target])


def _is_exact(group: Sequence[Column], y: Floats) -> bool:
    values = [column.values for column in group]
    if len(group) > 1:  # Not any weighted sum, or every formula without noise would count.
        sums = (np.dot(signs, values) for signs in product((1, -1), repeat=len(group)))
        totals = [np.prod(values, axis=0), *sums]
        return any(np.fmax.reduce(np.abs(total - y)) < 1e-7 * y.std() for total in totals)
    forms = [(values[0], y), (np.log(values[0]), y), (values[0], np.log(y))]
    return any(_regress([x], target)[0] < LEAK_EXACT for x, target in forms)


def _are_informative(columns: Sequence[Column], y: Floats) -> bool:
    """Whether these columns tell something of the target. Dates do not count."""
    terms = []
    for column in columns:
        values = column.values
        if column.kind == "category":
            terms += [(values == code) * 1.0 for code in np.unique(column.present())[1:20]]
        elif column.kind == "number" and len(column.present()):
            terms.append(np.nan_to_num(values, nan=column.present().mean()))
    terms = terms[: len(y) // 4]
    if not terms:
        return False
    # By chance, each term explains about one row's worth.
    return (1 - _regress(terms, y)[0]) * len(y) > 2 * len(terms) + 10


def _regress(terms: Sequence[Floats], y: Floats) -> tuple[float, Floats]:
    """The share of variance left on the complete rows, and what dropping each term would add."""
    matrix = np.column_stack([*terms, y])
    matrix = matrix[np.isfinite(matrix).all(axis=1)]
    losses = np.zeros(len(terms))
    if len(matrix) < max(FEW_ROWS, 2 * len(terms)) or np.ptp(matrix[:, -1]) == 0:
        return 1.0, losses
    matrix -= matrix.mean(axis=0)
    matrix *= unit_scale(np.abs(matrix).max(axis=0))
    kept, triangle = without_dependent_terms(triangular_factor(matrix))
    inverse = invert_triangle(triangle[:-1, :-1])
    total = triangle[:, -1] @ triangle[:, -1]
    losses[kept] = (inverse @ triangle[:-1, -1]) ** 2 / (inverse**2).sum(axis=1) / total
    return float(triangle[-1, -1] ** 2 / total), losses


def _unexplained(x: Floats, y: Floats) -> float:
    return 1 - correlation(x, y) ** 2

"""What the charts of rows share: the sample, its groups, and how its values are written."""

import math

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import quoted
from fitgauge.report.charts.chart import Layer
from fitgauge.report.sample import pick_rows
from fitgauge.tables.column import Column
from fitgauge.tables.dates import as_text

# More points than this only blot one another out.
MOST_POINTS = 1000
# In standard errors. It is high because the worst of several groups is the one reported.
SURE = 4


def noun(target: str) -> str:
    """To follow "Actual" or "Predicted"; `check` calls its target 'actual' by default."""
    return "value" if target.casefold() == "actual" else target


def show_amount(value: float, scale: float = math.inf) -> str:
    """To three digits, or to three of `scale` where differences that small are the point."""
    size = min(abs(value), scale) or abs(value)
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:z.{3 + math.ceil(math.log10(abs(value) / size)) if size else 3}g}"
    places = 2 - math.floor(math.log10(size))
    text = f"{round(value, places):,.{min(max(places, 0), 15)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def show_cell(column: Column, value: float) -> str:
    if column.kind == "category":
        return quoted(column.labels[int(value)], 30)
    span = float(np.ptp(column.present()))
    if column.kind == "date":
        return as_text(round(value) if span > 10 else value).replace("T", " ")
    # Years have no comma.
    return show_amount(value, span).replace(",", "," if abs(value) >= 1e4 else "")


def commonest(column: Column, most: int) -> Integers:
    """A category column's most frequent codes."""
    counts = np.bincount(column.present().astype(np.intp))
    return np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]


def groups_along(values: Floats, most: int) -> Integers:
    """Numbers from 0 for groups of about equal size, rising with the values. Ties stay together."""
    distinct = np.unique(values)
    cuts = distinct if len(distinct) <= most else np.quantile(values, np.arange(1, most) / most)
    return np.unique(np.searchsorted(cuts, values), return_inverse=True)[1]


def points(role: str, x: Floats, y: Floats) -> Layer:
    rows = pick_rows(len(x), MOST_POINTS)
    return Layer(role, x[rows], y[rows], role.replace("train", "training"))

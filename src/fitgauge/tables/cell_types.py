"""From one column's cells, whatever they came as, to numbers, dates or categories."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from fitgauge.arrays import Floats
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.tables import categories, dates
from fitgauge.tables.cells import is_coded
from fitgauge.tables.column import CellError, Column
from fitgauge.tables.distinct import Distinct
from fitgauge.tables.numbers import GuessMark
from fitgauge.tables.options import ColumnPlan
from fitgauge.tables.style import NO_STYLE, Form, Style
from fitgauge.tables.text_column import read_text
from fitgauge.tables.units import check_unit

_DATE_NAME = re.compile(r"date|day|datum|fecha", re.IGNORECASE)
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def type_cells(cells: Any, plan: ColumnPlan, guess: GuessMark) -> Column:
    """`cells` is a float64 NumPy array, a chunked Arrow array, or a text file's `Distinct`."""
    if isinstance(cells, np.ndarray):
        column = Column(plan.name, "number", cells)
    elif isinstance(cells, Distinct):
        column = read_text(cells, plan, guess)
    else:
        column = _from_arrow(decoded(cells), plan, guess)
    if column.kind == "number":
        column = _finished_numbers(column, plan)
    if column.kind != "category" and not column.style.form and not _is_empty(column.values):
        column = _styled(column, column.kind)
    if column.kind == "date" and (column.values > np.floor(column.values)).any():
        column = _styled(column, column.style.form, "time")
    if (kind := plan.kind) not in (None, column.kind):
        if not _is_empty(column.values):
            raise CellError(0, f"should hold a {kind}, but holds a {column.kind}.")
        column = replace(column, kind=kind, style=NO_STYLE)
    if column.kind == "number":
        check_unit(column, plan.usual)
    return column


def _is_empty(values: Floats) -> bool:
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _styled(column: Column, form: Form, *traits: str) -> Column:
    style = _bare_style(form) if column.style is NO_STYLE else replace(column.style, form=form)
    return replace(column, style=style.with_traits(*traits))


@cache
def _bare_style(form: Form) -> Style:
    return Style(form=form)


def _from_arrow(cells: Any, plan: ColumnPlan, guess: GuessMark) -> Column:
    name, kind, as_category = plan.name, cells.type, plan.kind == "category"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        days = dates.from_arrow(cells)
        if not as_category:
            zone = ["zone"] * bool(getattr(kind, "tz", None))
            return _styled(Column(name, "date", days), "date", *zone)
        coded = categories.from_numbers(name, days)
        return replace(coded, labels=tuple(dates.as_text(float(day)) for day in coded.labels))
    if pa.types.is_duration(kind):
        ticks = np.asarray(cells.cast(pa.int64()).cast(pa.float64(), safe=False))
        seconds = ticks / _TICKS_PER_SECOND[kind.unit]
        values = seconds if plan.usual.is_legacy else seconds / 3600
        return _styled(Column(name, "number", values), "clock", "duration", "seconds")
    # As categories, integers go by way of text, because long ids do not survive as floats.
    is_count = pa.types.is_integer(kind) and not as_category
    if is_count or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        column = Column(name, "number", np.asarray(cells.cast(pa.float64(), safe=False)))
        return _styled(column, "boolean") if pa.types.is_boolean(kind) else column
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:
        raise FitgaugeError(
            f"Column {quoted(name)} holds {quoted(kind)}, which is not numbers, dates or text. "
            f"Leave it out with {option('drop')}."
        ) from None
    if pa.types.is_decimal(kind):
        plan = plan._replace(options=replace(plan.options, decimal="."))
    return read_text(texts, plan, guess)


def decoded(cells: Any) -> Any:
    """Arrow can neither cast nor index a dictionary of the string views that Polars uses."""
    if not is_coded(cells):
        return cells
    plain = pa.string() if "string" in str(cells.type.value_type) else cells.type.value_type
    chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in cells.chunks]
    return pa.chunked_array(chunks, plain)


def _finished_numbers(column: Column, plan: ColumnPlan) -> Column:
    column = column.blanked(plan.options.missing_numbers)
    values, kind = column.values, plan.kind
    if kind == "category":
        return categories.from_numbers(column.name, values)
    infinite = np.isinf(values)
    if infinite.any():
        marker = option("missing", str(values[infinite][0]))
        raise CellError(
            int(infinite.argmax()),
            f"has an infinite number. Correct the cell, or mark it as a gap with {marker}.",
        )
    if kind == "date" or (kind is None and _DATE_NAME.search(column.name) and not values[0] < 1e7):
        days, gaps = dates.from_digits(values), np.isnan(values)
        if np.array_equal(np.isnan(days), gaps) and not gaps.all():
            return _styled(Column(column.name, "date", days), "date", "digits")
    return column

"""From one column's cells, whatever they came as, to numbers, dates or categories."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.notes import Note
from fitgauge.tables import categories, dates
from fitgauge.tables.column import CellError, Column, Kind
from fitgauge.tables.numbers import GuessMark
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.text_column import Distinct, read_distinct, read_text

_DATE_NAME = re.compile(r"date|day|datum|fecha", re.IGNORECASE)
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def type_cells(
    name: str, cells: Any, wanted: Kind | None, options: ReadOptions, guess: GuessMark
) -> Column:
    """`cells` is a float64 NumPy array, a chunked Arrow array, or a text file's `Distinct`."""
    if isinstance(cells, np.ndarray):
        column = Column(name, "number", cells)
    elif isinstance(cells, Distinct):
        column = read_distinct(name, cells, wanted, options, guess)
    else:
        column = _from_arrow(name, cells, wanted, options, guess)
    if column.kind == "number":
        column = _finished_numbers(column, wanted, options)
    if wanted not in (None, column.kind):
        raise CellError(0, f"should hold a {wanted}, but holds a {column.kind}.")
    return column


def _from_arrow(
    name: str, cells: Any, wanted: Kind | None, options: ReadOptions, guess: GuessMark
) -> Column:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        # Arrow can neither cast nor index a dictionary of the string views that Polars uses.
        plain = pa.string() if "string" in str(kind.value_type) else kind.value_type
        chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in cells.chunks]
        decoded = pa.chunked_array(chunks, plain)
        return type_cells(name, decoded, wanted or "category", options, guess)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        days = dates.from_arrow(cells)
        if wanted != "category":
            return Column(name, "date", days)
        coded = categories.from_numbers(name, days)
        return replace(coded, labels=tuple(dates.as_text(float(day)) for day in coded.labels))
    if pa.types.is_duration(kind):
        ticks = np.asarray(cells.cast(pa.int64()).cast(pa.float64(), safe=False))
        note = Note("unit", f"{quoted(name)} is read in seconds.")
        return Column(name, "number", ticks / _TICKS_PER_SECOND[kind.unit], notes=(note,))
    # As categories, integers go by way of text, because long ids do not survive as floats.
    is_count = pa.types.is_integer(kind) and wanted != "category"
    if is_count or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return Column(name, "number", np.asarray(cells.cast(pa.float64(), safe=False)))
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:
        raise FitgaugeError(
            f"Column {quoted(name)} holds {quoted(kind)}, which is not numbers, dates or text. "
            f"Leave it out with {option('drop')}."
        ) from None
    options = replace(options, decimal=".") if pa.types.is_decimal(kind) else options
    return read_text(name, texts, wanted, options, guess)


def _finished_numbers(column: Column, wanted: Kind | None, options: ReadOptions) -> Column:
    values = column.values
    if options.missing_numbers:
        values = np.where(np.isin(values, options.missing_numbers), np.nan, values)
    if wanted == "category":
        return categories.from_numbers(column.name, values)
    infinite = np.isinf(values)
    if infinite.any():
        marker = option("missing", str(values[infinite][0]))
        raise CellError(
            int(infinite.argmax()),
            f"has an infinite number. Correct the cell, or mark it as a gap with {marker}.",
        )
    may_be_dates = wanted is None and _DATE_NAME.search(column.name) and not values[0] < 1e7
    if wanted == "date" or may_be_dates:
        days, gaps = dates.from_digits(values), np.isnan(values)
        if np.array_equal(np.isnan(days), gaps) and (wanted or not gaps.all()):
            return replace(column, kind="date", values=days)
    return replace(column, values=values)

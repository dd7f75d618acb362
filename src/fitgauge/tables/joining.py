"""Columns from different pieces of a table, each of which numbers its categories its own way."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column
from fitgauge.tables.style import Style


def join_columns(parts: Sequence[Column]) -> Column:
    """One after another. A category keeps its first spelling, and a part of gaps has no say."""
    if len(parts) == 1:
        return parts[0]
    filled = [part for part in parts if not np.isnan(part.values).all()] or parts
    first = replace(filled[0], style=reduce(Style.merge, (part.style for part in parts)))
    if other := next((part.kind for part in filled if part.kind != first.kind), None):
        raise FitgaugeError(
            f"Column {quoted(first.name)} holds a {first.kind} in some rows and a {other} in "
            f"others. Correct it, or name it in {option('categorical')} or {option('drop')}."
        )
    if first.kind != "category":
        return replace(first, values=np.concatenate([part.values for part in parts]))
    found: dict[str, tuple[int, str]] = {}
    recoded = []
    for part in parts:
        codes = np.full(len(part.labels), np.nan)
        for code in np.unique(part.present()).astype(np.intp).tolist():
            label = part.labels[code]
            codes[code] = found.setdefault(category_key(label), (len(found), label))[0]
        recoded.append(_looked_up(part, codes))
    labels = tuple(label for _, label in found.values())
    return replace(first, values=np.concatenate(recoded), labels=labels)


def identities(column: Column) -> Floats:
    """Numbers that are equal just where the cells are, in whichever piece they lie."""
    if column.kind != "category":
        return column.values
    return _looked_up(column, np.array([_identity(category_key(label)) for label in column.labels]))


def _identity(key: str) -> float:
    with suppress(ValueError):  # So that a code is the same read as a number or as a category.
        if abs(number := float(key)) < 1e15:
            return number
    text = key.encode(errors="replace")
    return float((zlib.crc32(text) << 20) ^ zlib.crc32(text[::-1] + b"."))


def _looked_up(column: Column, by_code: Floats) -> Floats:
    return np.append(by_code, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.intp)]

"""Columns that cannot help a model: ids, free text and constants."""

import re
from functools import lru_cache

import numpy as np

from fitgauge.errors import listed, option
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.tables.limits import MAX_COLUMNS

_ID_WORDS = frozenset({"id", "uuid", "guid", "uid", "pid", "identifier", "rowid", "rownames"})
_ROW_NUMBER = re.compile(
    r"(?:row|record|obs|observation|case|serial|sr|s|sl)? ?(?:no|nr|num|number)?"
    r"|row names?|index|idx|key|unnamed 0|level 0"
)
_KEY = re.compile(
    r"(?:customer|client|user|patient|subject|student|employee|member|account|order|invoice"
    r"|transaction|ticket|product)(?:id|no|nr|num|number)"
)
SET_ASIDE = {
    "id_column": "an id, which says nothing about new rows",
    "free_text": "nearly every row has text of its own",
    "constant_column": "the same in every row",
    "empty_column": "empty",
}


@lru_cache(maxsize=MAX_COLUMNS)  # Several rules ask about each name.
def name_words(name: str) -> tuple[str, ...]:
    """`CustomerID` and `customer_id` both give customer and id."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def named_as_id(name: str) -> bool:
    words = name_words(name)
    # ID (mm) is an inner diameter.
    leads = words[:1] == ("id",) and not any(bracket in name for bracket in "([")
    return leads or bool(_ID_WORDS.intersection(words[-1:]) or _KEY.fullmatch("".join(words)))


def is_id(column: Column, unnamed_first: bool) -> bool:
    """The name must say so: a column that only counts 1, 2, 3 may well be the x axis."""
    marked = unnamed_first or column.name == "...1" or named_as_id(column.name)
    words = " ".join(name_words(column.name))
    numbers_rows = words not in ("s", "number", "num") and _ROW_NUMBER.fullmatch(words)
    if column.kind == "date" or not (marked or (numbers_rows and (words or column.name == "#"))):
        return False
    values = column.present()
    if not len(values):
        return False
    if column.kind == "category":
        return 2 * len(column.labels) > len(values)
    return bool((values % 1 == 0).all() and (marked or 2 * len(np.unique(values)) > len(values)))


def is_free_text(column: Column) -> bool:
    if not column.labels:
        return False
    rows, labels = len(column.present()), len(column.labels)
    return (labels > 10 and 2 * labels > rows) or 3 < labels == rows


def set_aside_notes(reasons: dict[str, str]) -> list[Note]:
    """`reasons` maps each column that was set aside to its note's code."""
    notes = []
    for code, reason in SET_ASIDE.items():
        if names := [name for name, own in reasons.items() if own == code]:
            message = f"Set aside {listed(names)}: {reason}."
            if code in ("id_column", "free_text"):
                message += f" To use a column anyway, list it in {option('features')}."
            notes.append(Note(code, message))
    return notes

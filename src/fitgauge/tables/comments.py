"""Comment lines."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Integers
from fitgauge.errors import counted
from fitgauge.notes import Note
from fitgauge.tables.cells import flags

# Not "#12", which is more likely an id.
_MARK = re.compile(r"\s*(?:#+(?:[^#\d]|$)|//|```)")
# On a line of the table's width #ff0000 and #N/A are cells, so there a space must follow the mark.
SURE_MARK = "# "
_BEFORE_HEADER = re.compile(rf"^\s*{SURE_MARK}(?=.)")


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and _MARK.match(row[0]) is not None


def uncommented(cell: str) -> str:
    """NumPy and gnuplot write the header as a comment."""
    return _BEFORE_HEADER.sub("", cell)


def comment_rows(columns: Sequence[Any]) -> Integers:
    """Comments that happen to have the table's width. If most rows begin so, they are data."""
    lead = columns[0]
    if pa.types.is_primitive(lead.type):
        return np.arange(0)
    rows = np.flatnonzero(flags(pc.starts_with(lead.cast(pa.string()), SURE_MARK)))
    return rows if 2 * len(rows) < len(lead) else rows[:0]


def comment_note(count: int, first: str) -> Note:
    return Note(
        "skipped_rows", f"Left out {counted(count, 'comment')} among the rows, from {first}."
    )

"""Whether one cell is a value or a word, by the patterns that whole columns are read with."""

import re
from functools import lru_cache

from fitgauge.tables.cells import GAP_MARKS, MISSING, WIDE_FORMS, fold
from fitgauge.tables.dates import is_date
from fitgauge.tables.numbers import is_number
from fitgauge.tables.times import is_time

BOOLEAN = "true|false"


def is_value(cell: str) -> bool:
    return len(cell) < 100 and _is_value(cell)


@lru_cache(maxsize=4096)  # Each dialect that is tried asks about the same cells.
def _is_value(cell: str) -> bool:
    text = fold(cell.translate(WIDE_FORMS))
    return is_number(text) or is_time(text) or is_date(text) or bool(re.fullmatch(BOOLEAN, text))


def is_word(cell: str) -> bool:
    """Neither a value nor a gap."""
    text = fold(cell)
    return not (text in MISSING or re.fullmatch(GAP_MARKS, text) or is_value(cell))

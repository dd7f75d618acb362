"""Columns that may tell the time, whether or not they are features."""

import re
from contextlib import suppress

from fitgauge.data.screening import name_words
from fitgauge.errors import FitgaugeError
from fitgauge.tables.column import Column
from fitgauge.tables.table import Table

_TIME_WORD = re.compile(
    r"(?:time|timestamp|date|datetime|year|quarter|month|week|day|hour|minute|second|period)s?"
    r"|elapsed|epoch|unix|jahr|zeit"
)
# These are dates, but not of the observation.
_OTHER_DATES = frozenset({"birth", "born", "birthday", "birthdate", "dob"})


def find_clocks(table: Table, typed: dict[str, Column], target: str) -> tuple[Column, ...]:
    """Dates first, then numbers whose names speak of time. A capital T is a temperature."""
    found = []
    for name in table.names:
        words = name_words(name)
        timely = name == "t" or any(map(_TIME_WORD.fullmatch, words))
        if (
            name != target
            and _OTHER_DATES.isdisjoint(words)
            and (timely or table.may_hold_dates(name))
        ):
            with suppress(FitgaugeError):  # An unused column is never an error.
                column = typed.get(name) or table.column(name)
                if column.kind == "date" or (timely and column.kind == "number"):
                    found.append(column)
    return tuple(sorted(found, key=lambda column: column.kind != "date"))

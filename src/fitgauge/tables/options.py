"""The options that settle how a table is read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.tables.cells import fold
from fitgauge.tables.style import NO_STYLE, Kind, Style
from fitgauge.tables.times import CLOCKS


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_format: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    names: str | Iterable[str] | None = None
    clock: str | None = None
    first_year: int | None = None
    # Keep a text file's cells as text, so that they can be written out as they were.
    verbatim: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "ReadOptions":
        """From the arguments of a call that takes every one of `USER_OPTIONS`."""
        given = {name: arguments[name] for name in USER_OPTIONS}
        given["missing"] = as_names(given["missing"])
        return cls(**given)

    def __post_init__(self) -> None:
        for name in ("separator", "date_format", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                raise FitgaugeError(f"{name} must be text, but it is {value!r}.")
        if self.decimal not in (None, ".", ","):
            raise FitgaugeError(f"decimal must be '.' or ',', but it is {quoted(self.decimal)}.")
        if self.clock not in (None, *CLOCKS):
            raise FitgaugeError(f"clock must be 'h:m' or 'm:s', but it is {quoted(self.clock)}.")
        if self.first_year is not None:
            if not re.fullmatch("[12][0-9]{3}", str(self.first_year)):
                raise FitgaugeError(
                    f"first_year must be a year such as 1930, but it is {quoted(self.first_year)}."
                )
            object.__setattr__(self, "first_year", int(self.first_year))
        if self.names is not None:
            names = as_names(self.names)
            names = tuple(names[0].split(",")) if len(names) == 1 else names
            object.__setattr__(self, "names", names)
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise FitgaugeError(
                f"separator must be one ASCII character, 'tab' or 'space', not {quoted(mark)}."
            )
        if self.date_format is not None and "%" not in self.date_format:
            raise FitgaugeError(
                f"The date format {quoted(self.date_format)} has no % codes. "
                "Write it as in '%d/%m/%Y'."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise FitgaugeError(
                f"There is no encoding named {quoted(self.encoding)}. Use a name such as "
                "'utf-8', 'cp1251' or 'shift_jis'."
            ) from None

    @property
    def delimiter(self) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return frozenset(map(fold, self.missing))

    @cached_property
    def missing_numbers(self) -> list[float]:
        numbers = []
        for marker in self.missing:
            with suppress(ValueError):
                numbers.append(float(marker.replace(",", ".").replace("−", "-")))
        return with_float32(numbers)


USER_OPTIONS = tuple(field.name for field in fields(ReadOptions) if field.name != "verbatim")


class ColumnPlan(NamedTuple):
    """All that bears on how one column is read, apart from its cells."""

    name: str
    options: ReadOptions
    # A cell of any other kind is an error.
    wanted: Kind | None = None
    # How it was written in the training data.
    usual: Style = NO_STYLE
    # What the table's other rows have shown.
    known: Style = NO_STYLE

    @property
    def kind(self) -> Kind | None:
        return self.wanted or self.known.kind


def with_float32(numbers: Sequence[float]) -> list[float]:
    """In a float32 column, -99.99 is stored as a slightly different number."""
    narrow = (float(np.float32(number)) for number in numbers if abs(number) < 3e38)
    return list(dict.fromkeys([*numbers, *narrow]))


def as_names(values: Any) -> tuple[str, ...]:
    """None, one name or several, as a tuple."""
    if values is None:
        return ()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [values]))

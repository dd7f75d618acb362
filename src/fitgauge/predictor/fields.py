"""Typed access to JSON that may hold anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.errors import listed

Choice = TypeVar("Choice")
Document: TypeAlias = dict[str, Any]
MOST_ROWS = 2**53
# Past this, a number of days is no date.
MOST_DAYS = 1e14


class FieldError(Exception):
    """A value that the format does not allow. The reader adds the file's name."""


@dataclass(frozen=True)
class Field:
    """A value and its place in a document that was parsed with every number as a float."""

    value: Any
    place: str = ""

    def require(self, condition: object, what: str) -> None:
        if not condition:
            raise FieldError(f"{self.place or 'it'} must be {what}")

    def __getitem__(self, key: str) -> "Field":
        self.require(isinstance(self.value, dict) and key in self.value, f"an object with '{key}'")
        return Field(self.value[key], f"{self.place}.{key}".lstrip("."))

    @property
    def is_null(self) -> bool:
        return self.value is None

    def entries(self, count: int | None = None) -> list["Field"]:
        self.require(isinstance(self.value, list), "a list")
        self.require(count in (None, len(self.value)), f"a list of {count}")
        return [Field(value, f"{self.place}[{i}]") for i, value in enumerate(self.value)]

    def text(self) -> str:
        self.require(isinstance(self.value, str), "text")
        return str(self.value)

    def text_or_none(self) -> str | None:
        return None if self.is_null else self.text()

    def texts(self) -> tuple[str, ...]:
        return tuple(entry.text() for entry in self.entries())

    def one_of(self, choices: Sequence[Choice]) -> Choice:
        self.require(self.value in choices, f"one of {listed(choices)}")
        return choices[choices.index(self.value)]

    def flag(self) -> bool:
        self.require(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def number(self, lowest: float = -math.inf) -> float:
        self.require(isinstance(self.value, float) and math.isfinite(self.value), "a number")
        self.require(self.value >= lowest, f"at least {lowest:g}")
        return float(self.value)

    def number_or_nan(self) -> float:
        return math.nan if self.is_null else self.number()

    def whole(self, lowest: int, highest: int) -> int:
        is_whole = self.number().is_integer() and lowest <= self.value <= highest
        self.require(is_whole, f"a whole number from {lowest:,} to {highest:,}")
        return int(self.value)

    def numbers(self, count: int | None = None) -> Floats:
        is_list = isinstance(self.value, list) and set(map(type, self.value)) <= {float}
        self.require(is_list and np.isfinite(self.value).all(), "a list of numbers")
        self.require(count in (None, len(self.value)), f"a list of {count}")
        return np.array(self.value, dtype=np.float64)

    def matrix(self, rows: int, columns: int) -> Floats:
        return np.array([row.numbers(columns) for row in self.entries(rows)]).reshape(rows, columns)

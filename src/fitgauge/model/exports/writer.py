"""Writing the tree as text: all that the languages have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fitgauge.errors import FitgaugeError
from fitgauge.model.exports import spelling
from fitgauge.model.state import ModelState
from fitgauge.predictor import expression
from fitgauge.predictor.expression import Node
from fitgauge.tables.categories import ANSWERS, category_key, form_of_keys, gap_keys
from fitgauge.tables.centuries import USUAL_FIRST_YEAR, first_year_of_model
from fitgauge.tables.options import with_float32

# A sum is a chain as deep as it is long, and SQL and Python limit depth. So it goes in groups.
_GROUP = 40
SUM, PRODUCT, ATOM = range(3)


class Text(NamedTuple):
    code: str
    # How tightly its outermost operator binds.
    strength: int = ATOM


class Writer(ABC):
    """Each language fills in how to read a cell, and what it has no common spelling for."""

    plus, minus, times = " + ", " - ", " * "

    def __init__(self, model: ModelState) -> None:
        self.model = model
        self.number_markers = list(filter(math.isfinite, model.reading.missing_numbers))
        self.kinds, self.styles = model.encoding.kinds, model.encoding.styles
        self._spelled: dict[tuple[str, str], list[str]] = {}
        for column, style in self.styles.items():
            for text in sorted(style.spellings):
                self._spelled.setdefault((column, category_key(text)), []).append(text)
        self._written: dict[int, tuple[Node, Text]] = {}

    def write(self, node: Node, strength: int = SUM) -> str:
        """In brackets, if it binds less tightly than `strength`."""
        if id(node) not in self._written:
            self._written[id(node)] = node, self._text(node)
        text = self._written[id(node)][1]
        return text.code if text.strength >= strength else f"({text.code})"

    def _text(self, node: Node) -> Text:
        match node:
            case expression.Cell(column):
                return self.cell(column)
            case expression.Filled(column, fill):
                return Text(self.filled(column, self.write(fill)))
            case expression.Gap(column):
                return Text(self.gap(column))
            case expression.Levels(column, weights):
                return Text(self.levels(column, weights))
            case expression.Scaled():
                return self.scaled(node)
            case expression.Held(value, low, high) if math.isinf(high - low):
                is_floor = math.isinf(high)
                return self.limited(value, low if is_floor else high, is_floor)
            case expression.Held():
                return self.held(node)
            case expression.Call(function, value):
                return self.call(function, value)
            case expression.Waves():
                return self.waves(node)
            case expression.Sum(parts):
                return self.added([self.write(part, PRODUCT) for part in parts])
            case expression.Product(parts):
                return Text(self.times.join(self.write(part, PRODUCT) for part in parts), PRODUCT)
            case expression.Quotient(above, below):
                return Text(f"{self.write(above, PRODUCT)}/{self.write(below, ATOM)}", PRODUCT)
            case expression.Power(base, exponent):
                return Text(f"{self.function('power')}({self.write(base)}, {self.write(exponent)})")
            case expression.Named():
                return self.named(node)
            case expression.Branch(value, threshold, below, above):
                test = self.at_most(value, threshold)
                return Text(self.branch(test, self.write(below), self.write(above)))
            case expression.Complete(value, gaps):
                return Text(self.complete(self.write(expression.Sum(gaps)), value))
        if not math.isfinite(node):
            raise FitgaugeError(
                "The model has numbers too large to write out. Express the columns in other units."
            )
        return Text(self.number(float(node)))

    def added(self, parts: Sequence[str]) -> Text:
        while len(parts) > _GROUP:
            groups = (parts[i : i + _GROUP] for i in range(0, len(parts), _GROUP))
            parts = [f"({self.added(group).code})" for group in groups]
        signed = (self.minus + p[1:] if p[0] == "-" else self.plus + p for p in parts[1:])
        return Text(parts[0] + "".join(signed), SUM)

    def scaled(self, node: expression.Scaled) -> Text:
        value = node.value
        if offsets := self.offsets(node):
            parts = [self.write(value), *(self.write(-offset) for offset in offsets)]
            if node.scale == 1:
                return self.added(parts)
            return Text(f"({self.added(parts).code}){self.times}{self.write(node.scale)}", PRODUCT)
        if node.scale == 1:
            return Text(self.write(value, PRODUCT), PRODUCT)
        return self._text(expression.Product((value, node.scale)))

    def offsets(self, node: expression.Scaled) -> list[float]:
        """The numbers to subtract, which add up to the origin."""
        return [node.origin] if node.origin else []

    def limited(self, value: Node, bound: float, is_floor: bool) -> Text:
        name = self.function("max" if is_floor else "min")
        return Text(f"{name}({self.write(value)},{self.write(bound)})")

    def waves(self, node: expression.Waves) -> Text:
        angle = self.write(node.angle, PRODUCT)
        parts = [
            f"{self.write(weight)}{self.times}" * (weight != 1)
            + f"{self.function('cos')}({multiple}{self.times}{angle})"
            for multiple, weight in node.weights.items()
        ]
        return self.added(parts) if parts[1:] else Text(parts[0], PRODUCT)

    def call(self, function: str, value: Node) -> Text:
        if function == "square":
            return Text(f"{self.function('power')}({self.write(value)}, 2)")
        return Text(f"{self.function(function)}({self.write(value)})")

    def at_most(self, value: Node, threshold: float) -> str:
        return f"{self.write(value)} <= {self.write(threshold)}"

    def function(self, name: str) -> str:
        return name.upper()

    def named(self, node: expression.Named) -> Text:
        return self._text(node.value)

    def gap_codes(self, column: str) -> list[float]:
        """The numbers that are gaps in this column alone."""
        return with_float32(self.model.gap_codes.get(column, ()))

    def gap_keys(self, column: str) -> list[str]:
        """The keys of the texts that are gaps among this column's categories."""
        known = self.model.encoding.categories.get(column, {}).keys()
        return sorted(gap_keys(form_of_keys(known), self.model.reading.missing) - known)

    def spellings(self, column: str, key: str) -> list[str]:
        """Of a category, for a language that can only trim text and change its case."""
        labels = [i.label for _, i in self.model.encoding.by_column[column] if i.keys == {key}]
        answers = [word for word, code in ANSWERS.items() if code == key]
        written = self._spelled.get((column, key), [])
        return [key, *labels, *answers, *(text.strip(" ") for text in written)]

    def date_formats(self, column: str) -> list[str]:
        return spelling.date_formats(column, self.styles[column], self.model.reading.date_format)

    def first_year(self, column: str) -> int:
        """The earliest that two digits stand for."""
        dated = (i for _, i in self.model.encoding.by_column[column] if not i.is_indicator)
        usual = replace(self.styles[column], span=next(((i.low, i.high) for i in dated), None))
        return self.model.reading.first_year or first_year_of_model(usual) or USUAL_FIRST_YEAR

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def cell(self, column: str) -> Text: ...

    @abstractmethod
    def filled(self, column: str, fill: str) -> str: ...

    @abstractmethod
    def gap(self, column: str) -> str: ...

    @abstractmethod
    def levels(self, column: str, weights: Mapping[str, float]) -> str: ...

    @abstractmethod
    def held(self, node: expression.Held) -> Text: ...

    @abstractmethod
    def branch(self, test: str, below: str, above: str) -> str: ...

    @abstractmethod
    def complete(self, gaps: str, value: Node) -> str: ...

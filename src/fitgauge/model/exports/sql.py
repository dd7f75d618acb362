"""The model as one SQL expression, in what SQLite and DuckDB have in common."""

import string
from collections.abc import Iterable, Mapping

import numpy as np

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.model.exports.tree import model_tree
from fitgauge.model.exports.writer import PRODUCT, Text, Writer
from fitgauge.model.state import ModelState
from fitgauge.predictor import expression
from fitgauge.predictor.expression import Node

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Days since 1970 from ISO text, since databases share no date function. The year starts in
# March, which puts the leap day last.
_DAYS = (
    "(FLOOR(365.25e0 * {year}) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    " + FLOOR(30.6e0 * {month} + CASE WHEN {month} < 3 THEN 275.9e0 ELSE -91.3e0 END)"
    " + {day} - 719469 + ({hour} * 3600 + {minute} * 60 + {second}) / 86400)"
)
_MICROSECONDS_A_DAY = 86_400e6
_DATE_PARTS = {"month": "6, 2", "day": "9, 2", "hour": "12, 2", "minute": "15, 2", "second": "18"}


def write_sql(model: ModelState) -> str:
    return f"({_Sql(model).write(model_tree(model))})"


class _Sql(Writer):
    def number(self, value: float) -> str:
        """With an exponent: 2 would divide as an integer, and 2.5 is a DECIMAL to DuckDB."""
        return text if "e" in (text := repr(value)) else f"{text.removesuffix('.0')}e0"

    def cell(self, column: str) -> Text:
        if self.model.encoding.kinds[column] == "number":
            return Text(_double(_name(column)))
        text = f"CAST({_name(column)} AS VARCHAR)"
        parts = {k: _double(f"'0' || SUBSTR({text}, {at})") for k, at in _DATE_PARTS.items()}
        year = f"FLOOR({_double(f'SUBSTR({text}, 1, 4)')} + ({parts['month']} - 3) / 12)"
        return Text(_DAYS.format(year=year, **parts))

    def filled(self, column: str, fill: str) -> str:
        return f"COALESCE({self._or_null(column)}, {fill})"

    def gap(self, column: str) -> str:
        if self.model.encoding.kinds[column] == "category":
            test = f"COALESCE({_key(column)}, '') IN ({self._texts(column, self.gap_keys(column))})"
        else:
            test = f"{self._or_null(column)} IS NULL"
        return f"CASE WHEN {test} THEN 1 ELSE 0 END"

    def levels(self, column: str, weights: Mapping[str, float]) -> str:
        by_weight: dict[float, list[str]] = {}
        for key, weight in weights.items():
            by_weight.setdefault(weight, []).append(key)
        cases = (
            f"WHEN {_key(column)} IN ({self._texts(column, keys)}) THEN {self.write(weight)}"
            for weight, keys in by_weight.items()
        )
        return f"CASE {' '.join(cases)} ELSE 0 END"

    def held(self, node: expression.Held) -> Text:
        """SQLite lacks LEAST and GREATEST, and DuckDB their other names."""
        value, low, high = map(self.write, (node.value, node.low, node.high))
        if isinstance(node.value, expression.Named) and isinstance(
            node.value.value, expression.Filled
        ):
            return Text(
                f"CASE WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high} "
                f"ELSE {value} END"
            )
        # The sum of the terms is long, and this repeats it only twice. An input, though, may be
        # so far out that the difference would lose digits.
        below, above = (expression.Scaled(node.value, end, 1) for end in (node.low, node.high))
        middle = self.write(node.low + node.high)
        return Text(
            f"(ABS({self.write(below)}) - ABS({self.write(above)}) + {middle}) / 2", PRODUCT
        )

    def limited(self, value: Node, bound: float, is_floor: bool) -> Text:
        test = f"{self.write(value)} {'<' if is_floor else '>'} {self.write(bound)}"
        return Text(self.branch(test, self.write(bound), self.write(value)))

    def at_most(self, value: Node, threshold: float) -> str:
        """Trees have thousands of tests, so dates are compared as ISO text, which is short."""
        match value:
            case expression.Named(_, expression.Filled(column, fill)) if (
                self.model.encoding.kinds[column] == "date"
            ):
                text = f"REPLACE(CAST({_name(column)} AS VARCHAR), 'T', ' ')"
                moment = np.datetime64(round(threshold * _MICROSECONDS_A_DAY), "us")
                test = f"{text} <= '{str(moment).replace('T', ' ')}'"
                return f"COALESCE({test}, TRUE)" if fill <= threshold else test
        return super().at_most(value, threshold)

    def branch(self, test: str, below: str, above: str) -> str:
        return f"CASE WHEN {test} THEN {below} ELSE {above} END"

    def complete(self, gaps: str, value: Node) -> str:
        return f"CASE WHEN {gaps} = 0 THEN {self.write(value)} END"

    def _or_null(self, column: str) -> str:
        value = self.cell(column).code
        if self.model.encoding.kinds[column] == "date":
            return value
        for marker in ["'NaN'", *map(self.number, self.number_markers + self.gap_codes(column))]:
            value = f"NULLIF({value}, {marker})"
        return value

    def _texts(self, column: str, keys: Iterable[str]) -> str:
        texts = []
        for key in keys:
            spellings = self.spellings(column, key)
            texts += [text.lower() for text in spellings]
            if key.lstrip("-").isdecimal():  # A float column prints 2 as 2.0.
                texts.append(f"{key}.0")
            # SQLite lowers only the letters A to Z.
            cased = [*spellings, key.upper(), key.title()]
            texts += [text.translate(_ASCII_LOWER) for text in cased]
        return ", ".join(_in_quotes(text, "'") for text in dict.fromkeys(texts))


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _key(column: str) -> str:
    return f"LOWER(TRIM(CAST({_name(column)} AS VARCHAR)))"


def _name(column: str) -> str:
    return _in_quotes(column, '"')


def _in_quotes(text: str, quote: str) -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise FitgaugeError(f"SQL cannot spell {quoted(text)}. Rename it, and fit again.")
    return quote + text.replace(quote, 2 * quote) + quote

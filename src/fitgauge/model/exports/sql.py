"""The model as one SQL expression, in what SQLite, DuckDB and PostgreSQL have in common."""

import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from fitgauge.errors import FitgaugeError, listed
from fitgauge.model.exports import sql_cells
from fitgauge.model.exports.spelling import date_layout, patterns
from fitgauge.model.exports.sql_cells import double, literal
from fitgauge.model.exports.tree import model_tree
from fitgauge.model.exports.writer import PRODUCT, Text, Writer
from fitgauge.model.state import ModelState
from fitgauge.predictor import expression
from fitgauge.predictor.expression import Node
from fitgauge.tables.cells import ascii_lower
from fitgauge.tables.dates import ISO

_MICROSECONDS_A_DAY = 86_400e6


def write_sql(model: ModelState) -> str:
    lowered = [name.lower() for name in model.features]
    if alike := [name for name in model.features if lowered.count(name.lower()) > 1]:
        raise FitgaugeError(f"SQL cannot tell {listed(alike)} apart. Rename one, and fit again.")
    return f"({_Sql(model).write(model_tree(model))})"


class _Sql(Writer):
    def __init__(self, model: ModelState) -> None:
        super().__init__(model)
        self._cases: set[str] = set()

    def number(self, value: float) -> str:
        """With an exponent: 2 would divide as an integer, and 2.5 is a DECIMAL to DuckDB."""
        return text if "e" in (text := repr(value)) else f"{text.removesuffix('.0')}e0"

    def cell(self, column: str) -> Text:
        style, text = self.styles[column], self._as_text(column)
        if self.kinds[column] == "date":
            iso = sql_cells.days(sql_cells.iso_parts(text, "zone" in style.traits))
            return Text(self._by_layout(column, iso, sql_cells.days))
        if style.form == "clock":
            return Text(sql_cells.hours(column, style, text))
        return Text(double(sql_cells.number_text(column, style, text) or self._name(column)))

    def filled(self, column: str, fill: str) -> str:
        return f"COALESCE({self._or_null(column)}, {fill})"

    def gap(self, column: str) -> str:
        if self.kinds[column] == "category":
            texts = self._texts(column, self.gap_keys(column))
            test = f"COALESCE({self._key(column)}, '') IN ({texts})"
        else:
            test = f"{self._or_null(column)} IS NULL"
        return f"CASE WHEN {test} THEN 1 ELSE 0 END"

    def levels(self, column: str, weights: Mapping[str, float]) -> str:
        by_weight: dict[float, list[str]] = {}
        for key, weight in weights.items():
            by_weight.setdefault(weight, []).append(key)
        cases = (
            f"WHEN {self._key(column)} IN ({self._texts(column, keys)}) THEN {self.write(weight)}"
            for weight, keys in by_weight.items()
        )
        return f"CASE {' '.join(cases)} ELSE 0 END"

    def held(self, node: expression.Held) -> Text:
        """SQLite lacks LEAST and GREATEST, and DuckDB their other names."""
        value, low, high = map(self.write, (node.value, node.low, node.high))
        inner = node.value.value if isinstance(node.value, expression.Named) else None
        if isinstance(inner, expression.Filled):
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
        """This repeats the value. A subquery would not, but DuckDB would shuffle the rows."""
        test = f"{self.write(value)} {'<' if is_floor else '>'} {self.write(bound)}"
        return Text(self.branch(test, self.write(bound), self.write(value)))

    def at_most(self, value: Node, threshold: float) -> str:
        """Trees have thousands of tests, so dates are compared as written, which is short."""
        match value:
            case expression.Named(_, expression.Filled(column, fill)) if (
                self.kinds[column] == "date" and "zone" not in self.styles[column].traits
            ):
                test = self._unless_gap(column, self._is_no_later(column, threshold))
                return f"COALESCE({test}, TRUE)" if fill <= threshold else test
        return super().at_most(value, threshold)

    def branch(self, test: str, below: str, above: str) -> str:
        """SQLite's parser nests only so deep, so the longer side goes on in the same CASE."""
        if len(below) > len(above):
            test, below, above = f"{test} IS NOT TRUE", above, below
        rest = above.removeprefix("CASE ") if above in self._cases else f"ELSE {above} END"
        self._cases.add(case := f"CASE WHEN {test} THEN {below} {rest}")
        return case

    def complete(self, gaps: str, value: Node) -> str:
        return f"CASE WHEN {gaps} = 0 THEN {self.write(value)} END"

    def _is_no_later(self, column: str, days: float) -> str:
        moment = str(np.datetime64(round(days * _MICROSECONDS_A_DAY), "us"))
        ends = dict(zip("YmdHMS", re.split("[-T:]", moment), strict=True))

        def compared(parts: dict[str, str]) -> str:
            return f"({', '.join(parts.values())}) <= ({', '.join(ends[k] for k in parts)})"

        iso = f"REPLACE({self._as_text(column)}, 'T', ' ') <= '{moment.replace('T', ' ')}'"
        return self._by_layout(column, iso, compared)

    def _by_layout(self, column: str, iso: str, of_parts: Callable[[dict[str, str]], str]) -> str:
        """`iso`, unless the cell is text in the training table's own layout."""
        if not (layout := date_layout(column, self.date_formats(column))):
            return iso
        text = self._as_text(column)
        own = of_parts(sql_cells.layout_parts(text, layout, self.first_year(column)))
        return self.branch(f"{text} LIKE '____-__-__%'", iso, own)

    def _unless_gap(self, column: str, value: str) -> str:
        """Where the training table spelled gaps as text, a cell must start with a digit."""
        style, text = self.styles[column], self._as_text(column)
        if "text_gaps" not in style.traits:
            return value
        if style.form == "boolean":
            text = str(sql_cells.number_text(column, style, text))
        leads = "".join(pattern.partition("0")[0] for pattern in patterns(style))
        before = literal("".join(sorted({*" +-.", *leads})))
        test = f"SUBSTR(LTRIM({text}, {before}), 1, 1) BETWEEN '0' AND '9'"
        if markers := sorted(self.model.reading.missing_words):
            test += f" AND {self._key(column)} NOT IN ({', '.join(map(literal, markers))})"
        return self.branch(f"({test})", value, "NULL")

    def _or_null(self, column: str) -> str:
        value = self._unless_gap(column, self.cell(column).code)
        if self.kinds[column] == "date":
            return value
        nan = ["'NaN'"] * ("text_gaps" not in self.styles[column].traits)
        for marker in [*nan, *map(self.number, self.number_markers + self.gap_codes(column))]:
            value = f"NULLIF({value}, {marker})"
        return value

    def _texts(self, column: str, keys: Iterable[str]) -> str:
        texts = []
        for key in keys:
            spellings = self.spellings(column, key)
            texts += [text.lower() for text in spellings]
            if key.lstrip("-").isdecimal():  # A float column prints 2 as 2.0.
                texts.append(f"{key}.0")
            if re.fullmatch(ISO, key):  # As a timestamp prints.
                texts.append(key.replace("t", " ") if "t" in key else f"{key} 00:00:00")
            texts += map(ascii_lower, [*spellings, key.upper(), key.title()])
        return ", ".join(map(literal, dict.fromkeys(texts)))

    def _key(self, column: str) -> str:
        return f"LOWER(TRIM(CAST({self._name(column)} AS VARCHAR)))"

    def _as_text(self, column: str) -> str:
        text = f"CAST({self._name(column)} AS VARCHAR)"
        is_padded = any(own != own.strip(" ") for own in patterns(self.styles[column]))
        return f"TRIM({text})" if is_padded else text

    def _name(self, column: str) -> str:
        return literal(self.styles[column].heading or column, '"')

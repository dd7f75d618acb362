"""A fitted short equation."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import FitgaugeError, counted
from fitgauge.families.curves.formula import Edges, Formula, Tree, guarded
from fitgauge.families.curves.parsing import parse
from fitgauge.families.curves.solver import jacobian
from fitgauge.families.curves.writing import as_expression, as_text
from fitgauge.predictor.expression import Branch, Node
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.predictor.notation import Statement, symbol


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(Predictor):
    family = "curves"
    is_least_squares = True

    title: str
    formula: Formula
    values: Floats
    # Times its own transpose, the parameters' covariance over the noise's variance.
    spread: Floats
    # How far each parameter may be rounded in the equation.
    tolerances: Floats
    edges: Edges
    is_never_negative: bool
    rows: int
    rmse: float

    @classmethod
    def read(cls, field: Field, context: FileContext) -> "Curve":
        inputs = len(context.encoding.inputs)
        columns: dict[str, Tree] = {f"#{place}": place for place in range(inputs)}
        try:
            formula = parse(field["formula"].text(), columns)
        except FitgaugeError:
            formula = Formula(0.0)
        count = len(formula.parameters)
        field["formula"].require(count and formula.inputs, "arithmetic on inputs and parameters")
        edges = (entry.entries(2) for entry in field["edges"].entries())
        return cls(
            title=field["title"].text(),
            formula=formula,
            values=field["values"].numbers(count),
            spread=field["spread"].matrix(count, count),
            tolerances=field["tolerances"].numbers(count),
            edges=tuple((place.whole(0, inputs - 1), edge.number()) for place, edge in edges),
            is_never_negative=field["never_negative"].flag(),
            rows=context.rows,
            rmse=context.rmse,
        )

    def document(self) -> Document:
        places = [f"`#{place}`" for place in range(max(self.formula.inputs) + 1)]
        return {
            "title": self.title,
            "formula": as_text(self.formula.tree, places, {}),
            "values": self.values.tolist(),
            "spread": self.spread.tolist(),
            "tolerances": self.tolerances.tolist(),
            "edges": self.edges,
            "never_negative": self.is_never_negative,
        }

    @property
    def name(self) -> str:
        return self.title

    @property
    def description(self) -> str:
        return f"{self.title}, with {counted(self.terms, 'parameter')}"

    @property
    def parameters(self) -> float:
        return self.terms

    @property
    def terms(self) -> int:
        return len(self.values)

    @property
    def reach(self) -> tuple[float, float]:
        return 0.0 if self.is_never_negative else -math.inf, math.inf

    def predict(self, x: Floats, out: Floats) -> None:
        out[:] = self.formula.evaluate(guarded(x, self.edges), self.coefficients(()))[0]

    def leverages(self, x: Floats) -> Floats:
        slopes = self.spread.T @ jacobian(self.formula, guarded(x, self.edges), self.values)[1]
        leverages: Floats = np.einsum("ij,ij->j", slopes, slopes)
        return leverages

    def form(self, inputs: Sequence[Input]) -> str:
        return as_text(self.formula.tree, _symbols(inputs), {})

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        values = map(_rounded, self.values, self.tolerances)
        rounded = dict(zip(self.formula.parameters, values, strict=True))
        text = as_text(self.formula.tree, _symbols(inputs), rounded)
        return [Statement(symbol(target), tuple(re.split(r" (?=[-+] )", text)))]

    def coefficients(self, inputs: Sequence[Input]) -> dict[str, float]:
        return dict(zip(self.formula.parameters, self.values.tolist(), strict=True))

    def standard_errors(self, inputs: Sequence[Input]) -> dict[str, float]:
        spare_rows = self.rows - self.terms
        noise = self.rmse * math.sqrt(self.rows / spare_rows) if spare_rows > 0 else math.nan
        errors = [noise * math.hypot(*row) for row in self.spread]
        return dict(zip(self.formula.parameters, errors, strict=True))

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        nodes = list(values)
        for place, edge in self.edges:
            nodes[place] = Branch(values[place], 0.0, edge, values[place])
        return as_expression(self.formula.tree, nodes, self.coefficients(inputs))


def _symbols(inputs: Sequence[Input]) -> list[str]:
    return [symbol(item.column) for item in inputs]


def _rounded(value: float, room: float) -> float:
    """To five digits, or as many more as it takes to stay within `room`."""
    spellings = (float(f"{value:.{digits}g}") for digits in range(5, 14))
    return next((x for x in spellings if abs(x - value) <= room), float(f"{value:.14g}"))

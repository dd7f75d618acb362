"""The model as text, with just enough digits that typing it in gives the same predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fitgauge.data.encoding import Input
from fitgauge.families.polynomial.expansion import as_float, combine, expand_terms
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.solution import Solution
from fitgauge.predictor.notation import indicator, minus, signed_terms, symbol, term_name
from fitgauge.tables.categories import number_label
from fitgauge.tables.dates import as_text

# Terms this many times the target's spread cancel one another, and centring is tried.
_CANCELLATION = 1000
# Past this, even all 17 digits of plain powers would not do.
_HOPELESS_CANCELLATION = 1e8


class _Written(NamedTuple):
    factors: str
    coefficient: float
    # The most that the term adds to a prediction on the training rows.
    size: float


@dataclass(frozen=True)
class _Variable:
    """`(expression - origin) / unit`, where the expression runs from `low` to `high`."""

    expression: str
    low: float
    high: float
    kind: str
    origin: float = 0.0
    unit: float = 1.0

    @property
    def size(self) -> Fraction:
        return Fraction(max(abs(self.low - self.origin), abs(self.high - self.origin)) / self.unit)

    @property
    def text(self) -> str:
        if self.kind == "date":
            return f"days_since({self.expression}, {as_text(self.origin)})"
        text = minus(self.expression, self.origin)
        if self.origin or self.kind == "sum":
            text = f"({text})"
        return text if self.unit == 1 else f"({text}/{self.unit:g})"

    def centred(self) -> "_Variable":
        """About a round number near the middle, unless zero is near enough."""
        width, middle = self.high - self.low, self.low / 2 + self.high / 2
        if (self.low, self.high) == (0, 1) or width == 0 or abs(middle) < width / 4:
            return self
        if self.kind == "date":
            return replace(self, origin=float(round(middle)))
        return replace(self, origin=round(middle, -math.floor(math.log10(width / 2))))


def write_terms(solution: Solution, inputs: Sequence[Input]) -> list[str]:
    """The right-hand side, a signed term at a time."""
    basis = solution.factor.basis
    spread = solution.spread or abs(basis.y_centre) or 1.0
    variables = [_variable(basis, inputs, column) for column in range(len(inputs))]
    terms = _powers(solution, variables)
    if basis.intercept and _bulk(terms) > _CANCELLATION * spread:
        centred = _powers(solution, [variable.centred() for variable in variables])
        terms = centred if _bulk(centred) < _bulk(terms) / 10 else terms
    if _bulk(terms) > _HOPELESS_CANCELLATION * spread:
        terms = min(terms, _products(solution, variables), key=_bulk)

    # A millionth of the spread, or finer for a fit so close that this would show.
    tolerance = min(1e-6 * spread, max(1e-3 * solution.rmse, 1e-10 * spread)) / max(len(terms), 1)
    return signed_terms(terms, tolerance)


def _variable(basis: Basis, inputs: Sequence[Input], column: int) -> _Variable:
    item = inputs[column]
    if item.is_indicator:
        return _Variable(indicator(item), 0, 1, "indicator")
    variable = _Variable(symbol(item.column), item.low, item.high, item.kind)
    if basis.shear is not None and basis.shear[column].any():
        plain = replace(basis, shear=None)
        parts = [variable.text]
        for earlier in np.flatnonzero(basis.shear[column]).tolist():
            weight = float(basis.shear[column, earlier])
            other = replace(_variable(plain, inputs, earlier), origin=0, unit=1).text
            factor = "" if abs(weight) == 1 else f"{number_label(abs(weight))}*"
            parts.append(f"{'-' if weight > 0 else '+'} {factor}{other}")
        node, reach = float(basis.nodes[0, column]), 1 / float(basis.scales[0, column])
        return _Variable(" ".join(parts), node - reach, node + reach, "sum")
    if item.kind == "date":
        return variable.centred() if basis.intercept else variable
    # Powers of a very large or small number would leave the range of floats.
    decades = round(math.log10(variable.size)) if variable.size else 0
    extreme = abs(decades) * basis.terms.degree > 120
    return replace(variable, unit=float(f"1e{decades}")) if extreme else variable


def _powers(solution: Solution, variables: Sequence[_Variable]) -> list[_Written]:
    columns = [
        {(column,): Fraction(variable.unit), (): Fraction(variable.origin)}
        for column, variable in enumerate(variables)
    ]
    sizes, names = [v.size for v in variables], [v.text for v in variables]
    return [
        _Written(
            term_name(term, names) if term else "",
            as_float(value),
            as_float(math.prod((sizes[column] for column in term), start=abs(value))),
        )
        for term, value in combine(solution, expand_terms(solution, columns)).items()
    ]


def _products(solution: Solution, variables: Sequence[_Variable]) -> list[_Written]:
    """The basis's own terms, such as x*(x - 1990)*(x - 2020), which do not cancel."""
    basis, written = solution.factor.basis, []
    for term, weight in zip(solution.factor.kept_terms, solution.weights, strict=True):
        size = weight / basis.y_scale + (0 if term else basis.y_centre)
        coefficient, factors = Fraction(size), []
        for position, column in enumerate(term):
            power = min(term[:position].count(column), len(basis.nodes) - 1)
            factor = replace(variables[column], origin=float(basis.nodes[power, column]))
            coefficient *= Fraction(basis.scales[power, column]) * Fraction(factor.unit)
            factors.append(factor.text)
        written.append(_Written("*".join(factors), as_float(coefficient), abs(float(size))))
    return written


def _bulk(terms: Sequence[_Written]) -> float:
    return sum(term.size for term in terms if term.factors)

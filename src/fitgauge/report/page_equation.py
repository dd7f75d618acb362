"""A model's equation and coefficients, cut to what a page has room for."""

import math
from dataclasses import dataclass

from fitgauge.errors import counted, printable
from fitgauge.model.model import Model
from fitgauge.predictor.notation import Statement
from fitgauge.report.shortening import shortened
from fitgauge.report.tabulation import parameter_rows

_LINE_CHARACTERS = 3000
_CHARACTERS = 12_000
_MOST_COEFFICIENTS = 120
# Anything longer than this is folded away until the reader asks for it.
_OPEN_TERMS = 40

_SYMBOLS = {
    "clip(": "clip(x, a, b) holds x between a and b",
    "(v": "Tk is the Chebyshev polynomial of degree k",
    "[": "a condition in square brackets is 1 if it holds and 0 if not",
}


@dataclass(frozen=True)
class Equation:
    title: str
    statements: list[Statement]
    # What had to be left out, in words.
    omitted: str
    symbols: str
    # With its parameters' names, for a curve.
    formula: str | None
    # The headings, and a row for each. Only a least-squares model's can be read one by one.
    coefficients: list[list[str]]
    terms: int
    has_dates: bool
    is_open: bool


def model_name(model: Model) -> str:
    return model.description[0].upper() + model.description[1:]


def equation_of(model: Model) -> Equation:
    statements, room, omitted = [], _CHARACTERS, []
    for name, terms in model.statements:
        kept, line_room = [], min(_LINE_CHARACTERS, room)
        for term in map(printable, terms):
            if (line_room := line_room - len(term)) < 0:
                break
            kept.append(term)
        if room > 0:
            statements.append(Statement(shortened(name, 60), (*kept, *["…"] * (line_room < 0))))
            room -= sum(map(len, kept)) + len(statements[-1].name) + 20
            omitted += [len(terms) - len(kept)]
    cuts = ((sum(omitted), "term"), (len(model.statements) - len(statements), "line"))
    text = " ".join(term for _, terms in statements for term in terms)
    count = model.predictor.terms
    return Equation(
        title=model_name(model),
        statements=statements,
        omitted=" and ".join(counted(*cut) for cut in cuts if cut[0]),
        symbols="; ".join(meaning for sign, meaning in _symbols(model).items() if sign in text),
        formula=model.formula,
        coefficients=_coefficients(model),
        terms=len(model.coefficients),
        has_dates="date" in model.encoding.kinds.values(),
        is_open=count <= _OPEN_TERMS,
    )


def _symbols(model: Model) -> dict[str, str]:
    """Only those that the equation can hold, for a column's name may look like any of them."""
    has_indicators = any(item.is_indicator for item in model.encoding.inputs)
    return {
        sign: meaning
        for sign, meaning in _SYMBOLS.items()
        if (has_indicators if sign == "[" else len(model.statements) > 1)
    }


def _coefficients(model: Model) -> list[list[str]]:
    errors = model.standard_errors
    if all(map(math.isnan, errors.values())):
        return []
    rows = parameter_rows(model, 6)[: _MOST_COEFFICIENTS + 1]
    return [[shortened(term, 60), *cells] for term, *cells in rows]

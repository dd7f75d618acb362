"""A model's equation and coefficients, cut to what a page has room for."""

import math
import re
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

# A factor in brackets, or a count of days, is a column measured from another origin or unit.
_SHIFTED = re.compile(r"\*(\(|days_since\()")

_SYMBOLS = {
    "clip(": "clip(x, a, b) holds x between a and b",
    "(v": "Tk is the Chebyshev polynomial of degree k",
    "[": "a condition in square brackets is 1 if it holds and 0 if not",
}


@dataclass(frozen=True)
class Equation:
    model: Model
    statements: list[Statement]
    # What had to be left out, in words.
    omitted: str
    symbols: str
    # The headings, and a row for each. Only a least-squares model's can be read one by one.
    coefficients: list[list[str]]
    has_dates: bool
    # Whether its numbers differ from the coefficients, which are those of plain powers.
    is_shifted: bool
    is_open: bool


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
    # Without the columns' names, which may look like any notation.
    text = re.sub("`.*?`", "", " ".join(term for _, terms in statements for term in terms))
    return Equation(
        model=model,
        statements=statements,
        omitted=" and ".join(counted(*cut) for cut in cuts if cut[0]),
        symbols="; ".join(meaning for sign, meaning in _SYMBOLS.items() if sign in text),
        coefficients=_coefficients(model),
        has_dates="date" in model.encoding.kinds.values(),
        is_shifted=not model.formula and bool(_SHIFTED.search(text)),
        is_open=model.predictor.terms <= _OPEN_TERMS,
    )


def _coefficients(model: Model) -> list[list[str]]:
    errors = model.standard_errors
    if all(map(math.isnan, errors.values())):
        return []
    rows = parameter_rows(model, 6)[: _MOST_COEFFICIENTS + 1]
    return [[shortened(term, 60), *cells] for term, *cells in rows]

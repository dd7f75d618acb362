"""The notation of equations: what inputs and terms are called, and how numbers are cut short."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from fitgauge.data.encoding import Input
from fitgauge.linalg.terms import Term
from fitgauge.tables.categories import number_label


def input_name(item: Input) -> str:
    """As it appears among the coefficients."""
    # A column called x^2 must not be taken for the square of x.
    clashes = item.column == "intercept" or any(sign in item.column for sign in "^*=")
    name = f"`{item.column}`" if clashes else item.column
    if item.kind == "gap":
        return f"{name} is missing"
    return f"{name}={item.label}" if item.kind == "level" else name


def symbol(name: str) -> str:
    """A column's name as it can stand in an equation."""
    return name if name.isidentifier() else f"`{name}`"


def term_name(term: Term, names: Sequence[str]) -> str:
    powers = ((names[column], len(list(run))) for column, run in groupby(term))
    return "*".join(name + f"^{power}" * (power > 1) for name, power in powers) or "intercept"


class Statement(NamedTuple):
    """`name = terms`, each term after the first with its sign."""

    name: str
    terms: tuple[str, ...]


def signed_terms(terms: Sequence[tuple[str, float, float]], tolerance: float) -> list[str]:
    """From each term's factors, coefficient and size, to text that errs by `tolerance` at most."""
    pieces = []
    for factors, coefficient, size in terms:
        if size > tolerance:
            product = "*".join(
                filter(None, [_rounded(abs(coefficient), tolerance / size), factors])
            )
            pieces.append(f"{'-' if coefficient < 0 else '+'} {product}")
    if pieces:
        pieces[0] = pieces[0].replace("+ ", "", 1) if pieces[0][0] == "+" else "-" + pieces[0][2:]
    return pieces or ["0"]


def indicator(item: Input) -> str:
    condition = f"= {item.label}" if item.kind == "level" else "is missing"
    return f"[{symbol(item.column)} {condition}]"


def minus(text: str, amount: float) -> str:
    sign = "-" if amount > 0 else "+"
    return f"{text} {sign} {number_label(abs(float(amount)))}" if amount else text


def _rounded(value: float, relative_error: float) -> str:
    """The shortest spelling that is close enough."""
    spellings = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    close = (x for x in spellings if abs(x - value) <= min(relative_error, 1e-3) * value)
    return number_label(next(close, value))

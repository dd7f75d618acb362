"""What inputs and terms are called."""

from collections.abc import Sequence
from itertools import groupby

from fitgauge.data.encoding import Input
from fitgauge.linalg.terms import Term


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

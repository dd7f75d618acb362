"""The flexible model as text: a formula, and then what its symbols stand for."""

import re
from collections.abc import Sequence

import numpy as np

from fitgauge.data.encoding import Input
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.predictor.notation import Statement, indicator, minus, signed_terms, symbol
from fitgauge.tables.categories import number_label

_OWN_SYMBOL = re.compile(r"s|[uv]\d+")


def term_names(basis: FlexibleBasis, inputs: Sequence[Input]) -> list[str]:
    def factor(index: int, power: int) -> str:
        if inputs[index].is_indicator:
            return indicator(inputs[index])
        return f"u{index + 1}" if power == 1 else f"T{power}(v{index + 1})"

    terms = zip(basis.inputs.tolist(), basis.powers.tolist(), strict=True)
    return [
        "*".join(factor(i, p) for i, p in zip(*term, strict=True) if p) or "intercept"
        for term in terms
    ]


def write_flexible(
    basis: FlexibleBasis, coefficients: Sequence[float], inputs: Sequence[Input], target: str
) -> list[Statement]:
    scale = basis.target
    held = f"clip(s, {number_label(scale.low)}, {number_label(scale.high)})"
    if scale.kind != "same":
        held = f"{scale.lift:.10g}*" + (f"{held}^2" if scale.kind == "sqrt" else f"exp({held})")
    # Enough digits for a millionth of the spread, were the errors of all the terms to add up.
    tolerance = 1e-8 * (scale.high - scale.low) / len(coefficients)
    names = ["", *term_names(basis, inputs)[1:]]
    terms = [(name, c, abs(c)) for name, c in zip(names, coefficients, strict=True)]
    statements = [
        Statement(_name(target), (minus(held, scale.offset),)),
        Statement("s", tuple(signed_terms(terms, tolerance))),
    ]
    axes, (middles, halves) = basis.axes, basis.axes.bends
    for i in np.flatnonzero(basis.highest_powers).tolist():
        item, u = inputs[i], f"u{i + 1}"
        if item.is_indicator:
            continue
        value = _name(item.column)
        value = f"days_since({value}, 1970-01-01)" if item.kind == "date" else value
        low, high, origin = (float(end[i]) for end in (axes.low, axes.high, axes.origin))
        value = f"clip({value}, {number_label(low)}, {number_label(high)})"
        if origin > high:
            value = f"log({number_label(origin)} - {value})"
        elif origin < low:
            value = f"log({minus(value, origin)})"
        statements.append(Statement(u, (f"({minus(value, axes.centre[i])})/{axes.scale[i]:.10g}",)))
        if basis.highest_powers[i] > 1:
            bent = minus(f"{u}/sqrt(1 + {u}^2)", middles[i])
            statements.append(Statement(f"v{i + 1}", (f"({bent})/{halves[i]:.10g}",)))
    return statements


def _name(column: str) -> str:
    return f"`{column}`" if _OWN_SYMBOL.fullmatch(column) else symbol(column)

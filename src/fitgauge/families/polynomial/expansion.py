"""Multiplying the basis out into plain powers, in exact fractions so that nothing cancels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from fitgauge.linalg.basis import Basis
from fitgauge.linalg.solution import Solution
from fitgauge.linalg.terms import Term

Powers: TypeAlias = dict[Term, Fraction]


def in_original_columns(basis: Basis) -> list[Powers]:
    """Each of the basis's columns, written in the user's."""
    columns: list[Powers] = [{(j,): Fraction(1)} for j in range(basis.nodes.shape[1])]
    if basis.shear is not None:
        for j, earlier in np.argwhere(basis.shear).tolist():
            columns[j][earlier,] = -Fraction(basis.shear[j, earlier])
    return columns


def expand_terms(solution: Solution, columns: Sequence[Powers]) -> list[Powers]:
    """Each term in use, given each column as a polynomial of degree 1 in the new variables."""
    basis = solution.factor.basis
    expanded: dict[Term, Powers] = {(): {(): Fraction(1)}}

    def expand(term: Term) -> Powers:
        if term not in expanded:
            column = term[0]
            power = min(term.count(column), len(basis.nodes)) - 1
            factor = dict(columns[column])
            factor[()] = factor.get((), Fraction(0)) - Fraction(basis.nodes[power, column])
            scale = Fraction(basis.scales[power, column])
            product: Powers = defaultdict(Fraction)
            for left, a in [(left, a * scale) for left, a in factor.items() if a]:
                for right, b in expand(term[1:]).items():
                    product[tuple(sorted(left + right))] += a * b
            expanded[term] = product
        return expanded[term]

    return list(map(expand, solution.factor.kept_terms))


def combine(solution: Solution, terms: Sequence[Powers]) -> Powers:
    """The fitted polynomial, lowest degree first."""
    basis = solution.factor.basis
    total: Powers = defaultdict(Fraction)
    if basis.intercept:
        total[()] = Fraction(basis.y_centre)
    for term, weight, correction in zip(terms, solution.weights, solution.corrections, strict=True):
        exact = (Fraction(weight) + Fraction(correction)) / Fraction(basis.y_scale)
        for power, coefficient in term.items():
            total[power] += exact * coefficient
    return {power: total[power] for power in sorted(total, key=lambda power: (len(power), power))}


def standard_errors(solution: Solution, terms: Sequence[Powers]) -> dict[Term, float]:
    spare_rows = solution.rows - len(terms)
    noise = solution.rmse * math.sqrt(solution.rows / spare_rows) if spare_rows else math.nan
    sources: dict[Term, dict[int, Fraction]] = defaultdict(dict)
    for index, term in enumerate(terms):
        for power, coefficient in term.items():
            sources[power][index] = coefficient
    errors = {}
    for power, parts in sources.items():
        largest = max(map(abs, parts.values())) or Fraction(1)
        shares = np.array([float(part / largest) for part in parts.values()])
        length = float(np.linalg.norm(shares @ solution.factor.inverse[list(parts)]))
        size = length * noise
        errors[power] = as_float(largest * Fraction(size)) if math.isfinite(size) else size
    return errors


def as_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf

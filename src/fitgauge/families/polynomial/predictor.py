"""A plain polynomial's terms by name, in the original units."""

import math
from collections.abc import Sequence

import numpy as np

from fitgauge.data.encoding import Input
from fitgauge.families.polynomial import expansion
from fitgauge.linalg.solution import Solution
from fitgauge.linalg.terms import Term
from fitgauge.predictor.notation import input_name, term_name


def coefficients(solution: Solution, inputs: Sequence[Input]) -> dict[str, float]:
    """A redundant term has 0."""
    exact = expansion.combine(solution, _expanded(solution))
    values = {term: expansion.as_float(value) for term, value in exact.items()}
    return _by_name(solution, inputs, values, 0.0)


def standard_errors(solution: Solution, inputs: Sequence[Input]) -> dict[str, float]:
    errors = expansion.standard_errors(solution, _expanded(solution))
    return _by_name(solution, inputs, errors, math.nan)


def redundant_terms(solution: Solution, inputs: Sequence[Input]) -> list[str]:
    """The terms left out because the training rows cannot tell them from earlier ones."""
    factor, names = solution.factor, list(map(input_name, inputs))
    terms = factor.basis.terms.products[factor.basis.first :]
    return [term_name(terms[i], names) for i in np.delete(np.arange(len(terms)), factor.kept)]


def _expanded(solution: Solution) -> list[expansion.Polynomial]:
    return expansion.expand_terms(solution, expansion.in_original_columns(solution.factor.basis))


def _by_name(
    solution: Solution, inputs: Sequence[Input], values: dict[Term, float], absent: float
) -> dict[str, float]:
    basis, names = solution.factor.basis, list(map(input_name, inputs))
    terms = sorted({*basis.terms.products[basis.first :], *values}, key=lambda t: (len(t), t))
    return {term_name(term, names): values.get(term, absent) for term in terms}

"""A fitted plain polynomial."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import counted, listed
from fitgauge.families.polynomial import expansion
from fitgauge.families.polynomial.equation import write_terms
from fitgauge.families.polynomial.storage import write_solution
from fitgauge.formatting import show_r2
from fitgauge.linalg.solution import Solution
from fitgauge.linalg.terms import Term
from fitgauge.notes import Note
from fitgauge.predictor.expression import Named, Node, Scaled, Sum
from fitgauge.predictor.fields import Document
from fitgauge.predictor.horner import WeightedTerm, nested
from fitgauge.predictor.interface import Predictor
from fitgauge.predictor.notation import Statement, input_name, symbol, term_name


@dataclass(frozen=True, eq=False)
class Polynomial(Predictor):
    family = "polynomial"
    is_least_squares = True

    solution: Solution
    rows: int
    rmse: float

    @classmethod
    def of(cls, solution: Solution) -> "Polynomial":
        return cls(solution, solution.rows, solution.rmse)

    @property
    def degree(self) -> int:
        return self.solution.degree

    @property
    def name(self) -> str:
        return f"degree {self.degree}"

    @property
    def description(self) -> str:
        return f"polynomial of degree {self.degree}, with {counted(self.terms, 'term')}"

    @property
    def parameters(self) -> float:
        return self.terms

    @property
    def terms(self) -> int:
        return len(self.solution.weights)

    def predict(self, x: Floats, out: Floats) -> None:
        self.solution.predict(x, out)

    def leverages(self, x: Floats) -> Floats:
        factor, leverages = self.solution.factor, []
        for first in range(0, x.shape[1], factor.basis.block_rows):
            design = factor.basis.design(x[:, first : first + factor.basis.block_rows])
            orthonormal = factor.inverse.T @ design[factor.kept]
            leverages.append(np.einsum("ij,ij->j", orthonormal, orthonormal))
        return np.concatenate(leverages)

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        return [Statement(symbol(target), tuple(write_terms(self.solution, inputs)))]

    def coefficients(self, inputs: Sequence[Input]) -> dict[str, float]:
        """In the original units. A redundant term has 0."""
        exact = expansion.combine(self.solution, self._expanded())
        values = {term: expansion.as_float(value) for term, value in exact.items()}
        return self._by_name(inputs, values, 0.0)

    def standard_errors(self, inputs: Sequence[Input]) -> dict[str, float]:
        errors = expansion.standard_errors(self.solution, self._expanded())
        return self._by_name(inputs, errors, math.nan)

    def notes(self, inputs: Sequence[Input]) -> Iterator[Note]:
        factor, basis = self.solution.factor, self.solution.factor.basis
        if len(dropped := np.delete(np.arange(basis.ends[-1]), factor.kept)):
            names, terms = list(map(input_name, inputs)), basis.terms.products[basis.first :]
            yield Note(
                "redundant_terms",
                f"The rows cannot tell {listed([term_name(terms[i], names) for i in dropped], 3)} "
                f"from earlier terms, so {'they are' if len(dropped) > 1 else 'it is'} left out.",
            )
        if (ends := basis.terms.ends)[-1] in ends[:-1]:
            yield Note(
                "undetermined_degree",
                f"The features have too few distinct values for degree {self.degree}: this is the "
                f"same model as degree {ends.index(ends[-1])}.",
            )
        if not basis.intercept:
            uncentred = 1 - factor.squared_errors[-1] / factor.squared_errors[0]
            yield Note(
                "no_intercept",
                "R² compares with the target's mean, as usual. Programs that compare a fit through "
                f"the origin with zero would give this one {show_r2(uncentred, 4)} (uncentred).",
            )

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        return nested(_weighted_terms(self.solution, values)[:most])

    def document(self) -> Document:
        return write_solution(self.solution)

    def _expanded(self) -> list[expansion.Powers]:
        columns = expansion.in_original_columns(self.solution.factor.basis)
        return expansion.expand_terms(self.solution, columns)

    def _by_name(
        self, inputs: Sequence[Input], values: dict[Term, float], absent: float
    ) -> dict[str, float]:
        basis, names = self.solution.factor.basis, list(map(input_name, inputs))
        terms = sorted({*basis.terms.products[basis.first :], *values}, key=lambda t: (len(t), t))
        return {term_name(term, names): values.get(term, absent) for term in terms}


def _weighted_terms(solution: Solution, values: Sequence[Node]) -> list[WeightedTerm]:
    """In the fit's own basis: plain powers would cancel, and lose the digits of a hard fit."""
    basis, columns = solution.factor.basis, list(values)
    for j, shear in enumerate([] if basis.shear is None else basis.shear):
        if taken := [
            Scaled(values[i], 0, -share) for i, share in enumerate(shear.tolist()) if share
        ]:
            columns[j] = Named(f"z{j + 1}", Sum((values[j], *taken)))

    @cache
    def factor(column: int, power: int) -> Node:
        node, scale = float(basis.nodes[power, column]), float(basis.scales[power, column])
        return Scaled(columns[column], node, scale)

    terms = [WeightedTerm(basis.y_centre, ())]
    weights = (solution.weights + solution.corrections) / basis.y_scale
    for product, weight in zip(solution.factor.kept_terms, weights.tolist(), strict=True):
        powers = [min(product[:i].count(j), len(basis.nodes) - 1) for i, j in enumerate(product)]
        terms.append(WeightedTerm(weight, tuple(map(factor, product, powers))))
    return terms

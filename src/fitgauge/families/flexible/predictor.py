"""A fitted flexible model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import counted
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.equation import term_names, write_flexible
from fitgauge.families.flexible.export import restored, weighted_terms
from fitgauge.families.flexible.storage import read_target_scale, read_terms, write_sum
from fitgauge.predictor.expression import Node
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.horner import nested
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.predictor.notation import Statement


@dataclass(frozen=True, eq=False)
class Flexible(Predictor):
    family = "flexible"

    basis: FlexibleBasis
    weights: Floats
    rows: int
    rmse: float
    # None where a model file does not tell.
    effective_parameters: float | None

    @classmethod
    def read(cls, field: Field, context: FileContext) -> "Flexible":
        target = read_target_scale(field["target_transform"])
        basis = read_terms(field, len(context.encoding.inputs), target)
        weights, count = field["weights"].numbers(len(basis.powers)), field["effective_parameters"]
        parameters = None if count.is_null else count.number(0)
        return cls(basis, weights, context.rows, context.rmse, parameters)

    @property
    def degree(self) -> int:
        return len(self.basis.ends) - 1

    @property
    def name(self) -> str:
        return "flexible"

    @property
    def description(self) -> str:
        if self.effective_parameters is None:
            return f"flexible model of {counted(self.terms, 'term')}"
        return flexible_name(self.effective_parameters)

    @property
    def parameters(self) -> float:
        return self.effective_parameters or self.terms

    @property
    def terms(self) -> int:
        return len(self.weights)

    @property
    def reach(self) -> tuple[float, float]:
        low, high = self.basis.restore(np.array([0.0, 1.0])).tolist()
        return low, high

    def predict(self, x: Floats, out: Floats) -> None:
        basis = self.basis
        for first in range(0, len(out), basis.block_rows):
            span = slice(first, first + basis.block_rows)
            out[span] = basis.restore(np.dot(self.weights, basis.design(x[:, span])))

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        return write_flexible(self.basis, self._coefficients, inputs, target)

    def coefficients(self, inputs: Sequence[Input]) -> dict[str, float]:
        """Those of `s` in the equation."""
        return dict(zip(term_names(self.basis, inputs), self._coefficients, strict=True))

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        terms = weighted_terms(self.basis, self._coefficients, inputs, values)
        if most:
            terms = sorted(terms, key=lambda term: -abs(term.weight))[:most]
        return restored(self.basis.target, nested(terms))

    def document(self) -> Document:
        return {
            "effective_parameters": self.effective_parameters,
            "target_transform": asdict(self.basis.target),
            **write_sum(self.basis, self.weights.tolist()),
        }

    @property
    def _coefficients(self) -> list[float]:
        """The weights, for a sum on the target's transformed scale instead of its standard one."""
        target = self.basis.target
        coefficients: list[float] = (self.weights * (target.high - target.low)).tolist()
        coefficients[0] += target.low
        return coefficients


def flexible_name(parameters: float) -> str:
    return f"flexible model of {counted(max(round(parameters), 1), 'effective parameter')}"

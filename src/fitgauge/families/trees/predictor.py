"""Fitted boosted trees, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import counted
from fitgauge.predictor.expression import Branch, Node, Scaled, Sum
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.predictor.notation import Statement, symbol


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """`base`, plus each tree's leaf, plus `share` of a partner's prediction."""

    family = "trees"

    # Each tree's nodes: input, threshold, left, right, value. A leaf's children are 0.
    trees: tuple[Floats, ...]
    base: float
    partner: Predictor | None
    share: float
    rows: int
    rmse: float

    @classmethod
    def read(cls, field: Field, context: FileContext) -> "Trees":
        trees = tuple(t.matrix(len(t.entries()), 5) for t in field["terms"].entries())
        partner = None if field["partner"].is_null else context.read(field["partner"], context)
        base, share = field["base"].number(), field["share"].number(0)
        return cls(trees, base, partner, share, context.rows, context.rmse)

    @property
    def name(self) -> str:
        return "trees"

    @property
    def description(self) -> str:
        return counted(len(self.trees), "boosted tree")

    @property
    def parameters(self) -> float:
        return self.terms

    @property
    def terms(self) -> int:
        return len(self.trees)

    def predict(self, x: Floats, out: Floats) -> None:
        out[:] = 0
        if self.partner:
            self.partner.predict(x, out)
        out *= self.share
        out += np.where(np.isnan(x).any(axis=0), np.nan, self.base)
        every = np.arange(x.shape[1])
        for tree in self.trees:
            inputs, left, right = tree[:, [0, 2, 3]].T.astype(np.intp)
            nodes = np.zeros(x.shape[1], dtype=np.intp)
            while (inner := left[nodes] > 0).any():
                below = x[inputs[nodes], every] <= tree[nodes, 1]
                nodes = np.where(inner, np.where(below, left[nodes], right[nodes]), nodes)
            out += tree[nodes, 4]

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        return [Statement(symbol(target), (f"the sum of {self.description}",))]

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        def branch(tree: Floats, node: int) -> Node:
            index, threshold, left, right, value = tree[node].tolist()
            if not left:
                return float(value)
            below, above = branch(tree, int(left)), branch(tree, int(right))
            return Branch(values[int(index)], threshold, below, above)

        parts = [self.base, *(branch(tree, 0) for tree in self.trees[:most])]
        if self.partner:
            parts.append(Scaled(self.partner.expression(inputs, values, most), 0, self.share))
        return Sum(tuple(parts))

    def document(self) -> Document:
        partner = self.partner and {"family": self.partner.family, **self.partner.document()}
        trees = [tree.tolist() for tree in self.trees]
        return {"base": self.base, "share": self.share, "partner": partner, "terms": trees}

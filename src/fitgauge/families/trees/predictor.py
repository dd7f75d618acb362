"""A fitted boosted-tree model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Input
from fitgauge.errors import counted
from fitgauge.families.trees.features import Features
from fitgauge.families.trees.forest import LEAF, Forest
from fitgauge.predictor.expression import Node, Scaled, Sum
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.predictor.notation import Statement, symbol


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """`base`, plus each tree's leaf, plus `share` of a shorter partner's prediction."""

    family = "trees"

    features: Features
    forest: Forest
    base: float
    partner: Predictor | None
    share: float
    rows: int
    rmse: float

    @classmethod
    def read(cls, field: Field, context: FileContext) -> "Trees":
        inputs, partner = context.encoding.inputs, None
        features = Features(inputs, field["ranks"].numbers(len(inputs)))
        forest = Forest.read(field["terms"], len(features.groups))
        if not (part := field["partner"]).is_null:
            part.require(part["family"].text() != cls.family, "of another family")
            partner = context.read(part, context)
        base, share = field["base"].number(), field["share"].number(0)
        return cls(features, forest, base, partner, share, context.rows, context.rmse)

    @property
    def name(self) -> str:
        return "trees"

    @property
    def description(self) -> str:
        trees = f"sum of {counted(len(self.forest.trees), 'boosted tree')}"
        if self.partner:
            return f"{trees} and {100 * self.share:g}% of a {self.partner.description}"
        return trees

    @property
    def parameters(self) -> float:
        leaves = sum(len(tree.values) for tree in self.forest.trees)
        return leaves + (self.partner.parameters if self.partner else 0)

    @property
    def terms(self) -> int:
        return len(self.forest.trees) + (self.partner.terms if self.partner else 0)

    def predict(self, x: Floats, out: Floats) -> None:
        out[:] = 0
        if self.partner:
            self.partner.predict(x, out)
        out *= self.share
        out += self.base + self.forest.sums(self.features.of(x), [len(self.forest.trees)])[0]

    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        trees = f"the sum of {counted(len(self.forest.trees), 'boosted tree')}"
        if not self.partner:
            return [Statement(symbol(target), (trees,))]
        name = f"smooth {target}"
        own = Statement(symbol(target), (trees, f"+ {self.share:g}*{symbol(name)}"))
        return [own, *self.partner.statements(inputs, name)]

    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        def subtree(nodes: Iterator[tuple[int, float]]) -> Node:
            feature, number = next(nodes)
            if feature == LEAF:
                return number
            return self.features.branch(values, feature, number, subtree(nodes), subtree(nodes))

        parts: list[Node] = [self.base]
        for features, numbers in self.forest.trees[:most]:
            parts.append(subtree(zip(features.tolist(), numbers.tolist(), strict=True)))
        if self.partner:
            parts.append(Scaled(self.partner.expression(inputs, values, most), 0, self.share))
        return Sum(tuple(parts))

    def document(self) -> Document:
        return {
            "base": self.base,
            "ranks": self.features.ranks.astype(np.intp).tolist(),
            "terms": [
                {"features": tree.features.tolist(), "numbers": tree.numbers.tolist()}
                for tree in self.forest.trees
            ],
            "share": self.share,
            "partner": self.partner and {"family": self.partner.family, **self.partner.document()},
        }

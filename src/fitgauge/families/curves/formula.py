"""A formula as a tree of arithmetic, and its values and derivatives."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fitgauge.arrays import Floats


class Operation(NamedTuple):
    # One of + - * / ^, "negate", or a function's name.
    operator: str
    operands: tuple["Tree", ...]


# A float is a constant, an integer the place of an input, and a text the name of a parameter.
Tree: TypeAlias = float | int | str | Operation
# For the places of some inputs, what a value at or below zero counts as.
Edges: TypeAlias = tuple[tuple[int, float], ...]

# Each function, and its slope given its argument and its value.
FUNCTIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "exp": (np.exp, lambda _, value: value),
    "log": (np.log, lambda u, _: 1 / u),
    "log10": (np.log10, lambda u, _: 1 / (u * math.log(10))),
    "sqrt": (np.sqrt, lambda _, value: 0.5 / value),
    "abs": (np.abs, lambda u, _: np.sign(u)),
    "sin": (np.sin, lambda u, _: np.cos(u)),
    "cos": (np.cos, lambda u, _: -np.sin(u)),
    "tan": (np.tan, lambda _, value: 1 + value * value),
    "atan": (np.arctan, lambda u, _: 1 / (1 + u * u)),
    "tanh": (np.tanh, lambda _, value: 1 - value * value),
}
# The same for the operators, with a slope for each operand. None stands for a slope of 1.
_RULES: dict[str, tuple[Any, ...]] = FUNCTIONS | {
    "negate": (np.negative, lambda *_: -1.0),
    "+": (np.add, None, None),
    "-": (np.subtract, None, lambda *_: -1.0),
    "*": (np.multiply, lambda _, v, __: v, lambda u, *_: u),
    "/": (np.divide, lambda _, v, __: np.divide(1, v), lambda _, v, value: -value / v),
    "^": (np.power, lambda u, v, _: v * np.power(u, v - 1), lambda u, _, value: value * np.log(u)),
}


@dataclass(frozen=True, eq=False)
class Formula:
    tree: Tree

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(leaf for leaf in _leaves(self.tree) if isinstance(leaf, str)))

    @cached_property
    def inputs(self) -> list[int]:
        return sorted({leaf for leaf in _leaves(self.tree) if isinstance(leaf, int)})

    @cached_property
    def linear(self) -> tuple[str, ...]:
        """Parameters in which it is linear, all at once. Their best values need no search."""
        found: tuple[str, ...] = ()
        for name in self.parameters:
            if _degree(self.tree, (*found, name)) <= 1:
                found += (name,)
        return found

    @cached_property
    def nonlinear(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters if name not in self.linear)

    def evaluate(
        self, x: Floats, values: Mapping[str, Any], wanted: Collection[str] = ()
    ) -> tuple[Any, dict[str, Any]]:
        """Its value, and its derivatives by the `wanted` parameters. Arrays broadcast."""

        def walk(tree: Tree) -> tuple[Any, dict[str, Any]]:
            if isinstance(tree, str):
                return values[tree], {tree: 1.0} if tree in wanted else {}
            if not isinstance(tree, Operation):
                return x[tree] if isinstance(tree, int) else tree, {}
            function, *slopes = _RULES[tree.operator]
            operands, inner = zip(*map(walk, tree.operands), strict=True)
            value, derivatives = function(*operands), dict[str, Any]()
            for slope, own in zip(slopes, inner, strict=True):
                factor = slope(*operands, value) if slope and own else None
                for name, derivative in own.items():
                    part = derivative if factor is None else factor * derivative
                    derivatives[name] = derivatives[name] + part if name in derivatives else part
            return value, derivatives

        return walk(self.tree)


def guarded(x: Floats, edges: Edges) -> Floats:
    for place, edge in edges:
        if (is_out := x[place] <= 0).any():
            x = x.copy()
            x[place, is_out] = edge
    return x


def _leaves(tree: Tree) -> Iterator[Tree]:
    if isinstance(tree, Operation):
        for operand in tree.operands:
            yield from _leaves(operand)
    else:
        yield tree


def _degree(tree: Tree, names: Collection[str]) -> float:
    """As a polynomial in these parameters; infinite if it is none."""
    if not isinstance(tree, Operation):
        return float(tree in names)
    degrees = [_degree(operand, names) for operand in tree.operands]
    if tree.operator in ("+", "-", "negate"):
        return max(degrees)
    if tree.operator == "*" or (tree.operator == "/" and not degrees[1]):
        return sum(degrees)
    return math.inf if any(degrees) else 0

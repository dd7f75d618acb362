"""The flexible model's arithmetic, as an expression."""

import math
from collections.abc import Sequence
from functools import cache

from fitgauge.data.encoding import Input
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.axes import Axes
from fitgauge.predictor.expression import Call, Held, Named, Node, Scaled, Waves
from fitgauge.predictor.horner import WeightedTerm


def weighted_terms(
    basis: FlexibleBasis,
    coefficients: Sequence[float],
    inputs: Sequence[Input],
    values: Sequence[Node],
) -> list[WeightedTerm]:

    @cache
    def straight(j: int) -> Node:
        return values[j] if inputs[j].is_indicator else _straight(basis.axes, j, values[j])

    @cache
    def angle(j: int) -> Node:
        return _angle(basis.axes, j, straight(j))

    @cache
    def factor(j: int, power: int) -> Node:
        return straight(j) if power == 1 else Waves(angle(j), {power: 1.0})

    rows = zip(coefficients, basis.inputs.tolist(), basis.powers.tolist(), strict=True)
    return [
        WeightedTerm(weight, tuple(factor(j, p) for j, p in zip(indices, powers, strict=True) if p))
        for weight, indices, powers in rows
    ]


def _straight(axes: Axes, j: int, value: Node) -> Node:
    low, high, origin = (float(ends[j]) for ends in (axes.low, axes.high, axes.origin))
    t: Node = Held(value, low, high)
    if not math.isnan(origin):
        t = Call("ln", Scaled(t, origin, 1 if origin < low else -1))
    return Scaled(Named(f"t{j + 1}", t), float(axes.centre[j]), float(1 / axes.scale[j]))


def _angle(axes: Axes, j: int, u: Node) -> Node:
    """`acos(v)`, for `T_p(v) = cos(p acos(v))`. A formula spells `u` out, so it appears once."""
    middle, half = (float(bend[j]) for bend in axes.bends)
    v = Scaled(Call("sin", Call("atan", u)), middle, 1 / half)
    # ||v - 1| - 2| - 1 is v, but reflects the rounding that would take it past -1 or 1.
    inside = Scaled(Call("abs", Scaled(Call("abs", Scaled(v, 1, 1)), 2, 1)), 1, 1)
    return Named(f"a{j + 1}", Call("acos", inside))


def restored(target: TargetScale, total: Node) -> Node:
    held = Held(Named("s", total), target.low, target.high)
    if target.kind == "same":
        return held
    undone = Scaled(Call("square" if target.kind == "sqrt" else "exp", held), 0, target.lift)
    return Scaled(undone, target.offset, 1)

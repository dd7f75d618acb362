"""A model's arithmetic as an expression tree, with shared factors taken out to keep it short."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from fitgauge.data.encoding import Input
from fitgauge.families.flexible.axes import Axes
from fitgauge.families.flexible.family import FlexibleSolution
from fitgauge.linalg.solution import Solution
from fitgauge.model.model import Model
from fitgauge.predictor.expression import (
    Call,
    Cell,
    Complete,
    Filled,
    Gap,
    Held,
    Levels,
    Named,
    Node,
    Product,
    Scaled,
    Sum,
    Waves,
)

# SQLite's parser has room for 100 open brackets and operators, so brackets nest no deeper.
_DEEPEST = 12


class _Term(NamedTuple):
    weight: float
    factors: tuple[Node, ...]


def model_tree(model: Model, most_terms: int | None = None) -> Node:
    """With `most_terms`, only the weightiest are kept, to show how long a smaller model is."""
    solution, inputs = model.solution, model.encoding.inputs
    values = [_value(item, index) for index, item in enumerate(inputs)]
    if isinstance(solution, FlexibleSolution):
        terms = _flexible_terms(solution, inputs, values)
        if most_terms:
            terms = sorted(terms, key=lambda term: -abs(term.weight))[:most_terms]
        tree = _restored(solution, _nested(terms))
    else:
        tree = _nested(_plain_terms(solution, values)[:most_terms])
    needed = dict.fromkeys(item.column for item in inputs if math.isnan(item.fill))
    return Complete(tree, tuple(map(Gap, needed))) if needed and model.degree else tree


def _value(item: Input, index: int) -> Node:
    if item.kind == "level":
        return Levels(item.column, dict.fromkeys(sorted(item.keys), 1.0))
    if item.kind == "gap":
        return Gap(item.column)
    read = Cell(item.column) if math.isnan(item.fill) else Filled(item.column, item.fill)
    return Named(f"x{index + 1}", read)


def _plain_terms(solution: Solution, values: Sequence[Node]) -> list[_Term]:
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

    terms = [_Term(basis.y_centre, ())]
    weights = (solution.weights + solution.corrections) / basis.y_scale
    for product, weight in zip(solution.factor.kept_terms, weights.tolist(), strict=True):
        powers = [min(product[:i].count(j), len(basis.nodes) - 1) for i, j in enumerate(product)]
        terms.append(_Term(weight, tuple(map(factor, product, powers))))
    return terms


def _flexible_terms(
    solution: FlexibleSolution, inputs: Sequence[Input], values: Sequence[Node]
) -> list[_Term]:
    basis = solution.basis

    @cache
    def straight(j: int) -> Node:
        return values[j] if inputs[j].is_indicator else _straight(basis.axes, j, values[j])

    @cache
    def angle(j: int) -> Node:
        return _angle(basis.axes, j, straight(j))

    @cache
    def factor(j: int, power: int) -> Node:
        return straight(j) if power == 1 else Waves(angle(j), {power: 1.0})

    rows = zip(solution.coefficients, basis.inputs.tolist(), basis.powers.tolist(), strict=True)
    return [
        _Term(weight, tuple(factor(j, p) for j, p in zip(indices, powers, strict=True) if p))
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


def _restored(solution: FlexibleSolution, total: Node) -> Node:
    target = solution.basis.target
    held = Held(Named("s", total), target.low, target.high)
    if target.kind == "same":
        return held
    undone = Scaled(Call("square" if target.kind == "sqrt" else "exp", held), 0, target.lift)
    return Scaled(undone, target.offset, 1)


def _nested(terms: Sequence[_Term], depth: int = 0) -> Node:
    """Horner's rule in several variables: take out the commonest factor, again and again."""
    parts: list[Node] = []
    while depth < _DEEPEST:
        counts = Counter(
            f for term in terms if term.factors[1:] for f in dict.fromkeys(term.factors)
        )
        if not counts:
            break
        shared = counts.most_common(1)[0][0]
        inner = [_without(term, shared) for term in terms if shared in term.factors]
        terms = [term for term in terms if shared not in term.factors]
        parts.append(Product((_nested(inner, depth + 1), shared)))
    parts += _flat(terms)
    return parts[0] if len(parts) == 1 else Sum(tuple(parts))


def _without(term: _Term, factor: Node) -> _Term:
    place = term.factors.index(factor)
    return _Term(term.weight, term.factors[:place] + term.factors[place + 1 :])


def _flat(terms: Sequence[_Term]) -> Iterator[Node]:
    """The terms as they are, but for one column's categories, or its waves, which are merged."""
    constant = 0.0
    levels: dict[str, dict[str, float]] = {}
    waves: dict[Node, dict[int, float]] = {}
    for weight, factors in terms:
        match factors:
            case ():
                constant += weight
            case (Levels(column, keys),):
                levels.setdefault(column, {}).update(dict.fromkeys(keys, weight))
            case (Scaled(Levels(column, keys), origin, scale),):
                levels.setdefault(column, {}).update(dict.fromkeys(keys, weight * scale))
                constant -= weight * scale * origin
            case (Waves(angle, multiples),):
                waves.setdefault(angle, {}).update(dict.fromkeys(multiples, weight))
            case (Scaled() as scaled,):
                yield replace(scaled, scale=scaled.scale * weight)
            case _:
                yield Product((weight, *factors))
    yield from (Waves(*entry) for entry in waves.items())
    yield from (Levels(*entry) for entry in levels.items())
    if constant or not any(term.factors for term in terms):
        yield constant

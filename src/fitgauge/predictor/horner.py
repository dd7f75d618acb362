"""A sum of products as an expression, with shared factors taken out to keep it short."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fitgauge.predictor.expression import (
    Levels,
    Node,
    Product,
    Scaled,
    Sum,
    Waves,
)

# SQLite's parser has room for 100 open brackets and operators, so brackets nest no deeper.
_DEEPEST = 12


class WeightedTerm(NamedTuple):
    weight: float
    factors: tuple[Node, ...]


def nested(terms: Sequence[WeightedTerm], depth: int = 0) -> Node:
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
        parts.append(Product((nested(inner, depth + 1), shared)))
    parts += _flat(terms)
    return parts[0] if len(parts) == 1 else Sum(tuple(parts))


def _without(term: WeightedTerm, factor: Node) -> WeightedTerm:
    place = term.factors.index(factor)
    return WeightedTerm(term.weight, term.factors[:place] + term.factors[place + 1 :])


def _flat(terms: Sequence[WeightedTerm]) -> Iterator[Node]:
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

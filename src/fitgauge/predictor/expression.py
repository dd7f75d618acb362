"""The few kinds of expression that any model is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Node: TypeAlias = (
    "float | Cell | Filled | Gap | Levels | Scaled | Held | Call | Waves | Sum | Product | Named"
    " | Quotient | Power | Branch | Complete"
)


# Nodes compare by identity, so that one which many terms share is cheap to look up.
@dataclass(frozen=True, eq=False)
class Cell:
    """A number, or a date as days since 1970, where it is known not to be a gap."""

    column: str


@dataclass(frozen=True, eq=False)
class Filled:
    """The same, or `fill` for a gap."""

    column: str
    fill: float


@dataclass(frozen=True, eq=False)
class Gap:
    """1 for a gap, otherwise 0."""

    column: str


@dataclass(frozen=True, eq=False)
class Levels:
    """The weight of the cell's category, by its key; 0 for any other."""

    column: str
    weights: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Scaled:
    """`(value - origin) * scale`."""

    value: Node
    origin: float
    scale: float


@dataclass(frozen=True, eq=False)
class Held:
    """One of the ends may be infinite."""

    value: Node
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Call:
    # "square", or a function that SQL and spreadsheets know by this name, such as "ln".
    function: str
    value: Node


@dataclass(frozen=True, eq=False)
class Waves:
    """The sum of `weight * cos(multiple * angle)`, the weights being keyed by their multiples."""

    angle: Node
    weights: Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Sum:
    parts: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Product:
    parts: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Quotient:
    numerator: Node
    denominator: Node


@dataclass(frozen=True, eq=False)
class Power:
    base: Node
    exponent: Node


@dataclass(frozen=True, eq=False)
class Named:
    """A value that is worth computing once, in a language that has variables."""

    name: str
    value: Node


@dataclass(frozen=True, eq=False)
class Branch:
    """`below` if `value` is at most `threshold`, and otherwise `above`."""

    value: Node
    threshold: float
    below: Node
    above: Node


@dataclass(frozen=True, eq=False)
class Complete:
    """`value`, or no prediction if any of these is 1."""

    value: Node
    gaps: tuple[Gap, ...]

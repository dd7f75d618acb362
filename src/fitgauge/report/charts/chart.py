"""What a chart holds, with nothing of how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Role: TypeAlias = Literal[
    "train rows",
    "test rows",
    "wild rows",
    "train error",
    "validation error",
    "model",
    "predictions",
    "model points",
    "model mark",
    "remedy",
    "remedy mark",
    "too simple",
    "too complex",
    "average",
    "average points",
    "band",
    "remedy band",
    "bars",
    "guide",
]


class Axis(NamedTuple):
    """`low` to `high` is the range to keep in view. Dates are days since 1970."""

    label: str
    low: float
    high: float
    scale: Literal["linear", "whole", "log", "date"] = "linear"
    # Of categories, which stand at 0, 1, 2 and so on.
    names: Sequence[str] = ()


class Layer(NamedTuple):
    """Points or a line. A band runs out along its lower edge and back along its upper one."""

    role: Role
    x: ArrayLike
    y: ArrayLike
    # For the legend, which leaves out a layer without one.
    label: str = ""


class Zone(NamedTuple):
    name: Literal["underfit", "overfit"]
    start: float
    stop: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart:
    name: str
    title: str
    # What this chart shows of this data, for a newcomer.
    reading: str
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    zones: tuple[Zone, ...] = ()
    # One of several that stand side by side.
    is_small: bool = False


def named_axis(label: str, names: Sequence[str]) -> Axis:
    return Axis(label, -0.5, len(names) - 0.5, names=names)


def bars(starts: ArrayLike, stops: ArrayLike, places: ArrayLike, label: str = "") -> Layer:
    """Level strokes, as one line with gaps."""
    x = np.column_stack(np.broadcast_arrays(starts, stops, np.nan)).ravel()
    return Layer("bars", x, np.repeat(places, 3), label)

"""What a chart holds, with nothing of how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Axis(NamedTuple):
    """`low` to `high` is the range to keep in view. Dates are days since 1970."""

    label: str
    low: float
    high: float
    scale: Literal["linear", "whole", "log", "date"] = "linear"
    # Of categories, which stand at 0, 1, 2 and so on.
    names: Sequence[str] = ()
    # For rows on a log scale, the least value above zero. `low` may then be zero.
    least: float = 0.0


class Layer(NamedTuple):
    """Points or a line. A band runs out along its lower edge and back along its upper one."""

    # What it stands for, such as "test rows" or "model". `drawing` has a look for each.
    role: str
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

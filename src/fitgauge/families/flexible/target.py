"""The scale on which the target is fitted, and the way back to its own units."""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.linalg.axes import UNGUARDED_WIDTHS, skewness
from fitgauge.metrics import standard_deviation

Transform: TypeAlias = Literal["same", "sqrt", "log"]
_SKEWED = 0.3


@dataclass(frozen=True)
class TargetScale:
    """The terms add up to the target, its square root, or the logarithm of it plus `offset`."""

    kind: Transform
    offset: float
    # The range of the transformed training values, to which the sum of the terms is held.
    low: float
    high: float
    # Undoing a transform gives a typical value, and this lifts it to the mean.
    lift: float = 1.0

    @classmethod
    def spanning(
        cls, kind: Transform, offset: float, lowest: float, highest: float
    ) -> "TargetScale":
        return cls(kind, offset, *_transformed(np.array([lowest, highest]), kind, offset).tolist())

    def within_range(self) -> "TargetScale":
        """Held so much lower that even a lifted prediction does not pass the highest target."""
        lift = max(self.lift, 1.0)
        high = self.high - math.log(lift) if self.kind == "log" else self.high / math.sqrt(lift)
        return replace(self, high=high) if high > self.low else self

    def standard(self, y: Floats) -> Floats:
        """Transformed, and then from 0 to 1 over the training range."""
        return (_transformed(y, self.kind, self.offset) - self.low) / (self.high - self.low)

    def emphasis(self, y: Floats) -> Floats:
        """The root of each row's weight on the log scale, which would otherwise neglect the largest
        targets, where most of the squared error lies.
        """
        return np.sqrt((y + self.offset) * math.exp(-(self.low + self.high) / 2))

    def restore(self, standard: Floats) -> Floats:
        t = np.clip(standard, 0, 1)
        t *= self.high - self.low
        t += self.low
        if self.kind == "same":
            return t
        return self.lift * (t * t if self.kind == "sqrt" else np.exp(t)) - self.offset


def target_scales(
    y: Floats, lowest: float, highest: float, never_below: float
) -> list[TargetScale]:
    """Those worth trying on a sample `y` of rows that run from `lowest` to `highest`."""
    kinds: list[tuple[Transform, float]] = [("same", 0.0)]
    if never_below >= 0 and skewness(y) > _SKEWED:
        kinds += [("sqrt", 0.0), ("log", log_offset(y, never_below))]
    return [TargetScale.spanning(*kind, lowest, highest) for kind in kinds]


def log_offset(y: Floats, lowest: float) -> float:
    return 0.0 if lowest else standard_deviation(y) / 20


def unguarded_scale(lowest: float, highest: float) -> TargetScale:
    room = UNGUARDED_WIDTHS * (highest - lowest)
    return TargetScale("same", 0.0, lowest - room, highest + room)


def _transformed(y: Floats, kind: str, offset: float) -> Floats:
    if kind == "same":
        return y
    return np.sqrt(y) if kind == "sqrt" else np.log(y + offset)

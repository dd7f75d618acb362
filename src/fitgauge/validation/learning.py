"""Error against the number of training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Doubling:
    """The share of the validation error that went when the rows grew from `fewer` to `more`."""

    fewer: int
    more: int
    gain: float


@dataclass(frozen=True)
class LearningCurve:
    """The same model trained on more and more rows. The three sequences are aligned."""

    rows: tuple[int, ...]
    train_mse: tuple[float, ...]
    validation_mse: tuple[float, ...]

    def last_doubling(self) -> Doubling | None:
        """From the size nearest to half the largest; None without two sizes to compare."""
        points = zip(self.rows, self.validation_mse, strict=True)
        errors = {rows: error for rows, error in points if 0 < error < math.inf}
        if len(errors) < 2:
            return None
        more = max(errors)
        fewer = min(errors.keys() - {more}, key=lambda rows: abs(math.log(2 * rows / more)))
        return Doubling(fewer, more, 1 - errors[more] / errors[fewer])


def learning_curve(
    points: Sequence[tuple[int, float, float]], validation_mse: float, rounding_mse: float
) -> LearningCurve | None:
    """Measured on some of the rows, the points have the right shape. All rows give the level."""
    if len(points) < 2 or not points[-1][2] > 100 * rounding_mse:
        return None
    rows, train, unseen = zip(*points, strict=True)
    return LearningCurve(rows, train, tuple(validation_mse * mse / unseen[-1] for mse in unseen))

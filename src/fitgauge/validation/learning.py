"""Error against the number of training rows."""

import math
from dataclasses import dataclass, replace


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

    def ending_at(self, validation_mse: float) -> "LearningCurve":
        """Measured on some of the rows, it has the right shape. This gives it the level of all."""
        level = validation_mse / self.validation_mse[-1] if self.validation_mse[-1] else 1.0
        return replace(self, validation_mse=tuple(level * error for error in self.validation_mse))

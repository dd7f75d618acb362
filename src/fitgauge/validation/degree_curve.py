"""Error by degree, and which degree to choose."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from fitgauge.arrays import Floats
from fitgauge.data.settings import Settings
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.comparison import exceeds_chance, gain, gain_error
from fitgauge.validation.complexity import ComplexityCurve, Mark

# A verdict looks this many degrees past `max_degree`, to see whether it cost anything.
LOOK_AHEAD = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(ComplexityCurve):
    """Training and cross-validated error for each degree from 0.

    `validation_mse` is pooled over rows, and NaN for a degree that the rows cannot determine.
    """

    parameter: str = "degree"
    failure: str = field(default="too few rows", repr=False)
    # How many terms the rows can tell apart at each degree.
    terms: tuple[int, ...]
    # How many rows there are, counting copies, and the replicates of a level, once.
    rows: int
    # The error among replicates, which is the same at every degree.
    pure_mse: float = field(default=0.0, repr=False)
    # Folds by degrees: the sums of squared errors.
    fold_losses: Floats = field(repr=False)

    @property
    def degrees(self) -> tuple[int, ...]:
        return self.values

    @property
    def heading(self) -> str:
        return "Degree"

    def name(self, position: int) -> str:
        return f"degree {position}"

    @property
    def undetermined(self) -> tuple[int, ...]:
        return tuple(d for d in self.degrees if math.isnan(self.validation_mse[d]))

    @property
    def lowest_degree(self) -> int:
        """The degree with the lowest validation error."""
        scored = [d for d in self.degrees if self.validation_mse[d] < math.inf]
        return min(scored, key=self.validation_mse.__getitem__, default=0)

    @cached_property
    def best_degree(self) -> int:
        """The simplest degree that is as good as the one with the lowest validation error."""
        lowest = self.lowest_degree
        return next((d for d in range(lowest) if self.is_as_good(d, lowest)), lowest)

    def is_as_good(self, degree: int, lowest: int) -> bool:
        found = self.gain(degree, lowest)
        # Among a handful of rows or levels, the best of many degrees can gain any amount by chance.
        is_handful = self.pure_mse or self.rows < thresholds.FEW_ROWS
        if found > thresholds.GLARING_GAIN and not (degree and is_handful):
            return False
        if not self.pure_mse and self._glares_with_few_to_spare(degree):
            return False
        if degree == 0 and self.gain(0, 1) > 0 and not self.only_noise_gained(0, 1):
            return False  # A constant is no simpler to read than a slope that is surely there.
        reducible = gain(self.validation_mse[degree], self.pure_mse, self.rounding_mse)
        least = max(thresholds.LEAST_GAIN, reducible * thresholds.CHANCE_ROWS / self.rows)
        doubt = gain_error(self.fold_losses[:, degree], self.fold_losses[:, lowest])
        if found <= min(max(least, doubt), thresholds.MATERIAL_GAIN):
            return True
        best_so_far = self.validation_mse[degree] <= min(self.validation_mse[: degree + 1])
        return best_so_far and self.only_noise_gained(degree, lowest)

    def _glares_with_few_to_spare(self, degree: int) -> bool:
        """Whether the very next degree gains glaringly, where the F test is too weak to see it."""
        is_weak = self.rows - self.terms[degree + 1] <= thresholds.FEW_SPARE_ROWS
        return is_weak and self.gain(degree, degree + 1) > thresholds.GLARING_GAIN

    def only_noise_gained(self, degree: int, highest: int) -> bool:
        """Whether each higher degree lowers the training error no more than noise would.

        One far-out row can decide the validation error. This F test, at about 1%, is steadier.
        """
        for rival in range(degree + 1, highest + 1):
            extra, spare = self.terms[rival] - self.terms[degree], self.rows - self.terms[rival]
            drop = self.train_mse[degree] - self.train_mse[rival]
            noise = max(self.train_mse[rival] - self.pure_mse, self.rounding_mse)
            if extra and exceeds_chance(drop / extra / noise * spare, extra, spare):
                return False
        return True

    def gain(self, degree: int, rival: int) -> float:
        return gain(self.validation_mse[degree], self.validation_mse[rival], self.rounding_mse)

    def within(self, settings: Settings) -> Self:
        """Without the degrees past the user's limits, which only the verdict looks at."""
        count = len(self.degrees) if settings.max_degree is None else settings.max_degree + 1
        count = min(count, bisect_right(self.terms, settings.max_terms or math.inf))
        if count >= len(self.degrees):
            return self
        return replace(
            self,
            values=self.values[:count],
            terms=self.terms[:count],
            train_mse=self.train_mse[:count],
            validation_mse=self.validation_mse[:count],
            fold_losses=self.fold_losses[:, :count],
        )

    def for_report(self, settings: Settings, own: int, remedy: Candidate | None) -> Self:
        shown = self.within(settings)
        marks: dict[int, Mark] = {own: "chosen" if settings.degree is None else "yours"}
        marks |= {} if remedy is None else {remedy.value: "remedy"}
        return replace(shown, marks={d: mark for d, mark in marks.items() if d in shown.degrees})

    def to_dict(self) -> dict[str, object]:
        names = ("degrees", "terms", "undetermined", "best_degree")
        return super().to_dict() | {name: getattr(self, name) for name in names}


def degree_advice(settings: Settings, old: int, new: int) -> str:
    highest = settings.max_degree
    limit = f", past the limit of {highest}" if highest is not None and new > highest else ""
    return f"{'Raise' if new > old else 'Lower'} the degree to {new}{limit}."

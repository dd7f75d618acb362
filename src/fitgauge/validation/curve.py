"""Error by degree, and which degree to choose."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import FitgaugeError, counted
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.leave_one_out import leave_one_out
from fitgauge.linalg.rows import Rows
from fitgauge.linalg.sweep import Sweep, sweep_degrees
from fitgauge.linalg.terms import MAX_TERMS, Terms

# An error this much lower matters, if it is real; one this much lower is real.
MATERIAL_GAIN = 0.2
GLARING_GAIN = 0.5
# A degree with this share of another's error is plainly better.
_PLAINLY = 0.25
_SHRUNK_GAIN = 0.005
_MAX_SUMMARY_CELLS = 300_000_000


@dataclass(frozen=True, eq=False)
class Curve:
    """Training and cross-validated error for each degree from 0.

    `validation_mse` is pooled over rows, and NaN for a degree that the rows cannot determine.
    """

    degrees: tuple[int, ...]
    # How many terms the rows can tell apart at each degree.
    terms: tuple[int, ...]
    train_mse: tuple[float, ...]
    validation_mse: tuple[float, ...]
    # How many rows there are, counting copies once.
    rows: int
    fold_mse: Floats = field(repr=False)
    fold_rows: Integers = field(repr=False)
    forward: bool = field(repr=False)
    # Errors below this are rounding, and count as equal.
    rounding_mse: float = field(repr=False)
    # Whether this is the flexible model's curve. Shrinkage makes its spare terms all but free.
    shrunk: bool = False

    @property
    def undetermined(self) -> tuple[int, ...]:
        return tuple(d for d in self.degrees if math.isnan(self.validation_mse[d]))

    @property
    def lowest_degree(self) -> int:
        """The degree with the lowest validation error."""
        scored = [d for d in self.degrees if self.validation_mse[d] < math.inf]
        return min(scored, key=self.validation_mse.__getitem__, default=0)

    @property
    def best_degree(self) -> int:
        """The simplest degree that is as good as the one with the lowest validation error."""
        if self.shrunk:
            return next(d for d in self.degrees if self.gain(d, self.lowest_degree) <= _SHRUNK_GAIN)
        return self.steady._simplest_adequate

    @cached_property
    def steady(self) -> "Curve":
        """The curve to decide by: this one, or this one without a fold that contradicts all else.

        A fold that holds out a skewed column's extreme row asks for an extrapolation that the
        final model never makes, having seen that row. It must not veto a plainly better degree.
        """
        if self.shrunk or self.forward or len(self.fold_rows) < 4:
            return self
        choice, train = self._simplest_adequate, self.train_mse
        if train[-1] > _PLAINLY * train[choice]:
            return self
        higher = [d for d in self.degrees[choice + 1 :] if d not in self.undetermined]
        for fold in dict.fromkeys(self.fold_mse[:, higher].argmax(axis=0).tolist()):
            rest = self._without(fold)
            rival = rest._simplest_adequate
            if rest.gain(choice, rival) > 1 - _PLAINLY and train[rival] < _PLAINLY * train[choice]:
                return rest
        return self

    def _without(self, fold: int) -> "Curve":
        errors, rows = np.delete(self.fold_mse, fold, axis=0), np.delete(self.fold_rows, fold)
        pooled = np.where(np.isnan(self.validation_mse), np.nan, rows @ errors / rows.sum())
        return replace(self, validation_mse=tuple(pooled.tolist()), fold_mse=errors, fold_rows=rows)

    @cached_property
    def _simplest_adequate(self) -> int:
        lowest = self.lowest_degree
        # However sure it is, a gain of 2% is not worth a term; and few rows make more by chance.
        least = max(0.02, 8 / self.rows)
        for degree in range(lowest):
            gain = self.gain(degree, lowest)
            slight = gain <= least or gain <= self.gain_error(degree, lowest)
            if slight and gain <= MATERIAL_GAIN:
                return degree
            best_so_far = self.validation_mse[degree] <= min(self.validation_mse[: degree + 1])
            if best_so_far and gain <= GLARING_GAIN and self.only_noise_gained(degree, lowest):
                return degree
        return lowest

    def only_noise_gained(self, degree: int, highest: int) -> bool:
        """Whether each higher degree lowers the training error no more than noise would.

        One far-out row can decide the validation error. This F test, at about 1%, is steadier.
        """
        for rival in range(degree + 1, highest + 1):
            extra, spare = self.terms[rival] - self.terms[degree], self.rows - self.terms[rival]
            chance = extra + 2.3 * math.sqrt(2 * extra) + 2.4
            drop = self.train_mse[degree] - self.train_mse[rival]
            if drop * spare > chance * max(self.train_mse[rival], self.rounding_mse):
                return False
        return True

    def gain(self, degree: int, rival: int) -> float:
        """The share of a degree's validation error that its rival does without."""
        own = max(self.validation_mse[degree], self.rounding_mse)
        return 1 - max(self.validation_mse[rival], self.rounding_mse) / own

    def gain_error(self, degree: int, rival: int) -> float:
        """The standard error of the gain, from the two degrees' differences on the same folds."""
        own, other = (np.maximum(self.fold_mse[:, d], self.rounding_mse) for d in (degree, rival))
        return gain_error(own, other, self.fold_rows)

    def up_to(self, degree: int) -> "Curve":
        first = slice(degree + 1)
        return replace(
            self,
            degrees=self.degrees[first],
            terms=self.terms[first],
            train_mse=self.train_mse[first],
            validation_mse=self.validation_mse[first],
            fold_mse=self.fold_mse[:, first],
        )

    def to_dict(self) -> dict[str, object]:
        names = ("degrees", "terms", "train_mse", "validation_mse", "undetermined")
        return {name: getattr(self, name) for name in (*names, "best_degree")}


def gain_error(own: Floats, rival: Floats, fold_rows: Integers) -> float:
    if len(fold_rows) < 2:
        return math.inf
    shares = fold_rows / fold_rows.sum()
    differences = (own - rival) / (shares @ own)
    deviations = differences - shares @ differences
    return math.sqrt(shares @ deviations**2 / (len(fold_rows) - 1))


def check_terms(terms: Terms, degree: int) -> None:
    if terms.ends[degree] > MAX_TERMS:
        columns = counted(len(terms.caps) + terms.shifts, "column")
        raise FitgaugeError(
            f"Degree {degree} on {columns} needs {terms.ends[degree]:,} terms, and the limit is "
            f"{MAX_TERMS:,}. {'Lower the degree or use' if degree > 1 else 'Use'} fewer features."
        )


def trace_curve(builder: BasisBuilder, degree: int) -> tuple[Curve, Sweep]:
    """Cross-validate every degree up to this one."""
    check_terms(builder.terms, degree)
    rows, terms = builder.rows, builder.terms.ends[degree]
    if rows.parts * terms**2 > _MAX_SUMMARY_CELLS:
        raise FitgaugeError(
            f"{rows.parts:,} folds of {terms:,} terms would take too much memory. Use at most "
            f"{_MAX_SUMMARY_CELLS // terms**2:,} folds, or one per row for leave-one-out."
        )
    ladder = (
        leave_one_out(builder, degree) if rows.leave_one_out else sweep_degrees(builder, degree)
    )
    return _in_target_units(ladder, rows), ladder


def _in_target_units(ladder: Sweep, rows: Rows) -> Curve:
    factor, basis = ladder.factor, ladder.factor.basis
    unit = basis.y_scale**-2
    rounding = 1e-12 / basis.y_scale + 1e-15 * abs(basis.y_centre)
    return Curve(
        degrees=tuple(range(len(basis.ends))),
        terms=tuple(factor.ranks.tolist()),
        rows=rows.distinct,
        train_mse=tuple((factor.squared_errors * (unit / len(rows))).tolist()),
        validation_mse=tuple(
            (ladder.fold_errors.sum(axis=0) / ladder.fold_rows.sum() * unit).tolist()
        ),
        fold_mse=ladder.fold_errors * (unit / ladder.fold_rows[:, None]),
        fold_rows=ladder.fold_rows,
        forward=rows.forward,
        rounding_mse=max(rounding * rounding, math.ulp(0.0)),
    )

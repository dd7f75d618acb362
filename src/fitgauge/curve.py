"""Error by degree: which degrees to try, and which of them to choose."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import FitgaugeError, counted
from fitgauge.least_squares.factor import Factor
from fitgauge.least_squares.ladder import Ladder, climb
from fitgauge.least_squares.leave_one_out import leave_one_out
from fitgauge.least_squares.survey import Survey
from fitgauge.least_squares.terms import MAX_TERMS, Terms

DEFAULT_MAX_DEGREE = 12
# An error this much lower always matters, whatever the noise.
MATERIAL_GAIN = 0.20
_DEFAULT_TERMS = 1000
# Whether the target curves at all is the first question, so degree 2 gets more room.
_DEFAULT_QUADRATIC_TERMS = 2500
_MAX_SUMMARY_CELLS = 300_000_000


@dataclass(frozen=True, eq=False)
class Curve:
    """Training and cross-validated error for each degree from 0.

    `validation_mse` is pooled over rows, and NaN for a degree that the rows cannot determine.
    """

    degrees: tuple[int, ...]
    terms: tuple[int, ...]
    train_mse: tuple[float, ...]
    validation_mse: tuple[float, ...]
    fold_mse: Floats = field(repr=False)
    fold_rows: Integers = field(repr=False)
    # Errors below this are rounding, and count as equal.
    rounding_mse: float = field(repr=False)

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
        # A needless term wins by chance about 1 / rows of the error; it must do far better.
        least = max(0.02, 8 / int(self.fold_rows.sum()))
        for degree in range(lowest):
            gain = self.gain(degree, lowest)
            if gain <= MATERIAL_GAIN and (gain <= least or gain <= self.gain_error(degree, lowest)):
                return degree
        return lowest

    def gain(self, degree: int, rival: int) -> float:
        """The share of a degree's validation error that its rival does without."""
        own = max(self.validation_mse[degree], self.rounding_mse)
        return 1 - max(self.validation_mse[rival], self.rounding_mse) / own

    def gain_error(self, degree: int, rival: int) -> float:
        """The standard error of the gain, from the two degrees' differences on the same folds."""
        folds = len(self.fold_rows)
        if folds < 2:
            return math.inf
        own = max(self.validation_mse[degree], self.rounding_mse)
        differences = (self.fold_mse[:, degree] - self.fold_mse[:, rival]) / own
        shares = self.fold_rows / self.fold_rows.sum()
        deviations = differences - shares @ differences
        return math.sqrt(shares @ deviations**2 / (folds - 1))

    def up_to(self, degree: int) -> "Curve":
        first = slice(degree + 1)
        return Curve(
            self.degrees[first],
            self.terms[first],
            self.train_mse[first],
            self.validation_mse[first],
            self.fold_mse[:, first],
            self.fold_rows,
            self.rounding_mse,
        )

    def to_dict(self) -> dict[str, object]:
        names = ("degrees", "terms", "train_mse", "validation_mse", "undetermined")
        return {name: getattr(self, name) for name in (*names, "best_degree")}


def default_max_degree(survey: Survey) -> int:
    """As high as the rows can bear and a moment's work allows, and at least 1."""
    rows = survey.rows
    fewest = min(map(rows.training_size, rows.folds), default=len(rows) - 1)
    bearable = max(fewest // 2, min(fewest, 30)) + (not survey.intercept)
    ends = survey.terms.ends[: DEFAULT_MAX_DEGREE + 1]
    for degree in range(2, len(ends)):
        limit = min(bearable, _DEFAULT_QUADRATIC_TERMS if degree == 2 else _DEFAULT_TERMS)
        if not ends[degree - 1] < ends[degree] <= limit:
            return degree - 1
    return len(ends) - 1


def check_terms(terms: Terms, degree: int) -> None:
    if terms.ends[degree] > MAX_TERMS:
        columns = counted(len(terms.caps) + terms.shifts, "column")
        raise FitgaugeError(
            f"Degree {degree} on {columns} needs {terms.ends[degree]:,} terms, and the limit is "
            f"{MAX_TERMS:,}. {'Lower the degree or use' if degree > 1 else 'Use'} fewer features."
        )


def trace_curve(survey: Survey, degree: int) -> tuple[Curve, Factor]:
    """Cross-validate every degree up to this one. Also gives the factor of all the rows."""
    check_terms(survey.terms, degree)
    rows, terms = survey.rows, survey.terms.ends[degree]
    if rows.parts * terms**2 > _MAX_SUMMARY_CELLS:
        raise FitgaugeError(
            f"{rows.parts:,} folds of {terms:,} terms would take too much memory. Use at most "
            f"{_MAX_SUMMARY_CELLS // terms**2:,} folds, or one per row for leave-one-out."
        )
    ladder = leave_one_out(survey, degree) if rows.leave_one_out else climb(survey, degree)
    return _in_target_units(ladder, len(rows)), ladder.factor


def _in_target_units(ladder: Ladder, rows: int) -> Curve:
    factor, basis = ladder.factor, ladder.factor.basis
    unit = basis.y_scale**-2
    rounding = 1e-12 / basis.y_scale + 1e-15 * abs(basis.y_centre)
    return Curve(
        degrees=tuple(range(len(basis.ends))),
        terms=tuple(basis.ends.tolist()),
        train_mse=tuple((factor.squared_errors * (unit / rows)).tolist()),
        validation_mse=tuple(
            (ladder.fold_errors.sum(axis=0) / ladder.fold_rows.sum() * unit).tolist()
        ),
        fold_mse=ladder.fold_errors * (unit / ladder.fold_rows[:, None]),
        fold_rows=ladder.fold_rows,
        rounding_mse=max(rounding * rounding, math.ulp(0.0)),
    )

"""Plain polynomials as a family: every degree is validated in one pass over the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from fitgauge.errors import counted, option
from fitgauge.families.polynomial.degrees import (
    FURTHEST_DEGREE,
    check_terms,
    search_degrees,
    trace_curve,
)
from fitgauge.families.polynomial.gaps import straying_degrees
from fitgauge.families.polynomial.predictor import Polynomial
from fitgauge.families.polynomial.storage import read_solution
from fitgauge.formatting import show_share
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.factor import Factor
from fitgauge.linalg.fold_fits import FoldFits
from fitgauge.linalg.leave_one_out import left_out
from fitgauge.linalg.rows import HELD_OUT_ROWS
from fitgauge.linalg.solution import solve
from fitgauge.linalg.sweep import Sweep, precise_factor
from fitgauge.notes import Note
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult, unvalidated
from fitgauge.validation.comparison import fails_only_once, gain
from fitgauge.validation.degree_curve import LOOK_AHEAD, Curve, degree_advice
from fitgauge.validation.learning import LearningCurve, learning_curve
from fitgauge.validation.structure import misses_structure
from fitgauge.validation.training import TrainingSet

_MANY_ROWS = 5000


def validate(training: TrainingSet, leader: Candidate | None = None) -> SearchResult:
    """Where other families will compete, a brief search does until this one has won."""
    settings = training.settings
    if not training.data.split.folds:
        return _unvalidated(training)
    briefly = not settings.textbook and settings.intercept
    briefly = briefly and training.rows.distinct >= thresholds.FEW_ROWS
    first = _Degrees.search(training, briefly)
    return replace(first.result(), complete=partial(_complete, first, briefly))


def _complete(first: "_Degrees", was_brief: bool, training: TrainingSet) -> SearchResult:
    curve, settings = first.curve, training.settings
    stopped_early = curve.degrees[-1] - curve.best_degree < LOOK_AHEAD
    if was_brief and stopped_early and settings.max_degree is None and not first.leaves_only_noise:
        first = _Degrees.search(first.training, briefly=False)
    if first.training is training:
        return first.result()
    # A trial rules out the higher degrees, but those that the user named are all traced.
    ruled_out = first.curve.degrees[-1]
    beyond_best = min(first.curve.best_degree + (settings.max_degree is None), ruled_out)
    top = max(beyond_best, settings.degree or 0, settings.max_degree or 0, 1)
    builder = _builder(training)
    return _Degrees(training, builder, *trace_curve(builder, top), ruled_out).result()


def _builder(training: TrainingSet, degree: int = FURTHEST_DEGREE) -> BasisBuilder:
    settings = training.settings
    highest = max(degree, settings.degree or 0, settings.max_degree or 0, 1)
    return BasisBuilder(training.rows, highest, settings.intercept)


def fit_polynomial(degree: int, training: TrainingSet) -> Polynomial:
    return _solved(_builder(training, degree), degree, None)


def _solved(builder: BasisBuilder, degree: int, known: Factor | None) -> Polynomial:
    check_terms(builder.terms, degree)
    return Polynomial.of(solve(builder.rows, precise_factor(builder, degree, known)))


def _fallback_degree(training: TrainingSet) -> int:
    """Where nothing can be compared: the line, if the rows determine one."""
    settings = training.settings
    if settings.degree is not None:
        return settings.degree
    line = (
        _builder(training, 1).terms.ends[1] <= training.rows.distinct and settings.max_degree != 0
    )
    return int(line or not settings.intercept)


def _obstacle(training: TrainingSet, degree: int) -> str:
    return (
        f"With {counted(len(training.rows), 'training row')}, degree {max(degree, 1)} has too many "
        "terms to be checked on unseen rows. Bring more rows, or use fewer terms."
    )


def _unvalidated(training: TrainingSet) -> SearchResult:
    degree = _fallback_degree(training)
    own = unvalidated(f"degree {degree}", partial(fit_polynomial, degree))
    return SearchResult(own=own, obstacle=_obstacle(training, degree))


@dataclass(frozen=True, eq=False)
class _Degrees:
    """The degrees that were validated on some training rows."""

    training: TrainingSet
    builder: BasisBuilder
    curve: Curve
    sweep: Sweep
    # The highest degree that a trial ruled out, beyond those in the curve.
    ruled_out: int = 0

    @classmethod
    def search(cls, training: TrainingSet, briefly: bool) -> "_Degrees":
        builder = _builder(training)
        return cls(training, builder, *search_degrees(builder, training.settings, briefly))

    @cached_property
    def eligible(self) -> Curve:
        """The curve to choose by: with the evidence counted by levels, and no straying degree."""
        training, curve = self.training, self.curve
        if levels := training.data.split.levels:
            curve = replace(curve, rows=levels, pure_mse=training.pure_mse)
        if curve.lowest_degree < 2:
            return curve
        sample, indicators = self.builder.sample, training.encoding.indicators
        straying = straying_degrees(self.sweep.factor, sample, indicators)
        errors = [math.inf if d in straying else mse for d, mse in enumerate(curve.validation_mse)]
        return replace(curve, validation_mse=tuple(errors)) if straying else curve

    @cached_property
    def best_degree(self) -> int:
        return self._best_of(self.eligible)

    def _best_of(self, curve: Curve) -> int:
        """A design is made for its quadratic, and may have no run to spare for validating it."""
        best = curve.best_degree
        is_testable = best < 2 <= curve.degrees[-1] and self.training.is_designed
        return 2 if is_testable and not curve.only_noise_gained(1, 2) else best

    @cached_property
    def degree(self) -> int:
        settings, curve = self.training.settings, self.eligible.within(self.training.settings)
        if settings.degree is not None or 1 in curve.undetermined:
            return _fallback_degree(self.training)
        return max(self._best_of(curve), 0 if settings.intercept else 1)

    def result(self) -> SearchResult:
        curve, degree, settings = self.curve, self.degree, self.training.settings
        own = replace(self._own, margin=self._margin, leaves_only_noise=self.leaves_only_noise)
        is_comparable = 1 not in curve.undetermined
        is_judged = is_comparable and own.validation is not None
        highest = max(set(curve.degrees) - set(curve.undetermined), default=0)
        return SearchResult(
            own=own,
            relative=self._relative() if is_comparable else None,
            compared_with=f"any up to {highest}",
            obstacle=self._far_out_rows() if is_judged else _obstacle(self.training, degree),
            untried="a higher degree" if self._untried_terms else None,
            is_outscored=curve.gain(degree, curve.lowest_degree) >= thresholds.MATERIAL_GAIN,
            curve=lambda remedy: curve.for_report(settings, degree, remedy),
            learning_curve=self._learning_curve,
            notes=tuple(self._notes()),
        )

    @cached_property
    def _own(self) -> Candidate:
        return self._candidate(self.degree)

    def _candidate(self, degree: int) -> Candidate:
        def fit(training: TrainingSet) -> Polynomial:
            if training is self.training:
                return _solved(self.builder, degree, self.sweep.factor)
            return fit_polynomial(degree, training)

        return Candidate(
            name=f"degree {degree}",
            long_name=f"a polynomial of degree {degree}",
            fit=fit,
            size=self.curve.terms[degree],
            train_mse=self.curve.train_mse[degree],
            validation=self.training.validation_scores(self.curve.validation_mse[degree]),
            predict_held_out=cache(partial(self._held_out, degree)),
            advice=degree_advice(self.training.settings, self.degree, degree),
            parameter="degree",
            value=degree,
            linear=True,
            is_short=self.curve.terms[degree] <= thresholds.SHORT_EQUATION,
        )

    @cached_property
    def _own_fold_fits(self) -> FoldFits:
        return self.sweep.fold_fits(self.training.rows, self.degree)

    def _held_out(self, degree: int) -> HeldOut:
        rows = self.training.rows
        if rows.leave_one_out:
            held = rows.thinned(HELD_OUT_ROWS)
            predicted = left_out(self.sweep.factor.up_to(degree), held.batch(0, len(held)))
            return HeldOut.where_known(held.order, predicted)
        fits = self._own_fold_fits if degree == self.degree else self.sweep.fold_fits(rows, degree)
        return HeldOut.where_known(*fits.held_out())

    def _learning_curve(self) -> LearningCurve | None:
        if self._own.validation is None:
            return None
        points = self._own_fold_fits.by_training_size()
        return learning_curve(points, self._own.validation.mse, self.curve.rounding_mse)

    def _relative(self) -> Candidate | None:
        curve, degree, best = self.curve, self.degree, self.best_degree
        if best == degree or not curve.terms[best] or best in curve.undetermined:
            return None
        if degree in curve.undetermined:
            # What cannot be validated is taken to be no better than the last degree that can.
            beaten = curve.gain(curve.undetermined[0] - 1, best) >= thresholds.MATERIAL_GAIN
            return self._candidate(best) if beaten or curve.terms[degree] >= curve.rows else None
        return None if self._far_out_rows() else self._candidate(best)

    def _far_out_rows(self) -> str | None:
        """Set where a lower degree wins one fold by so much that it need not win any other."""
        curve, degree, best = self.curve, self.degree, self.best_degree
        if best >= degree or degree in curve.undetermined:
            return None
        if not fails_only_once(curve.fold_losses[:, degree], curve.fold_losses[:, best]):
            return None
        return (
            f"Degree {degree} has far less error than degree {best}, but for one fold whose rows "
            "lie too far out to be predicted from the rest. Bring more rows like those."
        )

    @property
    def _margin(self) -> float:
        curve, degree = self.curve, self.degree
        chance = min(thresholds.CHANCE_ROWS / curve.rows, thresholds.LIKELY_GAIN)
        if self.training.settings.textbook or 1 in curve.undetermined:
            return max(chance, thresholds.LEAST_GAIN)
        if degree > thresholds.TAME_DEGREE:
            return -thresholds.WILD_DEGREE_GAIN
        if (
            self.eligible.pure_mse
            and degree
            and self.eligible.only_noise_gained(degree, curve.degrees[-1])
        ):
            reducible = gain(
                curve.validation_mse[degree], self.eligible.pure_mse, curve.rounding_mse
            )
            return max(reducible * thresholds.LEVELS_GAIN, thresholds.LEAST_GAIN)
        if degree > 1 and self.training.is_long_tailed:
            return 0.0
        # What a rival would gain if it knew this polynomial's true coefficients, or was lucky.
        noise = curve.train_mse[degree] * curve.rows / max(curve.rows - curve.terms[degree], 1)
        known = gain(curve.validation_mse[degree], (1 - chance) * noise, curve.rounding_mse)
        return min(max(known, thresholds.LEAST_GAIN), thresholds.RIGHT_FORM_GAIN)

    @cached_property
    def leaves_only_noise(self) -> bool:
        curve, rows = self.curve, self.training.rows
        best, top = self.best_degree, curve.degrees[-1]
        is_small = 0 < best <= thresholds.TAME_DEGREE and 10 * curve.terms[best] <= curve.rows
        if self.training.settings.textbook or best != self.degree or rows.shifts:
            return False
        if self.training.is_designed and best == 2:
            return True
        if not (is_small and top > best and curve.only_noise_gained(best, top)):
            return False
        if top >= max(best + LOOK_AHEAD, 4) and not self.training.is_long_tailed:
            return True
        # These few degrees could miss a sharp feature, which many rows would show.
        is_telling = curve.rows >= _MANY_ROWS and not rows.forward
        return is_telling and not misses_structure(self.training, self._own)

    @property
    def _untried_terms(self) -> int | None:
        """The next degree's terms, if the search ended too low to rule that degree out."""
        ends, top = self.builder.terms.ends, max(self.curve.degrees[-1], self.ruled_out)
        if self.training.settings.max_degree is not None or top >= 3:
            return None
        return ends[top + 1] if ends[top] < ends[top + 1] < self.curve.rows / 2 else None

    def _notes(self) -> Iterator[Note]:
        curve, degree, validation = self.curve, self.degree, self._own.validation
        top, raise_it = curve.degrees[-1], f"To go on, raise {option('max_degree')}."
        if self.training.settings.max_degree is None and curve.best_degree == top > 1:
            message = f"The error is still falling at degree {top}, the highest tried. {raise_it}"
            yield Note("degree_limit", message)
        elif self._untried_terms and validation and validation.r2 < thresholds.HIGH_R2:
            message = f"Degree {top + 1} was not tried, as it has {self._untried_terms:,} terms."
            yield Note("degree_limit", f"{message} {raise_it}")
        if validation is None:
            yield Note(
                "undetermined_degree",
                f"With a fold held out, the rows cannot determine degree {degree}, so it has no "
                "validation score.",
            )
            return
        lowest = self.eligible.lowest_degree
        found = curve.gain(degree, lowest) if degree == self.best_degree else 0
        if curve.terms[lowest] and found >= thresholds.SLIGHT_GAIN:
            yield Note(
                "uncertain_gain",
                f"Degree {lowest} has {show_share(found)} less validation error, but on these "
                "rows that may be chance.",
            )


POLYNOMIAL = Family(
    name=Polynomial.family,
    validate=validate,
    read=lambda field, context: Polynomial.of(read_solution(field, context)),
    has_terms=True,
    is_short=True,
)

"""A polynomial's relatives are its other degrees: from a `Curve` to evidence."""

import math
from dataclasses import dataclass, replace

from fitgauge.errors import counted
from fitgauge.metrics import Scores
from fitgauge.validation.curve import MATERIAL_GAIN, Curve
from fitgauge.verdict.evidence import Evidence, Rival


@dataclass(frozen=True, kw_only=True)
class DegreeSearch:
    """One degree's scores, and the curve that it lies on."""

    curve: Curve | None
    degree: int
    train: Scores
    validation: Scores | None
    test: Scores | None
    # The terms of the next degree up, if the search stopped short of it for their number.
    untried_terms: int | None

    def evidence(self) -> Evidence:
        curve = self.curve
        scores = Evidence(
            name=f"Degree {self.degree}",
            train=self.train,
            validation=self.validation,
            test=self.test,
            own_model=True,
        )
        obstacle = (
            f"With {counted(self.train.rows, 'training row')}, degree {max(self.degree, 1)} has "
            "too many terms to be checked on unseen rows. Bring more rows, or use fewer terms."
        )
        if curve is None or 1 in curve.undetermined:
            return replace(scores, obstacle=obstacle)
        return replace(
            scores,
            relatives=rival_degrees(curve, self.degree),
            compared_with=f"any up to {max(set(curve.degrees) - set(curve.undetermined))}",
            obstacle=None if self.validation else obstacle,
            rounding_mse=curve.rounding_mse,
            unsteady=curve.steady is not curve,
            untried="a higher degree" if self.untried_terms else None,
        )


def rival_degrees(curve: Curve, degree: int) -> tuple[Rival, ...]:
    """The best degree, then the one with the lowest error if it lies on the same side."""
    best, steady = curve.best_degree, curve.steady
    if best == degree or curve.terms[best] == 0:
        return ()
    if degree in curve.undetermined:
        # What cannot be validated is taken to be no better than the last degree that can.
        last = rival_degree(steady, curve.undetermined[0] - 1, best)
        beaten = last.gain >= MATERIAL_GAIN or curve.terms[degree] >= curve.rows
        return (replace(last, simpler=True, own_mse=math.inf, gain=1.0),) if beaten else ()
    lowest = steady.lowest_degree
    others = (best, lowest) if (lowest > degree) == (best > degree) else (best,)
    caveat = "" if steady is curve else ", in all folds but one"
    return tuple(replace(rival_degree(steady, degree, other), caveat=caveat) for other in others)


def rival_degree(curve: Curve, degree: int, other: int) -> Rival:
    noise = max(curve.validation_mse[other], curve.rounding_mse)
    return Rival(
        name=f"degree {other}",
        simpler=other < degree,
        own_mse=curve.validation_mse[degree],
        mse=curve.validation_mse[other],
        gain=curve.gain(degree, other),
        gain_error=curve.gain_error(degree, other),
        absorbed=(curve.train_mse[other] - curve.train_mse[degree]) / noise,
        beyond_noise=not curve.only_noise_gained(degree, other),
    )

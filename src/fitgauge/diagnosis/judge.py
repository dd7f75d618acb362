"""The verdict on one degree: try simpler and more flexible ones before naming an illness."""

import math
from dataclasses import dataclass

from fitgauge.curve import GLARING_GAIN, MATERIAL_GAIN, Curve
from fitgauge.diagnosis.verdict import HIGH_R2, WIDE_GAP, Verdict
from fitgauge.errors import counted
from fitgauge.formatting import show_error, show_r2, show_share
from fitgauge.metrics import Scores

# Below this a gain never matters, however sure it is.
SLIGHT_GAIN = 0.05
# With fewer training rows only a glaring result counts, and with fewer than the second, none.
_FEW_ROWS = 20
_FEWEST_ROWS = 7


@dataclass(frozen=True, kw_only=True)
class Evidence:
    curve: Curve | None
    degree: int
    train: Scores
    validation: Scores | None
    test: Scores | None
    # The terms of the next degree up, if the search stopped short of it for their number.
    untried_terms: int | None


def better_degree(evidence: Evidence) -> int | None:
    """A degree that predicts unseen rows materially better, going by the training rows alone."""
    curve, degree, rows = evidence.curve, evidence.degree, evidence.train.rows
    if curve is None or rows < _FEWEST_ROWS or 1 in curve.undetermined:
        return None
    best, curve = curve.best_degree, curve.steady
    if best == degree or curve.terms[best] == 0:
        return None
    if degree in curve.undetermined:
        # What cannot be validated is taken to be no better than the last degree that can.
        beaten = curve.gain(curve.undetermined[0] - 1, best) >= MATERIAL_GAIN
        return best if beaten or curve.terms[degree] >= curve.rows else None
    lowest = curve.lowest_degree
    rivals = {best, lowest} if (lowest > degree) == (best > degree) else {best}
    material = any(_is_material(curve, degree, rival) for rival in rivals)
    return best if material and curve.gain(degree, best) > SLIGHT_GAIN else None


def _is_material(curve: Curve, degree: int, rival: int) -> bool:
    gain, error = curve.gain(degree, rival), curve.gain_error(degree, rival)
    if gain <= SLIGHT_GAIN:
        return False
    if curve.rows < _FEW_ROWS:
        return gain >= GLARING_GAIN and (
            rival < degree or not curve.only_noise_gained(degree, rival)
        )
    if gain >= GLARING_GAIN or gain >= SLIGHT_GAIN + 3 * error:
        return True
    if rival > degree:
        return gain >= MATERIAL_GAIN or gain >= max(2 * SLIGHT_GAIN, SLIGHT_GAIN + error)
    # Folds overstate an overfit: they have fewer rows, and one far-out row can sink them. So ask
    # too how much noise the extra terms absorbed, which is about what they cost on new rows.
    noise = max(curve.validation_mse[rival], curve.rounding_mse)
    absorbed = (curve.train_mse[rival] - curve.train_mse[degree]) / noise
    if gain >= MATERIAL_GAIN:
        return absorbed >= 0.04 or gain >= 2 * error
    return gain >= 2 * SLIGHT_GAIN and absorbed >= 0.06


def judge(evidence: Evidence, better: int | None) -> Verdict:
    curve, validation = evidence.curve, evidence.validation
    if curve is not None and better is not None:
        return _wrong_degree(curve.steady, evidence, better)
    rows = counted(evidence.train.rows, "training row")
    if curve is None or validation is None or 1 in curve.undetermined:
        return Verdict(
            "inconclusive",
            f"With {rows}, degree {max(evidence.degree, 1)} has too many terms to be checked on "
            "unseen rows. Bring more rows, or use fewer terms.",
        )
    if math.isnan(validation.r2):
        return Verdict(
            "inconclusive",
            "The target does not vary in the rows that were held out to compare degrees, so there "
            "is nothing to judge by. Split the rows another way, or bring more.",
        )
    clear = evidence.train.rows >= _FEWEST_ROWS and validation.r2 >= 0.9
    if evidence.train.rows < _FEW_ROWS and not clear:
        return Verdict(
            "inconclusive",
            f"With only {rows}, the validation R² of {show_r2(validation.r2)} says little. "
            "Bring more rows to tell whether the degree is right.",
        )
    return _right_degree(curve, evidence, validation)


def _wrong_degree(curve: Curve, evidence: Evidence, better: int) -> Verdict:
    degree = evidence.degree
    if evidence.validation is None:
        return Verdict(
            "overfit",
            f"Degree {degree} has so many terms for {evidence.train.rows:,} training rows that it "
            "follows their noise and cannot even be validated. "
            f"Degree {better} has a validation MSE of {show_error(curve.validation_mse[better])}.",
        )
    own, other = (show_error(curve.validation_mse[d], curve.rounding_mse) for d in (degree, better))
    folds = "" if curve is evidence.curve else ", in all folds but one"
    comparison = (
        f"On unseen rows, degree {better} has {show_share(curve.gain(degree, better))} less error "
        f"(validation MSE {other} against {own}{folds})."
    )
    if better > degree:
        return Verdict(
            "underfit", f"Degree {degree} is too simple to follow the data. {comparison}"
        )
    return Verdict(
        "overfit", f"Degree {degree} follows the noise in its training rows. {comparison}"
    )


def _right_degree(curve: Curve, evidence: Evidence, validation: Scores) -> Verdict:
    train, test, degree = evidence.train, evidence.test, evidence.degree
    highest = max(set(curve.degrees) - set(curve.undetermined))
    scores = f"validation R² {show_r2(validation.r2)}"
    if test and not math.isnan(test.r2):
        scores += f", test R² {show_r2(test.r2)}"
    unbeaten = f"Degree {degree} does about as well as any up to {highest}"

    if _unseen_r2(curve, validation, test) >= HIGH_R2:
        summary = f"{unbeaten}, and it predicts unseen rows well ({scores})."
        if test and test.r2 < HIGH_R2 - WIDE_GAP:
            summary += " The test R² is low because those rows are few or vary little."
        elif train.r2 - validation.r2 > WIDE_GAP / 2:
            summary += (
                f" The gap to the training R² of {show_r2(train.r2)} is harmless, since a lower "
                "degree would gain little or nothing."
            )
        return Verdict("good", summary)

    if curve.steady is not curve:
        advice = "One fold's far-out rows cause most of the error: more rows like them would help."
    elif test and test.mse > 2 * validation.mse:
        advice = "The test rows are unlike the training rows, so more rows like them would help."
    elif validation.mse > 1.2 * train.mse and train.r2 > 2 * WIDE_GAP:
        advice = f"More rows would help: the training R² of {show_r2(train.r2)} is well ahead."
    elif evidence.untried_terms:
        advice = "Better features may help, or a higher degree than was tried; more rows would not."
    else:
        advice = "Better features would help; more rows of the same would do little."
    return Verdict("data-limited", f"{unbeaten}, yet much is unexplained ({scores}). {advice}")


def _unseen_r2(curve: Curve, validation: Scores, test: Scores | None) -> float:
    """Folds and test rows pooled, unless the test rows plainly contradict the folds."""
    if test is None or test.mse <= curve.rounding_mse:
        return validation.r2
    # A few test rows may have little spread of their own, so judge them by the folds' spread.
    ratio = test.mse / max(validation.mse, curve.rounding_mse)
    by_folds, few = 1 - (1 - validation.r2) * ratio, test.rows < 10 or math.isnan(test.r2)
    if ratio > (5 if few else 2) and (by_folds if few else test.r2) < HIGH_R2 - WIDE_GAP:
        return by_folds if few else test.r2
    share = test.rows / (validation.rows + test.rows)
    pooled = (1 - share) * validation.r2 + share * (by_folds if few else max(by_folds, test.r2))
    return min(pooled, validation.r2 + WIDE_GAP / 2)

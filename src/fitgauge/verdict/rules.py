"""The verdict, as a pure function of the evidence: no illness is named until a remedy has won."""

import math

from fitgauge.errors import counted
from fitgauge.formatting import show_error, show_r2, show_share
from fitgauge.metrics import Scores
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.thresholds import (
    EVIDENT_R2,
    FEW_ROWS,
    FEWEST_ROWS,
    GLARING_GAIN,
    HIGH_R2,
    MATERIAL_GAIN,
    SLIGHT_GAIN,
    WIDE_GAP,
)
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.kinds import Verdict, diagnose_scores


def judge(evidence: Evidence) -> Verdict:
    if rival := winner(evidence):
        return _beaten(evidence, rival)
    if evidence.obstacle:
        return Verdict("inconclusive", evidence.obstacle)
    unseen = evidence.validation or evidence.test
    if unseen is None or math.isnan(unseen.r2):
        return Verdict(
            "inconclusive",
            "The target does not vary in the rows that were held out, so there is nothing to "
            "judge by. Split the rows another way, or bring more.",
        )
    rows = evidence.train.rows
    if rows < FEW_ROWS and not (rows >= FEWEST_ROWS and unseen.r2 >= EVIDENT_R2):
        return Verdict(
            "inconclusive",
            f"With only {counted(rows, 'training row')}, an R² of {show_r2(unseen.r2)} on unseen "
            "rows says little. Bring more rows to tell whether the model is right.",
        )
    if evidence.compared_with is None:
        return _by_signs(evidence, unseen)
    if evidence.relatives and _is_in_doubt(evidence, evidence.relatives[0]):
        return Verdict("inconclusive", evidence.may_be_chance(evidence.relatives[0]))
    return _unbeaten(evidence, unseen)


def winner(evidence: Evidence) -> Comparison | None:
    """The rival that predicts unseen rows materially better. The model's own family goes first."""
    relatives, reference = evidence.relatives, evidence.reference
    if evidence.train.rows < FEWEST_ROWS:
        return None
    if any(_is_material(evidence, r) for r in relatives) and relatives[0].gain > SLIGHT_GAIN:
        return relatives[0]
    if not (reference and is_clear(reference) and evidence.train.rows >= FEW_ROWS):
        return None
    if evidence.nonparametric:
        # No family is more flexible than such a model's, so a better one is only worth a note:
        # unless the model does poorly even on its own rows, and the data would get the blame.
        is_poor = evidence.validation is not None and evidence.validation.r2 < HIGH_R2
        starved = is_poor and evidence.train.mse > reference.mse
        return reference if starved and reference.gain >= GLARING_GAIN else None
    return reference


def is_clear(rival: Comparison) -> bool:
    return rival.gain >= max(MATERIAL_GAIN, SLIGHT_GAIN + 2 * rival.gain_error)


def _is_material(evidence: Evidence, rival: Comparison) -> bool:
    gain = rival.gain
    if gain <= SLIGHT_GAIN:
        return False
    if evidence.train.rows < FEW_ROWS:
        is_closer = rival.rival.train_mse < 0.25 * evidence.train.mse
        return gain >= GLARING_GAIN and (rival.simpler or is_closer)
    return gain >= _needed(evidence, rival)


def _needed(evidence: Evidence, rival: Comparison) -> float:
    """The more the textbook signs disagree with a gain, the surer it must be.

    A model that overfits is far closer to its training rows than to others; one that underfits is
    not. And a rival whose training error is much the same is a near twin, which wins by luck.
    """
    closeness = min(evidence.train.mse / rival.own_mse, 1)
    against, error = closeness if rival.simpler else 1 - closeness, min(rival.gain_error, 1)
    absorbed = abs(rival.rival.train_mse - evidence.train.mse) / max(
        rival.mse, evidence.rounding_mse
    )
    errors = max(5 * against - min(absorbed, 1), 0)
    return min(2 * SLIGHT_GAIN + errors * error, MATERIAL_GAIN + 2 * error, GLARING_GAIN)


def _is_in_doubt(evidence: Evidence, rival: Comparison) -> bool:
    """Whether a gain that fell short may yet be material."""
    if rival.gain <= 0:
        return False
    return rival.gain + 2 * rival.gain_error >= max(_needed(evidence, rival), MATERIAL_GAIN)


def _by_signs(evidence: Evidence, test: Scores) -> Verdict:
    """Where nothing could be tried: the rule of thumb, tempered by what the rows do show."""
    train = evidence.train
    if not (math.isfinite(train.r2) and math.isfinite(test.r2)):
        return Verdict("inconclusive", "R² cannot be worked out on both sides. Check the values.")
    verdict = diagnose_scores(train.r2, test.r2)
    scores = f"R² is {show_r2(train.r2)} in training and {show_r2(test.r2)} on the test rows"
    # A fault that the test rows alone suggest is not proven if their score is this unsure.
    by_test_rows = verdict.kind == "overfit" or (verdict.kind == "underfit" and train.r2 >= HIGH_R2)
    if by_test_rows and (test.r2_interval is None or test.r2_interval[1] >= train.r2):
        return Verdict(
            "inconclusive",
            f"{scores}, but with only {counted(test.rows, 'test row')} the difference may be "
            "chance. Bring more test rows.",
        )
    if verdict.kind == "overfit" and evidence.cautious and test.r2 >= HIGH_R2:
        return Verdict(
            "good",
            f"{scores}. The gap looks harmless: learned noise would make the test predictions "
            "stray too far from their mean, and they stray too little, as a forest's do.",
        )
    return verdict


def _beaten(evidence: Evidence, rival: Comparison) -> Verdict:
    own, other = (show_error(mse, evidence.rounding_mse) for mse in (rival.own_mse, rival.mse))
    name = evidence.rival_name(rival)
    if rival.own_mse == math.inf:
        return Verdict(
            "overfit",
            f"{evidence.name} has so many terms for {evidence.train.rows:,} training rows that it "
            f"follows their noise and cannot even be validated. With {name} the validation "
            f"MSE is {other}.",
        )
    side, scores = (
        ("validation", evidence.validation) if evidence.validation else ("test", evidence.test)
    )
    caveat = f", on {rival.rows:,} of the rows" if scores and rival.rows < scores.rows else ""
    comparison = (
        f"On unseen rows, {name} has {show_share(rival.gain)} less error "
        f"({side} MSE {other} against {own}{caveat})."
    )
    if rival.simpler:
        return Verdict(
            "overfit", f"{evidence.name} follows the noise in its training rows. {comparison}"
        )
    fault = "is too simple to follow"
    if rival is evidence.reference:
        fault = "misses part of the pattern in"
    return Verdict("underfit", f"{evidence.name} {fault} the data. {comparison}")


def _unbeaten(evidence: Evidence, unseen: Scores) -> Verdict:
    train, test = evidence.train, evidence.test
    named = (("validation", evidence.validation), ("test", test))
    scores = ", ".join(f"{name} R² {show_r2(s.r2)}" for name, s in named if s and s.r2 <= 1)
    unbeaten = f"{evidence.name} does about as well as {evidence.compared_with}"
    if _unseen_r2(unseen, test, evidence.rounding_mse) < HIGH_R2:
        advice = _what_would_help(evidence, unseen)
        return Verdict("data-limited", f"{unbeaten}, yet much is unexplained ({scores}). {advice}")
    summary = f"{unbeaten}, and it predicts unseen rows well ({scores})."
    if test and test.r2 < HIGH_R2 - WIDE_GAP:
        summary += " The test R² is low because those rows are few or vary little."
    elif train.r2 - unseen.r2 > WIDE_GAP / 2:
        summary += (
            f" The gap to the training R² of {show_r2(train.r2)} is harmless, since a simpler "
            "model would gain little or nothing."
        )
    return Verdict("good", summary)


def _what_would_help(evidence: Evidence, unseen: Scores) -> str:
    train, test = evidence.train, evidence.test
    if (other := evidence.reference) and is_clear(other):
        gain = show_share(other.gain)
        return f"Another family would help: {other.rival.full_name} has {gain} less error."
    if test and test.mse > 2 * unseen.mse:
        return "The test rows are unlike the training rows, so more rows like them would help."
    # More rows can only close the gap, and with no signal there is nothing for them to find.
    has_room = unseen.mse > 1.1 * train.mse and train.r2 > 2 * WIDE_GAP
    step = evidence.learning_curve and evidence.learning_curve.last_doubling()
    if step and has_room and step.gain >= SLIGHT_GAIN:
        return (
            f"More rows would help: going from {step.fewer:,} to {step.more:,} cut the error by "
            f"{show_share(step.gain)}."
        )
    if not step and has_room and unseen.mse > 1.2 * train.mse:
        return f"More rows would help: the training R² of {show_r2(train.r2)} is well ahead."
    if evidence.untried:
        return (
            f"Better features may help, or {evidence.untried} than was tried; more rows would not."
        )
    return "Better features would help; more rows of the same would do little."


def _unseen_r2(validation: Scores, test: Scores | None, rounding_mse: float) -> float:
    """Folds and test rows pooled, unless the test rows plainly contradict the folds."""
    if test is None or test.mse <= rounding_mse:
        return validation.r2
    # A few test rows may have little spread of their own, so judge them by the folds' spread.
    ratio = test.mse / max(validation.mse, rounding_mse, math.ulp(0.0))
    by_folds, few = 1 - (1 - validation.r2) * ratio, test.rows < 10 or math.isnan(test.r2)
    if ratio > (5 if few else 2) and (by_folds if few else test.r2) < HIGH_R2 - WIDE_GAP:
        return by_folds if few else test.r2
    share = test.rows / (validation.rows + test.rows)
    pooled = (1 - share) * validation.r2 + share * (by_folds if few else max(by_folds, test.r2))
    return min(pooled, validation.r2 + WIDE_GAP / 2)

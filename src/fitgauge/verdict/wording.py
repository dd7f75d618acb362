"""A verdict's summary. Each sentence gives the figures that it rests on, in a level tone."""

import math

from fitgauge.errors import counted
from fitgauge.formatting import show_error, show_r2, show_share
from fitgauge.metrics import Scores
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.thresholds import (
    ADVICE_R2,
    ADVICE_ROWS,
    GLARING_GAIN,
    HIGH_R2,
    LIKELY_GAIN,
    MATERIAL_GAIN,
    SLIGHT_GAIN,
    WIDE_GAP,
)
from fitgauge.verdict.evidence import Evidence

NOTHING_VARIES = (
    "The target does not vary in the rows that were held out, so there is nothing to judge by. "
    "Split the rows another way, or bring more."
)
# These follow `both_sides`, where no other model could be tried.
_ADD_FEATURES = "Add the model's feature columns, or use fitgauge.diagnose."
MAY_BE_NOISE = (
    "The model may be too simple, or the rest may be noise, and its predictions cannot tell which. "
    f"{_ADD_FEATURES}"
)
GAP_MAY_BE_HARMLESS = (
    "A tuned model may have such a gap too, and the predictions show no sure sign of learned "
    f"noise. {_ADD_FEATURES}"
)
GAP_IS_HARMLESS = (
    "The gap looks harmless: learned noise would make the test predictions stray too far from "
    "their mean, and they stray too little, as a forest's do."
)


def both_sides(train: Scores, test: Scores) -> str:
    return f"R² is {show_r2(train.r2)} in training and {show_r2(test.r2)} on the test rows"


def gap_may_be_chance(train: Scores, test: Scores) -> str:
    return (
        f"{both_sides(train, test)}, but with only {counted(test.rows, 'test row')} the "
        "difference may be chance. Bring more test rows."
    )


def gain_of(found: Comparison) -> str:
    return f"On unseen rows, {found.rival.full_name} has {show_share(found.gain)} less error"


def beaten(evidence: Evidence, better: Comparison, is_useless: bool) -> str:
    own, other = (show_error(mse, evidence.rounding_mse) for mse in (better.own_mse, better.mse))
    if better.loss != SQUARED:
        own, other = map(show_error, better.losses)
    name = better.rival.name if better is evidence.relative else better.rival.full_name
    if better.own_mse == math.inf:
        return (
            f"{evidence.name} has so many terms for {evidence.train.rows:,} training rows that it "
            f"follows their noise and cannot even be validated. With {name} the validation MSE is "
            f"{other}."
        )
    side = "validation" if evidence.validation else "test"
    scores = evidence.validation or evidence.test
    caveat = f", on {better.rows:,} of the rows" if scores and better.rows < scores.rows else ""
    if better.repeats > 1:
        caveat += f", in the middle one of {better.repeats} sets of folds"
    fault = "is too simple to follow the data"
    if better.simpler:
        fault = "follows the noise in its training rows"
    elif evidence.lags and better is not evidence.relative:
        fault = "cannot follow a trend beyond its training rows"
    elif better is not evidence.relative:
        fault = "misses part of the pattern in the data"
    if is_useless and (constant := evidence.constant):
        than = "worse than" if constant.is_sure or constant.gain > SLIGHT_GAIN else "no better than"
        fault = f"{f'{fault}, and ' * better.simpler}does {than} {constant.rival.name}"
    if better.gain < 0.005 and evidence.has_signal:
        return f"{evidence.name} {fault}, though in the training rows {name} surely finds signal."
    return (
        f"{evidence.name} {fault}. On unseen rows, {name} has {show_share(better.gain)} less error "
        f"({side} {better.loss.name} {other} against {own}{caveat})."
    )


def may_be_chance(comparison: Comparison) -> str:
    return (
        f"{gain_of(comparison)}, but they are too few to tell whether the true gain is nothing or "
        "a lot. Bring more rows."
    )


def may_be_family(reference: Comparison) -> str:
    return (
        f"{gain_of(reference)}, but the predictions cannot tell whether that comes of the model's "
        "settings, its family or chance. Trying its relatives, with fitgauge.diagnose, can."
    )


def too_few_rows(evidence: Evidence, unseen: Scores) -> str:
    side = "validation" if evidence.validation else "test"
    return (
        f"With only {counted(evidence.train.rows, 'training row')}, a {side} R² of "
        f"{show_r2(unseen.r2)} cannot tell whether the model has the right shape. More rows would."
    )


def contradiction(validation: Scores, test: Scores) -> str:
    return (
        f"The folds and the test disagree: R² is {show_r2(validation.r2)} in validation and "
        f"{show_r2(test.r2)} in the test, with an RMSE of {show_error(validation.rmse)} and "
        f"{show_error(test.rmse)}. Some rows are unlike the rest, and no score holds for all."
    )


def unbeaten(evidence: Evidence, unseen: Scores, r2: float) -> str:
    """`r2` is that of the folds and the test rows together."""
    standing = "is as good a choice as" if evidence.is_outscored else "does about as well as"
    opening = f"{evidence.name} {standing} {evidence.compared_with}"
    if evidence.stand_in and evidence.reference and evidence.reference.gain >= MATERIAL_GAIN:
        opening = f"{evidence.name} shows no sign of learned noise or of being too simple"
    if evidence.loss != SQUARED and (constant := evidence.constant):
        own, flat = map(show_error, constant.losses)
        figures = f"{evidence.loss.name} is {own}, against {flat} for {constant.rival.name}"
        return f"{opening}. On unseen rows its {figures}."
    train, test = evidence.train, evidence.test
    named = (("validation", evidence.validation), ("test", test))
    scores = ", ".join(f"{name} R² {show_r2(s.r2)}" for name, s in named if s and s.r2 <= 1)
    # A share just short of the convention must not be rounded up to it.
    share = show_share(r2 if r2 >= HIGH_R2 else min(r2, HIGH_R2 - 0.01)) if r2 >= 0.01 else "none"
    sentences = [f"{opening}, and explains {share} of the variation in unseen rows ({scores})."]
    if test and test.r2 < r2 - 2 * WIDE_GAP and test.mse < unseen.mse / (1 - GLARING_GAIN):
        sentences.append(
            f"The test R² is lower as those rows vary little: their RMSE is "
            f"{show_error(test.rmse)}, against {show_error(unseen.rmse)} in validation."
        )
    if r2 < ADVICE_R2 and (advice := _what_would_help(evidence, unseen)):
        sentences.append(advice)
    elif r2 > 0 and train.r2 - unseen.r2 > WIDE_GAP / 2:
        sentences.append(
            f"The gap to the training R² of {show_r2(train.r2)} is harmless, since a simpler model "
            "would gain little or nothing."
        )
    return " ".join(sentences)


def _what_would_help(evidence: Evidence, unseen: Scores) -> str | None:
    train, other = evidence.train, evidence.reference
    if other and other.is_clear:
        gain = show_share(other.gain)
        return f"Another family would help: {other.rival.full_name} has {gain} less error."
    # More rows can only close the gap, and with no signal there is nothing for them to find.
    has_gap = train.mse < (1 - LIKELY_GAIN) * unseen.mse
    step = evidence.learning_curve and evidence.learning_curve.last_doubling()
    if step and has_gap and train.r2 > 2 * WIDE_GAP and step.gain >= SLIGHT_GAIN:
        return (
            f"More rows would help: going from {step.fewer:,} to {step.more:,} cut the error by "
            f"{show_share(step.gain)}."
        )
    is_flat = not has_gap or (step and abs(step.gain) < SLIGHT_GAIN)
    if is_flat and train.rows >= ADVICE_ROWS:
        untried = f", or {evidence.untried} than was tried" if evidence.untried else ""
        why = "doubling them changed little" if has_gap else "it errs about as much on those it has"
        return f"Better features may help{untried}. More rows would not, as {why}."
    return None

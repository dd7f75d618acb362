"""The one rulebook, a pure function of the evidence: no illness is named until a remedy has won."""

import math

from fitgauge.metrics import Scores
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.thresholds import (
    ABSORBED_NOISE,
    ERRORS_AGAINST_SIGNS,
    EVIDENT_R2,
    FEW_ROWS,
    GLARING_GAIN,
    HANDFUL_OF_ROWS,
    HIGH_R2,
    LIKELY_GAIN,
    MATERIAL_GAIN,
    SLIGHT_GAIN,
    WIDE_GAP,
)
from fitgauge.verdict import wording
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.kinds import Verdict, VerdictKind, diagnose_scores


def judge(evidence: Evidence) -> Verdict:
    if better := winner(evidence):
        return Verdict(
            "overfit" if better.simpler else "underfit", wording.beaten(evidence, better)
        )
    if evidence.obstacle:
        return Verdict("inconclusive", evidence.obstacle)
    unseen = evidence.validation or evidence.test
    if unseen is None or math.isnan(unseen.r2):
        return Verdict("inconclusive", wording.NOTHING_VARIES)
    if unseen.r2 < _evident_r2(evidence.train.rows):
        return Verdict("inconclusive", wording.too_few_rows(evidence, unseen))
    if evidence.compared_with is None:
        return _by_signs(evidence, unseen)
    if evidence.relative and _is_in_doubt(evidence, evidence.relative):
        return Verdict("inconclusive", evidence.may_be_chance(evidence.relative))
    if evidence.test and _contradicts(evidence.test, unseen, evidence.rounding_mse):
        return Verdict("inconclusive", wording.contradiction(unseen, evidence.test))
    r2 = _pooled_r2(unseen, evidence.test, evidence.rounding_mse)
    kind: VerdictKind = "good" if r2 >= HIGH_R2 else "data-limited"
    return Verdict(kind, wording.unbeaten(evidence, unseen, r2))


def winner(evidence: Evidence) -> Comparison | None:
    """The rival that predicts unseen rows materially better. The model's own family goes first."""
    relative, reference = evidence.relative, evidence.reference
    if relative and _is_material(evidence, relative):
        return relative
    if not (reference and reference.is_clear and evidence.train.rows >= FEW_ROWS):
        return None
    if evidence.nonparametric:
        # No family is more flexible than such a model's, so a better one is only worth a note:
        # unless the model does poorly even on its own rows, and the data would get the blame.
        is_starved = evidence.train.r2 < HIGH_R2 and reference.gain >= GLARING_GAIN
        return reference if is_starved else None
    return reference


def _is_material(evidence: Evidence, relative: Comparison) -> bool:
    rows, gain = evidence.train.rows, relative.gain
    if rows < FEW_ROWS:
        # Only a glaring gain counts, and for a more flexible relative on the training rows too.
        needed = max(GLARING_GAIN, _evident_r2(rows) if rows < HANDFUL_OF_ROWS else 0)
        closer = 1 - relative.rival.train_mse / max(evidence.train.mse, math.ulp(0.0))
        return gain >= needed and (relative.simpler or closer >= needed)
    if gain > SLIGHT_GAIN and _absorbed_noise(evidence, relative) > ABSORBED_NOISE:
        return True
    return gain >= _needed_gain(evidence, relative)


def _absorbed_noise(evidence: Evidence, relative: Comparison) -> float:
    """What a linear model's spare terms fitted, which is about what they cost on new rows."""
    if not (evidence.linear and relative.simpler):
        return 0.0
    return (relative.rival.train_mse - evidence.train.mse) / max(relative.mse, math.ulp(0.0))


def _needed_gain(evidence: Evidence, relative: Comparison) -> float:
    """The more the textbook signs disagree with a gain, the surer it must be.

    A model that overfits is far closer to its training rows than to others. One that underfits is
    not.
    """
    closeness = min(evidence.train.mse / max(relative.own_mse, math.ulp(0.0)), 1)
    against, error = closeness if relative.simpler else 1 - closeness, min(relative.gain_error, 1)
    by_signs = LIKELY_GAIN + ERRORS_AGAINST_SIGNS * against * error
    return min(by_signs, MATERIAL_GAIN + error, GLARING_GAIN)


def _is_in_doubt(evidence: Evidence, relative: Comparison) -> bool:
    """Whether a gain that fell short may yet be material."""
    if evidence.train.rows < FEW_ROWS:
        return relative.gain >= GLARING_GAIN
    if relative.gain <= 0 or (evidence.linear and relative.simpler):
        return False
    most = relative.gain + 2 * relative.gain_error
    return most >= max(_needed_gain(evidence, relative), MATERIAL_GAIN)


def _evident_r2(rows: int) -> float:
    """The R² below which these rows are too few to vouch for a model."""
    return next((r2 for fewer, r2 in EVIDENT_R2 if rows < fewer), -math.inf)


def _by_signs(evidence: Evidence, test: Scores) -> Verdict:
    """Where nothing could be tried: the rule of thumb, tempered by what the rows do show."""
    train = evidence.train
    if not (math.isfinite(train.r2) and math.isfinite(test.r2)):
        return Verdict("inconclusive", "R² cannot be worked out on both sides. Check the values.")
    verdict = diagnose_scores(train.r2, test.r2)
    # A fault that the test rows alone suggest is not proven if their score is this unsure.
    by_test_rows = verdict.kind == "overfit" or (verdict.kind == "underfit" and train.r2 >= HIGH_R2)
    if by_test_rows and (test.r2_interval is None or test.r2_interval[1] >= train.r2):
        return Verdict("inconclusive", wording.gap_may_be_chance(train, test))
    if verdict.kind == "overfit" and evidence.cautious and test.r2 >= HIGH_R2:
        return Verdict("good", wording.gap_is_harmless(train, test))
    return verdict


def _test_r2(validation: Scores, test: Scores, rounding_mse: float) -> float:
    """Test rows may have little spread of their own, so they may be judged by the folds' spread."""
    by_folds = 1 - (1 - validation.r2) * test.mse / max(validation.mse, rounding_mse, math.ulp(0.0))
    return by_folds if math.isnan(test.r2) else max(by_folds, test.r2)


def _contradicts(test: Scores, validation: Scores, rounding_mse: float) -> bool:
    """Whether the folds call the model good, and the test rows plainly do not."""
    is_far_worse = (1 - GLARING_GAIN) * test.mse > max(validation.mse, rounding_mse)
    is_low = _test_r2(validation, test, rounding_mse) < HIGH_R2 - WIDE_GAP
    return validation.r2 >= HIGH_R2 and is_far_worse and is_low


def _pooled_r2(validation: Scores, test: Scores | None, rounding_mse: float) -> float:
    if test is None or test.mse <= rounding_mse:
        return validation.r2
    share = test.rows / (validation.rows + test.rows)
    return (1 - share) * validation.r2 + share * _test_r2(validation, test, rounding_mse)

"""The one rulebook, a pure function of the evidence: no illness is named until a remedy has won."""

import math
from dataclasses import replace

from fitgauge.metrics import Scores
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.thresholds import (
    ABSORBED_NOISE,
    ERRORS_AGAINST_SIGNS,
    ERRORS_OF_DOUBT,
    EVIDENT_GAP,
    EVIDENT_R2,
    FEW_ROWS,
    GLARING_GAIN,
    HANDFUL_OF_ROWS,
    HIGH_R2,
    LEAST_GAIN,
    LIKELY_GAIN,
    MATERIAL_GAIN,
    MEMORISED,
    SLIGHT_GAIN,
    STRAYS_BESIDE_REFERENCE,
    STRAYS_SURELY,
    STRAYS_WILDLY,
    WIDE_GAP,
)
from fitgauge.verdict import wording
from fitgauge.verdict.evidence import Evidence, StandIn
from fitgauge.verdict.kinds import Verdict, VerdictKind, diagnose_scores


def judge(evidence: Evidence) -> Verdict:
    if better := winner(evidence):
        return Verdict(
            "overfit" if better.simpler else "underfit",
            wording.beaten(evidence, better, _is_useless(evidence)),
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
        return Verdict("inconclusive", wording.may_be_chance(evidence.relative))
    if evidence.constant and evidence.constant.gain >= MATERIAL_GAIN:
        return Verdict("inconclusive", wording.may_be_chance(evidence.constant))
    if evidence.stand_in and evidence.reference and _is_open(evidence, evidence.reference):
        return Verdict("inconclusive", wording.may_be_family(evidence.reference))
    if evidence.test and _contradicts(evidence.test, unseen, evidence.rounding_mse):
        return Verdict("inconclusive", wording.contradiction(unseen, evidence.test))
    r2 = _pooled_r2(unseen, evidence.test, evidence.rounding_mse)
    if evidence.loss != SQUARED and (constant := evidence.constant):
        # Some losses grow with the error and not with its square.
        power = 2 if evidence.loss.kind in ("absolute", "quantile") else 1
        r2 = 1 - max(1 - constant.gain, 1e-9) ** -power
    kind: VerdictKind = "good" if r2 >= HIGH_R2 else "data-limited"
    return Verdict(kind, wording.unbeaten(evidence, unseen, r2))


def winner(evidence: Evidence) -> Comparison | None:
    """The rival that predicts unseen rows materially better.

    A relative is the easier remedy, so another family must be materially better than that too.
    """
    relative, other = evidence.relative, _better_family(evidence)
    if relative and _is_material(evidence, relative):
        return other if other and other.mse < (1 - MATERIAL_GAIN) * relative.mse else relative
    if other or not (evidence.constant and _is_useless(evidence)):
        return other
    # Any rival will do that wins back half of what the constant gains, or else the constant.
    rivals, least = [evidence.reference], -math.inf
    if _beats_model(evidence.constant):
        rivals, least = [relative, evidence.reference], evidence.constant.gain / 2
    better = next((rival for rival in rivals if rival and rival.gain > least), evidence.constant)
    return better if better is relative else replace(better, simpler=evidence.train.r2 > WIDE_GAP)


def _better_family(evidence: Evidence) -> Comparison | None:
    reference = evidence.reference
    if reference is None or evidence.train.rows < FEW_ROWS:
        return None
    if evidence.stand_in:
        return _as_relative(evidence, reference, evidence.stand_in)
    # Within its rows' range no family is more flexible than a nonparametric one, so a better one is
    # only worth a note: unless the model does poorly even on its own rows, and the data would get
    # the blame.
    is_starved = evidence.train.r2 < HIGH_R2 and reference.gain >= GLARING_GAIN
    may_be_limited = not evidence.nonparametric or evidence.lags or is_starved
    return reference if reference.is_clear and may_be_limited else None


def _as_relative(evidence: Evidence, reference: Comparison, stand_in: StandIn) -> Comparison | None:
    """The reference, if the model's training error shows that a relative would gain too.

    A gain alone does not: the best tree is far behind a smooth curve.
    """
    own, unseen = evidence.train.mse, reference.own_mse
    is_close = own < MEMORISED * stand_in.reference_mse
    has_learned_noise = (is_close and evidence.overreach > STRAYS_BESIDE_REFERENCE) or (
        evidence.overreach > STRAYS_WILDLY and own < (1 - MATERIAL_GAIN) * unseen
    )
    if has_learned_noise and reference.gain >= MATERIAL_GAIN:
        return replace(reference, simpler=True)
    # Even on its own rows it trails the reference, and either plain neighbours or a clear gain
    # with no gap at all say that its family is not the cause.
    trails = stand_in.reference_mse <= (1 - MATERIAL_GAIN) * own and reference.gain > SLIGHT_GAIN
    is_coarse = own > stand_in.neighbours_mse and evidence.loss == SQUARED
    is_rigid = reference.is_clear and own > (1 - LIKELY_GAIN) * unseen
    return reference if trails and (is_coarse or is_rigid) else None


def _is_open(evidence: Evidence, reference: Comparison) -> bool:
    """Whether a stand-in may gain materially, and nothing vouches for the model."""
    assert evidence.stand_in
    if reference.gain <= 0 or reference.gain + reference.gain_error < MATERIAL_GAIN:
        return False
    if evidence.stand_in.reference_mse <= (1 - MATERIAL_GAIN) * evidence.train.mse:
        return True
    beats_neighbours = reference.own_mse < (1 - MATERIAL_GAIN) * evidence.stand_in.neighbours_mse
    return not (beats_neighbours or evidence.overreach < -STRAYS_SURELY)


def _beats_model(constant: Comparison) -> bool:
    return constant.is_sure or constant.gain >= GLARING_GAIN


def _is_useless(evidence: Evidence) -> bool:
    """Whether it is surely worse than a constant, or no better where there is surely signal."""
    constant, reference = evidence.constant, evidence.reference
    if constant is None or constant.gain < _evident_r2(evidence.train.rows):
        return False
    # On the folds, any model with a few terms loses a little to the mean of pure noise.
    if _beats_model(constant) and constant.gain > (SLIGHT_GAIN if evidence.validation else 0):
        return True
    if not (reference and evidence.has_signal):
        return False
    is_no_better = constant.gain > -min(2 * constant.gain_error, LEAST_GAIN) - 1e-9
    return is_no_better and (evidence.train.r2 < LEAST_GAIN or reference.is_sure)


def _is_material(evidence: Evidence, relative: Comparison) -> bool:
    rows, gain = evidence.train.rows, relative.gain
    if rows < FEW_ROWS:
        # Only a glaring gain counts, and for a more flexible relative on the training rows too.
        needed = max(GLARING_GAIN, _evident_r2(rows) if rows < HANDFUL_OF_ROWS else 0)
        closer = 1 - relative.rival.train_mse / max(evidence.train.mse, math.ulp(0.0))
        return gain >= needed and (relative.simpler or closer >= needed)
    if gain > SLIGHT_GAIN and _absorbed_noise(evidence, relative) > ABSORBED_NOISE:
        return True
    unseen = evidence.validation or evidence.test
    is_gap_wide = unseen and evidence.train.r2 - unseen.r2 > EVIDENT_GAP
    if gain > SLIGHT_GAIN and relative.simpler and relative.is_sure and is_gap_wide:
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
    most = relative.gain + ERRORS_OF_DOUBT * relative.gain_error
    return most >= max(_needed_gain(evidence, relative), MATERIAL_GAIN)


def _evident_r2(rows: int) -> float:
    """The R² below which these rows are too few to vouch for a model."""
    return next((r2 for fewer, r2 in EVIDENT_R2 if rows < fewer), -math.inf)


def _by_signs(evidence: Evidence, test: Scores) -> Verdict:
    """Where nothing could be tried: the rule of thumb, tempered by what the rows do show."""
    train = evidence.train
    if not (math.isfinite(train.r2) and math.isfinite(test.r2)):
        return Verdict("inconclusive", "R² cannot be worked out on both sides. Check the values.")
    verdict, scores = diagnose_scores(train.r2, test.r2), wording.both_sides(train, test)
    if verdict.kind == "underfit":
        return Verdict("inconclusive", f"{scores}. {wording.MAY_BE_NOISE}")
    if verdict.kind != "overfit":
        return verdict
    if test.r2_interval is None or test.r2_interval[1] >= train.r2:
        return Verdict("inconclusive", wording.gap_may_be_chance(train, test))
    # The square of this correlation is the gain from pulling the predictions in.
    strays = evidence.overreach > max(STRAYS_SURELY, math.sqrt(LEAST_GAIN * test.rows))
    if strays and train.mse < MEMORISED * test.mse:
        return verdict
    if evidence.overreach < -STRAYS_SURELY and test.r2 >= HIGH_R2:
        return Verdict("good", f"{scores}. {wording.GAP_IS_HARMLESS}")
    return Verdict("inconclusive", f"{scores}. {wording.GAP_MAY_BE_HARMLESS}")


def _test_r2(validation: Scores, test: Scores, rounding_mse: float) -> float:
    """Test rows may have little spread of their own, so they may be judged by the folds' spread."""
    by_folds = 1 - (1 - validation.r2) * test.mse / max(validation.mse, rounding_mse, math.ulp(0.0))
    return by_folds if math.isnan(test.r2) else max(by_folds, test.r2)


def _contradicts(test: Scores, validation: Scores, rounding_mse: float) -> bool:
    """Whether the test plainly belies the folds.

    Few test rows may be hard ones, so they count only against a model that the folds call good.
    """
    is_far_worse = (1 - GLARING_GAIN) * test.mse > max(validation.mse, rounding_mse)
    is_low = _test_r2(validation, test, rounding_mse) < min(validation.r2, HIGH_R2) - WIDE_GAP
    return is_far_worse and is_low and (validation.r2 >= HIGH_R2 or test.rows >= validation.rows)


def _pooled_r2(validation: Scores, test: Scores | None, rounding_mse: float) -> float:
    if test is None or test.mse <= rounding_mse:
        return validation.r2
    share = test.rows / (validation.rows + test.rows)
    return (1 - share) * validation.r2 + share * _test_r2(validation, test, rounding_mse)

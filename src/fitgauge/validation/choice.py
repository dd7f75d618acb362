"""The choice among families. The shorter go first, and a longer one must surely gain."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from fitgauge.formatting import show_share
from fitgauge.notes import Note
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.comparison import Comparison, compare, gain
from fitgauge.validation.noise import growing_noise
from fitgauge.validation.parsimony import candidate_cost, sure_gain
from fitgauge.validation.training import TrainingSet

# A longer table is narrowed down on a trial sample, so that its passes are spent on the winner.
_LONG_TABLE, _TRIAL_ROWS = 1 << 17, 1 << 15


def choose(
    training: TrainingSet, families: Sequence[Family], watches_noise: bool = False
) -> SearchResult | None:
    """None if no family has anything to offer. See `SearchResult.noise` for `watches_noise`."""
    is_long = training.data.stats.train.target.rows > _LONG_TABLE
    if is_long and training.data.split.folds and not training.data.split.leave_one_out:
        sample = training.with_inputs_kept(limit=_TRIAL_ROWS)
        trial, lead = _contest(sample, families, watches_noise)
        if trial is None or trial.noise:
            return trial
        full = _completed(trial, training)
        if not _lead_is_lost(trial.own, full.own, lead):
            return full
    winner, _ = _contest(training, families, watches_noise)
    return winner if winner is None or winner.noise else _completed(winner, training)


def displaces(leader: Candidate, comparison: Comparison, training: TrainingSet) -> bool:
    """A margin of 0 or less says that the leader is the riskier model, with no claim to a tie."""
    if comparison.rival.is_safer:
        return comparison.gain > -thresholds.MATERIAL_GAIN
    rival, doubt = comparison.rival, min(comparison.gain_error, thresholds.MATERIAL_GAIN)
    if training.has_few_features and leader.is_short != rival.is_short:
        if leader.is_short:
            return comparison.gain > sure_gain(leader, doubt, training)
        if not displaces(rival, compare(rival, leader, training), training):
            return True
    if rival.is_short:
        old = candidate_cost(leader, comparison.own_mse, training)
        return candidate_cost(rival, comparison.mse, training) < old
    return comparison.gain > max(leader.margin, doubt if leader.margin > 0 else -math.inf)


def _contest(
    training: TrainingSet, families: Sequence[Family], watches_noise: bool
) -> tuple[SearchResult | None, float | None]:
    """The winner, with a note on why, and its gain over the leader that it displaced, if any."""
    winner: SearchResult | None = None
    lead, story, results = None, "", list[SearchResult]()
    noise_of = cache(lambda own: growing_noise(own, training) if watches_noise else None)
    for family in families:
        # Long models are slow to search, and would only be searched again with weights.
        if winner and not family.is_short and noise_of(winner.own):
            break
        result = family.validate(training, winner.own if winner else None)
        results += [result] if result and family.is_short else []
        if winner is None or result is None or result.own.validation is None:
            winner = winner or result
            continue
        comparison = compare(winner.own, result.own, training)
        if displaces(winner.own, comparison, training):
            story = _why_it_won(comparison, winner.own)
            winner, lead = result, comparison.gain
        else:
            story += f"{';' if story else ':'} {result.own.full_name} {_why_it_lost(comparison)}"
    if winner is None:
        return None, None
    if winner in results:
        winner = _with_finalists(winner, results, training)
    if story or winner.own.details:
        message = f"Chose {winner.own.full_name}{story}. {winner.own.details}".strip()
        winner = replace(winner, notes=(Note("model_choice", message), *winner.notes))
    return replace(winner, noise=noise_of(winner.own)), lead


def _why_it_won(comparison: Comparison, loser: Candidate) -> str:
    if comparison.gain >= 0.005:
        share = show_share(comparison.gain)
        return f", which has {share} less validation error than {loser.full_name}"
    merit = "simpler" if comparison.rival.is_short and comparison.simpler else "safer"
    if (behind := gain(comparison.mse, comparison.own_mse, 0)) >= thresholds.MATERIAL_GAIN:
        return (
            f", which is {merit} than {loser.full_name}, though that has {show_share(behind)} less "
            "validation error"
        )
    return f", which is {merit} than {loser.full_name} and about as good"


def _why_it_lost(comparison: Comparison) -> str:
    share = show_share(comparison.gain)
    if comparison.gain >= thresholds.MATERIAL_GAIN:
        return f"had {share} less error, which may be chance"
    return f"had only {share} less error" if comparison.gain >= 0.005 else "did no better"


def _with_finalists(
    winner: SearchResult, results: Sequence[SearchResult], training: TrainingSet
) -> SearchResult:
    """The others' errors are set beside the winner's as they compare on the rows that both saw."""
    own, others = winner.own, list[Candidate]()
    for rival in (rival for result in results for rival in result.finalists or [result.own]):
        if rival is not own and rival.validation and own.validation:
            mse = own.mse * (1 - compare(own, rival, training).gain)
            others.append(replace(rival, validation=replace(rival.validation, mse=mse)))
    others.sort(key=lambda rival: rival.mse)
    if winner is not results[0]:
        # The error by degree is still worth a look, though no degree was chosen.
        winner = replace(
            winner, curve=lambda _: (curve := results[0].curve(None)) and replace(curve, marks={})
        )
    if not others:
        return replace(winner, finalists=())
    is_outscored = winner.is_outscored or others[0].mse <= (1 - thresholds.MATERIAL_GAIN) * own.mse
    return replace(winner, finalists=(own, *others), is_outscored=is_outscored)


def _completed(result: SearchResult, training: TrainingSet) -> SearchResult:
    if result.complete is None:
        return result
    full = result.complete(training)
    reasons = [note for note in result.notes if note.code == "model_choice"]
    renamed = (
        replace(n, message=n.message.replace(result.own.full_name, full.own.full_name, 1))
        for n in reasons
    )
    full = replace(full, notes=(*renamed, *full.notes), finalists=())
    if full.own.name != result.own.name:
        return full
    is_outscored = full.is_outscored or result.is_outscored
    return replace(full, finalists=result.finalists, is_outscored=is_outscored)


def _lead_is_lost(trial: Candidate, full: Candidate, lead: float | None) -> bool:
    """Rows that the trial lacked, such as a long tail's, may undo its result."""
    if lead is None or trial.validation is None or full.validation is None:
        return False
    loss = gain(full.validation.mse, trial.validation.mse, 0)
    return loss > max(lead, 2 * thresholds.SLIGHT_GAIN)

"""The choice among families. The shorter go first, and a longer one must surely gain."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fitgauge.formatting import show_share
from fitgauge.notes import Note
from fitgauge.validation import thresholds
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.comparison import Comparison, compare, gain
from fitgauge.validation.training import TrainingSet

# A longer table is narrowed down on a trial sample, so that its passes are spent on the winner.
_LONG_TABLE, _TRIAL_ROWS = 1 << 17, 1 << 15


def choose(training: TrainingSet, families: Sequence[Family]) -> SearchResult | None:
    """None if no family has anything to offer."""
    is_long = training.data.stats.train.target.rows > _LONG_TABLE
    if is_long and training.data.split.folds and not training.data.split.leave_one_out:
        trial, lead = _contest(training.with_inputs_kept(limit=_TRIAL_ROWS), families)
        if trial is None:
            return None
        full = _completed(trial, training)
        if not _lead_is_lost(trial.own, full.own, lead):
            return full
    winner, _ = _contest(training, families)
    return winner and _completed(winner, training)


def displaces(leader: Candidate, comparison: Comparison) -> bool:
    """A margin of 0 or less says that the leader is the riskier model, with no claim to a tie."""
    doubt = min(comparison.gain_error, thresholds.MATERIAL_GAIN) if leader.margin > 0 else -math.inf
    return comparison.gain > max(leader.margin, doubt)


def _contest(
    training: TrainingSet, families: Sequence[Family]
) -> tuple[SearchResult | None, float | None]:
    """The winner, with a note on why, and its gain over the leader that it displaced, if any."""
    winner, lead, story = None, None, ""
    for family in families:
        result = family.validate(training, winner.own if winner else None)
        if winner is None or result is None or result.own.validation is None:
            winner = winner or result
            continue
        comparison = compare(winner.own, result.own, training.data, training.rounding_mse)
        gain = show_share(comparison.gain)
        if displaces(winner.own, comparison):
            story = f", which has {gain} less validation error than {winner.own.full_name}"
            story = (
                story if comparison.gain > 0 else f", which is safer than {winner.own.full_name}"
            )
            winner, lead = result, comparison.gain
        else:
            outcome = f"had only {gain} less error" if comparison.gain >= 0.005 else "did no better"
            story += f"{';' if story else ':'} {result.own.full_name} {outcome}"
    if winner and (story or winner.own.details):
        note = Note(
            "model_choice", f"Chose {winner.own.full_name}{story}. {winner.own.details}".strip()
        )
        winner = replace(winner, notes=(note, *winner.notes))
    return winner, lead


def _completed(result: SearchResult, training: TrainingSet) -> SearchResult:
    if result.complete is None:
        return result
    full = result.complete(training)
    reasons = [note for note in result.notes if note.code == "model_choice"]
    renamed = (
        replace(n, message=n.message.replace(result.own.full_name, full.own.full_name, 1))
        for n in reasons
    )
    return replace(full, notes=(*renamed, *full.notes))


def _lead_is_lost(trial: Candidate, full: Candidate, lead: float | None) -> bool:
    """Rows that the trial lacked, such as a long tail's, may undo its result."""
    if lead is None or trial.validation is None or full.validation is None:
        return False
    loss = gain(full.validation.mse, trial.validation.mse, 0)
    return loss > max(lead, 2 * thresholds.SLIGHT_GAIN)

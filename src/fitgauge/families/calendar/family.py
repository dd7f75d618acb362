"""The calendar as a family, tried where a date has cycles or the folds are forecasts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.families.calendar.backtest import Backtest
from fitgauge.families.calendar.interpolation import Interpolation
from fitgauge.families.calendar.predictor import Calendar, in_words
from fitgauge.families.calendar.recipe import Recipe
from fitgauge.families.calendar.regression import TREND_TERMS
from fitgauge.families.calendar.terms import Block, offered_blocks
from fitgauge.linalg.rows import dealt
from fitgauge.notes import Note
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult
from fitgauge.validation.comparison import compare, gain, gain_error
from fitgauge.validation.dates import SAMPLE_ROWS, Dated, are_alike, forecast_date, look_at_dates
from fitgauge.validation.thresholds import (
    ALIKE_BY_CLOCK,
    FEWEST_TIMES,
    LEAST_GAIN,
    SHRUNK_GAIN,
    SURE_ERRORS,
)
from fitgauge.validation.training import TrainingSet

_MOST_FOLDS = 10
_SAMPLED = Note(
    "calendar_sample", f"The calendar learns from an even sample of at most {SAMPLE_ROWS:,} rows."
)


def validate(training: TrainingSet, leader: Candidate | None) -> SearchResult | None:
    if not training.data.split.folds or (leader and leader.mse <= 100 * training.rounding_mse):
        return None
    best = None
    for look in look_at_dates(training):
        # Other columns may bend and interact in ways that only the leader has terms for.
        partners = [None, leader] if look.telling and leader and leader.validation else [None]
        for partner in partners:
            own = _candidate(training, look, partner, needs_cycles=leader is not None)
            if own and (not best or _gain(training, best, own) > LEAST_GAIN):
                best = own
    if best is None:
        return None
    if leader and look.is_forecast and not look.telling:
        best = replace(best, is_safer=_misses_the_level(training, leader))
    is_sampled = training.data.stats.unsplit().train.target.rows > SAMPLE_ROWS
    return SearchResult(
        own=best, compared_with="any other that was tried", notes=(_SAMPLED,) * is_sampled
    )


def _misses_the_level(training: TrainingSet, leader: Candidate) -> bool:
    """Whether its errors run alike. A fixed curve through a wandering level wins only by luck."""
    dataset, (rows, predicted) = training.data.dataset, leader.held_out
    date = forecast_date(training.data)
    assert date
    errors = (dataset.target.values[rows] - predicted)[np.argsort(date.values[rows])]
    return len(errors) >= FEWEST_TIMES and are_alike(errors, ALIKE_BY_CLOCK)


def _gain(training: TrainingSet, own: Candidate, rival: Candidate) -> float:
    return compare(own, rival, training).gain


def _candidate(
    training: TrainingSet, look: Dated, partner: Candidate | None, needs_cycles: bool
) -> Candidate | None:
    """A forecast has its moving level to offer. Anything else has only its cycles."""
    needs_cycles = needs_cycles and not look.is_forecast
    if needs_cycles and not look.cycles:
        return None
    folded = dealt(look.rows, _MOST_FOLDS).thinned(SAMPLE_ROWS)
    rows = folded.batch(0, len(folded))
    days = look.clock.days(rows.x)
    blocks = offered_blocks(training.encoding.inputs, days, look.cycles, look.telling)
    recipe = Recipe(look.clock, tuple(blocks), look.is_forecast, partner)
    series, order = recipe.series(training, rows, partner.fit(training) if partner else None)
    # Each forward fold is a summary in memory, so very many are joined.
    folds = folded.folds[:: math.ceil(len(folded.folds) / (2 * _MOST_FOLDS))]
    trial: Backtest | Interpolation
    if look.is_forecast:
        trial = Backtest(series, sorted({folded.bounds[fold] for fold in folds} - {0, len(days)}))
    else:
        trial = Interpolation(
            series, rows.parts[order], [(fold, folded.training_parts(fold)) for fold in folds]
        )
    kept = _kept_blocks(blocks, trial.losses)
    recipe, used = replace(recipe, blocks=tuple(blocks[b] for b in kept)), _places(blocks, kept)
    if needs_cycles and not recipe.cycles:
        return None
    if isinstance(trial, Interpolation):
        predicted, stiffness, is_log = trial.best(used)
        recipe = replace(recipe, stiffness=stiffness, is_log=is_log)
    else:
        predicted = trial.held_out(used)
    held_out = HeldOut.where_known(folded.order[order], predicted)
    if partner:
        # The partner's own validation stands in for a refit on each fold.
        shared, own, base = held_out.shared_with(partner.held_out)
        held_out = HeldOut(shared, own + base)
    if not len(held_out.rows):
        return None
    return Candidate(
        name="a calendar model",
        long_name=f"a calendar model of {in_words(recipe.cycles)}",
        fit=recipe.fit,
        size=len(used) + (partner.size if partner else 0),
        train_mse=math.nan,
        validation=training.scores(*held_out),
        predict_held_out=lambda: held_out,
    )


def _kept_blocks(blocks: Sequence[Block], losses: Callable[[Integers], Floats]) -> list[int]:
    """From the cycles that the rows show, drop any that do harm, and add what surely gains."""
    cycles = [number for number, block in enumerate(blocks) if block.is_cycle]
    others = [number for number in range(1, len(blocks)) if number not in cycles]
    kept = {0, *cycles}
    current = losses(_places(blocks, sorted(kept)))
    for number in (*reversed(cycles), *others):
        changed = losses(_places(blocks, sorted(kept ^ {number})))
        needed = (
            0.0
            if number in cycles
            else max(SHRUNK_GAIN, SURE_ERRORS * gain_error(current, changed))
        )
        if gain(current.sum(), changed.sum(), 0) > needed:
            kept, current = kept ^ {number}, changed
    return sorted(kept)


def _places(blocks: Sequence[Block], kept: Sequence[int]) -> Integers:
    """Of the trend's terms and the kept blocks', among all that are offered."""
    owners = np.repeat(np.arange(len(blocks)), [len(block.terms) for block in blocks])
    return np.append(np.arange(TREND_TERMS), TREND_TERMS + np.flatnonzero(np.isin(owners, kept)))


CALENDAR = Family(
    name=Calendar.family,
    validate=validate,
    read=Calendar.read,
    has_terms=False,
    needs=f"It takes a column of at least {FEWEST_TIMES} different dates.",
)

"""The warnings that `fit` and `diagnose` share, with the further fits that they take."""

from typing import Any

from fitgauge.api.testing import forward_test
from fitgauge.data.split_data import SplitData
from fitgauge.metrics import Scores
from fitgauge.model.building import predictor_of
from fitgauge.notes import Note
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.training import TrainingSet
from fitgauge.verdict.warnings.leaks import find_leaks
from fitgauge.verdict.warnings.overlap import overlap_notes
from fitgauge.verdict.warnings.relabelling import about_relabelling
from fitgauge.verdict.warnings.time_series import about_forward_split, find_clock, time_series_note


def find_warnings(
    training: TrainingSet, own: Candidate, best: Any, separate: SplitData | None
) -> tuple[list[Note], Scores | None]:
    """Also gives the forward scores of a shuffled time series.

    `best` is the fitted model to use, whose errors are the likeliest to be noise.
    """
    dataset, split = training.data.dataset, training.data.split
    warnings, forward = [*find_leaks(dataset, split.train), *about_relabelling(dataset)], None
    if separate:
        warnings += overlap_notes(dataset, separate.dataset)
    if split.forward:
        warnings += about_forward_split(dataset, split)
    elif not separate and (clock := find_clock(dataset, predictor_of(best))):
        forward = forward_test(training, own, clock)
        warnings += [time_series_note(clock, forward)] if forward else []
    return warnings, forward

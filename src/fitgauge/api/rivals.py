"""Holding a model against the other families and a constant, where they could tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.errors import FitgaugeError
from fitgauge.runtime.threads import numerics
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.choice import choose
from fitgauge.validation.comparison import Comparison, compare, gain
from fitgauge.validation.dates import look_at_dates
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.structure import errs_like_noise
from fitgauge.validation.thresholds import FEW_ROWS, LEVELS_GAIN, MATERIAL_GAIN, SLIGHT_GAIN
from fitgauge.validation.training import TrainingSet
from fitgauge.validation.yardsticks import constant, neighbours_mse
from fitgauge.verdict.evidence import Evidence, StandIn, overreach
from fitgauge.verdict.rules import winner


@dataclass(frozen=True, eq=False)
class Rivals:
    training: TrainingSet
    search: SearchResult
    references: Sequence[Family]
    # How many rows the model was trained on, and whether fitgauge chose it.
    rows: int
    chosen: bool

    def compare(self, rival: Candidate) -> Comparison:
        return compare(self.search.own, rival, self.training)

    @numerics
    def added_to(self, evidence: Evidence) -> Evidence:
        own, training = self.search.own, self.training
        if own.validation is None:
            return evidence
        is_beaten, flat = winner(evidence) is not None, None
        is_in_question = own.validation.r2 < SLIGHT_GAIN or own.loss != SQUARED
        if is_in_question and not (self.chosen or is_beaten):
            flat = constant(training, own.loss)
            evidence = replace(evidence, constant=self.compare(flat))
        if not (self._are_worth_trying(evidence, is_beaten) and (reference := self._reference())):
            return evidence
        has_signal = flat is not None and compare(flat, reference.rival, training).is_sure
        evidence = replace(evidence, reference=reference, has_signal=has_signal)
        if self.search.compared_with:
            return evidence
        actual = training.data.dataset.target.values[own.held_out.rows]
        evidence = replace(evidence, overreach=overreach(own.held_out.predicted, actual))
        return evidence.with_stand_in(StandIn(reference.mse, neighbours_mse(training)))

    def misses_later_levels(self) -> bool:
        """Whether a material share of its error in forward folds is each fold's mean error."""
        dataset, split = self.training.data.dataset, self.training.data.split
        if not split.forward or self.search.own.validation is None:
            return False
        rows, predicted = self.search.own.held_out
        errors = predicted - dataset.target.values[rows]
        folds = np.array_split(errors, max(min(split.folds, len(errors) // FEW_ROWS), 1))
        between = sum(len(fold) * fold.mean() ** 2 for fold in folds if len(fold))
        return bool(between > MATERIAL_GAIN * errors @ errors)

    def _are_worth_trying(self, evidence: Evidence, is_beaten: bool) -> bool:
        """Other families are tried unless the model's own can account for its errors.

        A relative that wins does, except for a trend or a cycle, which it may lack as well. So do
        relatives that gain nothing, where the errors look like noise.
        """
        if not self.references or self.rows < FEW_ROWS:
            return False
        if evidence.lags or any(dated.cycles for dated in look_at_dates(self.training)):
            return True
        if is_beaten:
            return False
        return not (self.search.compared_with and errs_like_noise(self.training, self.search.own))

    def _reference(self) -> Comparison | None:
        try:
            found = choose(self.unlimited, self.references)
        except FitgaugeError:  # Too many columns for our own models.
            return None
        if found is None or found.own.validation is None:
            return None
        reference = replace(self.compare(found.own), simpler=False)
        return None if self.search.compared_with and self._is_chance(reference) else reference

    def _is_chance(self, reference: Comparison) -> bool:
        """The best of many rivals follows a few levels' own errors some of the way."""
        training = self.training
        between = gain(reference.own_mse, training.pure_mse, training.rounding_mse)
        return 0 < training.data.split.levels < FEW_ROWS and reference.gain < LEVELS_GAIN * between

    @cached_property
    def unlimited(self) -> TrainingSet:
        return self.training.with_inputs_kept(settings=self.training.settings.without_limits())

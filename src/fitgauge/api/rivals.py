"""Holding a model against the other families and a constant, where they could tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.errors import FitgaugeError
from fitgauge.runtime.threads import numerics
from fitgauge.validation.candidate import Candidate, Family, SearchResult
from fitgauge.validation.choice import choose
from fitgauge.validation.comparison import Comparison, compare
from fitgauge.validation.dates import has_cycles
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.structure import (
    is_chance_on_levels,
    may_blame_data_wrongly,
    misses_structure,
)
from fitgauge.validation.thresholds import FEW_ROWS, MATERIAL_GAIN, SLIGHT_GAIN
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

    def added_to(self, evidence: Evidence) -> Evidence:
        search, own = self.search, self.search.own
        # The model's own family decides first, unless all of it may lack the calendar or a trend.
        better = winner(evidence)
        if (better and not (self._has_cycles or evidence.lags)) or own.validation is None:
            return evidence
        if better:
            reference = self._reference(is_suspect=True)
            instead = replace(evidence, relative=None, reference=reference)
            is_far_better = reference and reference.mse < (1 - MATERIAL_GAIN) * better.mse
            return instead if is_far_better and winner(instead) else evidence
        flat = None
        if not self.chosen and (own.validation.r2 < SLIGHT_GAIN or own.loss != SQUARED):
            flat = constant(self.training, own.loss)
            evidence = replace(evidence, constant=self.compare(flat))
        if not (reference := self._reference(evidence.lags or own.validation.r2 < SLIGHT_GAIN)):
            return evidence
        has_signal = flat is not None and compare(flat, reference.rival, self.training).is_sure
        evidence = replace(evidence, reference=reference, has_signal=has_signal)
        if search.compared_with:
            return evidence
        actual = self.training.data.dataset.target.values[own.held_out.rows]
        evidence = replace(evidence, overreach=overreach(own.held_out.predicted, actual))
        return evidence.with_stand_in(StandIn(reference.mse, neighbours_mse(self.training)))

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

    @numerics
    def _reference(self, is_suspect: bool) -> Comparison | None:
        training, search = self.training, self.search
        if not (self.references and self.rows >= FEW_ROWS):
            return None
        is_suspect = is_suspect or self._has_cycles or may_blame_data_wrongly(training, search.own)
        if search.compared_with and not (is_suspect or misses_structure(training, search.own)):
            return None
        try:
            found = choose(self.unlimited, self.references)
        except FitgaugeError:  # Too many columns for our own models.
            return None
        if found is None or found.own.validation is None:
            return None
        reference = replace(self.compare(found.own), simpler=False)
        is_chance = search.compared_with and is_chance_on_levels(training, reference)
        return None if is_chance else reference

    @cached_property
    def _has_cycles(self) -> bool:
        return bool(self.references) and has_cycles(self.training)

    @cached_property
    def unlimited(self) -> TrainingSet:
        return self.training.with_inputs_kept(settings=self.training.settings.without_limits())

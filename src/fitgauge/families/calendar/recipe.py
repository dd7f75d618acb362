"""How a calendar model is fitted to any rows, once its terms are chosen."""

from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.families.calendar.backtest import Backtest
from fitgauge.families.calendar.interpolation import interpolating
from fitgauge.families.calendar.predictor import Calendar
from fitgauge.families.calendar.regression import RAMP_SHRINKAGE, Series
from fitgauge.families.calendar.terms import Block, Term, design, joined, scalings_of
from fitgauge.linalg.rows import Batch
from fitgauge.metrics import root_mean_square
from fitgauge.predictor.interface import Predictor
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.dates import Clock, dated_rows
from fitgauge.validation.training import TrainingSet


@dataclass(frozen=True)
class Recipe:
    clock: Clock
    blocks: tuple[Block, ...]
    # A forecast settles its fading and its scale afresh, as its latest rows tell most of those.
    is_forecast: bool
    # The shorter model whose errors it is fitted to, if any.
    partner: Candidate | None = None
    stiffness: float = RAMP_SHRINKAGE
    is_log: bool = False

    @property
    def terms(self) -> list[Term]:
        return [term for block in self.blocks for term in block.terms]

    @property
    def cycles(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(block.name for block in self.blocks if block.name))

    def series(
        self, training: TrainingSet, rows: Batch, partner: Predictor | None
    ) -> tuple[Series, Integers]:
        """Also gives the rows' order in it."""
        days, base = self.clock.days(rows.x), partner.predictions(rows.x) if partner else 0.0
        order = np.argsort(days, kind="stable")
        scalings = scalings_of(training.encoding.inputs)
        terms = design(self.terms, scalings, rows.x[:, order], days[order])
        weights = np.ones(len(days)) if rows.weights is None else rows.weights[order]
        may_log = not partner and training.data.stats.train.target_ends[0] > 0
        return Series(days[order], terms, (rows.y - base)[order], weights, may_log), order

    def fit(self, training: TrainingSet) -> Calendar:
        dated = dated_rows(training, self.clock.date) or training.rows
        rows = dated.sample(len(dated))
        partner = self.partner.fit(training) if self.partner else None
        series, _ = self.series(training, rows, partner)
        if self.is_forecast and np.ptp(series.days):
            solution = Backtest(series).solution()
        else:
            solution = interpolating(series, self.stiffness, self.is_log)
        basis, weights = joined(self.terms, solution.weights)
        model = Calendar(
            clock=self.clock,
            cycles=self.cycles,
            basis=basis,
            scalings=scalings_of(training.encoding.inputs),
            solution=solution._replace(weights=weights),
            partner=partner,
            rows=len(training.rows),
            rmse=0.0,
        )
        errors = model.predictions(rows.x) - rows.y
        return replace(model, rmse=root_mean_square(errors, rows.weights))

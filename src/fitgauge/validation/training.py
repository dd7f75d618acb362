"""From training rows to a model. `fit`, the command and the estimator all come through here."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Flags
from fitgauge.data.batches import training_rows
from fitgauge.data.encoding import Encoding, learn_encoding
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.families.flexible.description import choice_note
from fitgauge.families.flexible.family import FlexibleLadder, FlexibleSolution, climb_flexible
from fitgauge.families.flexible.search import MOST_TERMS, Scope, search
from fitgauge.families.polynomial.degrees import FURTHEST_DEGREE
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.fold_fits import FoldFits
from fitgauge.linalg.rows import Rows
from fitgauge.linalg.solution import Solution, solve
from fitgauge.linalg.sweep import precise_factor
from fitgauge.linalg.terms import MAX_DEGREE
from fitgauge.model.intervals import calibrate
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.tables.options import ReadOptions
from fitgauge.validation.choice import LOOK_AHEAD, Plain, Selection, allowed, select
from fitgauge.validation.curve import Curve, check_terms
from fitgauge.validation.learning import LearningCurve

# Unless the user allows more, a flexible model's terms are limited by rows times terms squared,
# about half a minute's work, and by folds times terms squared, the summaries' memory.
_FLEXIBLE_WORK = 2e12
_FLEXIBLE_CELLS = 25e6
_TERMS_AT_ANY_LENGTH = 400


@dataclass(frozen=True, eq=False)
class Training:
    """Everything here is learned from the split's training rows alone."""

    data: SplitData
    settings: Settings
    reading: ReadOptions = field(default_factory=ReadOptions)
    sources: tuple[str, ...] = ()

    @property
    def notes(self) -> list[Note]:
        encoding, notes = self._encoded
        if self._selection is None or self._selection.contest is None:
            return notes
        plan = self._flexible.plan if self._flexible else None
        return [choice_note(plan, self.degree, encoding, *self._selection.contest), *notes]

    @property
    def curve(self) -> Curve | None:
        """Of the family that was chosen. None where the rows are too few for any fold."""
        return self._selection.winner.curve if self._selection else None

    @cached_property
    def allowed_curve(self) -> Curve | None:
        return self.curve and allowed(self.curve, self.settings)

    @cached_property
    def learning_curve(self) -> LearningCurve | None:
        folds = self._own_folds
        found = folds.learning_curve() if folds else None
        if not (found and self.curve and found.validation_mse[-1] > 100 * self.curve.rounding_mse):
            return None
        return found.ending_at(self.curve.validation_mse[self.degree])

    @cached_property
    def degree(self) -> int:
        """The degree asked for, or else the one chosen."""
        settings = self.settings
        if settings.degree is not None:
            return settings.degree
        curve = self.allowed_curve
        if curve is None or 1 in curve.undetermined:
            # Nothing can be compared, so take the line if the rows determine one.
            line = self._builder.terms.ends[1] <= len(self._rows) and settings.max_degree != 0
            return int(line or not settings.intercept)
        return max(curve.best_degree, 0 if settings.intercept else 1)

    @property
    def untried_terms(self) -> int | None:
        """The next degree's terms, if the search ended too low to rule that degree out."""
        curve, ends = self.curve, self._builder.terms.ends
        if curve is None or self._flexible or self.settings.max_degree is not None:
            return None
        top = max(curve.degrees[-1], self._selection.ruled_out if self._selection else 0)
        return ends[top + 1] if top < 3 and ends[top] < ends[top + 1] < curve.rows / 2 else None

    def model(self, degree: int) -> Model:
        model = self._with_solution(self._solution(degree))
        folds = self._own_folds if degree == self.degree else self._folds(degree)
        if folds is None:
            return model
        (x, y, *_), held_out = folds.held_out()
        calibration = calibrate(model.solution, x, y, held_out, self._scope.indicators)
        return replace(model, calibration=calibration)

    def model_like(self, other: Model) -> Model:
        """Of another model's family and degree, fitted to these rows without any choosing."""
        flexible = isinstance(other.solution, FlexibleSolution)
        plan = search(self._rows, self._scope) if flexible else None
        if plan is None:
            return self.model(0 if flexible else other.degree)
        ladder = climb_flexible(self._rows, plan)
        degree = min(other.degree, ladder.curve.degrees[-1])
        return self._with_solution(ladder.solution(degree, len(self._rows)))

    def _with_solution(self, solution: Solution | FlexibleSolution) -> Model:
        return Model(
            target=self.data.dataset.target.name,
            encoding=self._encoded[0],
            solution=solution,
            sources=self.sources,
            offered=self.data.dataset.offered,
            # Markers and date order carry over to new tables; the layout of one file does not.
            reading=ReadOptions(missing=self.reading.missing, date_format=self.reading.date_format),
        )

    def _solution(self, degree: int) -> Solution | FlexibleSolution:
        if self._flexible:
            return self._flexible.solution(degree, len(self._rows))
        check_terms(self._builder.terms, degree)
        winner = self._selection and self._selection.winner
        known = winner.ladder.factor if isinstance(winner, Plain) else None
        return solve(self._rows, precise_factor(self._builder, degree, known))

    @cached_property
    def _own_folds(self) -> FoldFits | None:
        """The intervals and the learning curve share them: under leave-one-out they cost a pass."""
        return self._folds(self.degree)

    def _folds(self, degree: int) -> FoldFits | None:
        if self._selection is None or degree in self._selection.winner.curve.undetermined:
            return None
        winner = self._selection.winner
        ladder = winner.ladder if isinstance(winner, Plain) else winner
        return ladder.folds(self._selection.rows, degree)

    @property
    def _flexible(self) -> FlexibleLadder | None:
        winner = self._selection and self._selection.winner
        return winner if isinstance(winner, FlexibleLadder) else None

    @cached_property
    def _selection(self) -> Selection | None:
        return select(self._builder, self._scope, self.settings) if self.data.split.folds else None

    @cached_property
    def _encoded(self) -> tuple[Encoding, list[Note]]:
        data = self.data
        return learn_encoding(
            data.dataset.features, data.split.train, data.stats.train.profiles, self.settings
        )

    @cached_property
    def _rows(self) -> Rows:
        return training_rows(self.data, self._encoded[0])

    @cached_property
    def _builder(self) -> BasisBuilder:
        settings = self.settings
        asked = max(settings.degree or 0, settings.max_degree or 0)
        highest = max(
            asked, FURTHEST_DEGREE if self.data.split.folds or settings.degree is None else 1
        )
        return BasisBuilder(self._rows, highest, settings.intercept)

    @cached_property
    def _scope(self) -> Scope:
        inputs, settings = self._encoded[0].inputs, self.settings
        group = self.data.dataset.group
        indicators = np.array([item.is_indicator for item in inputs], dtype=bool)
        owners: dict[tuple[str, bool], int] = {}
        by_work = max(math.sqrt(_FLEXIBLE_WORK / len(self._rows)), _TERMS_AT_ANY_LENGTH)
        by_memory = math.sqrt(_FLEXIBLE_CELLS / min(max(self.data.split.folds, 1), len(self._rows)))
        return Scope(
            owners=np.array(
                [owners.setdefault((i.column, i.kind == "gap"), len(owners)) for i in inputs]
            ),
            indicators=indicators,
            ends=np.array([(item.low, item.high) for item in inputs]).reshape(-1, 2).T,
            target_ends=self.data.stats.train.target_ends,
            trending=_trending(self._rows) & ~indicators,
            highest_degree=(
                MAX_DEGREE if settings.max_degree is None else settings.max_degree + LOOK_AHEAD
            ),
            most_terms=int(min(settings.max_terms or by_work, by_memory, MOST_TERMS)),
            groups=len(np.unique(group.values[self.data.split.train])) if group else math.inf,
        )


def _trending(rows: Rows) -> Flags:
    """The inputs whose latest values mostly lie beyond all the earlier ones."""
    if not (rows.forward and rows.parts > 1):
        return np.zeros(rows.columns, dtype=bool)
    x, _, _, bounds = rows.sample()
    earlier, latest = np.split(x, [min(bounds[-2], x.shape[1] - 1)], axis=1)
    beyond = (latest < earlier.min(axis=1)[:, None]) | (latest > earlier.max(axis=1)[:, None])
    trending: Flags = beyond.mean(axis=1) > 0.5
    return trending

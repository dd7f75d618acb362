"""From training rows to a model. `fit`, the command and the estimator all come through here."""

from dataclasses import dataclass
from functools import cached_property

from fitgauge.arrays import Floats, Integers, as_span
from fitgauge.curve import Curve, check_terms, trace_curve
from fitgauge.degrees import FURTHEST_DEGREE, search_degrees, usual_degree
from fitgauge.features.dataset import Dataset
from fitgauge.features.encoding import Encoding, learn_encoding
from fitgauge.least_squares.factor import Factor
from fitgauge.least_squares.ladder import precise_factor
from fitgauge.least_squares.rows import Rows
from fitgauge.least_squares.solution import solve
from fitgauge.least_squares.survey import Survey
from fitgauge.model.polynomial import Model
from fitgauge.notes import Note
from fitgauge.settings import Settings
from fitgauge.splits.plan import Split
from fitgauge.tables.options import ReadOptions

# A verdict looks this many degrees past `max_degree`, to see whether it cost anything.
_LOOK_AHEAD = 2


@dataclass(frozen=True, eq=False)
class Training:
    """Everything here is learned from the split's training rows alone."""

    dataset: Dataset
    split: Split
    settings: Settings
    reading: ReadOptions

    @property
    def notes(self) -> list[Note]:
        return self._encoded[1]

    @property
    def curve(self) -> Curve | None:
        """None where the rows are too few for any fold."""
        return self._traced[0]

    @cached_property
    def allowed_curve(self) -> Curve | None:
        """The curve without the degrees past `max_degree`, which only the verdict looks at."""
        curve, highest = self.curve, self.settings.max_degree
        return curve if curve is None or highest is None else curve.up_to(highest)

    @property
    def degree(self) -> int:
        """The degree asked for, or else the one chosen."""
        settings, curve = self.settings, self.allowed_curve
        if settings.degree is not None:
            return settings.degree
        if curve is None or 1 in curve.undetermined:
            # Nothing can be compared, so take the line if the rows determine one.
            line = self._survey.terms.ends[1] <= len(self.split.train) and settings.max_degree != 0
            return int(line or not settings.intercept)
        return max(curve.best_degree, 0 if settings.intercept else 1)

    @property
    def untried_terms(self) -> int | None:
        """The next degree's terms, if the search ended too low to rule that degree out."""
        curve, ends = self.curve, self._survey.terms.ends
        if curve is None or self.settings.max_degree is not None or len(curve.degrees) > 3:
            return None
        top = curve.degrees[-1]
        return ends[top + 1] if ends[top] < ends[top + 1] < curve.rows / 2 else None

    def model(self, degree: int) -> Model:
        check_terms(self._survey.terms, degree)
        factor = precise_factor(self._survey, degree, self._traced[1])
        return Model(
            target=self.dataset.target.name,
            encoding=self._encoded[0],
            solution=solve(self._survey.rows, factor),
            offered=self.dataset.offered,
            # Markers and date order carry over to new tables; the layout of one file does not.
            reading=ReadOptions(missing=self.reading.missing, date_format=self.reading.date_format),
        )

    @cached_property
    def _encoded(self) -> tuple[Encoding, list[Note]]:
        return learn_encoding(self.dataset.features, self.split.train, self.settings)

    @cached_property
    def _survey(self) -> Survey:
        encoding, split, settings = self._encoded[0], self.split, self.settings
        encode, target = encoding.encoder(self.dataset.features), self.dataset.target.values

        def load(rows: Integers) -> tuple[Floats, Floats]:
            span = as_span(rows)
            return encode(span), target[span]

        rows = Rows(
            load,
            split.train,
            split.bounds,
            columns=len(encoding.inputs),
            shifts=encoding.shifts,
            first_fold=split.first_fold,
            forward=split.forward,
            leave_one_out=split.leave_one_out,
            distinct_share=split.distinct_share,
        )
        asked = max(settings.degree or 0, settings.max_degree or 0)
        highest = max(asked, FURTHEST_DEGREE if split.folds or settings.degree is None else 1)
        return Survey(rows, highest, settings.intercept)

    @cached_property
    def _traced(self) -> tuple[Curve | None, Factor | None]:
        if not self.split.folds:
            return None, None
        survey, degree, top = self._survey, self.settings.degree, self.settings.max_degree
        if top is None:
            return search_degrees(survey, degree)
        traced = trace_curve(survey, top)
        further = min(usual_degree(survey), top + _LOOK_AHEAD)
        limit_may_bind = top - traced[0].best_degree < _LOOK_AHEAD and further > top
        return trace_curve(survey, further) if limit_may_bind else traced

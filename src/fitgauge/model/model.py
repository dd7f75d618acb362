"""The model that `fit` hands back."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import FitgaugeError, encodable, listed, option, printable, quoted
from fitgauge.model.calibration import reach
from fitgauge.model.explaining import parts_of
from fitgauge.model.file import read_file, write_file
from fitgauge.model.inference import confidence_intervals, p_values
from fitgauge.model.inversion import Inverse
from fitgauge.model.reading import ModelReading
from fitgauge.predictor.notation import Statement
from fitgauge.runtime.threads import Result, map_in_order, numerics
from fitgauge.tables.column import Column
from fitgauge.tables.frames import plain_numbers
from fitgauge.tables.options import with_float32
from fitgauge.tables.reader import read_column

_CHUNK_CELLS = 1 << 18
_CHUNK_TERMS = 1 << 22
_THREADED_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ModelReading):
    """A fitted model of any family, with all it needs to turn new rows into predictions."""

    # The files it was fitted to, which saving must not replace. They are no part of a saved model.
    sources: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return self.predictor.description

    @cached_property
    @numerics
    def statements(self) -> tuple[Statement, ...]:
        first, *others = self.predictor.statements(self.encoding.inputs, self.target)
        return self.binding.around(first), *others

    @property
    def equation(self) -> str:
        return "\n".join(" ".join([name, "=", *terms]) for name, terms in self.statements)

    @cached_property
    def coefficients(self) -> dict[str, float]:
        return self.predictor.coefficients(self.encoding.inputs)

    @cached_property
    @numerics
    def standard_errors(self) -> dict[str, float]:
        """NaN for a redundant or shrunk term, and for all if there are no more rows than terms."""
        return self.predictor.standard_errors(self.encoding.inputs)

    @property
    def formula(self) -> str | None:
        """A curve's equation with its parameters' names, as `formula=` takes it."""
        return self.predictor.form(self.encoding.inputs)

    @cached_property
    @numerics
    def confidence_intervals(self) -> dict[str, tuple[float, float]]:
        """Each coefficient's, at 95%."""
        return confidence_intervals(self.coefficients, self.standard_errors, self._freedom)

    @cached_property
    @numerics
    def p_values(self) -> dict[str, float]:
        """Of the t test that each coefficient is zero."""
        return p_values(self.coefficients, self.standard_errors, self._freedom)

    @property
    def _freedom(self) -> float:
        return self.predictor.rows - self.predictor.parameters

    @numerics
    def predict(self, data: Any, **reading: Any) -> Floats:
        """One prediction per row of a path, a data frame, a mapping of columns or an array.

        `reading` takes `fit`'s options for reading a table. A textbook model gives NaN for a row
        with a gap; any other fills it as in training.
        """
        if not reading and (quick := self.predict_numbers(data)) is not None:
            return quick
        with self.read(data, **reading) as pieces:
            return np.concatenate([self.predict_rows(columns) for _, columns in pieces])

    @numerics
    def predict_interval(
        self, data: Any, level: float = 0.95, **reading: Any
    ) -> tuple[Floats, Floats]:
        """`(lower, upper)`, between which this share of new rows' targets should fall."""
        with self.read(data, **reading) as pieces:
            found = [self.interval_rows(c, level, self.weights_from(table)) for table, c in pieces]
        _, lower, upper = np.hstack(found)
        return lower, upper

    @numerics
    def explain(self, data: Any, **reading: Any) -> dict[str, Floats]:
        """`base` and a part for each column, which add up to `predict(data)` in every row.

        The base is the prediction for a typical row, with each column's median or commonest
        category. The parts are Shapley values: what the row's own values add to that.
        """
        with self.read(data, **reading) as pieces:
            found = [parts_of(self, columns) for _, columns in pieces]
        return {name: np.concatenate([own[name] for own in found]) for name in found[0]}

    @numerics
    def invert(self, y: Any, level: float = 0.95) -> tuple[Floats, Floats, Floats]:
        """`(x, lower, upper)` for each measured y, from a model of one numeric feature.

        All three are NaN for a y that the curve never reaches, or reaches more than once.
        """
        values = read_column([y] if np.isscalar(y) else y, self.reading).values
        return self.inverse(level)(values)[:3]

    def inverse(self, level: float) -> Inverse:
        if [*self.encoding.kinds.values()] != ["number"]:
            raise FitgaugeError(
                "Only a model of one numeric feature can be inverted, and this one uses "
                f"{listed(self.features)}. Fit again with {option('features')}."
            )
        reach(self.predictor, self.calibration, level)
        item = self.encoding.inputs[0]
        if item.low == item.high:
            raise FitgaugeError(
                f"The model saw only one value of {quoted(item.column)}, so it cannot be inverted. "
                "Fit again on rows where that varies."
            )
        return Inverse(
            predict=lambda x: self.predict_rows([Column(item.column, "number", x)]),
            bands=lambda x: self.interval_rows([Column(item.column, "number", x)], level),
            low=item.low,
            high=item.high,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `fitgauge.load`. A failed write changes nothing."""
        write_file(self, path, self.sources)

    def export(self, format: str) -> str:
        """The whole model as a `python` function, a `sql` expression or an `excel` formula."""
        from fitgauge.model.exports.formats import export

        return export(self, format)

    def predict_rows(self, columns: Sequence[Column], rows: Integers | None = None) -> Floats:
        encode = self.encoding.encoder(columns)
        predictions = np.empty(len(columns[0].values if rows is None else rows))

        def fill(span: slice) -> None:
            self.predict_inputs(encode(span if rows is None else rows[span]), predictions[span])

        self._in_chunks(fill, len(predictions))
        return predictions

    def interval_rows(
        self, columns: Sequence[Column], level: float, weights: Floats | None = None
    ) -> Floats:
        """Three rows: the predictions, and their intervals' lower and upper ends."""
        ends = np.array(reach(self.predictor, self.calibration, level))[:, None]
        encode, found = self.encoding.encoder(columns), np.empty((3, len(columns[0].values)))
        weighting = self.weighting
        if weighting and weighting.power < 0:
            weights = weighting.of_features(self.features, columns)

        def fill(span: slice) -> None:
            self.predict_inputs(x := encode(span), predicted := found[0, span])
            own = None if weights is None else weights[span]
            variances = weighting.variances(own, predicted) if weighting else 1.0
            sizes = np.sqrt(variances + self.predictor.leverages(x))
            if self.calibration:
                sizes *= self.calibration.sizes(x, predicted)
            if self.horizon:
                sizes *= self.horizon.widening(self.encoding, x)
            found[1:, span] = predicted + ends * sizes
            self.bounds.hold(found[1:, span])

        self._in_chunks(fill, found.shape[1])
        return found

    def predict_numbers(self, data: Any) -> Floats | None:
        """None unless the data is finite numbers, which need no costly typing or encoding."""
        columns = plain_numbers(data, self.features) if self._takes_numbers else None
        if columns is None:
            return None
        predictions = np.empty(len(columns[0]))
        codes = with_float32([code for own in self.gap_codes.values() for code in own])

        def fill(span: slice) -> bool:
            part = columns[:, span] if type(columns) is np.ndarray else [c[span] for c in columns]
            x = np.ascontiguousarray(part, dtype=np.float64)
            self.predict_inputs(x, predictions[span])
            if codes and np.isin(x, codes).any():
                return False
            return math.isfinite(np.vdot(x, x))  # Quicker than a sum.

        return predictions if all(self._in_chunks(fill, len(predictions))) else None

    def _in_chunks(self, fill: Callable[[slice], Result], count: int) -> list[Result]:
        terms = self.predictor.terms
        step = min(_CHUNK_CELLS // (len(self.encoding.inputs) + 4), _CHUNK_TERMS // (terms + 1))
        spans = [slice(start, start + max(step, 1)) for start in range(0, count, max(step, 1))]
        return list((map_in_order if count * terms > _THREADED_CELLS else map)(fill, spans))

    def to_dict(self) -> dict[str, object]:
        names = (
            "family",
            "description",
            "degree",
            "plain",
            "target",
            "features",
            "equation",
            "formula",
            "coefficients",
            "standard_errors",
            "confidence_intervals",
            "p_values",
        )
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        if len(self.statements) == 1 and self.coefficients:
            return encodable(f"Model({printable(self.equation)})")
        return encodable(f"Model({quoted(self.target)}, {self.description})")


@numerics
def load(path: str | os.PathLike[str]) -> Model:
    """The model that `Model.save` wrote. The file is only data, and nothing in it is run."""
    state = read_file(path)
    return Model(**{field.name: getattr(state, field.name) for field in fields(state)})

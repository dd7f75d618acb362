"""The model that `fit` hands back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.errors import FitgaugeError, counted, listed, printable
from fitgauge.execution import map_in_order, numerics
from fitgauge.features.encoding import Encoding
from fitgauge.least_squares.solution import Solution
from fitgauge.least_squares.terms import Term
from fitgauge.model import expansion
from fitgauge.model.equation import write_terms
from fitgauge.model.naming import input_name, symbol, term_name
from fitgauge.tables.column import Column
from fitgauge.tables.options import ReadOptions, as_names
from fitgauge.tables.reader import read_table
from fitgauge.tables.table import Table

_CHUNK_CELLS = 1 << 18
_THREADED_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """A fitted polynomial, with all it needs to turn new rows into predictions."""

    target: str
    encoding: Encoding
    solution: Solution
    # The columns that an array to predict from may have, some of them perhaps set aside.
    offered: tuple[str, ...]
    reading: ReadOptions

    @property
    def degree(self) -> int:
        return self.solution.factor.basis.terms.degree

    @property
    def plain(self) -> bool:
        """Whether this is the textbook least-squares fit to the training rows as they are."""
        return not self.encoding.altered

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.encoding.kinds)

    @cached_property
    def equation_terms(self) -> tuple[str, ...]:
        return tuple(write_terms(self.solution, self.encoding.inputs))

    @property
    def equation(self) -> str:
        return " ".join([symbol(self.target), "=", *self.equation_terms])

    @cached_property
    def coefficients(self) -> dict[str, float]:
        """By term, lowest degree first, in the original units. A redundant term has 0."""
        exact = expansion.combine(self.solution, self._expanded)
        return self._by_name({term: expansion.as_float(v) for term, v in exact.items()}, 0.0)

    @cached_property
    def standard_errors(self) -> dict[str, float]:
        """NaN for a redundant term, and for all if there are no more rows than terms."""
        return self._by_name(expansion.standard_errors(self.solution, self._expanded), math.nan)

    @property
    def redundant_terms(self) -> list[str]:
        """The terms left out because the training rows cannot tell them from earlier ones."""
        factor = self.solution.factor
        terms = factor.basis.terms.products[factor.basis.first :]
        names = list(map(input_name, self.encoding.inputs))
        left_out = np.delete(np.arange(len(terms)), factor.kept)
        return [term_name(terms[index], names) for index in left_out]

    @numerics
    def predict(self, data: Any, **reading: Any) -> Floats:
        """One prediction per row of a path, a data frame, a mapping of columns or an array.

        `reading` takes `fit`'s options for reading a table. A textbook model gives NaN for a row
        with a gap; any other fills it as in training.
        """
        if "missing" in reading:
            reading["missing"] = as_names(reading["missing"])
        table = read_table(data, replace(self.reading, **reading), self.features)
        return self.predict_rows(self.columns_from(table))

    def columns_from(self, table: Table) -> list[Column]:
        """The model's features in another table, each read as the kind it was in training."""
        if table.positional and not all(map(str.isdecimal, self.features)):
            shown = [name for name in table.names if name not in table.hidden]
            fitting = [names for names in (self.offered, self.features) if len(names) == len(shown)]
            if not fitting:
                raise FitgaugeError(
                    f"The model takes {counted(len(self.offered), 'column')} "
                    f"({listed(self.offered)}), but the data has {len(shown):,}. "
                    "Pass rows by columns, in that order."
                )
            table = replace(table, names=fitting[0], cells=table.cells[: len(shown)])
        own = {table.find(name): name for name in self.features}
        if len(own) < len(self.features):
            raise FitgaugeError(f"The data needs a column for each of {listed(self.features)}.")
        kinds = {name: self.encoding.kinds[feature] for name, feature in own.items()}
        styles = {name: self.encoding.styles[feature] for name, feature in own.items()}
        return list(table.columns(kinds, styles).values())

    def predict_rows(self, columns: Sequence[Column], rows: Integers | None = None) -> Floats:
        encode = self.encoding.encoder(columns)
        step = _CHUNK_CELLS // (len(self.encoding.inputs) + 4)

        predictions = np.empty(len(columns[0].values if rows is None else rows))

        def fill_chunk(start: int) -> None:
            span = slice(start, start + step)
            self.solution.predict(encode(span if rows is None else rows[span]), predictions[span])

        is_large = len(predictions) * len(self.solution.weights) > _THREADED_CELLS
        list((map_in_order if is_large else map)(fill_chunk, range(0, len(predictions), step)))
        return predictions

    def to_dict(self) -> dict[str, object]:
        names = ("degree", "plain", "target", "features", "equation", "coefficients")
        return {name: getattr(self, name) for name in (*names, "standard_errors")}

    def __repr__(self) -> str:
        return f"Model({printable(self.equation)})"

    @cached_property
    def _expanded(self) -> list[expansion.Polynomial]:
        columns = expansion.in_original_columns(self.solution.factor.basis)
        return expansion.expand_terms(self.solution, columns)

    def _by_name(self, values: dict[Term, float], absent: float) -> dict[str, float]:
        basis = self.solution.factor.basis
        names = list(map(input_name, self.encoding.inputs))
        terms = sorted({*basis.terms.products[basis.first :], *values}, key=lambda t: (len(t), t))
        return {term_name(term, names): values.get(term, absent) for term in terms}

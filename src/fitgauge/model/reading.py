"""New rows, read as the training table was."""

import math
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from fitgauge.arrays import Floats, check_weights
from fitgauge.data.gap_codes import blanked
from fitgauge.errors import FitgaugeError, counted, listed, option, quoted
from fitgauge.model.state import ModelState
from fitgauge.tables.column import Column
from fitgauge.tables.frames import plain_numbers
from fitgauge.tables.options import USER_OPTIONS, ReadOptions, as_names
from fitgauge.tables.reader import read_columns
from fitgauge.tables.style import Style
from fitgauge.tables.table import Table

Pieces: TypeAlias = Iterable[tuple[Table, list[Column]]]
# Up to this many plain numbers skip the typing of cells, which would take most of the time.
_FEW_CELLS = 1 << 18


class ModelReading(ModelState):
    """The part of `Model` that finds its features in a table."""

    def read(self, data: Any, **reading: Any) -> AbstractContextManager[Pieces]:
        """A bounded number of rows at a time, with the model's features in them."""
        if not reading and (columns := self._as_they_are(data)):
            table = Table(
                names=self.features, cells=[c.values for c in columns], options=self.reading
            )
            return nullcontext([(table, columns)])
        return read_columns(data, self.read_options(**reading), self.features, self.columns_from)

    def _as_they_are(self, data: Any) -> list[Column]:
        """The features, if they are a few finite numbers and nothing else in the data is of use."""
        is_simple = self._takes_numbers and not (self.gap_codes or self.weighting)
        plain = plain_numbers(data, self.features) if is_simple else None
        if plain is None or len(plain) * len(plain[0]) > _FEW_CELLS:
            return []
        values = np.ascontiguousarray(plain, dtype=np.float64)
        is_finite = math.isfinite(np.vdot(values, values))
        named = zip(self.features, values, strict=True)
        return [Column(name, "number", own) for name, own in named] if is_finite else []

    def read_options(self, **reading: Any) -> ReadOptions:
        """The training table's markers and date format, unless these say otherwise."""
        if unknown := sorted(reading.keys() - USER_OPTIONS):
            raise FitgaugeError(
                f"There is no option {quoted(unknown[0])}. Reading takes {listed(USER_OPTIONS)}."
            )
        given = {name: value for name, value in reading.items() if value is not None}
        if "missing" in given:
            given["missing"] = (*self.reading.missing, *as_names(given["missing"]))
        return replace(self.reading, **given) if given else self.reading

    def columns_from(self, table: Table) -> list[Column]:
        """The model's features in another table, each read as the kind it was in training."""
        is_numbered = all(name.isdecimal() and name in table.names for name in self.features)
        if table.positional and not is_numbered:
            shown = table.visible
            fitting = [names for names in (self.offered, self.features) if len(names) == len(shown)]
            if not fitting:
                raise FitgaugeError(
                    f"The model takes {counted(len(self.offered), 'column')} "
                    f"({listed(self.offered)}), but the data has {len(shown):,}. "
                    "Pass rows by columns, in that order."
                )
            table = replace(table, names=fitting[0], cells=table.cells[: len(shown)])
        try:
            own = {table.find(name): name for name in self.features}
        except FitgaugeError as error:
            raise FitgaugeError(
                f"{error} The model needs {listed(self.features, 12)}. To do without one, fit "
                f"again with {option('drop')}."
            ) from None
        if len(own) < len(self.features):
            raise FitgaugeError(f"The data needs a column for each of {listed(self.features)}.")
        kinds = {name: self.encoding.kinds[feature] for name, feature in own.items()}
        styles = {name: self._usual_styles[feature] for name, feature in own.items()}
        columns = table.columns(kinds, styles).items()
        return [blanked(column, self.gap_codes.get(own[name], ())) for name, column in columns]

    @cached_property
    def _usual_styles(self) -> dict[str, Style]:
        """With the training ranges, which tell a century and a percentage's scale."""
        spans = {i.column: (i.low, i.high) for i in self.encoding.inputs if not i.is_indicator}
        return {n: replace(style, span=spans.get(n)) for n, style in self.encoding.styles.items()}

    def weights_from(self, table: Table) -> Floats | None:
        """New rows' weights, if the fit had a column of them and this table has it too."""
        name = self.weighting and self.weighting.own_column
        if not (name and table.matching(name)):
            return None
        weights = table.column(table.find(name), "number").values
        check_weights(weights, quoted(name))
        return weights

    @cached_property
    def _takes_numbers(self) -> bool:
        """Whether the inputs are the columns themselves."""
        inputs = [(item.column, item.kind) for item in self.encoding.inputs]
        if any(style.unit == "%" for style in self.encoding.styles.values()):
            return False
        return inputs == [(name, "number") for name in self.features] and not self.reading.missing

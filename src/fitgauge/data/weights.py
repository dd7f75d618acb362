"""Rows' weights: a column, one number per row, or a rule such as 1/x^2."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, check_lengths, check_weights
from fitgauge.data.dataset import Dataset
from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.tables.column import Column
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.reader import read_column
from fitgauge.tables.table import Table

_RULE = re.compile(r"\s*1\s*/\s*(.+?)\s*(?:(?:\^|\*\*)\s*(\d+(?:\.\d+)?)|(²))?\s*")


@dataclass(frozen=True, kw_only=True)
class Weighting:
    """A row's weight is a column's value to a power, or else the prediction's size to that power.

    Weights that were given as numbers have no column and a power of 0: new rows get the mean.
    """

    column: str | None = None
    power: float = 0.0
    # The least size that a prediction counts as, so that none near zero takes all the weight.
    floor: float = 0.0
    # Of the training rows' weights.
    mean: float = 1.0

    @property
    def follows_predictions(self) -> bool:
        return self.column is None and self.power != 0

    @property
    def own_column(self) -> str | None:
        """The column that holds nothing but weights, and so is no feature."""
        return self.column if self.power == 1 else None

    def of_features(self, names: Sequence[str], features: Sequence[Column]) -> Floats | None:
        """For a rule in a feature. `names` are the features' in the training table."""
        if self.column is None or self.own_column:
            return None
        return features[names.index(self.column)].values ** self.power

    def of_predictions(self, predicted: Floats) -> Floats:
        """Relative to the floor's weight, which keeps them within the range of floats."""
        return np.maximum(np.abs(predicted) / self.floor, 1) ** self.power

    def variances(self, weights: Floats | None, predicted: Floats) -> Floats | float:
        """Of new rows' noise, over that of a row of the mean weight, which any without one has."""
        weights = self.of_predictions(predicted) if self.follows_predictions else weights
        return 1.0 if weights is None else np.where(weights >= 0, self.mean / weights, 1.0)

    def __str__(self) -> str:
        if self.power >= 0:
            return quoted(self.column) if self.column else "the weights given"
        base = quoted(self.column) if self.column else "prediction"
        return f"1/{base}" + f"^{-self.power:g}" * (self.power != -1)


@dataclass(frozen=True, eq=False)
class WeightSource:
    """What the user gave as `weights`, and how it reaches each chunk of rows."""

    weighting: Weighting
    values: Floats | None = None

    def check_length(self, rows: int) -> None:
        if self.values is not None:
            check_lengths(data=rows, weights=len(self.values))

    def apply(self, chunk: Dataset) -> Dataset:
        weights = self.weighting.of_features([c.name for c in chunk.features], chunk.features)
        if self.values is not None:
            weights = self.values.take(chunk.row_numbers, mode="clip")
        chunk = chunk if weights is None else with_weights(chunk, weights)
        if chunk.weights:
            name = "the weights argument" if self.values is not None else str(self.weighting)
            check_weights(chunk.weights.values, name)
        return chunk


def with_weights(chunk: Dataset, weights: Floats) -> Dataset:
    return replace(chunk, weights=Column("", "number", weights))


def weight_column(weights: Any, table: Table) -> str | None:
    """The column that `weights` names. A column that is called 1/x goes before the rule."""
    if not isinstance(weights, str):
        return None
    is_rule = weights == "1" or _RULE.fullmatch(weights)
    return None if is_rule and not table.matching(weights) else table.find(weights)


def weight_source(weights: Any, head: Dataset) -> WeightSource | None:
    """`head` is the table's first rows."""
    if weights is None:
        return None
    if head.weights:
        return WeightSource(Weighting(column=head.weights.name, power=1))
    if isinstance(weights, str | int | float) and weights in (1, "1"):
        return WeightSource(Weighting())
    if isinstance(weights, str):
        return WeightSource(_rule(weights, head))
    try:
        values = read_column(weights, ReadOptions()).values
    except FitgaugeError as error:
        raise FitgaugeError(
            f"Weights must be a column's name, a rule such as '1/x^2', or one finite number per "
            f"row. {str(error).replace('The target must', 'They must')}"
        ) from None
    return WeightSource(Weighting(), values)


def _rule(text: str, head: Dataset) -> Weighting:
    match = _RULE.fullmatch(text)
    assert match
    name, power = match[1].strip("`'").casefold(), -float(match[2] or 1 + bool(match[3]))
    numbers = {c.name.casefold(): c.name for c in head.features if c.kind == "number"}
    if name in numbers:
        return Weighting(column=numbers[name], power=power)
    if name in ("y", head.target.name.casefold()):
        sizes = np.abs(head.target.present())
        return Weighting(
            power=power, floor=float(sizes[sizes > 0].min(initial=sizes.max(initial=0))) / 10
        )
    if name == "x" and len(numbers) == 1:
        return Weighting(column=numbers.popitem()[1], power=power)
    raise FitgaugeError(
        f"The weights {quoted(text)} must be a rule in y or in a numeric feature, such as "
        f"'1/y^2'. The numeric features are {listed([*numbers.values()]) or 'none'}."
    )

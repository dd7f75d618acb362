"""Why a row got its prediction, as a base and a part for each column."""

import math
from collections.abc import Sequence

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.model.shapley import Game, cost
from fitgauge.model.state import ModelState
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.column import Column

_CHUNK_CASES = 1 << 16


def parts_of(model: ModelState, columns: Sequence[Column]) -> dict[str, Floats]:
    """By name, the base first. It gives way to a column that has its name."""
    base, parts = explain(model, columns)
    name = "base"
    while name in model.features:
        name += "_"
    return {name: np.full(parts.shape[1], base), **dict(zip(model.features, parts, strict=True))}


def explain(model: ModelState, columns: Sequence[Column]) -> tuple[float, Floats]:
    """The base, and columns by rows. A row with no prediction has NaN for its parts."""
    inputs, encode = model.encoding.inputs, model.encoding.encoder(columns)
    typical = np.array([item.typical for item in inputs])[:, None]
    owners = model.encoding.owners
    # A formula may have no value at the typical row.
    base = own if math.isfinite(own := float(model.predict_inputs(typical)[0])) else 0.0
    parts = np.empty((len(columns), len(columns[0].values)))

    def fill(span: slice) -> None:
        x = encode(span)

        def predict(members: Flags, rows: Integers) -> Floats:
            return model.predict_inputs(np.where(members[owners], x.take(rows, axis=1), typical))

        differs = np.zeros((len(columns), x.shape[1]), dtype=bool)
        np.logical_or.at(differs, owners, x != typical)
        found = Game(predict, differs, base, len(inputs) + 1).parts()
        parts[:, span] = np.where(np.isfinite(model.predict_inputs(x)), found, np.nan)

    step = max(_CHUNK_CASES // max(cost(len(columns)), len(inputs) // 4), 1)
    list(map_in_order(fill, [slice(i, i + step) for i in range(0, parts.shape[1], step)]))
    return base, parts

"""A whole model as an expression, from its table's cells to its prediction."""

import math

from fitgauge.data.encoding import Input
from fitgauge.model.bounds import Bounds
from fitgauge.model.state import ModelState
from fitgauge.predictor.expression import Cell, Complete, Filled, Gap, Held, Levels, Named, Node


def model_tree(model: ModelState, most_terms: int | None = None) -> Node:
    """With `most_terms`, only the weightiest are kept, to show how long a smaller model is."""
    inputs = model.encoding.inputs
    values = [_value(item, index) for index, item in enumerate(inputs)]
    tree = model.predictor.expression(inputs, values, most_terms)
    if model.binding != Bounds():
        tree = Held(Named("p", tree), *model.binding)
    needed = dict.fromkeys(item.column for item in inputs if math.isnan(item.fill))
    return Complete(tree, tuple(map(Gap, needed))) if needed and model.degree != 0 else tree


def _value(item: Input, index: int) -> Node:
    if item.kind == "level":
        return Levels(item.column, dict.fromkeys(sorted(item.keys), 1.0))
    if item.kind == "gap":
        return Gap(item.column)
    read = Cell(item.column) if math.isnan(item.fill) else Filled(item.column, item.fill)
    return Named(f"x{index + 1}", read)

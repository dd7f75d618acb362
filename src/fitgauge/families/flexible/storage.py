"""Sums of flexible terms in the model file. docs/model-file.md specifies every field."""

import math

import numpy as np

from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.axes import Axes
from fitgauge.linalg.terms import MAX_DEGREE, MAX_TERMS
from fitgauge.predictor.fields import Document, Field


def read_target_scale(field: Field) -> TargetScale:
    low = field["low"].number()
    return TargetScale(
        field["kind"].one_of(("same", "sqrt", "log")),
        field["offset"].number(),
        low,
        field["high"].number(math.nextafter(low, math.inf)),
        field["lift"].number(),
    )


def write_sum(basis: FlexibleBasis, weights: list[float]) -> Document:
    axes = basis.axes
    ends = np.column_stack([axes.low, axes.high, axes.origin, axes.centre, axes.scale]).tolist()
    terms = np.stack([basis.inputs, basis.powers], axis=-1).tolist()
    return {
        "axes": [
            {
                "low": low,
                "high": high,
                "log_origin": None if math.isnan(origin) else origin,
                "centre": centre,
                "scale": scale,
            }
            for low, high, origin, centre, scale in ends
        ],
        "terms": [[[index, power] for index, power in term if power] for term in terms],
        "weights": weights,
    }


def read_terms(field: Field, inputs: int, target: TargetScale) -> FlexibleBasis:
    axes = np.array([_read_axis(axis) for axis in field["axes"].entries(inputs)]).reshape(-1, 5)
    terms = [term.entries() for term in field["terms"].entries()]
    width = max([2, *map(len, terms)])
    is_modest = inputs and 0 < len(terms) <= MAX_TERMS and width <= MAX_DEGREE
    field["terms"].require(is_modest, f"from 1 to {MAX_TERMS:,} products of inputs")
    indices, powers = np.zeros((2, len(terms), width), dtype=np.intp)
    for k, term in enumerate(terms):
        for i, (index, power) in enumerate(factor.entries(2) for factor in term):
            indices[k, i], powers[k, i] = index.whole(0, inputs - 1), power.whole(1, MAX_TERMS)
    degrees = powers.sum(axis=1)
    in_order = degrees[0] == 0 and degrees[1:].all() and (np.diff(degrees) >= 0).all()
    field["terms"].require(in_order, "the constant, and then terms that rise in degree")
    basis = FlexibleBasis(Axes(*np.ascontiguousarray(axes.T)), target, indices, powers)
    field["terms"].require(basis.highest_powers.sum() <= 2 * MAX_TERMS, "of lower powers")
    return basis


def _read_axis(axis: Field) -> tuple[float, float, float, float, float]:
    low, origin = axis["low"].number(), axis["log_origin"].number_or_nan()
    high = axis["high"].number(low)
    axis["log_origin"].require(not low <= origin <= high, "outside the range")
    return low, high, origin, axis["centre"].number(), axis["scale"].number(math.ulp(0.0))

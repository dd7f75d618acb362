"""A model as plain JSON values, and back. docs/model-file.md specifies every field.

Each later release must read all that version 1 can hold, so the names here are the format's own
and stay as they are when the classes change.
"""

import math
import sys

import numpy as np

from fitgauge.data.encoding import Encoding
from fitgauge.families.flexible.axes import Axes
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.family import FlexibleSolution
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.factor import Factor
from fitgauge.linalg.solution import Solution
from fitgauge.linalg.terms import MAX_DEGREE, MAX_TERMS, terms_for
from fitgauge.model.columns_document import read_encoding, write_encoding
from fitgauge.model.intervals import Calibration
from fitgauge.model.model import Model
from fitgauge.predictor.fields import MOST_DAYS, Document, Field
from fitgauge.tables.options import ReadOptions

_POSITIVE = sys.float_info.min
_MOST_ROWS = 2**53


def write_model(model: Model) -> Document:
    encoding, solution, calibration = model.encoding, model.solution, model.calibration
    return {
        "target": model.target,
        "training": {"rows": solution.rows, "rmse": solution.rmse, "altered": encoding.altered},
        "reading": {"missing": model.reading.missing, "date_format": model.reading.date_format},
        "array_columns": model.offered,
        **write_encoding(encoding),
        "polynomial": (
            _write_plain(solution) if isinstance(solution, Solution) else _write_flexible(solution)
        ),
        "intervals": calibration and _write_calibration(calibration),
    }


def read_model(document: Field) -> Model:
    training, polynomial, intervals = (document[k] for k in ("training", "polynomial", "intervals"))
    encoding = read_encoding(document)
    is_plain = polynomial["family"].one_of(("plain", "flexible")) == "plain"
    solution = (_read_plain if is_plain else _read_flexible)(
        polynomial, encoding, training["rows"].whole(1, _MOST_ROWS), training["rmse"].number(0)
    )
    return Model(
        target=document["target"].text(),
        encoding=encoding,
        solution=solution,
        offered=_read_array_columns(document["array_columns"], encoding),
        reading=ReadOptions(
            missing=document["reading"]["missing"].texts(),
            date_format=document["reading"]["date_format"].text_or_none(),
        ),
        calibration=None if intervals.is_null else _read_calibration(intervals, encoding),
    )


def _read_array_columns(field: Field, encoding: Encoding) -> tuple[str, ...]:
    names = field.texts()
    field.require(len(set(names)) == len(names), "distinct names")
    field.require(not names or set(names) >= set(encoding.kinds), "a list with every column")
    return names


def _write_plain(solution: Solution) -> Document:
    factor, basis = solution.factor, solution.factor.basis
    return {
        "family": "plain",
        "degree": solution.degree,
        "intercept": bool(basis.intercept),
        "highest_powers": basis.terms.caps,
        "shear": None if basis.shear is None else basis.shear.tolist(),
        "nodes": basis.nodes.tolist(),
        "scales": basis.scales.tolist(),
        "target_centre": basis.y_centre,
        "target_scale": basis.y_scale,
        "terms": factor.kept_terms,
        "weights": solution.weights.tolist(),
        "corrections": solution.corrections.tolist(),
        "triangle": [row[i:].tolist() for i, row in enumerate(factor.triangle)],
    }


def _read_plain(field: Field, encoding: Encoding, rows: int, rmse: float) -> Solution:
    basis = _read_plain_basis(field, encoding)
    places = {term: i for i, term in enumerate(basis.terms.products[basis.first :])}
    # A whole float finds the same key as its integer.
    kept = [places.get(tuple(term.numbers().tolist()), -1) for term in field["terms"].entries()]
    field["terms"].require((np.diff([-1, *kept]) > 0).all(), "terms of this degree, in order")
    field["terms"].require(len(kept) <= rows, "no more than the training rows")

    size = len(kept) + 1
    upper = [row.numbers(size - i) for i, row in enumerate(field["triangle"].entries(size))]
    triangle = np.zeros((size, size))
    for i, row in enumerate(upper):
        triangle[i, i:] = row
    field["triangle"].require(triangle.diagonal()[:-1].all(), "invertible")
    factor = Factor(basis, np.array(kept, dtype=np.intp), triangle, from_cross_products=False)
    weights, corrections = (field[key].numbers(len(kept)) for key in ("weights", "corrections"))
    return Solution(factor, weights, corrections, rows, rmse)


def _read_plain_basis(field: Field, encoding: Encoding) -> Basis:
    inputs, curved = len(encoding.inputs), len(encoding.inputs) - encoding.shifts
    degree = field["degree"].whole(0, MAX_DEGREE)
    caps = tuple(cap.whole(0, _MOST_ROWS) for cap in field["highest_powers"].entries(curved))
    too_many = f"low enough for {MAX_TERMS:,} terms"
    # The line is counted first, which is quick however many inputs there are.
    for top in (min(degree, 1), min(degree, 2), degree):
        terms = terms_for(caps, encoding.shifts, top)
        field["degree"].require(terms.ends[-1] <= MAX_TERMS + 1, too_many)
    rows = field["nodes"].entries()
    field["nodes"].require(len(rows) in (1, max(degree, 1)), "one row, or one for each power")
    nodes, scales = (field[key].matrix(len(rows), inputs) for key in ("nodes", "scales"))
    dates = nodes[:, [item.kind == "date" for item in encoding.inputs]]
    field["nodes"].require((np.abs(dates) < MOST_DAYS).all(), "dates where the inputs are")
    field["scales"].require((scales > 0).all(), "positive")
    shear = None if field["shear"].is_null else field["shear"].matrix(curved, curved)
    field["shear"].require(shear is None or not np.triu(shear).any(), "zero from the diagonal up")
    centre, scale = field["target_centre"].number(), field["target_scale"].number(_POSITIVE)
    return Basis(terms, nodes, scales, centre, scale, field["intercept"].flag(), shear)


def _write_flexible(solution: FlexibleSolution) -> Document:
    target = solution.basis.target
    scale = {name: getattr(target, name) for name in ("kind", "offset", "low", "high", "lift")}
    return {
        "family": "flexible",
        "target_spread": solution.spread,
        "target_transform": scale,
        **_write_sum(solution.basis, solution.weights.tolist()),
    }


def _read_flexible(field: Field, encoding: Encoding, rows: int, rmse: float) -> FlexibleSolution:
    scale = field["target_transform"]
    low = scale["low"].number()
    target = TargetScale(
        scale["kind"].one_of(("same", "sqrt", "log")),
        scale["offset"].number(),
        low,
        scale["high"].number(math.nextafter(low, math.inf)),
        scale["lift"].number(),
    )
    basis = _read_terms(field, len(encoding.inputs), target)
    weights = field["weights"].numbers(len(basis.powers))
    return FlexibleSolution(basis, weights, rows, rmse, field["target_spread"].number(0))


def _write_calibration(calibration: Calibration) -> Document:
    return {
        **_write_sum(calibration.basis, calibration.weights.tolist()),
        "normal_scores": calibration.scores.tolist(),
        "quantiles": calibration.quantiles.tolist(),
    }


def _read_calibration(field: Field, encoding: Encoding) -> Calibration:
    basis = _read_terms(field, len(encoding.inputs) + 1, TargetScale("same", 0, 0, 1))
    scores = field["normal_scores"].numbers()
    rising = len(scores) and scores[0] < 0 < scores[-1] and (np.diff(scores) > 0).all()
    field["normal_scores"].require(rising, "rising, from below 0 to above it")
    weights = field["weights"].numbers(len(basis.powers))
    return Calibration(basis, weights, scores, field["quantiles"].numbers(len(scores)))


def _write_sum(basis: FlexibleBasis, weights: list[float]) -> Document:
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


def _read_terms(field: Field, inputs: int, target: TargetScale) -> FlexibleBasis:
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

"""A plain polynomial's part of the model file. docs/model-file.md specifies every field."""

import sys

import numpy as np

from fitgauge.data.encoding import Encoding
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.factor import Factor
from fitgauge.linalg.solution import Solution
from fitgauge.linalg.terms import MAX_DEGREE, MAX_TERMS, terms_for
from fitgauge.predictor.fields import MOST_DAYS, MOST_ROWS, Document, Field
from fitgauge.predictor.interface import FileContext

_POSITIVE = sys.float_info.min


def write_solution(solution: Solution) -> Document:
    factor, basis = solution.factor, solution.factor.basis
    return {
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


def read_solution(field: Field, context: FileContext) -> Solution:
    encoding, rows, rmse = context.encoding, context.rows, context.rmse
    basis = _read_basis(field, encoding)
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


def _read_basis(field: Field, encoding: Encoding) -> Basis:
    inputs, curved = len(encoding.inputs), len(encoding.inputs) - encoding.shifts
    degree = field["degree"].whole(0, MAX_DEGREE)
    caps = tuple(cap.whole(0, MOST_ROWS) for cap in field["highest_powers"].entries(curved))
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

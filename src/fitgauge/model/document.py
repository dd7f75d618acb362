"""A model as plain JSON values, and back. docs/model-file.md specifies every field.

Each release must read all that earlier ones wrote, so the names here are the format's own and stay
as they are when the classes change.
"""

import math
from dataclasses import asdict

import numpy as np

from fitgauge.data.encoding import Encoding
from fitgauge.data.weights import Weighting
from fitgauge.families.flexible.storage import read_terms, write_sum
from fitgauge.families.flexible.target import TargetScale
from fitgauge.families.registry import read_predictor
from fitgauge.model.bounds import Bounds
from fitgauge.model.calibration import Calibration
from fitgauge.model.columns_document import read_encoding, write_encoding
from fitgauge.model.horizon import Horizon
from fitgauge.model.state import ModelState
from fitgauge.predictor.fields import MOST_ROWS, Document, Field
from fitgauge.predictor.interface import FileContext
from fitgauge.tables.options import ReadOptions


def write_model(model: ModelState) -> Document:
    encoding, predictor, calibration = model.encoding, model.predictor, model.calibration
    return {
        "target": model.target,
        "training": {"rows": predictor.rows, "rmse": predictor.rmse, "altered": encoding.altered},
        "reading": {"missing": model.reading.missing, "date_format": model.reading.date_format},
        "gap_codes": [{"column": name, "codes": own} for name, own in model.gap_codes.items()],
        "array_columns": model.offered,
        **write_encoding(encoding),
        "weights": model.weighting and asdict(model.weighting),
        "bounds": [bound if math.isfinite(bound) else None for bound in model.bounds],
        "predictor": {"family": predictor.family, **predictor.document()},
        "intervals": calibration and _write_calibration(calibration),
        "horizon": model.horizon and asdict(model.horizon),
    }


def read_model(document: Field) -> ModelState:
    training, weights, intervals = (document[key] for key in ("training", "weights", "intervals"))
    encoding = read_encoding(document)
    rows, rmse = training["rows"].whole(1, MOST_ROWS), training["rmse"].number(0)
    context = FileContext(encoding, rows, rmse, read_predictor)
    return ModelState(
        target=document["target"].text(),
        encoding=encoding,
        predictor=read_predictor(document["predictor"], context),
        offered=_read_array_columns(document["array_columns"], encoding),
        reading=ReadOptions(
            missing=document["reading"]["missing"].texts(),
            date_format=document["reading"]["date_format"].text_or_none(),
        ),
        gap_codes={
            entry["column"].text(): tuple(entry["codes"].numbers().tolist())
            for entry in document["gap_codes"].entries()
        },
        weighting=None if weights.is_null else _read_weighting(weights),
        bounds=_read_bounds(document["bounds"]),
        calibration=None if intervals.is_null else _read_calibration(intervals, encoding),
        horizon=_read_horizon(document["horizon"], encoding),
    )


def from_version_1(document: Document) -> Document:
    """Version 1 had only polynomials, plain or flexible, and no weights or gap codes."""
    polynomial = Field(document)["polynomial"]
    is_plain = polynomial["family"].one_of(("plain", "flexible")) == "plain"
    changes = {"family": "polynomial"} if is_plain else {"effective_parameters": None}
    document = document | {"bounds": [None, None], "gap_codes": []}
    return document | {"predictor": polynomial.value | changes, "weights": None, "horizon": None}


def _read_bounds(field: Field) -> Bounds:
    low, high = field.entries(2)
    floor = -math.inf if low.is_null else low.number()
    return Bounds(floor, math.inf if high.is_null else high.number(floor))


def _read_horizon(field: Field, encoding: Encoding) -> Horizon | None:
    if field.is_null:
        return None
    date = field["input"].whole(0, len(encoding.inputs) - 1)
    return Horizon(date, field["days"].number(0), field["doubling_days"].number(math.ulp(0.0)))


def _read_weighting(field: Field) -> Weighting:
    weighting = Weighting(
        column=field["column"].text_or_none(),
        power=field["power"].number(),
        floor=field["floor"].number(0),
        mean=field["mean"].number(math.ulp(0.0)),
    )
    field["floor"].require(weighting.floor or not weighting.follows_predictions, "above 0")
    return weighting


def _read_array_columns(field: Field, encoding: Encoding) -> tuple[str, ...]:
    names = field.texts()
    field.require(len(set(names)) == len(names), "distinct names")
    field.require(not names or set(names) >= set(encoding.kinds), "a list with every column")
    return names


def _write_calibration(calibration: Calibration) -> Document:
    return {
        **write_sum(calibration.basis, calibration.weights.tolist()),
        "normal_scores": calibration.scores.tolist(),
        "quantiles": calibration.quantiles.tolist(),
        "growth": calibration.growth and asdict(calibration.growth),
    }


def _read_calibration(field: Field, encoding: Encoding) -> Calibration:
    basis = read_terms(field, len(encoding.inputs) + 1, TargetScale("same", 0, 0, 1))
    scores = field["normal_scores"].numbers()
    rising = len(scores) and scores[0] < 0 < scores[-1] and (np.diff(scores) > 0).all()
    field["normal_scores"].require(rising, "rising, from below 0 to above it")
    weights = field["weights"].numbers(len(basis.powers))
    growth = _read_weighting(field["growth"]) if field.value.get("growth") is not None else None
    field.require(growth is None or growth.follows_predictions, "grown by a rule in y, or none")
    return Calibration(basis, weights, scores, field["quantiles"].numbers(len(scores)), growth)

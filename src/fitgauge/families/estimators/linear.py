"""A linear model's relatives are polynomials. Plain ones are all scored at once, by our sweep."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fitgauge.data.dataset import Dataset
from fitgauge.families.estimators.hyperparameter import Hyperparameter, falling
from fitgauge.families.estimators.inspection import is_a, is_linear, last_step, parameters, steps
from fitgauge.families.polynomial.degrees import USUAL_DEGREE

# A relative holds all its terms in memory. The reference models, which do not, go further.
_MOST_TERMS, _MOST_CELLS = 1000, 8_000_000
# Lower degrees are quick, and wild ones may hide tame ones beyond. A symmetric curve gains only at
# every other degree.
_PATIENCE = (math.inf, 2)
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def linear_hyperparameters(recipe: Any, model: Any, rows: int) -> Iterator[Hyperparameter]:
    """A degree comes first, if there is one. `rows` is the fewest that any fold trains on."""

    def degrees(path: str, own: int | None, columns: int, **options: Any) -> Hyperparameter:
        others = _bearable(own or 1, columns, rows)
        return Hyperparameter.over(f"{path}degree", own, others, patience=_PATIENCE, **options)

    prefix, final = last_step(recipe)[0], last_step(model)[1]
    if is_a(final, "PolynomialRegressor"):
        # The flexible model that it may choose lies beyond every plain degree.
        own = final.degree_ if final.model_.plain else None
        unlimited = {} if final.max_degree is None else {f"{prefix}max_degree": None}
        yield degrees(prefix, own, final.n_features_in_, also=unlimited)
        return
    expanders = [
        found for found in steps(model) if is_a(found[1], "PolynomialFeatures", "SplineTransformer")
    ]
    for path, step in expanders:
        if is_a(step, "SplineTransformer"):
            knots = [count for count in (2, 3, 4, 6, 9, 14, 20, 30, 50) if count < rows]
            yield Hyperparameter.over(f"{path}n_knots", int(step.n_knots), knots, patience=(2, 2))
        elif isinstance(step.degree, Integral):
            yield degrees(path, int(step.degree), step.n_features_in_)
    if not is_linear(final):
        return
    columns = final.n_features_in_
    if not expanders:
        action = "Add polynomial terms of degree {value}, on standardised columns."
        yield degrees("", 1, columns, ending=_with_terms, action=action)
    # With many columns for its rows, a line has no lower degree to go to: only a penalty helps.
    is_line = all(getattr(step, "degree", 0) == 1 for _, step in expanders)
    if is_a(final, "LinearRegression") and is_line and columns > max(rows / 10, 4):
        yield Hyperparameter.over(
            "alpha",
            0.0,
            [float(f"{rows * 10 ** (step / 2):.1g}") for step in range(2, -6, -1)],
            flexibility=falling,
            ending=lambda _, alpha: [StandardScaler(), Ridge(alpha)],
            action="Add a penalty: Ridge with alpha={value}, on standardised columns.",
        )


def is_plain_polynomial(recipe: Any, dataset: Dataset) -> bool:
    """Whether the estimator should be the least-squares polynomial in the dataset's columns."""
    *before, final = (step for _, step in steps(recipe))
    is_own = is_a(final, "PolynomialRegressor") and not before
    return (
        is_a(final, "LinearRegression", "PolynomialRegressor")
        and all(is_a(step, "PolynomialFeatures", *_SCALERS) for step in before)
        and not any(map(_departs_from_plain, (*before, final)))
        and 0 < len(dataset.features) == len(dataset.offered)
        and all(is_own or column.kind == "number" for column in dataset.features)
        and all(len(column.present()) == len(dataset) for column in dataset.features)
    )


def _departs_from_plain(step: Any) -> bool:
    return any(getattr(step, name, False) for name in ("interaction_only", "positive", "clip"))


def _bearable(own: int, columns: int, rows: int) -> list[int]:
    degrees = range(1, max(USUAL_DEGREE, own + 2) + 1)
    limit = min(rows, _MOST_TERMS, _MOST_CELLS // max(rows, 1))
    return [d for d in degrees if d <= own or math.comb(columns + d, d) <= limit]


def _with_terms(final: Any, degree: int) -> list[Any]:
    # Scaling before keeps the powers well conditioned; scaling after makes a penalty even.
    has_constant = degree and parameters(final).get("fit_intercept", True)
    terms = PolynomialFeatures(degree, include_bias=not has_constant)
    after = [] if is_a(final, "LinearRegression") or terms.include_bias else [StandardScaler()]
    return [StandardScaler(), terms, *after, clone(final)]

"""A linear model's relatives are polynomials. Plain ones are all scored at once, by our sweep."""

import math
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fitgauge.data.dataset import Dataset
from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inspection import (
    changed,
    is_a,
    is_linear,
    last_step,
    parameters,
    steps,
)
from fitgauge.families.polynomial.degrees import USUAL_DEGREE

_MOST_TERMS = 1000
# A symmetric curve gains only at every other degree.
_PATIENCE = 2
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def linear_hyperparameters(recipe: Any, model: Any, rows: int) -> Iterator[Hyperparameter]:
    """A degree comes first, if there is one. `rows` is the fewest that any fold trains on."""
    prefix, final = last_step(model)
    if is_a(final, "PolynomialRegressor"):
        unlimited = changed(recipe, {f"{prefix}max_degree": None})
        # The flexible model that it may choose lies beyond every plain degree.
        own = final.degree_ if final.model_.plain else None
        yield _degrees(unlimited, f"{prefix}degree", own, final.n_features_in_, rows)
        return
    expanders = [
        found for found in steps(model) if is_a(found[1], "PolynomialFeatures", "SplineTransformer")
    ]
    for path, step in expanders:
        if is_a(step, "SplineTransformer"):
            knots = [count for count in (2, 3, 4, 6, 9, 14, 20, 30, 50) if count < rows]
            yield Hyperparameter.over(
                recipe, f"{path}n_knots", step.n_knots, knots, patience=_PATIENCE
            )
        elif isinstance(step.degree, int):
            yield _degrees(recipe, f"{path}degree", step.degree, step.n_features_in_, rows)
    if not is_linear(final):
        return
    columns = final.n_features_in_
    if not expanders:
        yield _with_terms(recipe, columns, rows)
    # With many columns for its rows, a line has no lower degree to go to: only a penalty helps.
    is_line = all(getattr(step, "degree", 0) == 1 for _, step in expanders)
    if is_a(final, "LinearRegression") and is_line and columns > max(rows / 10, 4):
        yield _with_penalty(recipe, rows)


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


def _degrees(
    recipe: Any, parameter: str, own: int | None, columns: int, rows: int
) -> Hyperparameter:
    degrees = _bearable(own or 1, columns, rows)
    return Hyperparameter.over(
        recipe, parameter, own, degrees, patience=_PATIENCE, all_simpler=True
    )


def _bearable(own: int, columns: int, rows: int) -> list[int]:
    degrees = range(1, max(USUAL_DEGREE, own + 2) + 1)
    limit = min(rows, _MOST_TERMS)
    return [d for d in degrees if d <= own or math.comb(columns + d, d) <= limit]


def _with_terms(recipe: Any, columns: int, rows: int) -> Hyperparameter:
    final = last_step(recipe)[1]

    def build(degree: int) -> Any:
        # Scaling before keeps the powers well conditioned; scaling after makes a penalty even.
        terms = PolynomialFeatures(
            degree, include_bias=not (degree and parameters(final).get("fit_intercept", True))
        )
        after = [] if is_a(final, "LinearRegression") or terms.include_bias else [StandardScaler()]
        return _ending_in(recipe, StandardScaler(), terms, *after, clone(final))

    return Hyperparameter(
        parameter="degree",
        values=tuple(_bearable(1, columns, rows)),
        own=0,
        build=build,
        action="Add polynomial terms of degree {value}, on standardised columns.",
        patience=_PATIENCE,
    )


def _with_penalty(recipe: Any, rows: int) -> Hyperparameter:
    alphas = [float(f"{rows * 10 ** (step / 2):.1g}") for step in range(2, -6, -1)]
    return Hyperparameter(
        parameter="alpha",
        values=(*alphas, 0.0),
        own=len(alphas),
        build=lambda alpha: _ending_in(recipe, StandardScaler(), Ridge(alpha)),
        action="Add a penalty: Ridge with alpha={value}, on standardised columns.",
    )


def _ending_in(recipe: Any, *ending: Any) -> Pipeline:
    """The recipe with these steps in place of its last."""
    prefix, tail = last_step(recipe)[0], make_pipeline(*ending)
    return changed(recipe, {prefix.removesuffix("__"): tail}) if prefix else tail

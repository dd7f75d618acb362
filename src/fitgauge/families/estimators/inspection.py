"""Copying, fitting and looking inside a scikit-learn-style estimator, without changing it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fitgauge.data.dataset import Dataset
from fitgauge.errors import FitgaugeError, printable
from fitgauge.validation.training import TrainingSet


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise FitgaugeError(f"Pass an estimator, as in {estimator.__name__}(), not its class.")
    # An unfitted stack hides the method that its class has.
    can_predict = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    if not (hasattr(estimator, "fit") and can_predict):
        raise FitgaugeError(
            f"The estimator must have fit and predict methods, and {type(estimator).__name__} does "
            "not. For any other model, give its predictions to fitgauge.check."
        )
    final = last_step(estimator)[1]
    if is_search(final):
        check_estimator(final.estimator)
    if is_a(final, "ClassifierMixin", "CatBoostClassifier"):
        raise FitgaugeError("The estimator is a classifier. fitgauge judges regression models.")


def is_a(estimator: Any, *names: str) -> bool:
    """By class name, so that the boosting libraries need not be installed."""
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def is_fitted(estimator: Any, X: Any) -> bool:
    """Whether it predicts. Some of scikit-learn's do so unfitted, from a prior."""
    try:
        estimator.predict(X)
    except Exception:
        return False
    final = last_step(estimator)[1]
    return not is_a(final, "GaussianProcessRegressor") or hasattr(final, "X_train_")


def parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def steps(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """Each step in order, however nested, with the prefix that `set_params` knows it by."""
    if isinstance(estimator, Pipeline):
        used = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
        return [found for name, step in used for found in steps(step, f"{prefix}{name}__")]
    if isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        inner = getattr(estimator, "regressor_", estimator.regressor)
        return [(prefix, estimator), *steps(inner, f"{prefix}regressor__")]
    return [(prefix, estimator)]


def last_step(estimator: Any) -> tuple[str, Any]:
    return steps(estimator)[-1]


def has_step(estimator: Any, name: str) -> bool:
    return any(is_a(step, name) for _, step in steps(estimator))


def is_linear(step: Any) -> bool:
    return type(step).__module__.startswith("sklearn.linear_model")


def is_search(step: Any) -> bool:
    return is_a(step, "BaseSearchCV")


def is_pairwise(estimator: Any) -> bool:
    """Whether its X has a column for each training row, as with a precomputed kernel."""
    first = steps(estimator)[0][1]
    return any(str(getattr(first, name, "")) == "precomputed" for name in ("kernel", "metric"))


def changed(estimator: Any, changes: dict[str, Any]) -> Any:
    copy = clone(estimator, safe=False)
    if changes:
        copy.set_params(**clone(changes, safe=False))
    return copy


def weight_parameter(estimator: Any) -> str | None:
    """The name under which its `fit` takes the rows' weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        inner = weight_parameter(step)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        return weight_parameter(estimator.regressor)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def fitted(recipe: Any, rows: Dataset) -> Any:
    model, name = clone(recipe, safe=False), rows.weights and weight_parameter(recipe)
    X, picker = rows.X, None
    if rows.raw and rows.raw.rows is not None and is_pairwise(recipe):
        picker = make_column_transformer(("passthrough", rows.raw.rows))
        X = picker.fit_transform(X)
    model.fit(X, rows.target.values, **({name: rows.weight_values} if name else {}))
    return model if picker is None else make_pipeline(picker, model)


def fit_on(recipe: Any, training: TrainingSet) -> Any:
    """To the training rows, in their order in the table."""
    dataset, rows = training.data.dataset, training.data.split.train
    return fitted(recipe, dataset if len(rows) == len(dataset) else dataset.take(np.sort(rows)))


def one_line(value: Any) -> str:
    return " ".join(repr(value).split())


def reason(error: Exception) -> str:
    """Another library's error, cut to a line."""
    first = next(iter(str(error).strip().splitlines()), "")
    kind = "" if isinstance(error, FitgaugeError) else f"{type(error).__name__}: "
    return printable(f"{kind}{first[:200]}".rstrip(". "))


@contextmanager
def quietly() -> Iterator[list[warnings.WarningMessage]]:
    """Relatives are meant to be wrong, and dozens of them would each say so."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
        warnings.simplefilter("always")
        yield caught


@contextmanager
def blaming(failed_to_be: str, subject: str = "The estimator") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise FitgaugeError(
            f"{subject} could not be {failed_to_be}. {reason(error)}. Check that it works on "
            "these rows by itself, or give its predictions to fitgauge.check."
        ) from error

"""`PolynomialRegressor`, the pipeline as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fitgauge.api.outliers import WildRows
from fitgauge.arrays import Floats, as_vector, as_weights, check_finite, check_labels, unmasked
from fitgauge.data.dataset import Dataset, Roles, choose_columns
from fitgauge.data.gap_codes import read_gap_codes
from fitgauge.data.loading import ready_to_split
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import for_training
from fitgauge.data.splits.splitter import split_table
from fitgauge.data.weights import Weighting, with_weights
from fitgauge.errors import FitgaugeError
from fitgauge.families.registry import FAMILIES, family_names
from fitgauge.model.building import train
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.tables.frames import array_names, has_only_numbers, read_memory
from fitgauge.tables.options import ReadOptions
from fitgauge.validation.training import TrainingSet


class PolynomialRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The plain or flexible polynomial that `fit` would choose, or that of the `degree` given.

    After `fit`, `degree_` is the degree, `model_` the `Model` with its equation and
    coefficients, `curve_` the error by degree (None when the degree was given), and `left_out_`
    the positions of any wild rows that the model does without.
    """

    def __init__(
        self,
        degree: int | None = None,
        *,
        family: Any = None,
        max_degree: int | None = None,
        max_terms: int | None = None,
        plain: bool = False,
        intercept: bool = True,
        outliers: str = "auto",
        folds: int | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.degree = degree
        self.family = family
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.plain = plain
        self.intercept = intercept
        self.outliers = outliers
        self.folds = folds
        self.shuffle = shuffle
        self.random_state = random_state

    @numerics
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        families = _POLYNOMIALS if self.family is None else family_names(self.family)
        options = {name: getattr(self, name) for name in _PARAMETERS if name != "family"}
        settings = Settings(**options, families=families, judged=False)
        check_labels(X, y, sample_weight)
        X, y = unmasked(X), unmasked(y)
        dataset = self._numbers(X, y) if has_only_numbers(X) else self._table(X, y)
        weighting = None
        if sample_weight is not None:
            weights = as_weights(sample_weight, len(dataset), "sample_weight")
            dataset, weighting = with_weights(dataset, weights), Weighting()
            dataset = dataset if weights.all() else dataset.take(np.flatnonzero(weights))
        dataset = read_gap_codes(dataset, settings)
        if dataset.gap_codes or not has_only_numbers(X):
            dataset = ready_to_split(dataset, settings)
        data = split_table(dataset, settings) if self.degree is None else for_training(dataset)
        wild = WildRows.of_fit(data, settings)
        tame = TrainingSet(wild.training_data(settings), settings, weighting)
        _, search, self.model_ = train(tame)
        self.left_out_ = np.sort(wild.untrained)
        self.degree_, self.curve_ = self.model_.degree, search.curve(None)
        return self

    @numerics
    def predict(self, X: Any) -> Floats:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        model, X = self.model_, unmasked(X)
        if self._has_fitted_columns(X) and (quick := model.predict_numbers(X)) is not None:
            return quick
        if has_only_numbers(X) and set(model.encoding.kinds.values()) == {"number"}:
            X = self._validated(X, reset=False)
        else:
            self._validated(X, reset=False, skip_check_array=True)
        return model.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as scikit-learn computes it."""
        check_labels(X, y, sample_weight)
        return float(super().score(X, unmasked(y), unmasked(sample_weight)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._fills_gaps
        return tags

    @property
    def _fills_gaps(self) -> bool:
        return self.degree is None and not self.plain and self.family != "polynomial"

    def _numbers(self, X: Any, y: Any) -> Dataset:
        if _is_finite(X, 2) and _is_finite(y, 1) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        else:
            X, y = self._validated(X, y, y_numeric=True)
        features = self._columns(X)
        target = Column("y", "number", np.asarray(y, dtype=np.float64))
        return Dataset(features=features, target=target, offered=tuple(c.name for c in features))

    def _table(self, X: Any, y: Any) -> Dataset:
        self._validated(X, y, skip_check_array=True)
        target = as_vector(y, "y")
        check_finite(target, "y")
        return choose_columns(read_memory(X, ReadOptions()), Roles(target=target))

    def _has_fitted_columns(self, X: Any) -> bool:
        if hasattr(self, "feature_names_in_"):
            return list(getattr(X, "columns", ())) == list(self.feature_names_in_)
        return type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,)

    def _validated(self, *arrays: Any, **options: Any) -> Any:
        finite = "allow-nan" if self._fills_gaps else True
        try:
            return validate_data(
                self, *arrays, dtype=np.float64, ensure_all_finite=finite, **options
            )
        except ValueError as error:
            raise FitgaugeError(str(error)) from None

    def _columns(self, X: Floats) -> tuple[Column, ...]:
        names = getattr(self, "feature_names_in_", None)
        names = array_names(X.shape[1]) if names is None else names
        return tuple(
            Column(name, "number", values) for name, values in zip(names, X.T, strict=True)
        )


_POLYNOMIALS = tuple(family.name for family in FAMILIES if family.has_terms)
_PARAMETERS = tuple(PolynomialRegressor().get_params())


def _is_finite(values: Any, dimensions: int) -> bool:
    """Such an array needs none of scikit-learn's checks, which take longer than a small fit."""
    is_array = type(values) is np.ndarray and values.dtype == np.float64
    return bool(
        is_array and values.ndim == dimensions and values.size and np.isfinite(values.sum())
    )

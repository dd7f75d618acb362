"""`PolynomialRegressor`, the pipeline as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fitgauge.arrays import Floats, check_labels
from fitgauge.errors import FitgaugeError
from fitgauge.execution import numerics
from fitgauge.features.dataset import Dataset
from fitgauge.settings import Settings
from fitgauge.splits.plan import no_split, split_rows
from fitgauge.tables.column import Column
from fitgauge.tables.frames import array_names
from fitgauge.tables.options import ReadOptions
from fitgauge.training import Training


class PolynomialRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A least-squares polynomial whose degree, unless given, is chosen by cross-validation.

    After `fit`, `degree_` is the degree, `model_` the `Model` with its equation and
    coefficients, and `curve_` the error by degree (None when the degree was given).
    """

    def __init__(
        self,
        degree: int | None = None,
        *,
        max_degree: int | None = None,
        intercept: bool = True,
        folds: int = 5,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.degree = degree
        self.max_degree = max_degree
        self.intercept = intercept
        self.folds = folds
        self.shuffle = shuffle
        self.random_state = random_state

    @numerics
    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings(**self.get_params(), plain=True)
        check_labels(X, y)
        X, y = self._validated(X, y, y_numeric=True)
        features = self._columns(X)
        dataset = Dataset(
            features=features,
            target=Column("y", "number", np.asarray(y, dtype=np.float64)),
            offered=tuple(column.name for column in features),
        )
        split = split_rows(dataset, settings) if self.degree is None else no_split(len(y))
        training = Training(dataset, split, settings, ReadOptions())
        self.degree_ = training.degree
        self.model_ = training.model(self.degree_)
        self.curve_ = training.allowed_curve
        return self

    @numerics
    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.predict_rows(self._columns(self._validated(X, reset=False)))

    def _validated(self, *arrays: Any, **options: Any) -> Any:
        try:
            return validate_data(self, *arrays, dtype=np.float64, **options)
        except ValueError as error:
            raise FitgaugeError(str(error)) from None

    def _columns(self, X: Floats) -> tuple[Column, ...]:
        names = getattr(self, "feature_names_in_", array_names(X.shape[1]))
        return tuple(
            Column(name, "number", values) for name, values in zip(names, X.T, strict=True)
        )

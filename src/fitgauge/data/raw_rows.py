"""Rows as someone else's estimator takes them, and its predictions for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, Integers, as_vector, check_finite, check_lengths


@dataclass(frozen=True, eq=False)
class RawRows:
    """Rows of an array or a data frame, which are copied out only when they are needed."""

    X: Any
    rows: Integers | None = None

    def take(self, rows: Integers) -> "RawRows":
        return RawRows(self.X, rows if self.rows is None else self.rows[rows])

    def get(self) -> Any:
        if self.rows is None or isinstance(self.X, np.ndarray):
            return self.X if self.rows is None else self.X[self.rows]
        from sklearn.utils import _safe_indexing

        return _safe_indexing(self.X, self.rows)


def predictions(model: Any, X: Any) -> Floats:
    predicted = as_vector(model.predict(X), "The prediction")
    check_lengths(X=np.shape(X)[0] if hasattr(X, "shape") else len(X), prediction=len(predicted))
    check_finite(predicted, "The prediction")
    return predicted

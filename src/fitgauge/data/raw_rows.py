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
        if hasattr(self.X, "from_arrays"):  # Older scikit-learn cannot index an Arrow table.
            return self.X.take(self.rows)
        from sklearn.utils import _safe_indexing

        return _safe_indexing(self.X, self.rows)


def predictions(model: Any, X: Any) -> Floats:
    predicted = as_vector(model.predict(X), "The prediction")
    check_lengths(X=np.shape(X)[0] if hasattr(X, "shape") else len(X), prediction=len(predicted))
    check_finite(predicted, "The prediction")
    return predicted


def can_be_mixed(X: Any) -> bool:
    """Whether it is a dense or sparse matrix, or a table of pandas, Polars or Arrow."""
    is_known = any(hasattr(X, name) for name in ("toarray", "iloc", "with_columns", "from_arrays"))
    return (is_known or isinstance(X, np.ndarray)) and len(X.shape) == 2


def mixed(X: Any, donors: Integers) -> Any:
    """New rows, held as `X` is. `donors` is columns by new rows: which row gives each its cell."""
    if hasattr(X, "toarray"):
        return type(X)(mixed(X.toarray(), donors))
    if isinstance(X, np.ndarray):
        return np.take_along_axis(X, donors.T, axis=0)
    if hasattr(X, "iloc"):
        cells = {i: X.iloc[rows, i].reset_index(drop=True) for i, rows in enumerate(donors)}
        return type(X)(cells).set_axis(X.columns, axis=1)
    if hasattr(X, "from_arrays"):
        return X.from_arrays([X[i].take(rows) for i, rows in enumerate(donors)], schema=X.schema)
    return type(X)([X[name][rows] for name, rows in zip(X.columns, donors, strict=True)])

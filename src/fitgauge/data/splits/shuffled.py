"""Splits that follow scikit-learn's permutation, row for row."""

import math
import threading
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from fitgauge.arrays import Integers, check_labels, check_lengths, whole_number
from fitgauge.errors import FitgaugeError
from fitgauge.runtime.threads import map_in_order

_THREADED_ROWS = 100_000
# Reseeding a generator is fifty times quicker than making one.
_generators = threading.local()


def train_test_split(
    X: Any, y: Any, test_size: float = 0.25, shuffle: bool = True, random_state: Any = None
) -> tuple[Any, Any, Any, Any]:
    """Return `X_train, X_test, y_train, y_test`, each of the type it was given as.

    `test_size` is a fraction of the rows, rounded up, or a row count. `random_state=None` is
    random and an integer is repeatable. With `shuffle=False` the last rows are the test rows.
    """
    rows = _length(X, "X")
    check_lengths(X=rows, y=_length(y, "y"))
    check_labels(X, y)
    tested = count_test_rows(test_size, rows)
    if not 0 < tested < rows:
        raise FitgaugeError(
            f"test_size={test_size!r} puts {tested:,} of the {rows:,} rows in the test set. "
            "Both sides need at least one row: change test_size or bring more rows."
        )
    if shuffle:
        test, train = np.split(permutation(rows, random_state), [tested])
    else:
        train, test = np.split(np.arange(rows), [rows - tested])
    X = _in_one_block(X)
    jobs = [(X, train), (X, test), (y, train), (y, test)]
    run = map_in_order if rows >= _THREADED_ROWS else map
    X_train, X_test, y_train, y_test = run(lambda job: _take(*job), jobs)
    return X_train, X_test, y_train, y_test


def count_test_rows(test_size: Any, rows: int) -> int:
    if isinstance(test_size, Real) and not isinstance(test_size, bool):
        if isinstance(test_size, Integral) and int(test_size) >= 0:
            return int(test_size)
        if 0 <= float(test_size) < 1:
            # The fraction the user meant: 0.07 * 100 in floats is just above 7, and rounds up to 8.
            meant = Fraction(str(test_size)).limit_denominator(10**12) or Fraction(str(test_size))
            return math.ceil(meant * rows)
    raise FitgaugeError(
        f"test_size must be a fraction between 0 and 1 or a whole number of rows, "
        f"but it is {test_size!r}."
    )


def generator(random_state: Any) -> np.random.RandomState:
    """A generator to draw from at once: the next call on this thread may reseed it."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if not hasattr(_generators, "own"):
        _generators.own = np.random.RandomState()
    own: np.random.RandomState = _generators.own
    own.seed(None if random_state is None else whole_number(random_state, "The seed", 0, 2**32 - 1))
    return own


def permutation(rows: int, random_state: Any) -> Integers:
    return generator(random_state).permutation(rows)


def fold_bounds(rows: int, folds: int) -> tuple[int, ...]:
    """Where each of `KFold`'s folds begins: the first ones take a spare row each."""
    size, spare = divmod(rows, folds)
    return tuple(fold * size + min(fold, spare) for fold in range(folds + 1))


def _length(values: Any, name: str) -> int:
    if getattr(values, "shape", ()):
        return int(values.shape[0])
    if isinstance(values, list | tuple | range) or hasattr(values, "to_pylist"):
        return len(values)
    raise FitgaugeError(
        f"{name} must be an array, a list or a table of rows, not {type(values).__name__}."
    )


def _in_one_block(values: Any) -> Any:
    """`take` would make this copy anew for each side."""
    return np.ascontiguousarray(values) if type(values) is np.ndarray else values


def _take(values: Any, rows: Integers) -> Any:
    if isinstance(values, np.ndarray):
        return values.take(rows, axis=0)
    if isinstance(values, list | tuple | range):
        picked = [values[row] for row in rows.tolist()]
        return tuple(picked) if isinstance(values, tuple) else picked
    if hasattr(type(values), "tocsr"):
        return values.tocsr()[rows].asformat(values.format)
    return values.take(rows) if hasattr(values, "take") else values[rows]

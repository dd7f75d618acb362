"""`sweep`: the cross-validated error of each plain polynomial, for arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitgauge.arrays import (
    Floats,
    Integers,
    as_matrix,
    as_vector,
    check_finite,
    check_labels,
    check_lengths,
    check_target_varies,
    whole_number,
)
from fitgauge.data.splits.shuffled import fold_bounds, permutation
from fitgauge.errors import FitgaugeError, counted
from fitgauge.families.polynomial.degrees import USUAL_DEGREE, trace_curve, usual_degree
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.rows import HeldRows
from fitgauge.linalg.terms import MAX_DEGREE
from fitgauge.runtime.threads import numerics
from fitgauge.validation.degree_curve import Curve


@numerics
def sweep(
    X: Any,
    y: Any,
    *,
    max_degree: int | None = None,
    folds: int = 5,
    shuffle: bool = True,
    random_state: Any = 0,
) -> Curve:
    """Cross-validate the plain polynomial of each degree from 0 up, on all the rows given.

    The folds are those of scikit-learn's `KFold(folds, shuffle, random_state)`, and
    `folds=len(y)` is leave-one-out. Errors are pooled over rows, not averaged over folds.
    """
    features, target = as_matrix(X, "X"), as_vector(y, "y")
    count = len(target)
    check_lengths(X=len(features), y=count)
    check_labels(X, y)
    check_finite(features, "X")
    check_finite(target, "y")
    if whole_number(folds, "folds", 2) > count:
        raise FitgaugeError(
            f"{folds:,} folds need {folds:,} rows, and X has {counted(count, 'row')}. "
            "Use fewer folds or more rows."
        )
    check_target_varies(target, "y")
    if max_degree is not None:
        max_degree = whole_number(max_degree, "max_degree", 0, MAX_DEGREE)

    one_each = folds == count
    rows = HeldRows(
        load=_loader(features, np.ascontiguousarray(target)),
        order=permutation(count, random_state) if shuffle and not one_each else np.arange(count),
        bounds=(0, count) if one_each else fold_bounds(count, folds),
        columns=features.shape[1],
        first_fold=int(one_each),
        leave_one_out=one_each,
    )
    if max_degree is not None:
        return trace_curve(BasisBuilder(rows, max_degree, intercept=True), max_degree)[0]
    builder = BasisBuilder(rows, USUAL_DEGREE, intercept=True)
    return trace_curve(builder, usual_degree(builder))[0]


def _loader(features: Floats, target: Floats) -> Callable[[Integers], tuple[Floats, Floats]]:
    # take copies any array that is not in C order first, so give it the side that is.
    by_column = features.flags.f_contiguous
    source = features.T if by_column else np.ascontiguousarray(features)

    def load(rows: Integers) -> tuple[Floats, Floats]:
        x = source.take(rows, axis=int(by_column), mode="clip")  # "clip" skips a check.
        return x if by_column else x.T, target.take(rows, mode="clip")

    return load

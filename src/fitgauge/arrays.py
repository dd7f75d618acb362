"""Checks for arrays and settings, made once where they enter, and small questions about arrays."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitgauge.errors import FitgaugeError, counted

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def unmasked(values: Any) -> Any:
    """With a gap for each masked value, where NumPy would bare what lies under the mask."""
    if isinstance(values, list | tuple) and values and np.ma.isMaskedArray(values[0]):
        return [unmasked(row) for row in values]
    if not isinstance(values, np.ma.MaskedArray) or values.dtype.names:
        return values
    plain, hidden = np.ma.getdata(values), np.ma.getmaskarray(values)
    if not hidden.any():
        return plain
    gaps = {"m": np.timedelta64("NaT"), "M": np.datetime64("NaT")} | dict.fromkeys("biufc", np.nan)
    return np.where(hidden, np.array(gaps.get(plain.dtype.kind)), plain)


def as_floats(values: Any, name: str) -> Floats:
    """Convert to float64, so that narrow integers cannot wrap around."""
    values = unmasked(values)
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        if array.dtype.kind in "mM":
            since = array if array.dtype.kind == "m" else array - np.datetime64("1970-01-01")
            array = since / np.timedelta64(1, "s")
        floats = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise FitgaugeError(
            f"{name} must hold real numbers only, in rows of equal length ({error})."
        ) from None
    if floats.ndim == 0:
        raise FitgaugeError(f"{name} must be a sequence of numbers, not {type(values).__name__}.")
    if len(floats) == 0:
        raise FitgaugeError(f"{name} has no rows. Pass at least one.")
    return floats


def check_finite(floats: Floats, name: str) -> None:
    if not np.isfinite(floats).all():
        position = np.argwhere(~np.isfinite(floats))[0]
        kind = "NaN" if np.isnan(floats[tuple(position)]) else "infinity"
        raise FitgaugeError(
            f"{name} has {kind} in row {position[0]:,} (counting from 0). "
            "Remove or fill the rows that are not finite."
        )


def as_vector(values: Any, name: str) -> Floats:
    """One number per row. A single column counts as a vector, so nothing broadcasts."""
    array = as_floats(values, name)
    if array.size != len(array):
        raise FitgaugeError(
            f"{name} must have one number per row, but its shape is {array.shape}. "
            "Pass a single column."
        )
    return array.reshape(-1)


def as_matrix(values: Any, name: str) -> Floats:
    """Rows by columns. A flat vector is one column."""
    array = as_floats(values, name)
    if array.ndim > 2 or array.size == 0:
        raise FitgaugeError(
            f"{name} must be rows by one or more columns, but its shape is {array.shape}."
        )
    return array.reshape(len(array), -1)


def as_span(rows: Integers) -> Integers | slice:
    """Consecutive rows as a slice, which selects them without copying."""
    first, last = int(rows[0]), int(rows[-1])
    consecutive = last - first == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
    return slice(first, last + 1) if consecutive else rows


def evenly_spread(count: int, size: int, start: int = 0, stop: int | None = None) -> Integers:
    """`size` rising positions below `count`, jittered so that no period lines up with them.

    Gives those from `start` to `stop`. If `count` is no more than `size`, they are all there are.
    """
    stop = count if stop is None else stop
    if count <= size:
        return np.arange(start, stop)
    steps = np.arange(start * size // count, min(stop * size // count + 2, size + 1))
    edges = steps * count // size
    jitter = steps[1:] ** 2 * 0.6180339887
    jitter -= np.floor(jitter)
    positions: Integers = edges[:-1] + (jitter * np.diff(edges)).astype(np.intp)
    return positions[(start <= positions) & (positions < stop)]


def is_constant(values: Floats) -> bool:
    return bool(values[0] == values[-1] and (values == values[0]).all())


def is_sorted(values: Floats) -> bool:
    """Rising or falling throughout. The first rows settle most cases."""
    return any(
        all((sign * np.diff(part) >= 0).all() for part in (values[:50], values)) for sign in (1, -1)
    )


def check_lengths(**lengths: int) -> None:
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise FitgaugeError(f"The lengths differ: {found} rows. Pass the same rows in each.")


def check_labels(*inputs: Any) -> None:
    """Refuse pandas objects whose labels pair the rows differently from their positions.

    A mapping counts as its columns. Whatever has no labels is passed over.
    """
    indexes: list[Any] = []
    for given in inputs:
        for part in given.values() if isinstance(given, Mapping) else [given]:
            is_pandas = hasattr(part, "iloc") and not hasattr(part, "dask")
            if not is_pandas or any(map(part.index.equals, indexes)):
                continue
            if any(len(seen) == len(part) and seen.isin(part.index).all() for seen in indexes):
                raise FitgaugeError(
                    "Two pandas objects have the same index labels in different orders. Pair them "
                    "by label with .reindex(), or by position with .to_numpy()."
                )
            indexes.append(part.index)


def check_target_varies(target: Floats, name: str) -> None:
    if is_constant(target):
        raise FitgaugeError(
            f"The target {name} is constant: it is {target[0]:g} in {counted(len(target), 'row')}, "
            "so there is nothing to predict. Choose a target that varies, or bring more rows."
        )


def whole_number(value: Any, name: str, lowest: int, highest: int | None = None) -> int:
    is_whole = isinstance(value, int | Integral) and not isinstance(value, bool)
    if not is_whole or value < lowest or (highest is not None and value > highest):
        span = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest:,}"
        raise FitgaugeError(f"{name} must be a whole number {span}, but it is {value!r}.")
    return int(value)


def check_weights(weights: Floats, name: str) -> None:
    """Gaps pass, for a table leaves such rows out."""
    if (weights < 0).any() or np.isinf(weights).any():
        wrong = weights[(weights < 0) | np.isinf(weights)][0]
        raise FitgaugeError(
            f"Weights must be finite and not negative, but {name} gives {wrong:g}. Correct or "
            "remove such rows, or use other weights."
        )


def as_weights(weights: Any, rows: int, name: str) -> Floats:
    """One for each row, and not all of them zero."""
    values = as_vector(weights, name)
    check_lengths(**{"the data": rows, name: len(values)})
    if values.min() >= 0 and 0 < values.max() < np.inf:
        return values
    check_weights(values, name)
    check_finite(values, name)
    raise FitgaugeError(f"{name} is zero in every row. Give some rows a positive weight.")


def group_means(groups: Integers, values: Floats, weights: Floats | None = None) -> Floats:
    """`groups` numbers each value's group from 0."""
    weighted = values if weights is None else values * weights
    return np.divide(np.bincount(groups, weighted), np.bincount(groups, weights), dtype=np.float64)

"""Tables already in memory: pandas, Polars, Arrow, mappings of columns, and arrays."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fitgauge.arrays import check_labels, unmasked
from fitgauge.errors import FitgaugeError, quoted
from fitgauge.tables.limits import check_columns
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import sample_rows
from fitgauge.tables.table import Table


def read_memory(data: Any, options: ReadOptions) -> Table:
    if hasattr(type(data), "to_frame"):  # A pandas or Polars series.
        unnamed = data.name in (None, "")
        table = read_memory(data.to_frame("x" if unnamed else data.name), options)
        return replace(table, positional=unnamed)
    if hasattr(data, "iloc"):
        return _from_pandas(data, options)
    if isinstance(data, Mapping):
        return _from_columns(data, options)
    if hasattr(data, "collect"):  # A lazy Polars frame.
        data = data.collect()
    if _is_arrow(data):
        try:
            return from_arrow(pa.table(data), options)
        except pa.ArrowException as error:
            raise FitgaugeError(
                f"The table has a column of a type that cannot be read ({quoted(error)}). "
                "Cast it to an ordinary number or text, or remove it."
            ) from None
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _from_columns({name: [row.get(name) for row in data] for name in names}, options)
    if getattr(getattr(data, "dtype", None), "names", None):
        return _from_columns({name: data[name] for name in data.dtype.names}, options)
    return _from_array(data, options)


def from_arrow(table: Any, options: ReadOptions) -> Table:
    names = [name or f"column_{i}" for i, name in enumerate(table.column_names, start=1)]
    return Table(
        names=names,
        cells=table.columns,
        options=options,
        hidden=_saved_index(table.schema),
        unnamed_first=table.column_names[:1] == [""],
    )


def _is_arrow(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")


def _saved_index(schema: Any) -> frozenset[str]:
    """pandas lists its index in the metadata. Where that was lost, an unnamed one's name tells."""
    names = {name for name in schema.names if name.startswith(("__index_level_", "__null_dask_"))}
    with suppress(ValueError, LookupError, TypeError):
        listed = schema.pandas_metadata["index_columns"]
        names |= {name for name in schema.names if name in listed}
    return frozenset(names)


def has_only_numbers(data: Any) -> bool:
    """False for a data frame with text, categories or dates."""
    if hasattr(data, "iloc"):
        return data.ndim == 1 or all(dtype.kind in "biufc" for dtype in data.dtypes)
    if _is_arrow(data):
        types = pa.table(data[:0]).schema.types
        return all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    return True


def plain_numbers(data: Any, names: Sequence[str]) -> Any:
    """These columns as NumPy numbers, uncopied; or None if the data needs `read_memory`."""
    if type(data) is np.ndarray:
        matrix = data[:, None] if data.ndim == 1 else data
        fits = matrix.size and matrix.shape[1:] == (len(names),) and matrix.dtype.kind in "fiu"
        return matrix.T if fits else None
    is_frame = hasattr(data, "columns") and hasattr(data, "dtypes") and not hasattr(data, "collect")
    if not (is_frame or type(data) is dict) or not all(name in data for name in names):
        return None
    check_labels(data)
    try:
        columns = [_as_numpy(data[name]) for name in names]
    except (TypeError, ValueError):
        return None
    shape = columns[0].shape
    alike = all(column.shape == shape and column.dtype.kind in "fiu" for column in columns)
    return columns if alike and len(shape) == 1 and shape[0] else None


def _as_numpy(values: Any) -> Any:
    return values.to_numpy() if hasattr(values, "to_numpy") else np.atleast_1d(unmasked(values))


def array_names(columns: int) -> list[str]:
    return ["x"] if columns == 1 else [f"x{i + 1}" for i in range(columns)]


def _from_pandas(frame: Any, options: ReadOptions) -> Table:
    check_columns(frame.shape[1])
    columns = [(str(name), cells) for name, cells in frame.items()]
    taken = {name for name, _ in columns}
    hidden = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        label = "index" if name is None else str(name)
        if (name is not None or values.dtype.kind == "M") and label not in taken:
            taken.add(label)
            hidden.append((label, values))
    return Table(
        names=[name for name, _ in columns + hidden],
        cells=[_as_cells(cells) for _, cells in columns + hidden],
        options=options,
        hidden=frozenset(name for name, _ in hidden),
        positional=list(frame.columns) == list(range(frame.shape[1])),
    )


def _from_columns(columns: Mapping[Any, Any], options: ReadOptions) -> Table:
    """Single values make one row."""
    check_columns(len(columns))
    check_labels(columns)
    names, cells = list(map(str, columns)), []
    for name, values in zip(names, columns.values(), strict=True):
        if isinstance(values, Mapping | set | frozenset):
            raise FitgaugeError(
                f"Column {quoted(name)} is a {type(values).__name__}, which has no rows in order. "
                "Give a list, as a data frame's to_dict('list') does."
            )
        is_single = isinstance(values, str) or not hasattr(values, "__len__")
        cells.append(_as_cells([values] if is_single else values))
        if len(cells[-1]) != len(cells[0]):
            raise FitgaugeError(
                f"The lengths differ: {quoted(names[0])} has {len(cells[0]):,} rows and "
                f"{quoted(name)} has {len(cells[-1]):,}. Give every column the same rows."
            )
    return Table(names=names, cells=cells, options=options)


def _from_array(data: Any, options: ReadOptions) -> Table:
    data = unmasked(data)
    try:
        array = np.asanyarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        raise FitgaugeError("The rows differ in length. Give every row the same columns.") from None
    if array.ndim not in (1, 2):
        found = f"an array of shape {array.shape}" if array.ndim else type(data).__name__
        raise FitgaugeError(
            f"The data must be a path, a data frame or rows of values, not {found}."
        )
    if isinstance(array, np.matrix):
        array = array.A
    if array.ndim == 2 and len(array) <= sample_rows(array.shape[1] or 1):
        array = np.asfortranarray(array)  # Each later step is quicker on contiguous columns.
    columns = [array] if array.ndim == 1 else list(array.T)
    names = array_names(len(columns))
    check_columns(len(names))
    return Table(names=names, cells=list(map(_as_cells, columns)), options=options, positional=True)


def _as_cells(values: Any) -> Any:
    """Numbers stay in NumPy, uncopied where they can; everything else becomes Arrow."""
    values = unmasked(values)
    dtype = getattr(values, "dtype", None)
    if getattr(values, "ndim", 1) != 1:
        raise FitgaugeError(f"A column must be one value per row, not of shape {values.shape}.")
    if isinstance(dtype, np.dtype):
        if dtype.kind == "c":
            raise FitgaugeError("Complex numbers cannot be fitted. Use their real parts.")
        long_ids = (
            dtype.kind in "iu" and len(values) and max(values.max(), -int(values.min())) > 2**53
        )
        if dtype.kind in "iuf" and not long_ids:
            return np.asarray(_as_numpy(values), dtype=np.float64)
    if hasattr(values, "to_timestamp") and str(dtype).startswith("period"):
        values = values.array.to_timestamp()
    return _as_arrow(values)


def _as_arrow(values: Any) -> Any:
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        converted = pa.array(values, from_pandas=True)
        cells = pa.chunked_array([converted]) if isinstance(converted, pa.Array) else converted
        # Arrow takes a column of dates and times for dates alone, and cannot print an interval.
        may_lose = pa.types.is_date(cells.type)
        if not (may_lose or "extension" in str(cells.type)):
            return cells
    texts = [None if value is None else str(value).encode(errors="replace") for value in values]
    return pa.chunked_array([pa.array(texts, pa.string())])

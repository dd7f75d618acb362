"""What a column's values show of how a table was put together."""

import numpy as np

from fitgauge.tables.column import Column
from fitgauge.validation.thresholds import YEARS


def is_balanced(column: Column) -> bool:
    """Whether most values have their full number of rows, as planned and not as found."""
    counts = np.unique(column.present(), return_counts=True)[1]
    return len(counts) > 1 and bool(2 * np.count_nonzero(counts == counts.max()) > len(counts))


def is_in_blocks(column: Column) -> bool:
    """Whether each value's rows stand together."""
    values = column.present()
    return bool(np.count_nonzero(np.diff(values)) < len(np.unique(values)))


def are_years(column: Column) -> bool:
    if column.kind != "number" or column.values[0] % 1:
        return False
    return bool(YEARS[0] <= column.values.min() and column.values.max() <= YEARS[1])

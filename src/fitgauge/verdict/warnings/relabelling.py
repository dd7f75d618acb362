"""A column of names that only stands for a column of numbers, as standards do for their doses."""

from collections.abc import Iterator

import numpy as np

from fitgauge.arrays import evenly_spread
from fitgauge.data.dataset import Dataset
from fitgauge.errors import option, quoted
from fitgauge.notes import Note
from fitgauge.validation.thresholds import FEWEST_RELABELLED, MOST_RELABELLED_COLUMNS

_SAMPLE_ROWS = 2000


def about_relabelling(dataset: Dataset) -> Iterator[Note]:
    """A shift for each name fits the rows, and leaves nothing from which to learn the curve."""
    named = [c for c in dataset.features if len(c.labels) >= FEWEST_RELABELLED]
    if not named or len(dataset.features) > MOST_RELABELLED_COLUMNS:
        return
    rows = evenly_spread(len(dataset), _SAMPLE_ROWS)
    for names in named:
        for numbers in (column for column in dataset.features if column.kind == "number"):
            both = np.column_stack([names.values[rows], numbers.values[rows]])
            pairs = np.unique(both[~np.isnan(both).any(axis=1)], axis=0)
            distinct = {len(pairs), *(len(np.unique(side)) for side in pairs.T)}
            if len(distinct) == 1 and len(pairs) >= FEWEST_RELABELLED:
                yield Note(
                    "relabelled",
                    f"{quoted(names.name)} only names the values of {quoted(numbers.name)}, so the "
                    "model may learn each name and not the curve between them. To predict at new "
                    f"values, use {option('drop', names.name)}.",
                )
                break

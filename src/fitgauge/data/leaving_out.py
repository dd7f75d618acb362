"""A split table without some of its rows, which are given by their places in the table."""

from dataclasses import replace

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData, for_training
from fitgauge.data.splits.splitter import split_table


def other_rows(dataset: Dataset, rows: Integers) -> Dataset:
    return dataset.take(np.flatnonzero(~np.isin(dataset.table_rows, rows)))


def long_without(data: SplitData, rows: Integers) -> SplitData:
    """In a long table, every other row stays in its part."""
    assert data.chunks
    assert data.splitter
    sample = other_rows(data.dataset, rows)
    chunks = data.chunks.then(lambda chunk: other_rows(chunk, rows))
    return SplitData(sample, data.splitter(sample), chunks, data.splitter)


def unsplit_without(data: SplitData, rows: Integers) -> SplitData:
    if data.chunks:
        return long_without(data, rows).unsplit()
    return for_training(other_rows(data.dataset, rows))


def training_without(data: SplitData, rows: Integers, settings: Settings) -> SplitData:
    """The test rows stay as they are. The folds are made anew, as the rows may have shaped them."""
    if data.chunks:
        return long_without(data, rows)
    is_test = np.zeros(len(data.dataset), dtype=bool)
    is_test[data.split.test] = True
    kept = np.flatnonzero(~np.isin(data.dataset.table_rows, rows))
    dataset = data.dataset.take(kept)
    train, test = np.flatnonzero(~is_test[kept]), np.searchsorted(kept, data.split.test)
    folds = split_table(dataset.take(train), replace(settings, test_size=0)).split

    units = None
    if folds.units is not None or data.split.units is not None:
        units = np.arange(len(dataset))
        for side, own in ((train, folds.units), (test, data.split.units_of(data.split.test))):
            if own is not None:
                units[side] = np.unique(own, return_inverse=True)[1]
    split = replace(folds, train=train[folds.train], test=test, units=units, notes=data.split.notes)
    return SplitData(dataset, split)

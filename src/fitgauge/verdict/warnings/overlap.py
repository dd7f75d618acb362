"""What a separate test table shares with the training rows."""

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.data.splits.copies import find_originals
from fitgauge.errors import counted, quoted
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.tables.joining import identities


def overlap_notes(train: Dataset, test: Dataset) -> list[Note]:
    """The user chose this split, so it stands; but the report says where it flatters."""
    if not train.features or [c.kind for c in train.features] != [c.kind for c in test.features]:
        return []
    notes = []
    pairs = zip((*train.features, train.target), (*test.features, test.target), strict=True)
    originals = find_originals([_joined(own, other) for own, other in pairs])
    if originals is not None and (count := int((originals[len(train) :] < len(train)).sum())):
        message = f"The test table has {counted(count, 'row')} copied from the training rows"
        notes.append(Note("test_overlap", f"{message}, so its scores flatter the model."))
    if train.group and test.group:
        own, other = np.split(_joined(train.group, test.group), [len(train)])
        if count := int(np.isin(other, own).sum()):
            message = f"The test table has {counted(count, 'row')} whose {quoted(train.group.name)}"
            notes.append(Note("test_overlap", f"{message} is among the training rows too."))
    return notes


def _joined(own: Column, other: Column) -> Floats:
    return np.append(identities(own), identities(other))

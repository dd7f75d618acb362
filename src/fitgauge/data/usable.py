"""Leaving out, and counting, the rows that cannot be fitted or scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Flags
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.errors import FitgaugeError, counted, listed, quoted
from fitgauge.notes import Note


@dataclass(frozen=True)
class Usable:
    # Each rule's code and its reason, in the order in which they apply.
    reasons: dict[str, str]

    @classmethod
    def of(cls, dataset: Dataset, has_gaps: Sequence[bool], settings: Settings) -> "Usable":
        """`has_gaps` tells for each feature whether it has any, in the whole table."""
        with_gaps = [c.name for c, gaps in zip(dataset.features, has_gaps, strict=True) if gaps]
        reasons = {"missing_target": f"with no {quoted(dataset.target.name)}"}
        if all(has_gaps):
            what = quoted(with_gaps[0]) if len(with_gaps) == 1 else "feature at all"
            reasons["missing_features"] = f"with no {what}"
        if with_gaps and settings.textbook:
            reason = f"with a gap in {listed(with_gaps, 3)}: the textbook fit fills none"
            reasons["incomplete_rows"] = reason
        if dataset.order:
            reasons["missing_order"] = f"with no {quoted(dataset.order.name)} to be ordered by"
        if dataset.weights:
            reasons["zero_weight"] = "with a weight of zero, or none"
        return cls(reasons)

    @property
    def needs_counting(self) -> bool:
        """Whether rows may be left out although neither the target nor the order has a gap."""
        return bool(self.reasons.keys() - {"missing_target", "missing_order"})

    def sift(self, dataset: Dataset) -> tuple[Dataset, Counter[str]]:
        keep, left_out = np.ones(len(dataset), dtype=bool), Counter[str]()
        for code in self.reasons:
            breaks = _breaks(code, dataset)
            if count := int(np.count_nonzero(keep & breaks)):
                left_out[code] = count
                keep &= ~breaks
        return dataset.take(np.flatnonzero(keep)) if left_out else dataset, left_out

    def notes(self, left_out: Counter[str], rows: int, noun: str) -> list[Note]:
        notes = [
            Note(code, f"Left out {counted(left_out[code], noun)} {reason}.")
            for code, reason in self.reasons.items()
            if left_out[code]
        ]
        if left_out.total() == rows:
            if left_out["zero_weight"]:
                raise FitgaugeError(f"No {noun} has a positive weight. Give some rows one.")
            causes = " ".join(note.message for note in notes)
            raise FitgaugeError(f"No {noun}s are left. {causes} Fill those columns or drop them.")
        return notes


def usable_rows(dataset: Dataset, settings: Settings, noun: str) -> Dataset:
    has_gaps = [bool(np.isnan(column.values).any()) for column in dataset.features]
    usable = Usable.of(dataset, has_gaps, settings)
    kept, left_out = usable.sift(dataset)
    notes = usable.notes(left_out, len(dataset), noun)
    return replace(kept, notes=(*dataset.notes, *notes)) if notes else dataset


def _breaks(code: str, dataset: Dataset) -> Flags:
    if code == "missing_target":
        return np.isnan(dataset.target.values)
    if code == "missing_order" and dataset.order:
        return np.isnan(dataset.order.values)
    if code == "zero_weight" and dataset.weights:
        return ~(dataset.weights.values > 0)
    combine = np.logical_and if code == "missing_features" else np.logical_or
    breaks: Flags = combine.reduce([np.isnan(column.values) for column in dataset.features])
    return breaks

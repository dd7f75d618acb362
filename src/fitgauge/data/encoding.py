"""Columns to numbers: learned from the training rows, then replayed on any others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers, evenly_spread
from fitgauge.data.profile import Profile
from fitgauge.data.settings import Settings
from fitgauge.errors import counted, listed
from fitgauge.notes import Note
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column
from fitgauge.tables.style import Kind, Style

MAX_LEVELS = 200
_MEDIAN_ROWS = 4096


@dataclass(frozen=True, kw_only=True)
class Input:
    """One number made from a column: its value, or 1 for some categories, or 1 for a gap."""

    column: str
    kind: Literal["number", "date", "level", "gap"]
    # For a level, the categories that count as 1, and what to call them.
    keys: frozenset[str] = frozenset()
    label: str = ""
    # For a level, the column's category that has no input of its own.
    baseline: str | None = None
    # What a gap becomes. NaN in a textbook fit, which predicts nothing for such a row.
    fill: float = 0.0
    # The training rows' median, from which predictions are explained.
    typical: float = 0.0
    low: float = 0.0
    high: float = 1.0
    # A shift adds a constant to the prediction and enters no product.
    is_shift: bool = False

    @property
    def is_indicator(self) -> bool:
        return self.kind in ("level", "gap")


@dataclass(frozen=True)
class Encoding:
    kinds: dict[str, Kind]
    styles: dict[str, Style]
    inputs: tuple[Input, ...]
    # Whether the training rows were altered, by filling gaps or pooling categories.
    altered: bool

    @property
    def shifts(self) -> int:
        return sum(item.is_shift for item in self.inputs)

    @cached_property
    def indicators(self) -> Flags:
        return np.array([item.is_indicator for item in self.inputs], dtype=bool)

    def has_inputs_of(self, other: "Encoding") -> bool:
        """Whether both make the same numbers of a complete row."""
        own, others = ([(i.column, i.kind, i.keys) for i in e.inputs] for e in (self, other))
        return own == others

    @cached_property
    def by_column(self) -> dict[str, list[tuple[int, Input]]]:
        """Each column's inputs, with their positions."""
        found: dict[str, list[tuple[int, Input]]] = {name: [] for name in self.kinds}
        for row, item in enumerate(self.inputs):
            found[item.column].append((row, item))
        return found

    @cached_property
    def owners(self) -> Integers:
        """The place of each input's column."""
        places = {name: place for place, name in enumerate(self.kinds)}
        return np.array([places[item.column] for item in self.inputs], dtype=np.intp)

    @cached_property
    def categories(self) -> dict[str, dict[str, int]]:
        """For each column with levels, its training categories' inputs; -1 for the baseline."""
        found: dict[str, dict[str, int]] = {}
        for row, item in enumerate(self.inputs):
            if item.kind == "level":
                baseline = {} if item.baseline is None else {item.baseline: -1}
                found.setdefault(item.column, baseline).update(dict.fromkeys(item.keys, row))
        return found

    def encoder(self, columns: Sequence[Column]) -> Callable[[Integers | slice], Floats]:
        """A function from rows of these columns (in the order of `kinds`) to inputs by rows."""
        plans = [
            (column.values, own, self._inputs_of(name, column, unseen=-1))
            for (name, own), column in zip(self.by_column.items(), columns, strict=True)
        ]

        def encode(rows: Integers | slice) -> Floats:
            count = len(columns[0].values[rows] if isinstance(rows, slice) else rows)
            x = np.empty((len(self.inputs), count))
            for all_values, own, table in plans:
                values = all_values[rows]
                gaps = np.isnan(values)
                has_gaps = gaps.any()
                if table is not None:
                    owners = table[np.where(gaps, -1, values).astype(np.intp)]
                for row, item in own:
                    if item.kind == "gap":
                        x[row] = gaps
                        continue
                    x[row] = owners == row if item.kind == "level" else values
                    if has_gaps:
                        x[row, gaps] = item.fill
            return x

        return encode

    def outside_range(
        self, columns: Sequence[Column], rows: Integers | slice, categories: bool = False
    ) -> dict[str, Flags]:
        """For each column that has any, the rows beyond every training value.

        With `categories`, a category that the training rows lack counts too.
        """
        beyond = {}
        for (name, own), column in zip(self.by_column.items(), columns, strict=True):
            values = column.values[rows]
            if categories and (table := self._inputs_of(name, column, unseen=-2)) is not None:
                beyond[name] = table[np.nan_to_num(values, nan=-1).astype(np.intp)] == -2
            for _, item in own:
                if not item.is_indicator:
                    beyond[name] = (values < item.low) | (values > item.high)
        return {name: flags for name, flags in beyond.items() if flags.any()}

    def _inputs_of(self, name: str, column: Column, unseen: int) -> Integers | None:
        """The input that each label sets to 1. The entry after the labels is for gaps."""
        if (known := self.categories.get(name)) is None:
            return None
        return np.array([*(known.get(category_key(label), unseen) for label in column.labels), -1])


def learn_encoding(
    columns: Sequence[Column], rows: Integers, profiles: Sequence[Profile], settings: Settings
) -> tuple[Encoding, list[Note]]:
    """`profiles` are of all the training rows, of which `rows` may be a sample."""
    inputs: list[Input] = []
    filled, pooled, gaps = [], [], 0
    few = rows[evenly_spread(len(rows), _MEDIAN_ROWS)]
    for column, profile in zip(columns, profiles, strict=True):
        if column.kind == "category":
            levels = list(_levels(column, profile, settings))
            inputs += levels
            pooled += [column.name] * any(len(level.keys) > 1 for level in levels)
        else:
            low, high = (profile.low, profile.high) if profile.filled else (0.0, 0.0)
            median = _median(column.values[few], low)
            fill = np.nan if settings.textbook else median
            inputs.append(
                Input(
                    column=column.name,
                    kind=column.kind,
                    fill=fill,
                    typical=median,
                    low=low,
                    high=high,
                )
            )
        if profile.gaps:
            filled.append(column.name)
            gaps += profile.gaps
        # Even one gap gets a term, which keeps its made-up value from bending the rest.
        if profile.gaps and profile.filled:
            inputs.append(Input(column=column.name, kind="gap", is_shift=True))

    notes = []
    if filled:
        message = f"Filled {counted(gaps, 'gap')} in {listed(filled, 3)} from the training rows."
        message += " Being missing is a predictor too."
        notes.append(Note("filled_gaps", message))
    if pooled:
        message = f"The rarest categories of {listed(pooled, 3)} share one term, as (other)."
        notes.append(Note("pooled_categories", message))
    inputs.sort(key=lambda item: item.is_shift)
    kinds = {column.name: column.kind for column in columns}
    styles = {column.name: column.style for column in columns}
    return Encoding(kinds, styles, tuple(inputs), altered=bool(filled or pooled)), notes


def extended(encoding: Encoding, wider: Encoding, profiles: Sequence[Profile]) -> Encoding:
    """The same inputs in the same places, and then any that more rows call for.

    `wider` and `profiles` were learned from those rows.
    """
    fresh = {(item.column, item.kind): item for item in wider.inputs}
    inputs = [i if i.is_indicator else fresh[i.column, i.kind] for i in encoding.inputs]
    had = {(item.column, item.kind) for item in inputs}
    inputs += [replace(i, is_shift=True) for i in wider.inputs if (i.column, i.kind) not in had]
    for profile in profiles:
        known = encoding.categories.get(profile.name, {})
        room = max(MAX_LEVELS - len(known), 0) if known else 0
        for key in sorted(profile.counts.keys() - known.keys())[:room]:
            like = inputs[max(known.values())]
            label = profile.labels[key]
            inputs.append(replace(like, keys=frozenset([key]), label=label, is_shift=True))
    return replace(wider, inputs=tuple(inputs), altered=encoding.altered or wider.altered)


def _median(values: Floats, otherwise: float) -> float:
    """A value that occurs, so that filling a 0/1 column leaves it 0/1."""
    values = values[~np.isnan(values)]
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else otherwise


def _levels(column: Column, profile: Profile, settings: Settings) -> Iterator[Input]:
    """An input for each category but the commonest, which stands in for gaps and unseen ones."""
    seen = sorted((-count, key, profile.labels[key]) for key, count in profile.counts.items())
    limit = len(seen) if settings.textbook else min(MAX_LEVELS, max(10, profile.filled // 5))
    groups = [[entry] for entry in seen[:limit]] + [seen[limit:]] * (len(seen) > limit)
    groups = groups[1:] if settings.intercept else groups
    # A column of two categories is a yes or no, and enters products as a 0/1 column does.
    is_shift = len(seen) > 2 or not settings.intercept
    for group in sorted(groups, key=lambda group: (len(group) > 1, group[0][1])):
        yield Input(
            column=column.name,
            kind="level",
            keys=frozenset(key for _, key, _ in group),
            label=group[0][2] if len(group) == 1 else "(other)",
            baseline=seen[0][1] if settings.intercept else None,
            fill=np.nan if settings.textbook else 0.0,
            is_shift=is_shift,
        )

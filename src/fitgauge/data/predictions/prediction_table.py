"""Reading a table of predictions: its columns' roles, and a summary of each side."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitgauge.arrays import Floats, is_constant
from fitgauge.data.clocks import find_clocks
from fitgauge.data.dataset import Dataset
from fitgauge.data.identifiers import find_identifiers
from fitgauge.data.predictions.side import Side
from fitgauge.data.schema import Field
from fitgauge.data.screening import is_free_text, is_id
from fitgauge.data.weights import WeightSource, weight_column, weight_source, with_weights
from fitgauge.errors import FitgaugeError, counted, listed, option, quoted
from fitgauge.metrics import correlation
from fitgauge.notes import Note
from fitgauge.runtime.progress import Progress
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column
from fitgauge.tables.joining import join_columns
from fitgauge.tables.options import as_names
from fitgauge.tables.source import Source
from fitgauge.tables.table import Table

# With more labels than this, see at once whether the column marks sides at all.
_MANY_LABELS = 20
# As a share of the smallest side.
_MANY_UNPREDICTED = 0.05
# A column that correlates so closely with the errors is a rounded copy of them.
_ECHO = 0.9995


def find_roles(table: Table, **given: str | None) -> list[str]:
    found, names = [], {role: name for role, name in given.items() if name is not None}
    for role, name in names.items():
        try:
            found.append(table.find(name))
        except FitgaugeError as error:
            raise FitgaugeError(f"{error} Name the right one with {option(role)}.") from None
    if len(set(found)) < len(found):
        raise FitgaugeError(
            f"The {', '.join(names)} columns are {listed(found)}. Name "
            f"{'three' if len(found) == 3 else 'four'} that differ."
        )
    return found


def choose_features(
    table: Table, roles: list[str], features: Any, drop: Any
) -> tuple[list[Column], list[Note]]:
    """Any that prove to be empty or constant go once all the rows are read."""
    passed_over = {*roles, *table.find_all(as_names(drop))}
    if features is not None:
        named = [name for name in table.find_all(as_names(features)) if name not in passed_over]
        return list(table.columns(dict.fromkeys(named)).values()), []
    columns, unusable, notes = [], [], []
    for name in table.names:
        if name in passed_over or name in table.hidden:
            continue
        try:
            column = table.column(name)
        except FitgaugeError as error:  # Nobody asked for this column, so it is no reason to stop.
            notes.append(_unreadable_note(name, error))
            continue
        if is_id(column, table.unnamed_first and name == table.names[0]) or is_free_text(column):
            unusable.append(name)
        else:
            columns.append(column)
    return columns, notes + _unusable_notes(unusable, "ids or free text")


def _unreadable_note(name: str, error: FitgaugeError) -> Note:
    return Note("unused_columns", f"Set aside {quoted(name)}. {error}")


def _read_feature(field: Field, table: Table, unreadable: dict[str, Note]) -> Column:
    try:
        return field.read(table)
    except FitgaugeError as error:
        unreadable.setdefault(field.name, _unreadable_note(field.name, error))
        return field.gaps(len(table))


def _unusable_notes(names: list[str], what: str) -> list[Note]:
    message = f"Set aside {listed(names)}: {what}. To use a column anyway, list it in "
    return [Note("unused_columns", f"{message}{option('features')}.")] * bool(names)


def _without_constants(sides: dict[int, Side]) -> tuple[dict[int, Side], list[Note]]:
    samples = (side.sample.features[1:] for side in sides.values())
    columns = [join_columns(parts) for parts in zip(*samples, strict=True)]
    idle = [c.name for c in columns if not len(c.present()) or is_constant(c.present())]
    idle += [c.name for c in columns if is_free_text(c)]
    narrowed = {key: side.without(idle) for key, side in sides.items()}
    return narrowed, _unusable_notes(idle, "constants or free text")


def read_predictions(
    source: Source,
    roles: list[str],
    features: list[Column],
    insisted: bool,
    weights: Any,
    sides_of: Callable[[list[str]], list[int]],
    baseline: str | None,
) -> tuple[dict[int, Side], list[Note]]:
    """One pass. Only once every label has been seen is it clear which side each stands for.

    Any baseline is the last of each sample's identifiers.
    """
    head, named = source.head, {column.name: column for column in features}
    scored = [Field.of(head.column(name, "number")) for name in roles[:2]]
    fields, split = list(map(Field.of, features)), Field.of(head.column(roles[2], "category"))
    column = weight_column(weights, head)
    weighed = column and Field.of(head.column(column, "number"))
    used = {*roles, *named, *filter(None, [column, baseline])}
    clocks = [Field.of(c) for c in find_clocks(head, named, roles[0]) if c.name not in roles]
    labels = list(map(Field.of, find_identifiers(head, named, used, is_head=True)))
    baselines = [Field.of(head.column(baseline, "number"))] if baseline else []
    unreadable: dict[str, Note] = {}

    def typed(table: Table, start: int) -> Dataset:
        actual, predicted = (field.read(table) for field in scored)
        own = (f.read(table) if insisted else _read_feature(f, table, unreadable) for f in fields)
        return Dataset(
            features=(predicted, *own),
            target=actual,
            weights=weighed.read(table) if weighed else None,
            clocks=tuple(field.read_if_possible(table) for field in clocks),
            identifiers=(
                *(field.read_if_possible(table) for field in labels),
                *(field.read(table) for field in baselines),
            ),
            positions=np.arange(start, start + len(table)),
        )

    given = None if weights is None else weight_source(weights, typed(head, 0))
    by_label: dict[str, tuple[str, Side]] = {}
    notes, start, unpredicted = dict.fromkeys(head.notes), 0, 0
    with Progress("Reading", sum(source.sizes) or None, "rows") as progress:
        for table in source.tables():
            chunk = _weighted(typed(table, start), given)
            marks = split.read(table)
            if len(marks.labels) + len(by_label) > _MANY_LABELS:
                sides_of(list(marks.labels))
            known = ~np.isnan(chunk.target.values)
            usable = known & ~np.isnan(chunk.features[0].values)
            unpredicted += int(np.count_nonzero(known & ~usable))
            usable &= chunk.weights.values > 0 if chunk.weights else True
            for code, label in enumerate(marks.labels):
                if len(rows := np.flatnonzero(usable & (marks.values == code))):
                    summary = Side.of(chunk.take(rows))
                    if earlier := by_label.get(key := category_key(label)):
                        label, summary = earlier[0], earlier[1].merge(summary)
                    by_label[key] = label, summary
            notes |= dict.fromkeys(table.notes)
            start += len(table)
            progress.advance(len(table))

    if given:
        given.check_length(start)
        if not by_label:
            raise FitgaugeError("No row has a positive weight. Give some rows one.")
    by_side: dict[int, Side] = {}
    sides = sides_of([label for label, _ in by_label.values()])
    for side, (_, summary) in zip(sides, by_label.values(), strict=True):
        by_side[side] = by_side[side].merge(summary) if side in by_side else summary
    counts = [summary.actual.rows for summary in by_side.values()]
    if left_out := start - sum(counts):
        message = f"Left out {counted(left_out, 'row')} with a gap in {listed(roles)}"
        message += ", or no weight." if given else "."
        notes[Note("incomplete_rows", message.replace("' and '", "' or '"))] = None
    if unpredicted > _MANY_UNPREDICTED * min(counts, default=0):
        message = f"The model gave no prediction for {counted(unpredicted, 'row')}."
        message += " The scores leave them out, and may flatter it."
        notes[Note("missing_predictions", message)] = None
    by_side = {key: side.without(list(unreadable)) for key, side in by_side.items()}
    by_side, idle = (by_side, []) if insisted else _without_constants(by_side)
    return by_side, [*notes, *unreadable.values(), *idle]


def _weighted(chunk: Dataset, given: WeightSource | None) -> Dataset:
    if given and given.weighting.follows_predictions:
        return with_weights(chunk, given.weighting.of_predictions(chunk.features[0].values))
    return given.apply(chunk) if given else chunk


def without_echoes(train: Side, test: Side) -> tuple[Side, Side, list[Note]]:
    """A column worked out from the errors would let any reference model win."""
    sides = ((side.sample.target, *side.sample.features) for side in (train, test))
    actual, predicted, *features = (
        np.append(a.values, b.values) for a, b in zip(*sides, strict=True)
    )
    errors = predicted - actual
    signed = (errors, errors / actual, errors / predicted, errors / (abs(actual) + abs(predicted)))
    worked_out = (*signed, *map(np.abs, signed), errors**2)

    def echoes(values: Floats) -> bool:
        if np.array_equal(values, actual):
            return True
        for measure in worked_out:
            known = np.isfinite(values + measure)
            if known.any() and abs(correlation(values[known], measure[known])) > _ECHO:
                return True
        return False

    pairs = zip(train.sample.features[1:], features, strict=True)
    aside = [column.name for column, values in pairs if len(actual) >= 10 and echoes(values)]
    note = Note("error_columns", f"Set aside {listed(aside)}: worked out from the actual values.")
    return train.without(aside), test.without(aside), [note] * bool(aside)

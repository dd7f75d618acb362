"""`predict` and `predict_file`: a model applied to new rows."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import FitgaugeError, counted, listed, option
from fitgauge.model.calibration import reach
from fitgauge.model.explaining import parts_of
from fitgauge.model.inversion import Inverse
from fitgauge.model.model import Model, load
from fitgauge.model.reading import Pieces
from fitgauge.notes import Note
from fitgauge.runtime.outputs import writing
from fitgauge.runtime.progress import Progress
from fitgauge.runtime.threads import numerics
from fitgauge.tables.column import Column
from fitgauge.tables.reader import read_columns
from fitgauge.tables.table import Table
from fitgauge.tables.writers import TableWriter, writer_for

_CAUTIONS = {
    "outside_range": "Outside the training range of {}",
    "filled_gaps": "Predicted with a gap in {} filled in",
    "incomplete_rows": "Not predicted, since a textbook fit fills no gap in {}",
    "no_value": "Not predicted, since the formula has no value at such {}",
    "not_reached": "Left empty, since the curve never reaches that {}",
    "reached_twice": "Left empty, since the curve reaches that {} more than once",
}
_Job: TypeAlias = Callable[[Table, list[Column], "_Cautions"], "Predictions"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """One entry per row, in the rows' order."""

    prediction: Floats
    # Whether a value lies beyond the training rows' range, or a category is new.
    outside_range: Flags
    lower: Floats | None = None
    upper: Floats | None = None
    # As `Model.explain` gives them.
    parts: dict[str, Floats] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The columns that there are, as for `frame.assign(**predictions.to_dict())`."""
        columns = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        return columns | {f"part_{name}": own for name, own in (self.parts or {}).items()}


@numerics
def predict(
    model: Model | str | os.PathLike[str],
    data: Any,
    *,
    interval: float | None = None,
    invert: bool = False,
    explain: bool = False,
    **reading: Any,
) -> Predictions:
    """Predictions with their `outside_range` flags and, at the level `interval`, their bounds.

    `model` is a `Model` or a model file's path. `data` and `reading` are as for `Model.predict`.
    With `invert`, the data holds the target, and the prediction is of the model's one feature.
    With `explain`, each prediction comes with the `parts` that add up to it.
    """
    model = model if isinstance(model, Model) else load(model)
    job = _job(model, interval, invert, explain)
    with _read(model, data, reading, invert) as pieces:
        return Predictions(**_joined([vars(job(*piece, _Cautions())) for piece in pieces]))


@numerics
def predict_file(
    model: Model | str | os.PathLike[str],
    data: Any,
    output: Any,
    *,
    interval: float | None = None,
    invert: bool = False,
    explain: bool = False,
    prefix: str = "",
    **reading: Any,
) -> list[Note]:
    """Copy a table file to `output` with the predictions beside its cells, a piece at a time.

    `output` is a path or a file open for bytes. The notes say which rows to treat with care.
    """
    if not (isinstance(data, str | os.PathLike) or hasattr(data, "read")):
        raise FitgaugeError("The data must be a file. For a table in memory, use fitgauge.predict.")
    inputs = [data, *(model.sources if isinstance(model, Model) else [model])]
    model = model if isinstance(model, Model) else load(model)
    job = _job(model, interval, invert, explain)
    writer = writer_for("" if hasattr(output, "write") else str(output))
    with writing(output, inputs) as stream:
        typed = _read(model, data, reading, invert, verbatim=True)
        with typed as pieces, closing(writer(stream)) as opened:
            return _copy(job, pieces, opened, prefix)


def _joined(pieces: list[Any]) -> Any:
    """Arrays end to end, and dicts of them key by key."""
    if len(pieces) == 1 or pieces[0] is None:
        return pieces[0]
    if isinstance(pieces[0], dict):
        return {key: _joined([piece[key] for piece in pieces]) for key in pieces[0]}
    return np.concatenate(pieces)


def _read(
    model: Model, data: Any, reading: dict[str, Any], invert: bool, verbatim: bool = False
) -> AbstractContextManager[Pieces]:
    def target_from(table: Table) -> list[Column]:
        is_alone = table.positional and len(table.names) == 1
        return [table.column(table.names[0] if is_alone else table.find(model.target), "number")]

    if not (invert or verbatim):
        return model.read(data, **reading)
    options = replace(model.read_options(**reading), verbatim=verbatim)
    if invert:
        return read_columns(data, options, [model.target], target_from)
    return read_columns(data, options, model.features, model.columns_from)


def _job(model: Model, interval: float | None, invert: bool, explain: bool) -> _Job:
    """A bad level fails here, before anything is written."""
    if invert and explain:
        raise FitgaugeError(
            f"An inverted prediction has no parts. Leave out {option('explain')} or "
            f"{option('invert')}."
        )
    if invert:
        return partial(_invert, model, model.inverse(0.95 if interval is None else interval))
    if interval is not None:
        reach(model.predictor, model.calibration, interval)
    return partial(_predict, model, interval, explain)


def _predict(
    model: Model,
    interval: float | None,
    explain: bool,
    table: Table,
    columns: list[Column],
    cautions: "_Cautions",
) -> Predictions:
    beyond = model.ranges.outside_range(columns, slice(None), categories=True)
    flags = np.logical_or.reduce([np.zeros(len(columns[0].values), dtype=bool), *beyond.values()])
    if interval is None:
        found = Predictions(prediction=model.predict_rows(columns), outside_range=flags)
    else:
        middle, lower, upper = model.interval_rows(columns, interval, model.weights_from(table))
        found = Predictions(prediction=middle, outside_range=flags, lower=lower, upper=upper)
    gaps = {column.name: np.isnan(column.values) for column in columns}
    with_gaps = [name for name, own in gaps.items() if own.any()]
    incomplete, unpredicted = np.logical_or.reduce([*gaps.values()]), np.isnan(found.prediction)
    cautions.add("outside_range", flags, [*beyond])
    cautions.add("filled_gaps", incomplete & ~unpredicted, with_gaps)
    cautions.add("incomplete_rows", incomplete & unpredicted, with_gaps)
    cautions.add("no_value", unpredicted & ~incomplete, model.features)
    return replace(found, parts=parts_of(model, columns)) if explain else found


def _invert(
    model: Model, inverse: Inverse, table: Table, columns: list[Column], cautions: "_Cautions"
) -> Predictions:
    y = columns[0].values
    x, lower, upper, outside_range, ambiguous = inverse(y)
    cautions.add("outside_range", outside_range, model.features)
    cautions.add("not_reached", np.isnan(x) & ~ambiguous & ~np.isnan(y), [model.target])
    cautions.add("reached_twice", ambiguous, [model.target])
    return Predictions(prediction=x, outside_range=outside_range, lower=lower, upper=upper)


def _copy(job: _Job, pieces: Pieces, writer: TableWriter, prefix: str) -> list[Note]:
    cautions = _Cautions()
    with Progress("Predicting", None, "rows") as progress:
        for table, columns in pieces:
            found = job(table, columns, cautions)
            added = {prefix + name: values for name, values in found.to_dict().items()}
            if clashes := [own for name in added for own in table.matching(name)]:
                raise FitgaugeError(
                    f"The data already has {listed(clashes)}, which predicting would add. Give the "
                    f"new columns other names with {option('prefix', f'new_{prefix}')}."
                )
            writer.write(table, added)
            cautions.count(table)
            progress.advance(len(table))
    return cautions.notes()


class _Cautions:
    """The rows to treat with care, and the columns that are to blame, over all pieces."""

    def __init__(self) -> None:
        self._rows = 0
        self._of_tables: dict[Note, None] = {}
        self._counts: Counter[str] = Counter()
        self._blamed: dict[str, dict[str, None]] = {code: {} for code in _CAUTIONS}

    def count(self, table: Table) -> None:
        self._rows += len(table)
        self._of_tables |= dict.fromkeys(table.notes)

    def add(self, code: str, rows: Flags, names: Sequence[str]) -> None:
        self._counts[code] += int(rows.sum())
        self._blamed[code] |= dict.fromkeys(names)

    def notes(self) -> list[Note]:
        notes = [*self._of_tables]
        for code, count in (+self._counts).items():
            caution = _CAUTIONS[code].format(listed([*self._blamed[code]], 3))
            notes.append(Note(code, f"{caution}: {count:,} of {counted(self._rows, 'row')}."))
        return notes

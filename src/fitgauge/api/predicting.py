"""`predict` and `predict_file`: a model applied to new rows."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import FitgaugeError, counted, listed, option
from fitgauge.model.calibration import reach
from fitgauge.model.model import Model, load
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
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """One entry per row, in the rows' order."""

    prediction: Floats
    # Whether a value lies beyond the training rows' range, or a category is new.
    outside_range: Flags
    lower: Floats | None = None
    upper: Floats | None = None

    def to_dict(self) -> dict[str, Any]:
        """The columns that there are, as for `frame.assign(**predictions.to_dict())`."""
        return {name: values for name, values in vars(self).items() if values is not None}


@numerics
def predict(
    model: Model | str | os.PathLike[str],
    data: Any,
    *,
    interval: float | None = None,
    **reading: Any,
) -> Predictions:
    """Predictions with their `outside_range` flags and, at the level `interval`, their bounds.

    `model` is a `Model` or a model file's path. `data` and `reading` are as for `Model.predict`.
    """
    model = model if isinstance(model, Model) else load(model)
    with model.read(data, **reading) as pieces:
        first, *rest = (_predict(model, *piece, interval)[0].to_dict() for piece in pieces)
    return Predictions(
        **{k: np.concatenate([v, *(more[k] for more in rest)]) for k, v in first.items()}
    )


@numerics
def predict_file(
    model: Model | str | os.PathLike[str],
    data: Any,
    output: Any,
    *,
    interval: float | None = None,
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
    if interval is not None:
        reach(model.predictor, model.calibration, interval)  # Fails before anything is written.
    options = replace(model.read_options(**reading), verbatim=True)
    writer = writer_for("" if hasattr(output, "write") else str(output))
    with writing(output, inputs) as stream:
        typed = read_columns(data, options, model.features, model.columns_from)
        with typed as pieces, closing(writer(stream)) as opened:
            return _copy(model, pieces, opened, interval, prefix)


def _predict(
    model: Model, table: Table, columns: list[Column], interval: float | None
) -> tuple[Predictions, list[str]]:
    """Also gives the columns that are to blame for the flags."""
    beyond = model.encoding.outside_range(columns, slice(None), categories=True)
    flags = np.logical_or.reduce([np.zeros(len(columns[0].values), dtype=bool), *beyond.values()])
    if interval is None:
        return Predictions(prediction=model.predict_rows(columns), outside_range=flags), [*beyond]
    middle, lower, upper = model.interval_rows(columns, interval, model.weights_from(table))
    return Predictions(prediction=middle, outside_range=flags, lower=lower, upper=upper), [*beyond]


def _copy(
    model: Model,
    pieces: Iterator[tuple[Table, list[Column]]],
    writer: TableWriter,
    interval: float | None,
    prefix: str,
) -> list[Note]:
    cautions = _Cautions()
    with Progress("Predicting", None, "rows") as progress:
        for table, columns in pieces:
            found, beyond = _predict(model, table, columns, interval)
            added = {prefix + name: values for name, values in found.to_dict().items()}
            if clashes := [own for name in added for own in table.matching(name)]:
                raise FitgaugeError(
                    f"The data already has {listed(clashes)}, which predicting would add. Give the "
                    f"new columns other names with {option('prefix', f'new_{prefix}')}."
                )
            writer.write(table, added)
            cautions.add(table, columns, found, beyond)
            progress.advance(len(table))
    return cautions.notes()


class _Cautions:
    """The rows to treat with care, and the columns that are to blame, over all pieces."""

    def __init__(self) -> None:
        self._rows = 0
        self._of_tables: dict[Note, None] = {}
        self._counts: Counter[str] = Counter()
        self._blamed: dict[str, dict[str, None]] = {code: {} for code in _CAUTIONS}

    def add(
        self, table: Table, columns: list[Column], found: Predictions, beyond: list[str]
    ) -> None:
        self._rows += len(table)
        self._of_tables |= dict.fromkeys(table.notes)
        gaps = {column.name: np.isnan(column.values) for column in columns}
        with_gaps = [name for name, flags in gaps.items() if flags.any()]
        incomplete, unpredicted = np.logical_or.reduce([*gaps.values()]), np.isnan(found.prediction)
        for code, rows, names in [
            ("outside_range", found.outside_range, beyond),
            ("filled_gaps", incomplete & ~unpredicted, with_gaps),
            ("incomplete_rows", incomplete & unpredicted, with_gaps),
        ]:
            self._counts[code] += int(rows.sum())
            self._blamed[code] |= dict.fromkeys(names)

    def notes(self) -> list[Note]:
        notes = [*self._of_tables]
        for code, count in (+self._counts).items():
            caution = _CAUTIONS[code].format(listed([*self._blamed[code]], 3))
            notes.append(Note(code, f"{caution}: {count:,} of {counted(self._rows, 'row')}."))
        return notes

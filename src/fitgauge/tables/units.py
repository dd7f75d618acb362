"""Whether new data is on the scale that a model was trained on."""

import numpy as np

from fitgauge.errors import quoted
from fitgauge.tables.column import CellError, Column
from fitgauge.tables.numbers import POWERS
from fitgauge.tables.style import Style

# Numbers up to this may well be fractions that a spreadsheet showed as percentages.
_LARGEST_FRACTION = 1.5


def check_unit(column: Column, usual: Style) -> None:
    """A bare number is taken to be in the model's unit, unless its size says otherwise."""
    if not (usual.form or usual.is_legacy) or not column.style.form:
        return
    own, trained = _unit(column.style), _unit(usual)
    if usual.is_legacy:
        own = column.style.unit
    elif "suffix" in column.style.traits and trained:
        own = "K, M or B"
    wrong = ~np.isnan(column.values)
    if own == trained or (usual.is_legacy and not (own and trained)):
        return
    if {own, trained} == {"%", ""}:
        if not usual.span:
            return
        sizes, (low, high) = np.abs(column.values), usual.span
        largest = max(-low, high)
        if trained:
            wrong = sizes > max(2 * largest, min(10 * largest, 1))
        elif largest <= _LARGEST_FRACTION:
            wrong = (sizes < low / 2) & (100 * sizes <= 2 * high)
        fix = "Write 12% for twelve percent." if trained else "Write it as the training data did."
    else:
        # These may have been another scale in the training data, and nothing says which.
        wrong &= bool(own and (trained or own in ("hours", *POWERS)))
        fix = "Convert it." if trained else "Write it as a bare number, as the training data did."
    if wrong.any():
        found = f"is in {quoted(own)}" if own else "has a bare number that is no fraction"
        model = quoted(trained) if trained else "bare numbers"
        raise CellError(
            int(wrong.argmax()), f"{found}, but the model was trained on {model}. {fix}"
        )


def _unit(style: Style) -> str:
    return "hours" if style.form == "clock" else style.unit

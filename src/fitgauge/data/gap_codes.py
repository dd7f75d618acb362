"""Numbers such as -999, which stand in a column for values that are missing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.errors import listed, option
from fitgauge.notes import Note
from fitgauge.tables.column import Column
from fitgauge.tables.options import with_float32

# By the column's name.
GapCodes: TypeAlias = Mapping[str, tuple[float, ...]]

# 99, 999.9, 9998, 888, and the largest numbers of 16 and 32 bits.
_CODE_DIGITS = re.compile(r"99+|99+[78]|777+|888+|3276[78]|65535|214748364[78]|4294967295")
# Files of floats mark gaps with 1e20, 1e30 and the like.
_HUGE = 1e20
# A code lies this many of the other values' ranges away. A few levels may be far apart by design.
_RANGES_AWAY, _RANGES_FROM_LEVELS, _FEW_LEVELS = 2, 10, 8
# Beneath values that are never negative, this many of the steps between them will do.
_STEPS_AWAY = 10
_LEAST_CODE, _MOST_CODES = 9, 4


def read_gap_codes(whole: Dataset, settings: Settings) -> Dataset:
    """With any gap codes as gaps, and a note on each."""
    codes = find_gap_codes(whole) if settings.outliers == "auto" else {}
    if not codes:
        return whole
    return replace(with_gaps(whole, codes), notes=(*whole.notes, *gap_code_notes(codes)))


def find_gap_codes(
    rows: Dataset,
    ends: Sequence[tuple[float, float]] = (),
    count: Callable[[GapCodes], Counter[float]] | None = None,
) -> GapCodes:
    """The values that look like codes, lie far from their column's others, and are repeated.

    For a sample, `ends` has the least and greatest value in the whole table of each feature and
    then of the target, and `count` counts there.
    """
    found: dict[str, tuple[float, ...]] = {}
    for place, column in enumerate((*rows.features, rows.target)):
        if column.kind == "number":
            values, (low, high) = column.values, ends[place] if ends else _ends(column.values)
            if codes := (*_codes_at(low, -1, values), *_codes_at(high, 1, values)):
                found[column.name] = (*found.get(column.name, ()), *codes)
    counts = count_codes(rows, found)
    if count and any(counts[code] < 2 for codes in found.values() for code in codes):
        counts = count(found)
    repeated = {name: tuple(c for c in codes if counts[c] > 1) for name, codes in found.items()}
    return {name: codes for name, codes in repeated.items() if codes}


def count_codes(rows: Dataset, codes: GapCodes) -> Counter[float]:
    counts = Counter[float]()
    for column in (*rows.features, rows.target):
        for code in codes.get(column.name, ()):
            counts[code] += int(np.count_nonzero(np.isin(column.values, with_float32([code]))))
    return counts


def with_gaps(rows: Dataset, codes: GapCodes) -> Dataset:
    if not codes:
        return rows

    def blank(column: Column) -> Column:
        return blanked(column, codes.get(column.name, ()))

    return replace(
        rows,
        features=tuple(map(blank, rows.features)),
        target=blank(rows.target),
        order=rows.order and blank(rows.order),
        clocks=tuple(map(blank, rows.clocks)),
        gap_codes={**rows.gap_codes, **codes},
    )


def blanked(column: Column, codes: Sequence[float]) -> Column:
    return column.blanked(with_float32(codes)) if codes else column


def gap_code_notes(codes: GapCodes, are_read: bool = True) -> Iterator[Note]:
    """`are_read` says that they were read as gaps, and not only found."""
    for code in dict.fromkeys(code for own in codes.values() for code in own):
        where = f"{code:.10g} in {listed([name for name in codes if code in codes[name]], 4)}"
        why = "it is repeated, and far from the other values"
        if are_read:
            way_out = f"If it is a real value, give {option('outliers', 'keep')}."
            yield Note("gap_code", f"Read {where} as a gap: {why}. {way_out}")
        else:
            way_out = "It was taken for a number. If it marks a gap, blank it and fit again."
            yield Note("gap_code", f"{where} looks like a code for a gap: {why}. {way_out}")


def _ends(values: Floats) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _codes_at(end: float, side: int, values: Floats) -> list[float]:
    """A column may have several at one end, such as -999 and -888, each of which hides the next."""
    if not (side * end >= _LEAST_CODE and _looks_like_code(_as_typed(end), side)):
        return []
    inward = np.unique(np.append(values[~np.isnan(values)], end))[::-side]
    codes: list[float] = []
    found = 0
    for place, value in enumerate(map(_as_typed, inward[:-2][:_MOST_CODES])):
        # Negative whole numbers are common, so only the outermost can do without a code's digits.
        if not (_looks_like_code(value, side) and (not codes or _has_code_digits(value))):
            break
        codes.append(value)
        found = len(codes) if _is_far(value, inward[place + 1 :]) else found
    return codes[:found]


def _looks_like_code(value: float, side: int) -> bool:
    """A round positive number is far likelier a dose or a price, and -1 a level or a loss."""
    if not _LEAST_CODE <= side * value < np.inf:
        return False
    return _has_code_digits(value) or (value < 0 and value.is_integer())


def _has_code_digits(value: float) -> bool:
    digits = f"{abs(value):.10g}".replace(".", "")
    return abs(value) >= _HUGE or bool(_CODE_DIGITS.fullmatch(digits))


def _is_far(code: float, others: Floats) -> bool:
    """`others` are distinct, the nearest first."""
    distance, width = abs(others[0] - code), abs(others[-1] - others[0])
    if code < 0 <= others[0] and _has_code_digits(code):
        return True
    if len(others) < _FEW_LEVELS:
        return bool(distance > _RANGES_FROM_LEVELS * width)
    is_only_negative = code < 0 <= others[0] and distance > _STEPS_AWAY * width / len(others)
    return bool(is_only_negative or distance > _RANGES_AWAY * width)


def _as_typed(value: float) -> float:
    """The short number that a float32 stands for."""
    if abs(value) >= 3e38 or float(narrow := np.float32(value)) != value or value % 1 == 0:
        return float(value)
    return float(str(narrow))

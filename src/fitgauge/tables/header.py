"""Finding the header among a file's first rows: below any title, and above any units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fitgauge.tables.cells import fold
from fitgauge.tables.comments import is_comment, uncommented
from fitgauge.tables.values import is_value, is_word

Row: TypeAlias = Sequence[str]

SAMPLE_ROWS = 120


@dataclass(frozen=True)
class Header:
    """Positions among the rows given. `row` is None in a file without a header."""

    row: int | None
    first_data: int
    # The columns that hold numbers or dates, where a word shows that a row is not data.
    typed: tuple[int, ...]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip(" \t\xa0\x1a")


def is_rule(row: Row) -> bool:
    text = "".join(row)
    return not text.strip("-=+|: ") and ("---" in text or "===" in text)


def header_names(row: Row) -> list[str]:
    return [uncommented(row[0]), *row[1:]] if row else []


def names_found(row: Row, wanted: frozenset[str]) -> int:
    return len(wanted.intersection(map(fold, header_names(row))))


def find_header(rows: Sequence[Row], width: int, wanted: frozenset[str]) -> Header:
    """`wanted` holds the folded names that the caller will ask for: the surest sign of a header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    body = [row for row, count in zip(rows, filled, strict=True) if count and len(row) == width]
    body = body[len(body) // 2 :][-20:]
    typed = tuple(
        column
        for column, cells in enumerate(zip(*body, strict=True))
        if sum(map(is_value, cells)) >= max(sum(map(is_word, cells)), 1)
    )
    used = sum(any(cell.strip() for cell in cells) for cells in zip(*body, strict=True))

    def words(index: int) -> int:
        row = rows[index]
        return len({row[column] for column in typed if column < len(row) and is_word(row[column])})

    def values(index: int) -> int:
        return sum(is_value(rows[index][column]) for column in typed if column < len(rows[index]))

    def is_full(index: int) -> bool:
        return 2 * filled[index] > used

    indices = [index for index in range(len(rows)) if filled[index]]
    data = next((i for i in indices if is_full(i) and values(i) and not words(i)), len(rows))
    named = {index: names_found(rows[index], wanted) for index in indices}
    candidates = [
        index
        for index in indices
        if (named[index] and (index <= data or words(index)))
        or (index < data and is_full(index) and words(index) >= max(values(index), bool(typed)))
        if named[index] or not is_comment(rows[index])
    ]
    if not candidates:
        starts = (
            index
            for index in indices
            if not is_comment(rows[index])
            and values(index)
            and (filled[index] > 2 or (len(rows[index]) == width and not words(index)))
        )
        return Header(None, next(starts, 0), typed)

    def merit(index: int) -> tuple[int, ...]:
        fits = abs(len(rows[index]) - width) <= 1
        fullness = min(filled[index], width) if typed else is_full(index)
        return named[index], fits, words(index), fullness, len(rows[index]) == width, -index

    row = max(candidates, key=merit)
    first_data = row + 1
    # Units, or a rule of dashes, may stand between the header and the data.
    for index in [index for index in indices if index > row][:2]:
        is_units = words(index) and data < len(rows) and not _like_data(rows[index], rows[data:])
        if not (is_units or is_rule(rows[index])):
            break
        first_data = index + 1
    return Header(row, first_data, typed)


def _like_data(row: Row, data: Sequence[Row]) -> bool:
    """Whether a row has a value, a bound such as <0.1, or a category that the data has too."""
    shares_text = any(
        cell == other and is_word(cell)
        for below in data
        for cell, other in zip(row, below, strict=False)
    )
    return shares_text or any(is_value(cell.strip().lstrip("<>~≤≥")) for cell in row)

"""Where a table ends, in a file or a sheet that holds another below it."""

from collections.abc import Iterable, Sequence

from fitgauge.notes import Note
from fitgauge.tables.cells import fold
from fitgauge.tables.comments import is_comment
from fitgauge.tables.header import Row, is_blank, is_rule
from fitgauge.tables.values import is_value, is_word

# How far below a blank line a second table's data may start.
LOOKAHEAD_ROWS = 30


def starts_table(rows: Iterable[Row], header: Row, width: int, typed: Sequence[int]) -> bool:
    """Whether the rows after a blank one are a title or a header of their own, and then data.

    The same header with no title is the same table going on, as when two files are joined.
    """
    own = [fold(cell) for cell in header if cell.strip()]
    has_title = has_header = False
    for row in rows:
        if is_blank(row) or is_rule(row) or is_comment(row):
            continue
        cells = [fold(cell) for cell in row if cell.strip()]
        words = set(filter(is_word, cells))
        is_like_data = len(row) == width and not any(is_word(row[column]) for column in typed)
        if cells == own and not (has_title or has_header):
            return False
        if cells == own or (len(words) == len(cells) > 1 and not is_like_data):
            has_header = True
        elif len(cells) > 1 and any(map(is_value, cells)) and (has_header or is_like_data):
            return has_header
        else:
            has_title = True
    return False


def stacked_note(place: str) -> Note:
    return Note(
        "skipped_rows",
        f"Read the first table only; another follows the blank {place}. To use that one, save it "
        "by itself.",
    )

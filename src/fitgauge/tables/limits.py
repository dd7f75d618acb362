"""The largest input that is read. Each limit is checked before the memory is spent."""

import re

from fitgauge.errors import FitgaugeError

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4 << 20
MAX_FILE_BYTES = 2 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000

LINE_END = re.compile(rb"[\r\n]")


def check_size(data: memoryview | bytearray, line_start: int, is_text: bool) -> int:
    """Check a file, or as much as has arrived. Gives the `line_start` for the next call."""
    if len(data) > MAX_FILE_BYTES:
        raise FitgaugeError(
            f"The file holds more than the limit of {MAX_FILE_BYTES >> 30} GiB. "
            "Keep only the columns you need, or a sample of the rows."
        )
    while is_text and (reach := line_start + MAX_LINE_BYTES + 1) <= len(data):
        # A line end just within reach clears every line before it.
        end = LINE_END.search(data, reach - 4096, reach) or LINE_END.search(data, line_start, reach)
        if not end:
            raise FitgaugeError(
                f"The file has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB. "
                "Check that it is a table, with one row on each line."
            )
        line_start = end.end()
    return line_start


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise FitgaugeError(
            f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Keep only the "
            "columns you need, with one row per observation."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise FitgaugeError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cells far from the table, or save it "
            "as CSV."
        )

"""The largest input that is read. Each limit is checked before the memory is spent."""

from fitgauge.errors import FitgaugeError

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4 << 20
MAX_FILE_BYTES = 2 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000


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

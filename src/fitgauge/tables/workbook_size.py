"""Measuring a zipped workbook before it is loaded.

The reader allocates the whole rectangle up to a sheet's furthest cell, and cannot be stopped once
it has begun. A small file can span billions of cells.
"""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from fitgauge.errors import FitgaugeError
from fitgauge.tables.limits import MAX_WORKBOOK_BYTES, check_cells

_BLOCK_BYTES = 1 << 22
# In xlsx each cell has its address. Those left of column AA are not worth collecting.
_FAR_CELL = re.compile(rb'c r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
_LAST_CELL = re.compile(rb'(?s).*c r="[A-Z]+(\d+)"[^>]*(?<!/)>')
# In ods a row or a cell says how often it repeats.
_REPEATED_ROWS = re.compile(rb'rows-repeated="(\d{1,12})"')
_REPEATED_CELLS = re.compile(rb'columns-repeated="(\d{1,12})"')


def check_workbook_size(archive: ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise FitgaugeError(
            f"The workbook unpacks to {size >> 20:,} MiB, and the limit is "
            f"{MAX_WORKBOOK_BYTES >> 20:,} MiB. Save the table as CSV or Parquet."
        )
    for member in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            _check_xlsx(_blocks(archive, member))
        elif member == "content.xml":
            _check_ods(_blocks(archive, member))


def _blocks(archive: ZipFile, member: str) -> Iterator[bytes]:
    """Cut where a row ends, unless a row is longer than a block."""
    rest = b""
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK_BYTES):
            whole, end, after = block.rpartition(b"row>")
            yield rest + (whole + end if end else block)
            rest = after if end else b""
    yield rest


def _check_xlsx(blocks: Iterator[bytes]) -> None:
    rows, columns = 0, 26
    for block in blocks:
        if last := _LAST_CELL.match(block):
            rows = max(rows, int(last[1]))
        for letters in set(_FAR_CELL.findall(block)):
            number = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            columns = max(columns, number)
        check_cells(rows, columns)


def _check_ods(blocks: Iterator[bytes]) -> None:
    rows = columns = 0
    for block in blocks:
        for row in block.split(b"<table:table-row"):
            repeats = _REPEATED_ROWS.search(row)
            rows += int(repeats[1]) if repeats else 1
            if (value := row.rfind(b"office:value-type")) >= 0:
                filled = row[: row.find(b">", value)]
                extra = sum(int(count) - 1 for count in _REPEATED_CELLS.findall(filled))
                columns = max(columns, filled.count(b"<table:table-cell") + extra)
                check_cells(rows, columns)
            if b"</table:table>" in row:
                rows = columns = 0

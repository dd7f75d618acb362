"""A cell that is merged over several rows holds its value for each of them."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import TypeAlias
from xml.etree import ElementTree

# The rows and columns, from 0, of a merged range's first cell and of its last.
Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill_down(rows: dict[int, list[object]], ranges: Iterable[Range], first_column: int) -> None:
    """`rows` are the ones with any cell, by their number from 1."""
    last = max(rows, default=0)
    for (top, left), (bottom, _) in ranges:
        column, source = left - first_column, rows.get(top + 1, [])
        for number in range(top + 2, min(bottom + 1, last) + 1):
            if number in rows and 0 <= column < len(source):
                rows[number][column] = source[column]


def ods_ranges(data: bytes, sheet: str) -> Iterator[Range]:
    """The workbook reader gives none for ods."""
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    content = (
        archive.read("content.xml") if archive and "content.xml" in archive.namelist() else b""
    )
    if not re.search(rb'rows-spanned="(?!1")', content):
        return
    row = column = 0
    name = None
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)
        if event == "start" and tag == "table":
            name, row = element.get(f"{_TABLE}name"), 0
        elif event == "end" and tag == "table-row":
            row, column = row + _count(element, "rows-repeated"), 0
            element.clear()
        elif event == "end" and tag.endswith("table-cell"):
            if name == sheet and (span := _count(element, "rows-spanned")) > 1:
                yield (row, column), (row + span - 1, column)
            column += _count(element, "columns-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))

"""Writing a table's cells out as they were, with the predictions' columns beside them."""

import gzip
from collections.abc import Callable, Mapping
from typing import IO, Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.errors import FitgaugeError, printable, quoted
from fitgauge.runtime.parquet_files import SUFFIXES
from fitgauge.tables.cells import Texts, holds, strings
from fitgauge.tables.table import Table

_BATCH_ROWS = 1 << 15
# Text that a spreadsheet would run on opening a CSV file, unless it is a number or a dash.
_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:[-+]?[\d.,]*(?:[eE][-+]?\d+)?%?|-+|-inf)\s*$"


class TableWriter(Protocol):
    def write(self, table: Table, added: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...


def writer_for(path: str) -> Callable[[IO[bytes]], TableWriter]:
    """By the file's suffix, CSV being the default."""
    name = path.lower()
    if name.endswith((".xlsx", ".xlsm", ".xls", ".ods", ".json", ".zip")):
        raise FitgaugeError(
            f"Predictions are written as CSV or Parquet, which {quoted(path, 200)} would not be "
            "opened as. End the name in .csv or .parquet."
        )
    if name.endswith(SUFFIXES):
        return _ParquetWriter
    with_tabs = name.removesuffix(".gz").endswith(".tsv")
    return lambda stream: _CsvWriter(stream, with_tabs, name.endswith(".gz"))


class _ParquetWriter:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._file: Any = None

    def write(self, table: Table, added: Mapping[str, Any]) -> None:
        from pyarrow.parquet import ParquetWriter

        piece = pa.table([*_cells(table), *_arrays(added)], names=[*table.names, *added])
        self._file = self._file or ParquetWriter(self._stream, piece.schema)
        self._file.write_table(piece.cast(self._file.schema))

    def close(self) -> None:
        if self._file:
            self._file.close()


class _CsvWriter:
    """Keeps a text file's separator and decimal mark, and quotes only the cells that need it."""

    def __init__(self, stream: IO[bytes], with_tabs: bool, compress: bool) -> None:
        self._is_terminal = stream.isatty()
        self._packer = gzip.GzipFile("", "wb", 6, stream, mtime=0) if compress else None
        self._stream = self._packer or stream
        self._separator = "\t" if with_tabs else ""
        self._decimal = ""

    def write(self, table: Table, added: Mapping[str, Any]) -> None:
        # A text file's cells were as active before as they will be after. Others' were only text.
        as_text = _as_text if table.separator else _as_inert_text
        if not self._decimal:
            self._settle(table)
            first = "" if table.unnamed_first else table.names[0]
            names = table.headings or [first, *table.names[1:]]
            self._put([as_text(strings([name])) for name in [*names, *added]])
        columns, new = _cells(table), _arrays(added)
        for start in range(0, len(table), _BATCH_ROWS):
            span = slice(start, start + _BATCH_ROWS)
            own = [pc.replace_substring(_as_text(c[span]), ".", self._decimal) for c in new]
            self._put([*(as_text(column[span]) for column in columns), *own])

    def close(self) -> None:
        if self._packer:
            self._packer.close()

    def _settle(self, table: Table) -> None:
        own = table.separator if table.separator and table.separator in "\t;|," else None
        own = table.options.delimiter if table.separator == table.options.delimiter else own
        self._separator = self._separator or own or ","
        self._decimal = "."
        if table.separator:
            self._decimal = table.options.decimal or ("," if table.evident_marks == {","} else ".")

    def _put(self, columns: list[Texts]) -> None:
        cells = [_quoted(column, self._separator) for column in columns]
        lines = pc.binary_join_element_wise(*cells, self._separator).to_pylist()
        if self._is_terminal:
            lines = ["\t".join(map(printable, line.split("\t"))) for line in lines]
        self._stream.write("\n".join([*lines, ""]).encode())


def _cells(table: Table) -> list[Any]:
    if table.marks_fractions:
        return [pc.replace_substring_regex(c, r"^(-?\d+\.\d+)e0$", r"\1") for c in table.cells]
    return list(table.cells)


def _arrays(added: Mapping[str, Any]) -> list[Any]:
    """NaN becomes a gap."""
    return [pa.array(values, from_pandas=True) for values in added.values()]


def _as_text(cells: Any) -> Texts:
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:  # Lists, bytes and the like.
        texts = strings([None if cell is None else str(cell) for cell in cells.to_pylist()])
    return pc.fill_null(texts, "")


def _as_inert_text(cells: Any) -> Texts:
    texts = _as_text(cells)
    if pa.types.is_primitive(cells.type):
        return texts
    active = pc.and_not(*(pc.match_substring_regex(texts, p) for p in (_FORMULA, _HARMLESS)))
    return pc.if_else(active, pc.binary_join_element_wise("'", texts, ""), texts)


def _quoted(texts: Texts, separator: str) -> Texts:
    if not holds(texts, *(mark.encode() for mark in f'"\r\n,;\t{separator}')):
        return texts  # Far quicker than matching each cell.
    # Where a spreadsheet splits at other marks too, the text after one would start a cell.
    unsafe = rf'["\r\n\x{ord(separator):02x}]|[,;\t]\s*[-+=@]'
    needed = pc.match_substring_regex(texts, unsafe)
    if not pc.any(needed).as_py():
        return texts
    escaped = pc.replace_substring(texts, '"', '""')
    return pc.if_else(needed, pc.binary_join_element_wise('"', escaped, '"', ""), texts)

"""A local file or a stream, told apart by its first bytes and not by its name."""

import gzip
import io
import math
import mmap
import os
import sys
import zlib
from typing import IO, Any

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.tables.delimited import read_delimited
from fitgauge.tables.frames import from_arrow
from fitgauge.tables.limits import MAX_LINE_BYTES, check_columns, check_size
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.table import Table

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Copying a larger file into memory would take a good part of the time that parsing it does.
_MAPPED_BYTES = 1 << 24


def read_file(source: Any, options: ReadOptions, wanted: frozenset[str]) -> Table:
    """`source` is a path, "-" for standard input, or an open file."""
    try:
        if "\0" in str(source):
            raise OSError("the path holds a NUL")
        if source == "-" or hasattr(source, "read"):
            return _read_stream(sys.stdin if source == "-" else source, options, wanted)
        with open(os.path.expanduser(source), "rb") as stream:
            return _read_stream(stream, options, wanted)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        problem = f"it is damaged or cut short ({error}). Get a complete copy."
    except OSError as error:
        problem = f"{error.strerror or error}. Give the path of one local file."
        if "://" in str(source):
            problem += " Download a URL first."
    raise FitgaugeError(f"Cannot read {quoted(source, 200)}: {problem}")


def _read_stream(stream: Any, options: ReadOptions, wanted: frozenset[str]) -> Table:
    stream = getattr(stream, "buffer", stream)
    if isinstance(stream, io.TextIOBase):
        return read_delimited(_encoded(stream.read()), options, wanted)
    if not hasattr(stream, "peek"):
        stream = io.BytesIO(stream.read())
        start = stream.getvalue()[:4]
    else:
        start = stream.peek(4)[:4]
    if start.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
        start = stream.peek(4)[:4]
    if start in _WORKBOOK:
        from fitgauge.tables.workbook import read_workbook

        return read_workbook(bytes(_read_bytes(stream, is_text=False)), options, wanted)
    if options.sheet is not None:
        raise FitgaugeError(f"Only a workbook has sheets, so leave out {option('sheet')}.")
    if start == _PARQUET:
        return _read_parquet(_read_bytes(stream, is_text=False), options)
    return read_delimited(_as_utf8(_read_bytes(stream, is_text=True), options), options, wanted)


def _read_bytes(stream: IO[bytes], is_text: bool) -> memoryview:
    """Read in blocks, so that a limit is met before the memory is."""
    if type(stream) is io.BufferedReader and os.fstat(stream.fileno()).st_size > _MAPPED_BYTES:
        mapped = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        check_size(mapped[stream.tell() :], 0, is_text)
        return mapped[stream.tell() :]
    data, checked = bytearray(), 0
    while block := stream.read(MAX_LINE_BYTES):
        data += block
        checked = check_size(data, checked, is_text)
    return memoryview(data)


def _as_utf8(data: memoryview, options: ReadOptions) -> memoryview:
    if options.encoding:
        try:
            return _encoded(str(data, options.encoding))
        except UnicodeError as error:
            problem = f"The file is not in the encoding {quoted(options.encoding)} ({error})."
            raise FitgaugeError(f"{problem} Name another with {option('encoding')}.") from None
    text: memoryview | None = data
    if np.asarray(data).max(initial=0) > 127:  # ASCII is UTF-8 already.
        # Tables are not prose, so no text is too odd; and bytes that are valid UTF-8 are UTF-8.
        found = from_bytes(bytes(data), cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(found, key=lambda match: match.encoding == "cp1252", default=None)
        text = None if match is None else _encoded(str(match))
    if text is None or bytes(text[:40]).count(0) > 10:
        raise FitgaugeError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or Parquet. "
            f"If it is text, name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return text


def _encoded(text: str) -> memoryview:
    return memoryview(text.removeprefix("\ufeff").encode(errors="replace"))


def _read_parquet(data: memoryview, options: ReadOptions) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(pa.py_buffer(data)), pre_buffer=False)
        check_columns(file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        return from_arrow(table, options)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FitgaugeError(
            f"The Parquet file is damaged or cut short: {quoted(error, 120)}. Get a complete copy."
        ) from None

"""A local file or a stream, told apart by its first bytes and not by its name."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.tables.delimited import find_layout
from fitgauge.tables.encodings import as_utf8, transcoded
from fitgauge.tables.limits import MAX_LINE_BYTES, whole_workbook, with_short_lines
from fitgauge.tables.local_file import LocalFile
from fitgauge.tables.long_text import open_long_text
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import Source

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
# Text up to this size is read whole.
_WHOLE_BYTES = 1 << 24


@dataclass(frozen=True, eq=False)
class FileOpener:
    options: ReadOptions
    wanted: frozenset[str]
    # Removes any temporary copy once the source has served.
    cleanup: ExitStack
    # Whether even a small file is to be read in pieces, as it is on a cluster.
    in_pieces: bool

    def open(self, source: Any) -> Source:
        """`source` is a path, "-" for standard input, or an open file."""
        try:
            if "\0" in str(source):
                raise OSError("the path holds a NUL")
            if getattr(source, "closed", source == "-" and sys.stdin is None):
                raise OSError("it is closed")
            if source == "-" or hasattr(source, "read"):
                return self._stream(sys.stdin if source == "-" else source, "The input", None)
            path = os.path.expanduser(source)
            if os.path.isdir(path):
                return self._parquet(path)
            with open(path, "rb") as stream:
                file = LocalFile.at(path, str(source)) if os.path.isfile(path) else None
                return self._stream(stream, str(source), file)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            problem = f"it is damaged or cut short ({error}). Get a complete copy."
        except OSError as error:
            problem = f"{error.strerror or error}. Give the path of one local file."
            if "://" in str(source):
                problem += " Download a URL first."
        raise FitgaugeError(f"Cannot read {quoted(source, 200)}: {problem}")

    def _stream(self, stream: Any, name: str, file: LocalFile | None) -> Source:
        """`file` is where the same bytes can be read again, if anywhere."""
        stream, encoding = getattr(stream, "buffer", stream), self.options.encoding
        if isinstance(stream, io.TextIOBase):
            stream, encoding = io.BytesIO(stream.read().encode(errors="replace")), "utf-8"
        elif not hasattr(stream, "peek"):
            stream = io.BytesIO(stream.read())
        stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream, file = gzip.GzipFile(fileobj=stream), None
        start = stream.peek(4)[:4]
        blocks: Iterator[bytes] = iter(partial(stream.read, MAX_LINE_BYTES), b"")
        if start in _WORKBOOK:
            from fitgauge.tables.workbook import read_workbook

            return Source.of(read_workbook(whole_workbook(blocks), self.options, self.wanted))
        if start == _PARQUET:
            return self._parquet(file or LocalFile.copied(blocks, name, self.cleanup))
        self._refuse_sheet()
        if encoding or start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            blocks, file = transcoded(blocks, encoding or "utf-16"), None
        return self._text(with_short_lines(blocks), name, file)

    def _text(self, blocks: Iterator[bytes], name: str, file: LocalFile | None) -> Source:
        if not (file and (self.in_pieces or file.size > _WHOLE_BYTES)):
            start = bytearray()
            while len(start) <= _WHOLE_BYTES and (block := next(blocks, None)) is not None:
                start += block
            if len(start) <= _WHOLE_BYTES:
                text = as_utf8(memoryview(start))
                return Source.of(find_layout(text, self.options, self.wanted).whole(text))
            file = LocalFile.copied(chain([memoryview(start)], blocks), name, self.cleanup)
        return open_long_text(file, self.options, self.wanted)

    def _parquet(self, where: LocalFile | str) -> Source:
        from fitgauge.tables.parquet import open_parquet

        self._refuse_sheet()
        return open_parquet(where, self.options, self.in_pieces)

    def _refuse_sheet(self) -> None:
        if self.options.sheet is not None:
            raise FitgaugeError(f"Only a workbook has sheets, so leave out {option('sheet')}.")

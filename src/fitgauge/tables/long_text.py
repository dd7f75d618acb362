"""A large text file, cut between its records so that each piece is parsed by itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitgauge.runtime.progress import Progress
from fitgauge.tables.delimited import Layout, find_layout
from fitgauge.tables.encodings import as_utf8
from fitgauge.tables.limits import MAX_LINE_BYTES, with_short_lines
from fitgauge.tables.local_file import LocalFile
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import Source, sample_rows
from fitgauge.tables.table import NoRowsError, Table

_BLOCK_BYTES = MAX_LINE_BYTES
_MOST_HEAD_PIECES = 16


class _Piece(NamedTuple):
    start: int
    size: int
    first_line: int
    lines: int


def open_long_text(file: LocalFile, options: ReadOptions, wanted: frozenset[str]) -> Source:
    pieces = list(_cut(file, b",;|\t \r\n" + (options.delimiter or "").encode())) or [
        _Piece(0, 0, 0, 0)
    ]
    layout = find_layout(_text(file, pieces[0]), options, wanted)
    rows = sample_rows(layout.width)
    last = next(
        (
            piece
            for piece in pieces[:_MOST_HEAD_PIECES]
            if piece.first_line + piece.lines > 1.02 * rows + 1000
        ),
        pieces[:_MOST_HEAD_PIECES][-1],
    )
    first = layout.whole(_text(file, pieces[0]._replace(size=last.start + last.size)))
    head = replace(first.rows(0, sample_rows(len(first.names))), notes=layout.notes)
    # Workers need the head's columns, but not its rows.
    like = replace(head, cells=[np.zeros(1)] * len(head.names), locate=str)
    sizes = [piece.lines for piece in pieces]
    read = partial(_read, file, layout, like)
    return Source(head=head, pieces=pieces, read=read, sizes=sizes, costly=True)


def _cut(file: LocalFile, marks: bytes) -> Iterator[_Piece]:
    start = line = 0
    with file.opened() as stream, Progress("Opening", file.size >> 20, "MB") as progress:
        rest = b""
        for block in with_short_lines(iter(partial(stream.read, _BLOCK_BYTES), b"")):
            block = rest + block
            size, lines = _whole_records(block, start + len(block) >= file.size, marks)
            if size:
                yield _Piece(start, size, line, lines)
            progress.advance(((start + size) >> 20) - (start >> 20))
            start, line, rest = start + size, line + lines, block[size:]


def _whole_records(block: bytes, is_last: bool, marks: bytes) -> tuple[int, int]:
    """The bytes and the lines up to the last line end that lies outside quotes."""
    start = block[: 1 << 16]
    end = b"\r" if start.count(b"\r") > 2 * start.count(b"\n") or b"\n" not in block else b"\n"
    size = len(block) if is_last else block.rfind(end, 0, -1) + 1
    while not is_last and (opening := _open_quote(block[:size], marks)) is not None:
        # A quote that stays open for a whole block is never closed, as parsing it will say.
        if not (earlier := block.rfind(end, 0, opening) + 1):
            break
        size = earlier
    return size, int(np.count_nonzero(np.frombuffer(block, np.uint8, size) == ord(end)))


def _open_quote(text: bytes, marks: bytes) -> int | None:
    """Where a quoted field starts that the text ends within. `marks` may come before a field."""
    if b'"' not in text:
        return None
    codes = np.frombuffer(text, dtype=np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # Counting quotes will do, unless one lies within a field, as in 5" pipe.
    if np.isin(codes[quotes[::2] - 1], list(marks + b'"')).all():
        return int(quotes[-1]) if len(quotes) % 2 else None
    fields = re.finditer(rb'(?<![^%b])"[^"]*(?:""[^"]*)*("?)' % re.escape(marks), text)
    return next((field.start() for field in fields if not field[1]), None)


def _text(file: LocalFile, piece: _Piece) -> memoryview:
    with file.opened() as stream:
        stream.seek(piece.start)
        return as_utf8(memoryview(stream.read(piece.size)))


def _read(
    file: LocalFile, layout: Layout, like: Table, piece: _Piece, _: Sequence[str] | None
) -> Iterator[Table]:
    text = _text(file, piece)[0 if piece.start else layout.first_byte :]
    with suppress(NoRowsError):
        yield layout.table(text, max(piece.first_line, layout.first_line), like)

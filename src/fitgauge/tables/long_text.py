"""A large text file, cut between its records so that each piece is parsed by itself."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fitgauge.notes import Note
from fitgauge.runtime.progress import Progress
from fitgauge.runtime.threads import map_in_order
from fitgauge.tables.delimited import Layout, find_layout, marks_before_fields
from fitgauge.tables.encodings import as_utf8
from fitgauge.tables.grid import Grid
from fitgauge.tables.limits import MAX_LINE_BYTES, with_short_lines
from fitgauge.tables.local_file import LocalFile
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import Source, sample_rows
from fitgauge.tables.splitting import open_quote
from fitgauge.tables.table import NoRowsError, Table

_BLOCK_BYTES = MAX_LINE_BYTES
_MOST_HEAD_PIECES = 16


class _Piece(NamedTuple):
    start: int
    size: int
    first_line: int
    lines: int
    # Its rows that are totals or remarks.
    summaries: tuple[tuple[int, str], ...] = ()


def open_long_text(file: LocalFile, options: ReadOptions, wanted: frozenset[str]) -> Source:
    marks = marks_before_fields(options)
    with closing(_cut(file, marks)) as cuts:
        first, _ = next(cuts, (_Piece(0, 0, 0, 0), b""))
    layout = find_layout(_text(file, first), options, wanted)
    pieces, notes = _first_table(file, layout)

    def grid(piece: _Piece) -> Grid:
        return layout.grid(*_body(file, layout, piece))

    for i, summaries in enumerate(layout.summaries(_text(file, pieces[-1]), grid, pieces)):
        pieces[i] = pieces[i]._replace(summaries=tuple(summaries.items()))

    # With some to spare, for lines that are no rows.
    lines = 1.02 * sample_rows(layout.width) + 1000
    leading = [piece for piece in pieces[:_MOST_HEAD_PIECES] if piece.first_line <= lines]
    summaries = {}
    if any(piece.summaries for piece in leading):
        starts = accumulate((len(grid(piece).columns[0]) for piece in leading), initial=0)
        placed = zip(starts, leading, strict=False)
        summaries = {start + row: code for start, piece in placed for row, code in piece.summaries}
    joined = first._replace(size=leading[-1].start + leading[-1].size)
    table = layout.table(*_body(file, layout, joined), summaries)
    head = replace(table.rows(0, sample_rows(len(table.names))), notes=[*layout.notes, *notes])
    # Workers need the head's columns, but not its rows.
    like = replace(head, cells=[np.zeros(1)] * len(head.names), locate=str)
    sizes = [piece.lines for piece in pieces]
    read = partial(_read, file, layout, like)
    return Source(head=head, pieces=pieces, read=read, sizes=sizes, costly=True)


def _first_table(file: LocalFile, layout: Layout) -> tuple[list[_Piece], list[Note]]:
    def with_end(cut: tuple[_Piece, bytes]) -> tuple[_Piece, tuple[int, Note] | None]:
        piece, block = cut
        return piece, layout.table_end(block, piece.size, piece.first_line)

    pieces: list[_Piece] = []
    with (
        closing(_cut(file, layout.marks)) as cuts,
        Progress("Opening", file.size >> 20, "MB") as progress,
    ):
        for piece, end in map_in_order(with_end, cuts):
            if end:
                # The last rows stay in one piece, where totals are looked for.
                last = pieces.pop() if pieces else piece._replace(size=0, lines=0)
                lines = last.lines + piece.lines * end[0] // piece.size
                return [*pieces, last._replace(size=last.size + end[0], lines=lines)], [end[1]]
            pieces.append(piece)
            progress.advance(((piece.start + piece.size) >> 20) - (piece.start >> 20))
    return pieces, []


def _cut(file: LocalFile, marks: bytes) -> Generator[tuple[_Piece, bytes], None, None]:
    """Each piece, and its bytes with some that follow. So the last piece is never tiny."""
    start = line = 0
    with file.opened() as stream:
        rest = b""
        for block in with_short_lines(iter(partial(stream.read, _BLOCK_BYTES), b"")):
            block = rest + block
            size, lines = _whole_records(block, start + len(block) >= file.size, marks)
            if size:
                yield _Piece(start, size, line, lines), block
            start, line, rest = start + size, line + lines, block[size:]


def _whole_records(block: bytes, is_last: bool, marks: bytes) -> tuple[int, int]:
    """The bytes and the lines up to the last line end that lies outside quotes."""
    start = block[: 1 << 16]
    end = b"\r" if start.count(b"\r") > 2 * start.count(b"\n") or b"\n" not in block else b"\n"
    size = len(block) if is_last else block.rfind(end, 0, -(_BLOCK_BYTES // 16)) + 1
    while not is_last and (opening := open_quote(block[:size], marks)) is not None:
        # A quote that stays open for a whole block is never closed, as parsing it will say.
        if not (earlier := block.rfind(end, 0, opening) + 1):
            break
        size = earlier
    return size, int(np.count_nonzero(np.frombuffer(block, np.uint8, size) == ord(end)))


def _text(file: LocalFile, piece: _Piece) -> memoryview:
    with file.opened() as stream:
        stream.seek(piece.start)
        return as_utf8(memoryview(stream.read(piece.size)))


def _body(file: LocalFile, layout: Layout, piece: _Piece) -> tuple[memoryview, int]:
    """Its text below the header, and the line where that starts."""
    text = _text(file, piece)[0 if piece.start else layout.first_byte :]
    return text, max(piece.first_line, layout.first_line)


def _read(
    file: LocalFile, layout: Layout, like: Table, piece: _Piece, _: Sequence[str] | None
) -> Iterator[Table]:
    with suppress(NoRowsError):
        yield layout.table(*_body(file, layout, piece), dict(piece.summaries), like)

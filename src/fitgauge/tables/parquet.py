"""A Parquet file, or a folder of them, read by row groups."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.runtime.parquet_files import is_parquet
from fitgauge.tables.frames import from_arrow
from fitgauge.tables.limits import check_columns
from fitgauge.tables.local_file import LocalFile
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.source import Source, piece_rows, sample_rows
from fitgauge.tables.table import Table, frame_row

# A row group is shared out if there are fewer pieces than this to keep the workers busy.
_ENOUGH_PIECES = 8
_FEWEST_PIECE_ROWS = 1 << 15
_BUFFER_BYTES = 1 << 20


class _Piece(NamedTuple):
    file: LocalFile
    # The columns that its folders' names give, as in year=2024/part-0.parquet.
    folder_cells: dict[str, str | None]
    groups: range
    # Where those groups start in the file, and the rows of theirs that are this piece's.
    first_row: int
    rows: range


def open_parquet(where: LocalFile | str, options: ReadOptions, in_pieces: bool) -> Source:
    files = [(where, {})] if isinstance(where, LocalFile) else list(_files_in(where))
    pieces: list[_Piece] = []
    names: list[str] = []
    for file, folder_cells in files:
        with _opened(file) as parquet:
            check_columns(parquet.metadata.num_columns)
            own = [*parquet.schema_arrow.names]
            folder_cells = {name: cell for name, cell in folder_cells.items() if name not in own}
            own += folder_cells
            if different := sorted({*(names := names or own)} ^ {*own}):
                raise FitgaugeError(
                    f"{quoted(file.name, 200)} and {quoted(files[0][0].name, 200)} differ in the "
                    f"columns {listed(different)}. Keep only one table's files in the folder."
                )
            pieces += _pieces(file, folder_cells, parquet.metadata)

    wanted = sample_rows(max(len(names), 1))
    batches: list[Any] = []
    for piece in pieces:
        if wanted > 0:
            batches += _batches(piece._replace(rows=piece.rows[:wanted]), names)
        wanted -= len(piece.rows)
    head = from_arrow(_joined(batches, names), options)
    if wanted >= 0 and not in_pieces:
        return Source(head=head)
    pieces = [part for piece in pieces for part in _shared(piece, _ENOUGH_PIECES // len(pieces))]
    read = partial(_read, dict(zip(head.names, names, strict=True)), head.hidden, options)
    return Source(head=head, pieces=pieces, read=read, sizes=[len(p.rows) for p in pieces])


def _files_in(folder: str) -> Iterator[tuple[LocalFile, dict[str, str | None]]]:
    def in_number_order(path: str) -> list[int | str]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path))]

    paths = []
    for place, folders, names in os.walk(folder, onerror=_raise):
        # Writers mark their logs and unfinished work so.
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        paths += [os.path.join(place, name) for name in names if name[0] not in "._"]
    found = [path for path in paths if is_parquet(path)]
    if not found:
        raise FitgaugeError(
            f"{quoted(folder, 200)} is a folder with no Parquet files in it. Give the path of one "
            "local file, or of a folder of Parquet files."
        )
    for path in sorted(found, key=in_number_order):
        steps = os.path.relpath(path, folder).split(os.sep)[:-1]
        pairs = (map(unquote, step.split("=", 1)) for step in steps if "=" in step)
        cells = {name: None if "HIVE_DEFAULT_PARTITION" in cell else cell for name, cell in pairs}
        yield LocalFile.at(path, path), cells


def _raise(error: OSError) -> None:
    raise error


@contextmanager
def _opened(file: LocalFile, where: str = "") -> Iterator[Any]:
    with file.opened() as stream:
        try:
            # Unless it is told to buffer, and not ahead, Arrow holds whole row groups in memory.
            yield ParquetFile(
                stream, pre_buffer=False, buffer_size=_BUFFER_BYTES, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise FitgaugeError(
                f"The Parquet file {quoted(file.name, 200)} is damaged or cut short{where}: "
                f"{quoted(error, 120)}. Get a complete copy."
            ) from None


def _pieces(file: LocalFile, cells: dict[str, str | None], metadata: Any) -> Iterator[_Piece]:
    """Small row groups go together."""
    first = start = rows = 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows >= piece_rows(metadata.num_columns) or group == metadata.num_row_groups - 1:
            if rows:
                yield _Piece(file, cells, range(first, group + 1), start, range(rows))
            first, start, rows = group + 1, start + rows, 0


def _shared(piece: _Piece, ways: int) -> list[_Piece]:
    rows = len(piece.rows)
    ways = max(min(ways, rows // _FEWEST_PIECE_ROWS), 1)
    edges = [rows * way // ways for way in range(ways + 1)]
    return [piece._replace(rows=range(start, stop)) for start, stop in pairwise(edges)]


def _batches(piece: _Piece, names: Sequence[str]) -> Iterator[Any]:
    first, last = piece.groups[0], piece.groups[-1]
    where = f" in row group {first:,}" if first == last else f" in row groups {first:,} to {last:,}"
    stored = [name for name in names if name not in piece.folder_cells]
    size, passed = min(piece_rows(len(names)), piece.rows.stop), 0
    with _opened(piece.file, where) as parquet:
        for batch in parquet.iter_batches(size, list(piece.groups), stored, use_threads=False):
            start, passed = passed, passed + len(batch)
            if passed > piece.rows.start:
                batch = batch[max(piece.rows.start - start, 0) : piece.rows.stop - start]
                batch.validate(full=True)
                for name, cell in piece.folder_cells.items():
                    batch = batch.append_column(
                        name, pa.repeat(pa.scalar(cell, pa.string()), len(batch))
                    )
                in_order = batch.schema.names == names
                yield pa.Table.from_batches([batch if in_order else batch.select(names)])
            if passed >= piece.rows.stop:
                return
        raise OSError("it has fewer rows than its index says")


def _joined(batches: list[Any], names: list[str]) -> Any:
    if not batches:
        return pa.table({name: np.zeros(0) for name in names})
    try:
        return pa.concat_tables(batches, promote_options="permissive")
    except pa.ArrowException as error:
        raise FitgaugeError(
            f"The Parquet files differ in a column's type: {quoted(error, 200)}. Write them alike."
        ) from None


def _read(
    stored_names: dict[str, str],
    hidden: frozenset[str],
    options: ReadOptions,
    piece: _Piece,
    names: Sequence[str] | None,
) -> Iterator[Table]:
    names = list(names or stored_names)
    start = piece.first_row + piece.rows.start
    for batch in _batches(piece, [stored_names[name] for name in names]):
        locate = partial(_locate, piece.file.name, start)
        yield Table(names=names, cells=batch.columns, options=options, hidden=hidden, locate=locate)
        start += len(batch)


def _locate(name: str, start: int, row: int) -> str:
    return f"{frame_row(start + row)} of {quoted(name, 200)}"

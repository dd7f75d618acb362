"""A Parquet file, or a folder of them, read by row groups."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.tables.folders import FolderCells, files_in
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
    folder_cells: FolderCells
    groups: range
    # Where those groups start in the file, and the rows of theirs that are this piece's.
    first_row: int
    rows: range


def open_parquet(where: LocalFile | str, options: ReadOptions, in_pieces: bool) -> Source:
    files = [(where, {})] if isinstance(where, LocalFile) else list(files_in(where))
    pieces: list[_Piece] = []
    names: list[str] = []
    schemas = []
    for file, folder_cells in files:
        with _opened(file) as parquet:
            check_columns(parquet.metadata.num_columns)
            schemas.append(parquet.schema_arrow)
            own = [*schemas[-1].names]
            folder_cells = {name: cell for name, cell in folder_cells.items() if name not in own}
            own += folder_cells
            if different := sorted({*(names := names or own)} ^ {*own}):
                raise FitgaugeError(
                    f"{quoted(file.name, 200)} and {quoted(files[0][0].name, 200)} differ in the "
                    f"columns {listed(different)}. Keep only one table's files in the folder."
                )
            pieces += _pieces(file, folder_cells, parquet.metadata)

    schema = _common_schema(names, schemas)
    wanted = sample_rows(max(len(names), 1))
    batches: list[Any] = []
    for piece in pieces:
        if wanted > 0:
            batches += _batches(piece._replace(rows=piece.rows[:wanted]), schema)
        wanted -= len(piece.rows)
    head = from_arrow(pa.concat_tables(batches or [schema.empty_table()]), options)
    if wanted >= 0 and not in_pieces:
        return Source(head=head)
    pieces = [part for piece in pieces for part in _shared(piece, _ENOUGH_PIECES // len(pieces))]
    read = partial(_read, dict(zip(head.names, schema, strict=True)), head.hidden, options)
    return Source(head=head, pieces=pieces, read=read, sizes=[len(p.rows) for p in pieces])


def _common_schema(names: list[str], schemas: list[Any]) -> Any:
    """A column may be whole numbers in one file and decimals in the next. Text can hold any."""
    types: dict[str, dict[Any, None]] = {name: {} for name in names}
    for schema in schemas:
        for field in schema:
            types[field.name][field.type] = None

    def common(kinds: Iterable[Any]) -> Any:
        try:
            alone = [pa.schema([("", kind)]) for kind in kinds]
            return pa.unify_schemas(alone, promote_options="permissive").types[0]
        except pa.ArrowException:
            return pa.string()

    fields = [(name, common(types[name] or [pa.string()])) for name in names]
    return pa.schema(fields, schemas[0].metadata)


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


def _pieces(file: LocalFile, cells: FolderCells, metadata: Any) -> Iterator[_Piece]:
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


def _batches(piece: _Piece, schema: Any) -> Iterator[Any]:
    first, last, names = piece.groups[0], piece.groups[-1], schema.names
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
                yield _cast(batch if in_order else batch.select(names), schema, piece.file)
            if passed >= piece.rows.stop:
                return
        raise OSError("it has fewer rows than its index says")


def _cast(batch: Any, schema: Any, file: LocalFile) -> Any:
    try:
        pairs = zip(batch.columns, schema.types, strict=True)
        columns = [own if own.type == kind else own.cast(kind, safe=False) for own, kind in pairs]
        return pa.Table.from_arrays(columns, schema=schema)
    except pa.ArrowException as error:
        raise FitgaugeError(
            f"{quoted(file.name, 200)} differs from the other Parquet files in a column's type: "
            f"{quoted(error, 200)}. Write them alike."
        ) from None


def _read(
    fields: dict[str, Any],
    hidden: frozenset[str],
    options: ReadOptions,
    piece: _Piece,
    names: Sequence[str] | None,
) -> Iterator[Table]:
    names = list(names or fields)
    start = piece.first_row + piece.rows.start
    for batch in _batches(piece, pa.schema([fields[name] for name in names])):
        locate = partial(_locate, piece.file.name, start)
        yield Table(names=names, cells=batch.columns, options=options, hidden=hidden, locate=locate)
        start += len(batch)


def _locate(name: str, start: int, row: int) -> str:
    return f"{frame_row(start + row)} of {quoted(name, 200)}"

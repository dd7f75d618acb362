"""One way of reading each column of a table that comes in pieces.

A piece is typed as the rows before it were. Nearly always it agrees with them. Where it does not,
or the rows so far read two ways, the column's texts are gathered from the whole table and judged
by the code that judges a short table's.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa

from fitgauge.errors import FitgaugeError
from fitgauge.runtime.progress import Progress
from fitgauge.runtime.threads import Result
from fitgauge.tables.cell_types import decoded
from fitgauge.tables.cells import Texts, is_text
from fitgauge.tables.column import Column, Request, UnsettledError
from fitgauge.tables.distinct import LEAD, Distinct
from fitgauge.tables.source import Source
from fitgauge.tables.style import NO_STYLE, Style
from fitgauge.tables.table import Table
from fitgauge.tables.text_column import MANY, TextColumn

Styles: TypeAlias = dict[Request, Style]
TypedPieces: TypeAlias = Generator[tuple[Table, list[Column]], None, None]

# How many of a column's distinct texts are kept from one piece to the next.
_MOST_TEXTS = 10_000


def with_settled_columns(source: Source, run: Callable[[Source], Result]) -> Result:
    """`run` starts again each time that a column has had to be settled."""
    if not source.pieces:
        return run(source)
    styles: Styles = {}
    while True:
        head = replace(source.head, is_part=True, settled=styles)
        try:
            return run(replace(source, head=head, read=partial(_read, source.read, styles)))
        except UnsettledError as error:
            styles = _settle(source, error.args[0], to_the_end=bool(styles)) | styles


def _read(
    read: Callable[..., Iterator[Table]], styles: Styles, piece: Any, names: Sequence[str] | None
) -> Iterator[Table]:
    return (replace(table, is_part=True, settled=styles) for table in read(piece, names))


def typed_pieces(source: Source, typed: Callable[[Table], list[Column]]) -> TypedPieces:
    """For a pass that cannot start again, and so goes past no piece on a guess."""
    if not source.pieces:
        yield source.head, typed(source.head)
        return
    styles: Styles = {}
    expected: Styles = {}

    def read(table: Table) -> list[Column]:
        columns = typed(replace(table, is_part=True, settled=styles, expected=expected))
        for column in columns:
            if column.style.is_guess and column.request not in styles:
                raise UnsettledError(column.request)
        return columns

    for table in source.tables():
        columns = None
        while columns is None:
            try:
                columns = read(table)
            except UnsettledError as error:
                styles = _settle(source, error.args[0], to_the_end=False) | styles
        for request, style in ((c.request, c.style) for c in columns if c.kind != "category"):
            if request and style.form:
                expected[request] = expected.get(request, style).merge(style)
        yield replace(table, settled=styles) if styles else table, columns


def _settle(source: Source, request: Request, to_the_end: bool) -> Styles:
    """Read on until this column is settled. Any other that is settled by then comes with it."""
    requests = dict.fromkeys([request, *map(Request, source.head.names)])
    evidence = {own: _Evidence(own) for own in requests}
    with (
        Progress("Settling columns", sum(source.sizes) or None, "rows") as progress,
        closing(source.tables()) as tables,
    ):
        for table in tables:
            for found in evidence.values():
                found.add(table)
            progress.advance(len(table))
            awaited = evidence.values() if to_the_end else [evidence[request]]
            if all(found.is_sure for found in awaited):
                return {own: found.style for own, found in evidence.items() if found.is_sure}
    return {own: found.style for own, found in evidence.items()}


@dataclass
class _Evidence:
    """What one column has shown so far."""

    request: Request
    style: Style = NO_STYLE
    texts: Distinct | None = None
    # What was shown by texts that have since been let go.
    kept: Style = NO_STYLE
    # Whether no later row could change the style, but only be an error.
    is_sure: bool = False

    def add(self, table: Table) -> None:
        if self.is_sure:
            return
        cells = table.cells[table.names.index(self.request.name)]
        own = NO_STYLE
        if not is_text(cells) or self.texts is None:
            with suppress(FitgaugeError):  # Its rows will raise it again, if they are needed.
                own = table.column(*self.request).style
        if "digits" in own.traits and self.style.form != "number":
            self.style = own  # Numbers such as 20250131 are dates only if all of them are.
        elif is_text(cells):
            self._add_texts(table, decoded(cells))
        elif table.separator and not own.decimal and self.style.form != "number":
            self._add_texts(table, cells)
        elif own.form:
            self.style = own.merge(self.style)
            self.is_sure = bool(own.decimal) or (own.form != "date" and not table.separator)

    def _add_texts(self, table: Table, cells: Texts) -> None:
        texts, markers = Distinct.of(cells.cast(pa.string())), table.options.missing_words
        texts = texts if self.texts is None else self.texts.merge(texts, markers)
        plan = table.plan(self.request, self.kept)
        style = TextColumn(texts, plan).style
        self.style = style if style.form else self.style
        if style.form == "words":
            self.is_sure = bool(plan.wanted) or len(texts) > _MOST_TEXTS
        elif len(texts.lead(texts.filled(markers))) == LEAD:
            has_order = bool(style.date_order) or "formatted" not in style.traits
            has_mark = bool(style.decimal) and not style.unit and len(texts) > MANY
            is_date = style.form == "date" and "short_year" not in style.traits
            self.is_sure = has_mark or (is_date and has_order)
        if len(texts) > _MOST_TEXTS:
            texts = texts.thinned(_MOST_TEXTS, markers)
            self.kept = Style(decimal=style.decimal, date_order=style.date_order)
        self.texts = texts

"""Deciding what a column of text holds, from all of its cells."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.errors import option, quoted
from fitgauge.notes import Note
from fitgauge.tables import categories, dates
from fitgauge.tables.cells import MISSING, Texts, flags, matches, strings
from fitgauge.tables.column import CellError, Column, Kind
from fitgauge.tables.numbers import EITHER_WAY, find_numbers
from fitgauge.tables.options import ReadOptions

# Given a number that reads either way, the decimal mark that the rest of the table suggests.
GuessMark: TypeAlias = Callable[[str], str | None]

_HEAD = 200
# More distinct numbers than this are measurements, not the names of categories.
_MANY = 20
_INFINITE = r"[-+−]?(?:inf|infinity|∞)"


@dataclass(frozen=True, eq=False)
class Distinct:
    """A column's distinct texts, so that each is parsed once. `written[codes]` are the cells."""

    written: Texts
    codes: Integers

    @classmethod
    def of(cls, cells: Texts) -> "Distinct":
        encoded = (
            (pc.fill_null(cells, "") if cells.null_count else cells)
            .dictionary_encode()
            .combine_chunks()
        )
        return cls(encoded.dictionary.cast(pa.string()), np.asarray(encoded.indices))

    @cached_property
    def texts(self) -> Texts:
        spaced = pc.replace_substring_regex(self.written, r"[\s\p{Zs}\x00]{2,}|[\t\p{Zs}\x00]", " ")
        return pc.utf8_lower(pc.utf8_trim_whitespace(spaced))

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes, minlength=len(self.written))

    def first_row(self, index: int) -> int:
        return int((self.codes == index).argmax())


def read_text(
    name: str, cells: Texts, wanted: Kind | None, options: ReadOptions, guess: GuessMark
) -> Column:
    """Type a column. With a `wanted` kind, a cell of another kind is always an error."""
    if wanted != "category" and (quick := _read_plain(name, cells, wanted, options)):
        return quick
    return read_distinct(name, Distinct.of(cells), wanted, options, guess)


def read_distinct(
    name: str, distinct: Distinct, wanted: Kind | None, options: ReadOptions, guess: GuessMark
) -> Column:
    if wanted != "category":
        filled = ~flags(pc.is_in(distinct.texts, _missing(options)))
        try:
            column = _read_values(name, distinct, filled, wanted, options, guess)
        except CellError as error:
            raise CellError(distinct.first_row(error.row), error.problem) from None
        if column:
            return column
    return categories.from_texts(name, distinct.written.to_pylist(), distinct.codes, options)


def _missing(options: ReadOptions) -> Texts:
    return strings(sorted(MISSING | options.missing_words))


def _read_plain(
    name: str, cells: Texts, wanted: Kind | None, options: ReadOptions
) -> Column | None:
    """Numbers and ISO dates as programs write them, which Arrow parses by itself."""

    def without_gaps(texts: Texts) -> Texts:
        trimmed = pc.ascii_trim_whitespace(texts)
        return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _missing(options)), None, trimmed)

    def parsed(parse: Callable[[Texts], Floats]) -> Floats | None:
        with suppress(pa.ArrowInvalid):
            parse(without_gaps(cells[:_HEAD]))
            with suppress(pa.ArrowInvalid):
                parse(cells[:_HEAD])
                return parse(cells)
            return parse(without_gaps(cells))
        return None

    if options.date_format and wanted != "number":
        head = pc.ascii_trim_whitespace(cells[:_HEAD].drop_null())
        if not np.isnan(dates.with_format(head, options.date_format)).all():
            return None
    if options.decimal != "," and wanted != "date":
        values = parsed(lambda texts: np.asarray(texts.cast(pa.float64())))
        if values is not None:
            may_be_thousands = not options.decimal and _reads_either_way(cells, values)
            return None if may_be_thousands else Column(name, "number", values)
    if (
        wanted != "number"
        and not options.missing
        and (days := parsed(dates.from_arrow)) is not None
    ):
        return Column(name, "date", days)
    return None


def _reads_either_way(cells: Texts, values: Floats) -> bool:
    """Whether every point in the column could be a thousands mark."""

    def all_could(texts: Texts) -> bool:
        return bool(matches(texts.drop_null(), rf"[^.]*|\s*[-+]?{EITHER_WAY}\s*|\s*\.+\s*").all())

    return (
        all_could(cells[:_HEAD])
        and not (np.abs(values) >= 1000).any()
        and bool(pc.any(pc.match_substring(cells, ".")).as_py())
        and all_could(cells)
    )


def _read_values(
    name: str,
    distinct: Distinct,
    filled: Flags,
    wanted: Kind | None,
    options: ReadOptions,
    guess: GuessMark,
) -> Column | None:
    """The column as numbers or dates, or None if it holds categories."""
    texts, counts = distinct.texts, distinct.counts * filled

    def column(kind: Kind, values: Floats, *notes: Note) -> Column:
        return Column(name, kind, np.where(filled, values, np.nan)[distinct.codes], notes=notes)

    def mostly(found: Flags) -> bool:
        return bool(2 * counts[found].sum() > counts.sum())

    def require(found: Flags, what: str, fix: str) -> None:
        strays = np.flatnonzero(filled & ~found)
        if len(strays):
            stray = quoted(distinct.written[strays[0]].as_py().strip())
            raise CellError(strays[0], f"should hold {what}, but has {stray}. {fix}")

    if not filled.any():
        return column(wanted or "number", np.zeros(len(texts)))
    if wanted != "number" and options.date_format:
        days = dates.with_format(texts, options.date_format)
        if mostly(~np.isnan(days)):
            require(~np.isnan(days), f"dates as {quoted(options.date_format)}", "Correct the cell.")
            return column("date", days)
    if wanted != "date" and matches(texts, "true|false")[filled].all():
        return column("number", matches(texts, "true").astype(np.float64))

    numbers = find_numbers(texts, counts)
    found = numbers.found & filled
    fix = f"Correct the cell, or mark it as a gap with {option('missing')}."
    if wanted is None:
        fix += " Or name the column in --categorical or --drop."
    many = found.sum() > max(_MANY, (filled & ~found).sum())
    changes_later = len(distinct.codes) > _HEAD and found[distinct.codes[:_HEAD]].all()
    numeric = many or ((mostly(found) or changes_later) and not numbers.unit_is_word)
    if wanted != "date" and (numeric or found[filled].all()):
        infinite = matches(texts, _INFINITE)
        require(
            found | infinite, "numbers" + (f" in {quoted(numbers.unit)}" * bool(numbers.unit)), fix
        )
        values = np.where(infinite, np.inf, numbers.values(options.decimal, guess))
        message = f"{quoted(name)} is read in the unit it is written in, {quoted(numbers.unit)}."
        return column("number", values, *[Note("unit", message)] * bool(numbers.unit))

    hours = dates.hours_of_day(texts)
    if wanted != "date" and mostly(~np.isnan(hours)):
        require(~np.isnan(hours), "times", fix)
        return column("number", hours, Note("unit", f"{quoted(name)} is read in hours."))
    if wanted == "number":
        require(found, "numbers", fix)
    read = dates.find_dates(texts)
    if wanted == "date" or mostly(~np.isnan(read.days)):
        require(
            ~np.isnan(read.days), "dates", f"Correct the cell, or give {option('date_format')}."
        )
        if read.doubt:
            raise read.doubt
        return column("date", read.days)
    return None


def evident_mark(cells: Texts) -> str | None:
    """The decimal mark that the start of a column shows, if it holds numbers."""
    distinct = Distinct.of(cells[:10_000].cast(pa.string()))
    numbers = find_numbers(distinct.texts, distinct.counts)
    filled = ~flags(pc.is_in(distinct.texts, strings(sorted(MISSING))))
    return numbers.evident_mark if numbers.found[filled].all() else None

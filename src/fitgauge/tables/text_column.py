"""Deciding what a column of text holds, from all of its cells."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import option, quoted
from fitgauge.tables import categories, centuries, dates
from fitgauge.tables.cells import GAP_MARKS, MISSING, Texts, flags, matches, strings
from fitgauge.tables.column import CellError, Column
from fitgauge.tables.distinct import LEAD, Distinct
from fitgauge.tables.numbers import EITHER_WAY, GuessMark, Numbers, find_numbers
from fitgauge.tables.options import ColumnPlan, ReadOptions
from fitgauge.tables.style import Form, Style
from fitgauge.tables.times import Times, find_times
from fitgauge.tables.values import BOOLEAN

# More distinct numbers than this are measurements, not the names of categories.
MANY = 20
_INFINITE = r"[-+−]?(?:inf|infinity|∞)"
# Weather services and statistics offices mark gaps so, but beside whole numbers they are codes.
_GAP_LETTERS = "MM?|x"
_FIRST_CELLS = 10_000


def read_text(cells: Texts | Distinct, plan: ColumnPlan, guess: GuessMark) -> Column:
    if not isinstance(cells, Distinct):
        if quick := _read_plain(cells, plan):
            return quick
        cells = Distinct.of(cells)
    try:
        return TextColumn(cells, plan).read(guess)
    except CellError as error:
        raise type(error)(cells.first_row(error.row), error.problem) from None


def _read_plain(cells: Texts, plan: ColumnPlan) -> Column | None:
    """Numbers and ISO dates as programs write them, which Arrow parses by itself."""
    name, options, kind = plan.name, plan.options, plan.kind
    if kind == "category" or plan.known.form in ("boolean", "clock") or plan.known.unit:
        return None
    missing, lead = strings(sorted(MISSING | options.missing_words)), cells[:LEAD].drop_null()

    def without_gaps(texts: Texts) -> Texts:
        trimmed = pc.ascii_trim_whitespace(texts)
        return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), missing), None, trimmed)

    def parsed(parse: Callable[[Texts], Floats]) -> Floats | None:
        with suppress(pa.ArrowInvalid):
            parse(without_gaps(lead))
            with suppress(pa.ArrowInvalid):
                parse(lead)
                return parse(cells)
            return parse(without_gaps(cells))
        return None

    def holds(mark: str) -> bool:
        # Not the dots that mark a gap.
        parts = (part.filter(pc.match_substring(part, mark)) for part in (lead, cells))
        return any(not matches(part, r"\s*\.+\s*").all() for part in parts)

    def floats(texts: Texts) -> Floats:
        if mark == ",":  # A point is no decimal mark then, and must not parse as one.
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
        return np.asarray(texts.cast(pa.float64()))

    if options.date_format and kind != "number":
        trimmed = pc.ascii_trim_whitespace(lead)
        if not len(lead) or not np.isnan(dates.with_format(trimmed, options.date_format)).all():
            return None
    given = options.decimal or plan.known.decimal
    mark = given or ("," if matches(lead, ".*,.*").any() else ".")
    if kind != "date" and (values := parsed(floats)) is not None:
        if np.isnan(values).all():
            return None
        decimal = mark if given or holds(mark) else None
        if (decimal and not given and _reads_either_way(cells, values)) or _are_months(lead):
            return None
        traits = frozenset({"formatted"} if decimal == "," else ())
        return Column(name, "number", values, style=Style(decimal=decimal, traits=traits))
    days = None if kind == "number" or options.missing else parsed(dates.from_arrow)
    # A new model's exports must know of padding, which only the slower way records.
    if days is None or (not plan.usual.form and flags(pc.starts_with(cells, " ")).any()):
        return None
    return Column(name, "date", days, style=Style(traits=frozenset({"text"})))


def _are_months(texts: Texts) -> bool:
    """Such as 01.2024, which no one would write for a number."""
    return bool(matches(texts, r"[01]\d\.[12]\d{3}").all() and matches(texts, "0.*").any())


def _reads_either_way(cells: Texts, values: Floats) -> bool:
    """Whether every mark in the column could be a thousands mark."""

    def all_could(texts: Texts) -> bool:
        return bool(matches(texts.drop_null(), rf"[^.,]*|\s*[-+]?{EITHER_WAY}\s*|\s*\.+\s*").all())

    return all_could(cells[:LEAD]) and not (np.abs(values) >= 1000).any() and all_could(cells)


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A column's distinct texts: what they show, and their values. Errors point at one of them."""

    distinct: Distinct
    plan: ColumnPlan

    @cached_property
    def style(self) -> Style:
        """What is known already, and what these texts show. It guesses and refuses nothing."""
        if self._form in ("words", "codes"):
            keys = map(categories.category_key, self.distinct.written.to_pylist())
            return Style(form=categories.form_of(keys, self.plan))
        if self._form == "number":
            style = self._numbers.style
        elif self._form == "clock":
            style = self._times.style
        elif self._form == "date":
            style = self._dates.style
        else:
            style = Style(form=self._form, traits=frozenset({"text"} if self._form else ()))
        return style.with_traits("gap_marks") if self._marks.any() else style

    def read(self, guess: GuessMark) -> Column:
        distinct, usual, form = self.distinct, self.plan.usual, self._form
        if form in ("words", "codes"):
            texts = distinct.written.to_pylist()
            return categories.from_texts(texts, distinct.codes, self.plan)
        style, values = self.style, np.zeros(len(distinct))
        if form == "boolean":
            self._require(matches(distinct.texts, BOOLEAN), "true or false")
            values = matches(distinct.texts, "true").astype(np.float64)
        elif form == "clock":
            self._require(self._times.found, "times")
            style = style if style.clock else self._times.guessed(usual).merge(style)
            values = self._times.hours(style.clock)
        elif form == "date":
            as_format = f" as {quoted(self._format)}" * self._has_format
            self._require(~np.isnan(self._dates.days), f"dates{as_format}")
            values, style = self._dates.read(style)
        elif form == "number":
            infinite = matches(distinct.texts, _INFINITE)
            what = f"numbers in {quoted(style.unit)}" if style.unit else "numbers"
            self._require(self._numbers.found | infinite, what)
            style = style if style.decimal else self._numbers.guessed(guess).merge(style)
            power = -2 if style.unit == "%" and not usual.is_legacy else 0
            values = np.where(infinite, np.inf, self._numbers.values(style.decimal or ".", power))
        if not usual.form:  # Only a new model needs them.
            style = replace(style, spellings=self._patterns(style.decimal or "."))
        cells = np.where(self._filled, values, np.nan).take(distinct.codes)
        return Column(
            self.plan.name, style.kind or self.plan.wanted or "number", cells, style=style
        )

    def _patterns(self, mark: str) -> frozenset[str]:
        """With 0 for each digit of a date, and for each run of digits elsewhere; unless plain."""
        digits = "[0-9]" if self._form == "date" else "[0-9]+"
        cells = self.distinct.written.filter(self._filled | self._marks)
        found = pc.replace_substring_regex(cells, digits, "0")
        found = pc.replace_substring_regex(found, "[０-９]+", "０").unique()
        plain = rf" *[-+]?0?[{mark}]?0?(?:[eE][-+]?0)? *|0000-00-00(?:[T ][0:.]*)?"
        return frozenset(found.filter(~matches(found, plain)).to_pylist())

    @cached_property
    def _form(self) -> Form:
        """Any categories are words here."""
        wanted, known = self.plan.wanted, self.plan.known
        if self.plan.kind == "category":
            return "words"
        if known.form:
            return known.form
        if not self._filled.any():
            return "words" if self._marks.any() and not wanted else ""
        texts = self.distinct.texts
        are_months = not wanted and _are_months(texts.filter(self._filled))
        if wanted == "date" or are_months or (not wanted and self._has_format):
            return "date"
        if matches(texts, BOOLEAN)[self._filled].all():
            return "boolean"
        if not (wanted or matches(texts, r".*\d.*").any()):
            return "words"
        if matches(texts[:LEAD], ".*:.*").any() and self._prevails(self._times.found):
            return "clock"
        if wanted or self._holds_numbers():
            return "number"
        return "date" if self._prevails(~np.isnan(self._dates.days)) else "words"

    def _holds_numbers(self) -> bool:
        found = self._numbers.found
        if found.sum() > max(MANY, (self._filled & ~found).sum()):
            return True
        if self._numbers.style.unit.isalpha():  # 1Story and 2Story look like numbers with a unit.
            return self._share(found) == 1 or (self._share(found) > 0.9 and found.sum() > 3)
        return self._prevails(found)

    @cached_property
    def _marks(self) -> Flags:
        texts, plan = self.distinct.texts, self.plan
        marks, letters = matches(texts, GAP_MARKS), matches(self.distinct.cased, _GAP_LETTERS)
        has_mark = plan.known.decimal or plan.usual.decimal
        if letters.any() and (has_mark or matches(texts, r".*\d[.,]\d.*").any()):
            marks |= letters
        return marks & self.distinct.filled(plan.options.missing_words) if marks.any() else marks

    @cached_property
    def _filled(self) -> Flags:
        return self.distinct.filled(self.plan.options.missing_words) & ~self._marks

    @cached_property
    def _numbers(self) -> Numbers:
        plan, counts = self.plan, self.distinct.counts * self._filled
        known = replace(plan.known, decimal=plan.options.decimal or plan.known.decimal)
        return find_numbers(self.distinct.cased, counts, known, plan.usual)

    @cached_property
    def _times(self) -> Times:
        plan = self.plan
        clock = plan.options.clock or ("h:m" if plan.usual.is_legacy else plan.known.clock)
        return find_times(self.distinct.texts, replace(plan.known, clock=clock))

    @property
    def _format(self) -> str:
        return self.plan.options.date_format or ""

    @cached_property
    def _formatted_days(self) -> Floats:
        return dates.with_format(self.distinct.texts, self._format)

    @cached_property
    def _has_format(self) -> bool:
        if not self._format or np.isnan(self._formatted_days[self._filled]).all():
            return False
        # A sheet's real dates arrive as ISO text, among the typed ones.
        return self._prevails(
            ~np.isnan(self._formatted_days) | matches(self.distinct.texts, dates.ISO)
        )

    @cached_property
    def _dates(self) -> dates.Dates:
        plan, texts = self.plan, self.distinct.texts
        given = plan.options.first_year or centuries.first_year_of_model(plan.usual)
        known = replace(plan.known, first_year=given or plan.known.first_year)
        if self._has_format:
            return dates.formatted_dates(texts, self._formatted_days, self._format, known)
        return dates.find_dates(texts, known, plan.usual.date_order)

    def _share(self, found: Flags) -> float:
        counts = self.distinct.counts
        return float(counts[found & self._filled].sum() / counts[self._filled].sum())

    def _prevails(self, found: Flags) -> bool:
        """In most cells, or in all of the first ones, so that a type that changes is noticed."""
        if (share := self._share(found)) > 0.5 or not share:
            return share > 0.5
        lead = self.distinct.lead(self._filled)
        return len(lead) == LEAD and bool(found[lead].all())

    def _require(self, found: Flags, what: str) -> None:
        strays = np.flatnonzero(self._filled & ~found)
        if not len(strays):
            return
        stray = quoted(self.distinct.written[strays[0]].as_py().strip())
        fix = f"Correct the cell, or mark it as a gap with {option('missing')}"
        if what == "dates":
            fix += f", or give {option('date_format')}"
        elif self.plan.wanted is None:
            fix += ", or name the column in --categorical or --drop"
        raise CellError(strays[0], f"should hold {what}, but has {stray}. {fix}.")


def evident_mark(cells: Texts) -> str | None:
    """The decimal mark that a column shows, if it holds numbers. Its start usually tells."""
    for part in (cells[:_FIRST_CELLS], cells)[: 1 + (len(cells) > _FIRST_CELLS)]:
        style = TextColumn(Distinct.of(part.cast(pa.string())), ColumnPlan("", ReadOptions())).style
        if style.decimal or style.form not in ("", "number"):
            break
    return style.decimal

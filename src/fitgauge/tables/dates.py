"""Dates and times as people write them, read as days since 1970."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import option, quoted
from fitgauge.tables.cells import Texts, capture, flags, matches, strings
from fitgauge.tables.column import CellError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86_400_000_000  # In microseconds.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
)
_RESPELLINGS = (
    (r"^(\d\d?)([a-z]{3})(\d\d(?:\d\d)?)\b", r"\1-\2-\3"),  # 31JAN2024
    (r"^(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"^q([1-4])[- /]?(\d{4})$", r"\2q\1"),
    *((rf"^(\d{{4}})[- /]?q{quarter}$", rf"\1-{3 * quarter - 2}") for quarter in range(1, 5)),
)
_FIELD = r"\d{1,4}|[a-z]{3,9}"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>{_FIELD})(?:st|nd|rd|th)?(?P<mark>[-/. ,]) ?(?P<middle>{_FIELD})(?:st|nd|rd|th)?"
    rf"(?:[-/. ,] ?(?P<last>\d{{1,4}}))?(?:(?:t|,? ){_TIME} ?"
    r"(?:z|utc|gmt|(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)


@dataclass(frozen=True, eq=False)
class Dates:
    """NaN where a text is no date. `doubt` is raised only if the column proves to hold dates."""

    days: Floats
    # The order of day and month, where the column had to settle it.
    order: str | None = None
    doubt: CellError | None = None


def from_arrow(cells: Any) -> Floats:
    """Dates, timestamps or ISO text. Text that is not ISO raises `ArrowInvalid`."""
    zone = getattr(cells.type, "tz", None)
    microseconds = pc.cast(cells, pa.timestamp("us", zone), safe=False).cast(pa.int64())
    return np.asarray(microseconds.cast(pa.float64(), safe=False), np.float64) / _DAY


def as_text(days: float) -> str:
    moment = np.datetime64(round(days * 86_400), "s")
    return str(moment).removesuffix("T00:00:00")


def with_format(texts: Texts, date_format: str) -> Floats:
    days = np.full(len(texts), np.nan)
    for index, text in enumerate(texts.to_pylist()):
        with suppress(ValueError, re.error):
            moment = datetime.strptime(text, date_format)
            since = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
            days[index] = since // timedelta(microseconds=1) / _DAY
        if index == 100 and np.isnan(days[:100]).all():
            break  # Not a column of such dates, and strptime is slow.
    return days


def from_digits(numbers: Floats) -> Floats:
    """Numbers such as 20250131. NaN where one is no date."""
    year = np.where((numbers >= 1e7) & (numbers < 3e7) & (numbers % 1 == 0), numbers // 1e4, np.nan)
    return _calendar_days(year, numbers // 100 % 100, numbers % 100)


def hours_of_day(texts: Texts) -> Floats:
    found, parts = capture(texts, _TIME)
    return np.where(found, _seconds(parts) / 3600, np.nan)


def find_dates(texts: Texts, usual_order: str | None) -> Dates:
    """Each lower-case text's date, in whichever order of day and month fits the whole column."""
    respelled = texts
    for pattern, replacement in _RESPELLINGS:
        respelled = pc.replace_substring_regex(respelled, pattern, replacement)
    found, parts = capture(respelled, _DATE)
    if not found.any():
        return Dates(np.full(len(texts), np.nan))
    fields = [parts[name] for name in ("first", "middle", "last")]
    first, middle, last = map(_field_numbers, fields)
    first_width, middle_width, last_width = (np.asarray(pc.utf8_length(f)) for f in fields)
    first_named, middle_named = (matches(field, "[a-z]+") for field in fields[:2])
    year_first = (first_width == 4) & ~first_named
    year = np.select([last_width == 4, last_width == 2], [last, _full_year(last)], np.nan)
    dotted = matches(parts["mark"], r"\.")

    day_first, month_first = (
        _calendar_days(year, middle, first),
        _calendar_days(year, first, middle),
    )
    in_order = _calendar_days(first, middle, np.where(last_width, last, 1))
    month_and_year = (last_width == 0) & (middle_width == 4) & ~middle_named
    cases = [month_and_year, year_first, first_named, middle_named]
    readings = [_calendar_days(middle, first, 1), in_order, month_first, day_first]
    days = np.select(cases, readings, np.nan)
    # Seasons such as 2011-12 and 2012-13 are not months.
    year_and_month = year_first & (last_width == 0) & ~middle_named
    if np.isnan(days[year_and_month]).any():
        days[year_and_month] = np.nan

    order = doubt = None
    unclear = found & ~np.logical_or.reduce(cases)
    if unclear.any():
        orders = {"%d/%m/%Y": day_first, "%m/%d/%Y": month_first}
        if (last_width[unclear] == 2).all() and (first_width[unclear] == 2).all():
            orders["%y/%m/%d"] = _calendar_days(_full_year(first), middle, last)
        formats = _possible_formats(orders, unclear, dotted[unclear].all())
        order = usual_order if usual_order in formats else formats[0]
        days[unclear] = orders[order][unclear]
        if len(formats) > 1 and order != usual_order:
            differ = np.flatnonzero(unclear & (orders[order] != orders[formats[1]]))[0]
            doubt = _ambiguity(texts, parts, int(differ), formats)
    # Jan-24 is a spreadsheet's month, or a day with no year.
    short = first_named & (last_width == 0) & (middle_width == 2) & (first > 0)
    if short.any():
        days[short] = _calendar_days(_full_year(middle), first, 1)[short]
        row = int(short.argmax())
        example = option("date_format", f"%b{parts['mark'][row].as_py()}%y")
        problem = f"has {quoted(texts[row].as_py())}, where the number may be a year or a day."
        doubt = CellError(row, f"{problem} Give its format, as in {example}.")

    zone = _digits(parts["zone_hour"]) * 3600 + _digits(parts["zone_minute"]) * 60
    seconds = _seconds(parts) - np.where(flags(pc.equal(parts["zone_sign"], "-")), -zone, zone)
    days[_digits(parts["hour"]) > 24] = np.nan
    return Dates((days * _DAY + np.round(seconds * 1e6)) / _DAY, order, doubt)


def _possible_formats(readings: dict[str, Floats], rows: Flags, dotted: bool) -> list[str]:
    """The readings that fit the most rows and disagree with one another."""
    fitting = {name: np.count_nonzero(~np.isnan(days[rows])) for name, days in readings.items()}
    best = [name for name in readings if fitting[name] == max(fitting.values())]
    if not fitting[best[0]]:
        return best[:1]
    if dotted and best[:2] == ["%d/%m/%Y", "%m/%d/%Y"]:
        del best[1]  # No country puts the month first with dots.
    span = {
        name: np.nanmax(readings[name][rows]) - np.nanmin(readings[name][rows]) for name in best
    }
    if "%y/%m/%d" in best[1:] and span["%y/%m/%d"] >= span[best[0]]:
        best.remove("%y/%m/%d")  # A rare order, so it needs the support of closer dates.
    same = [np.array_equal(readings[name][rows], readings[best[0]][rows], True) for name in best]
    return [best[0], *(name for name, equal in zip(best, same, strict=True) if not equal)]


def _ambiguity(texts: Texts, parts: dict[str, Texts], row: int, formats: list[str]) -> CellError:
    cell = {name: part[row].as_py() for name, part in parts.items()}
    time = " %I:%M" if cell["half"] else " %H:%M" if cell["hour"] else ""
    time += (":%S" if cell["second"] else "") + (" %p" if cell["half"] else "")
    year = "%Y" if len(cell["last"]) == 4 else "%y"
    one, other = (f.replace("/", cell["mark"]).replace("%Y", year) + time for f in formats[:2])
    return CellError(
        row,
        f"has {quoted(texts[row].as_py())}, and no date in it shows which part is the day and "
        f"which the month. Choose with {option('date_format', one)} or {quoted(other)}.",
    )


def _calendar_days(year: Floats, month: Floats, day: Floats | int) -> Floats:
    valid = (year >= 1000) & (year < 3000) & (month >= 1) & (month <= 12)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, end = (
        (months + later).astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
        for later in (0, 1)
    )
    return np.where(valid & (day >= 1) & (day <= end - start), start + day - 1, np.nan)


def _full_year(short: Floats) -> Floats:
    return short + np.where(short < 69, 2000, 1900)  # As strptime's %y has it.


def _seconds(parts: dict[str, Texts]) -> Floats:
    hour = _digits(parts["hour"])
    before, after = (flags(pc.equal(parts["half"], half)) for half in ("am", "pm"))
    hour = np.where(before | after, hour % 12 + 12 * after, hour)
    return hour * 3600 + _digits(parts["minute"]) * 60 + _digits(parts["second"])


def _digits(texts: Texts) -> Floats:
    return np.asarray(pc.if_else(pc.equal(texts, ""), "0", texts).cast(pa.float64()))


def _field_numbers(texts: Texts) -> Floats:
    month = pc.take(pa.array(list(_MONTHS.values())), pc.index_in(texts, strings(list(_MONTHS))))
    digits = pc.if_else(pc.ascii_is_decimal(texts), texts, None).cast(pa.int64())
    return np.asarray(pc.coalesce(digits, month).cast(pa.float64()))

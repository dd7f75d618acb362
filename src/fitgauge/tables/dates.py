"""Dates and times as people write them, read as days since 1970."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats
from fitgauge.errors import option, quoted
from fitgauge.tables import centuries
from fitgauge.tables.cells import Texts, capture, digits, flags, matches, strings
from fitgauge.tables.column import DoubtError
from fitgauge.tables.style import Style
from fitgauge.tables.times import hour_of_day

ISO = r"\d{4}-\d\d-\d\d(?:[t ].*)?"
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
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"^q([1-4])[- /]?(\d{4})$", r"\2q\1"),
    *((rf"^(\d{{4}})[- /]?q{quarter}$", rf"\1-{3 * quarter - 2}") for quarter in range(1, 5)),
)
_FIELD = "|".join([r"\d{1,4}", *_MONTHS])
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>{_FIELD})(?:st|nd|rd|th)?(?P<mark>[-/. ,]) ?(?P<middle>{_FIELD})(?:st|nd|rd|th)?"
    rf"(?:(?P<last_mark>[-/. ,]) ?(?P<last>\d{{1,4}}))?(?:(?:t|,? ){_TIME} ?"
    r"(?:z|utc|gmt|(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)


def is_date(text: str) -> bool:
    """For one lower-case text. Numbers between spaces or commas are more likely several cells."""
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    if not (found := re.fullmatch(_DATE, text)):
        return False
    is_named = found["first"].isalpha() or found["middle"].isalpha()
    return is_named or (found["mark"] in "-/." and found["last_mark"] in (None, found["mark"]))


@dataclass(frozen=True, eq=False)
class Dates:
    texts: Texts
    # NaN where a text is no date.
    days: Floats
    # Those with a two-digit year, whose century is still to be chosen.
    short: Flags
    # As far as the texts show it.
    style: Style
    # Raised only if the column proves to hold dates.
    doubt: DoubtError | None = None
    # The training data's order of day and month, if that had to decide.
    guessed_order: str | None = None

    @classmethod
    def of(cls, texts: Texts, days: Floats, short: Flags, known: Style) -> "Dates":
        short, found = short & ~np.isnan(days), ~np.isnan(days)
        years, first_year = centuries.two_digits(days[short]), known.first_year
        if not first_year and np.isin(years, centuries.DOUBTFUL).any():
            first_year = centuries.first_year_by_order(years)
        traits = {
            "text": True,
            "formatted": (found & ~matches(texts, ISO)).any(),
            "quarter": (found & matches(texts, ".*q.*")).any(),
            "zone": (found & matches(texts, r".*:\d\d.*(?:z|utc|gmt|[-+]\d[\d:]*)")).any(),
            "short_year": short.any(),
        }
        style = Style(
            form="date",
            first_year=first_year if short.any() else None,
            traits=frozenset(filter(traits.get, traits)),
        )
        return cls(texts, days, short, style)

    def read(self, style: Style) -> tuple[Floats, Style]:
        if self.doubt:
            raise self.doubt
        if self.guessed_order:
            style = replace(style, date_order=self.guessed_order, is_guess=True)
        days, short = self.days.copy(), self.short
        doubtful = np.isin(centuries.two_digits(days[short]), centuries.DOUBTFUL)
        if style.first_year:
            days[short] = centuries.in_century(days[short], style.first_year)
        elif doubtful.any():
            row = int(np.flatnonzero(short)[doubtful.argmax()])
            raise DoubtError(
                row,
                f"has {quoted(self.texts[row].as_py())}, and the order of the rows does not show "
                f"its century. Give the earliest year there may be, as in "
                f"{option('first_year', '1930')}.",
            )
        return days, style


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


def formatted_dates(texts: Texts, days: Floats, date_format: str, known: Style) -> Dates:
    """`days` are those that fit the format. Any others may be in ISO form."""
    is_iso = np.isnan(days) & matches(texts, ISO)
    if is_iso.any():
        days = np.where(is_iso, find_dates(texts, Style(), None).days, days)
    return Dates.of(texts, days, ~is_iso & ("%y" in date_format), known)


def find_dates(texts: Texts, known: Style, usual_order: str | None) -> Dates:
    """Each lower-case text's date, in whichever order of day and month fits the whole column."""
    respelled = texts
    for pattern, replacement in _RESPELLINGS:
        respelled = pc.replace_substring_regex(respelled, pattern, replacement)
    found, parts = capture(respelled, _DATE)
    if not found.any():
        return Dates.of(texts, np.full(len(texts), np.nan), found, known)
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

    order = guessed = doubt = None
    unclear = found & ~np.logical_or.reduce(cases)
    if unclear.any():
        orders = {"%d/%m/%Y": day_first, "%m/%d/%Y": month_first}
        if (last_width[unclear] == 2).all() and (first_width[unclear] == 2).all():
            orders["%y/%m/%d"] = _calendar_days(_full_year(first), middle, last)
        formats = _possible_formats(orders, unclear, dotted[unclear].all())
        formats = [known.date_order] if known.date_order in orders else formats
        chosen = usual_order if usual_order in formats else formats[0]
        days[unclear] = orders[chosen][unclear]
        # Where the orders agree, as on 01/01/2024, the dates are sure but the order is not.
        differ = {f: unclear & (np.nan_to_num(orders[f]) != np.nan_to_num(days)) for f in formats}
        other = next((name for name in formats if differ[name].any()), None)
        if len(formats) == 1:
            order = chosen
        elif other and chosen == usual_order:
            guessed = chosen
        elif other:
            doubt = _ambiguity(texts, parts, int(differ[other].argmax()), [chosen, other])
    # Jan-24 is a spreadsheet's month, or a day with no year.
    short = first_named & (last_width == 0) & (middle_width == 2) & (first > 0)
    if short.any():
        days[short] = _calendar_days(_full_year(middle), first, 1)[short]
        row = int(short.argmax())
        example = option("date_format", f"%b{parts['mark'][row].as_py()}%y")
        problem = f"has {quoted(texts[row].as_py())}, where the number may be a year or a day."
        doubt = DoubtError(row, f"{problem} Give its format, as in {example}.")

    hour, minute, second, zone_hour, zone_minute = (
        digits(parts[name]) for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    zone = zone_hour * 3600 + zone_minute * 60
    seconds = hour_of_day(hour, parts["half"]) * 3600 + minute * 60 + second
    seconds -= np.where(flags(pc.equal(parts["zone_sign"], "-")), -zone, zone)
    days[hour > 24] = np.nan
    days = (days * _DAY + np.round(seconds * 1e6)) / _DAY
    dates = Dates.of(texts, days, short | ((last_width == 2) & ~year_first), known)
    style = replace(dates.style, date_order=order)
    return replace(dates, style=style, doubt=doubt, guessed_order=guessed)


def _possible_formats(readings: dict[str, Floats], rows: Flags, dotted: bool) -> list[str]:
    """The readings that fit the most rows."""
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
    return best


def _ambiguity(texts: Texts, parts: dict[str, Texts], row: int, formats: list[str]) -> DoubtError:
    cell = {name: part[row].as_py() for name, part in parts.items()}
    time = " %I:%M" if cell["half"] else " %H:%M" if cell["hour"] else ""
    time += (":%S" if cell["second"] else "") + (" %p" if cell["half"] else "")
    year = "%Y" if len(cell["last"]) == 4 else "%y"
    one, other = (f.replace("/", cell["mark"]).replace("%Y", year) + time for f in formats)
    return DoubtError(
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
    first = centuries.USUAL_FIRST_YEAR
    return first + (short - first) % 100


def _field_numbers(texts: Texts) -> Floats:
    month = pc.take(pa.array(list(_MONTHS.values())), pc.index_in(texts, strings(list(_MONTHS))))
    number = pc.if_else(pc.ascii_is_decimal(texts), texts, None).cast(pa.int64())
    return np.asarray(pc.coalesce(number, month).cast(pa.float64()))

"""A cell's number in SQL. Databases share few text functions, and none for dates or patterns."""

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.model.exports.spelling import (
    DateLayout,
    check_times,
    patterns,
    replacements,
    unreadable,
)
from fitgauge.tables.style import Style

# Days since 1970. The year starts in March, which puts the leap day last.
_DAYS = (
    "(FLOOR(365.25e0 * {year}) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    " + FLOOR(30.6e0 * {m} + CASE WHEN {m} < 3 THEN 275.9e0 ELSE -91.3e0 END)"
    " + {d} - 719469 + ({H} * 3600 + {M} * 60 + {S}) / 86400)"
)
# Where ISO text has each part, by strptime's letters.
_ISO_PARTS = {"Y": "1, 4", "m": "6, 2", "d": "9, 2", "H": "12, 2", "M": "15, 2", "S": "18"}
_DIGITS = "0123456789"


def number_text(column: str, style: Style, text: str) -> str | None:
    """As a plain number, or None if it is one already."""
    if not (pairs := replacements(column, style)):
        return None
    plain = f"LOWER({text})"
    for old, new in pairs:
        plain = f"REPLACE({plain}, {literal(old)}, {literal(new)})"
    if (".", "") not in pairs:
        return plain
    # A column of numbers gives text with a decimal point, which must stay.
    if any(pattern.strip(" +-") == "0.0" for pattern in patterns(style)):
        raise unreadable(column, "whole numbers such as 1.200", "plain numbers")
    return f"CASE WHEN TRIM({text}, '{_DIGITS}.+-e') = '' THEN {text} ELSE {plain} END"


def hours(column: str, style: Style, text: str) -> str:
    """Without its colons, 1:02:03 is 10203, which counts 100 to a minute and 10000 to an hour."""
    if "duration" in style.traits:
        raise unreadable(column, "durations, which each database has its own way", "hours")
    check_times(column, style, r"0:0(:0)?(\.0)?")
    joined = double(f"REPLACE({text}, ':', '')")
    smallest = f"{joined} - 40 * FLOOR({joined} / 100)"
    return (
        f"CASE WHEN {text} LIKE '%:%:%' THEN ({smallest} - 2400 * FLOOR({joined} / 10000)) / 3600"
        f" WHEN {text} LIKE '%:%' THEN ({smallest}) / {3600 if style.clock == 'm:s' else 60}"
        f" ELSE {joined} END"
    )


def date_parts(
    text: str, layout: DateLayout | None, first_year: int, has_zone: bool
) -> dict[str, str]:
    """Numbers by strptime's letters, from ISO text or text in the layout."""
    parts = {letter: f"SUBSTR({text}, {at})" for letter, at in _ISO_PARTS.items()}
    zone = f"LTRIM(SUBSTR({text}, 17), '{_DIGITS}:. ')"
    if has_zone:
        parts["S"] = f"TRIM(REPLACE(SUBSTR({text}, 17), {zone}, ''), ': ')"
    if layout:
        own = _laid_out(text, layout, first_year)
        for letter, iso in parts.items():
            other = own.get(letter, "'1'" if letter == "d" else "''")
            parts[letter] = f"CASE WHEN {text} LIKE '____-__-__%' THEN {iso} ELSE {other} END"
    numbers = {letter: double(f"'0' || {part}") for letter, part in parts.items()}
    if has_zone:
        offset = f"SUBSTR(LTRIM(REPLACE({zone}, ':', ''), '+-CGMTUZcgmtuz') || '0000', 1, 4)"
        minutes = f"{double(offset)} - 40 * FLOOR({double(offset)} / 100)"
        sign = f"CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END"
        numbers["M"] = f"({numbers['M']} - {sign} * ({minutes}))"
    return numbers


def days(parts: dict[str, str]) -> str:
    return _DAYS.format(year=f"FLOOR({parts['Y']} + ({parts['m']} - 3) / 12)", **parts)


def _laid_out(text: str, layout: DateLayout, first_year: int) -> dict[str, str]:
    parts = {}
    for letter in layout.fields + "HM" * layout.has_time:
        width = 4 if letter == "Y" else 2
        parts[letter] = f"RTRIM(SUBSTR({text}, 1, {width}), '{layout.mark} :')"
        is_marked = bool(layout.mark)
        text = (
            f"SUBSTR(LTRIM({text}, '{_DIGITS}'), 2)"
            if is_marked
            else f"SUBSTR({text}, {width + 1})"
        )
    if short := parts.get("y"):
        century, first = divmod(first_year, 100)
        lead = f"CASE WHEN {short} < '{first:02}' THEN '{century + 1}' ELSE '{century}' END"
        parts["Y"] = f"{lead} || {short}"
    return parts | ({"S": text} if layout.has_time else {})


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def literal(text: str, quote: str = "'") -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise FitgaugeError(f"SQL cannot spell {quoted(text)}. Rename it, and fit again.")
    return quote + text.replace(quote, 2 * quote) + quote

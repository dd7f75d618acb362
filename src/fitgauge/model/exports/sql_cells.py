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


def days(parts: dict[str, str]) -> str:
    year = f"FLOOR({parts['Y']} + ({parts['m']} - 3) / 12)"
    return _DAYS.format(year=year, **{"d": "1", "H": "0", "M": "0", "S": "0"} | parts)


def iso_parts(text: str, has_zone: bool) -> dict[str, str]:
    """Numbers, by strptime's letters."""
    parts = {letter: _digits(f"SUBSTR({text}, {at})") for letter, at in _ISO_PARTS.items()}
    if has_zone:
        zone = f"LTRIM(SUBSTR({text}, 17), '{_DIGITS}:. CGMTUZ')"
        offset_hours = double(f"SUBSTR({zone} || '000', 1, 3)")
        minutes = double(f"SUBSTR({zone}, 1, 1) || '0' || LTRIM(SUBSTR({zone}, 4), ':')")
        parts["S"] = _digits(f"TRIM(REPLACE(SUBSTR({text}, 17), {zone}, ''), ': CGMTUZ')")
        parts["S"] += f" - 3600 * {offset_hours} - 60 * {minutes}"
    return parts


def layout_parts(text: str, layout: DateLayout, first_year: int) -> dict[str, str]:
    """Likewise, the largest first, but only those that the layout has."""

    def stretched(marks: str) -> str:
        wide = text
        for mark in marks:
            wide = f"REPLACE({wide}, '{mark}', '{' ' * layout.stretch}')"
        return wide

    parts = {}
    for letter, start, length in layout.spans(layout.fields + "HMS" * layout.has_time):
        if letter in layout.fields:
            parts[letter] = double(f"SUBSTR({stretched(layout.marks)}, {start}, {length})")
        else:
            wide = stretched(layout.marks + ":")
            parts[letter] = _digits(f"TRIM(SUBSTR({wide}, {start}, {length}))")
    if short := parts.get("y"):
        century, first = divmod(first_year, 100)
        parts["Y"] = f"{short} + CASE WHEN {short} < {first} THEN 100 ELSE 0 END + {century}00"
    return {letter: parts[letter] for letter in _ISO_PARTS if letter in parts}


def _digits(text: str) -> str:
    """0 if there are none."""
    return double(f"'0' || {text}")


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def literal(text: str, quote: str = "'") -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise FitgaugeError(f"SQL cannot spell {quoted(text)}. Rename it, and fit again.")
    return quote + text.replace(quote, 2 * quote) + quote

"""What an export must undo to read a column as the training table spelled it."""

import calendar
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.tables.cells import ascii_lower, fold
from fitgauge.tables.dates import ISO
from fitgauge.tables.numbers import PLAIN, POWERS
from fitgauge.tables.style import Style

_SIGNS = {"(": "-", "−": "-", "–": "-", "%": "e-2"}
# What stands around a number's digits: a flag in brackets, a word, or one sign.
_AFFIX = re.compile(r"\([a-z]+\)|[^\W\d]+\.?|[^0+-]", re.IGNORECASE)
_NUMERIC_DATE = re.compile(
    r"(?!%Y-%d)(?=.*%[yY])"  # The day before the month would pass for ISO.
    r"(?P<date>%[dmyY](?P<mark>[-/. ]|(?!.*%H))%[dmyY](?:(?P=mark)%[dmyY])?)"
    r"(?P<time> %H:%M(?::%S(?:\.%f)?)?)?"
)


class DateLayout(NamedTuple):
    """Dates in figures. `fields` are strptime's letters, in their order."""

    fields: str
    mark: str
    has_time: bool

    @property
    def stretch(self) -> int:
        """So many spaces in place of each mark put every field in a known stretch of the text."""
        return 24 if self.has_time else 10

    @property
    def marks(self) -> str:
        """Those that end a field of the date. A space goes first, before stretching adds more."""
        return " " * self.has_time + self.mark.replace(" ", "" if self.has_time else " ")

    def spans(self, fields: str) -> Iterator[tuple[str, int, int]]:
        """Each field's letter, start from 1 and length, in the stretched text."""
        start = 1
        for letter in fields:
            length = self.stretch if self.mark else 4 if letter == "Y" else 2
            yield letter, start, length
            start += length


def unreadable(column: str, cells: str, instead: str) -> FitgaugeError:
    return FitgaugeError(
        f"This export cannot read {quoted(column)} as the training table has it, with {cells}. "
        f"Write the column as {instead} and fit again, or use fitgauge predict."
    )


def patterns(style: Style) -> list[str]:
    """The spellings of a number, a date or a time that are no gaps."""
    return sorted(text for text in style.spellings if re.search(r"\d", text))


def replacements(column: str, style: Style) -> list[tuple[str, str]]:
    """Made in order, they turn the column's cells into plain numbers, once in lower case."""
    if style.form == "boolean":
        return [("true", "1"), ("false", "0")]
    if style.form != "number":
        return []
    meanings = _SIGNS | ({",": "."} if style.decimal == "," else {})
    if "suffix" in style.traits:
        meanings |= {suffix: f"e{power}" for suffix, power in POWERS.items()}
    found = {","} if style.decimal == "," and "formatted" in style.traits else set()
    for pattern in patterns(style):
        bare = re.sub(r"(?:0\.(?=0e))?0[eE][-+]?0", "0", pattern.strip(" "))
        affixes = set(_AFFIX.findall(bare)) - {"." if style.decimal != "," else ""}
        plain = _AFFIX.sub(lambda affix: meanings.get(affix[0].lower(), ""), bare)
        has_stray_digits = re.search(r"0.*[a-zA-Z\[].*0|[^\D0]", bare)
        if has_stray_digits or not re.fullmatch(PLAIN, plain):
            raise unreadable(column, f"numbers of the form {quoted(pattern)}", "plain numbers")
        found |= affixes
    pairs = {
        old: meanings.get(affix.lower(), "")
        for affix in found
        for old in (affix.lower(), ascii_lower(affix))
    }
    # Removals go first, so that none takes away what another has put in.
    return sorted(pairs.items(), key=lambda pair: (bool(pair[1]), -len(pair[0]), pair[0]))


def check_times(column: str, style: Style, readable: str) -> None:
    """`readable` matches the patterns that the language can take apart."""
    for pattern in patterns(style):
        if not re.fullmatch(readable, pattern.strip(" "), re.IGNORECASE):
            raise unreadable(column, f"times of the form {quoted(pattern)}", "a number of hours")


def date_formats(column: str, style: Style, given: str | None) -> list[str]:
    """For strptime, of the cells that are not ISO."""
    if "digits" in style.traits:
        return ["%Y%m%d"]
    if given and given.startswith("%Y-%d"):
        return [given]
    if "formatted" not in style.traits:
        return []
    formats: dict[str, None] = {}
    for pattern in map(fold, patterns(style)):
        is_iso = re.fullmatch(ISO, pattern)
        if given and _marks(given) == _marks(pattern) and not style.date_order:
            formats[given] = None
        elif not is_iso:
            formats[own := _date_format(pattern, style.date_order)] = None
            if "quarter" in style.traits or "0" in own or not re.search("%[mbB]", own):
                raise unreadable(column, f"dates of the form {quoted(pattern)}", "2024-01-31")
    return [*formats]


def date_layout(column: str, formats: Iterable[str]) -> DateLayout | None:
    """For the languages that have no strptime."""
    layouts = []
    for text in formats:
        if found := _NUMERIC_DATE.fullmatch(text):
            fields = re.sub(r"\W", "", found["date"])
            layouts.append(DateLayout(fields, found["mark"], bool(found["time"])))
        if not found or layouts[-1][:2] != layouts[0][:2]:
            raise unreadable(column, f"dates of the form {quoted(text)}", "2024-01-31")
    return max(layouts, default=None)


def _marks(text: str) -> str:
    return re.sub(r"%.|\w|\s", "", text)


def _date_format(pattern: str, order: str | None) -> str:
    hour = "%I" if re.search("0 ?[ap]m", pattern) else "%H"
    parts = [
        (r"0?0:00", f"{hour}:%M"),
        (r"(?<=%M:)00", "%S"),
        (r"(?<=%S[.,])0+", "%f"),
        (r"[ap]m$", "%p"),
        (r"(%[MSf] ?)(?:z|[-+]00:?00)$", r"\1%z"),
        ("|".join(calendar.month_name[1:]).lower(), "%B"),
        ("(?:" + "|".join(calendar.month_abbr[1:]).lower() + ")(?![a-z])", "%b"),
        ("0{8}", "%Y%m%d"),
        ("0{4}", "%Y"),
    ]
    for old, new in parts:
        pattern = re.sub(old, new, pattern, count=1)
    if "%b" in pattern.lower():
        fields = "dy"
    elif pattern.startswith("%Y") or len(re.findall("0+", pattern)) == 1:
        fields = "md"
    else:
        fields = (order or "%d/%m/%y")[1::3].lower()
    for field in fields:
        pattern = re.sub("0?0", f"%{field}", pattern, count=1)
    return pattern

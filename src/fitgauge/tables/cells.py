"""What the text of a single cell looks like."""

import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags

# An Arrow array of strings.
Texts: TypeAlias = Any

# These mean "no value" in any column.
MISSING_ANYWHERE = frozenset(
    {"", "?", "n/a", "n.a.", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among numbers or dates these do too. Among categories NA may be North America, and - a sign.
MISSING = MISSING_ANYWHERE | {"na", "none", "nil", "nat", "missing", "unknown", "n.a", "n/d"}
MISSING |= {"-", "--", "---", "–", "—", ".", "..", "..."}

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE = re.compile(
    r"[-+−–(]? ?(?:[a-z]{0,2}[$€£¥₹]|usd|eur|gbp|chf)? ?[-+−(]?"
    r"[.,]?\d[\d.,'’]*(?: \d{3})*(?:[.,]\d+)?(?:e[-+]?\d+)? ?(?!/)[^\d\s,;|]{0,6}"
    r"|\d{1,4}[-/.]\d{1,4}(?:[-/.]\d{1,4})?(?:[t ]\d[\d:.+\- apmzutc]*)?"
    r"|\d{1,2}:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
    rf"|(?:[a-z]+,? )?(?:\d+[a-z]*[- /.]+)?(?:{_MONTHS})[a-z]*[- /.]+\d[\d:,\- apmstndrh]*"
    r"|true|false"
)


def tidy(text: str) -> str:
    """Without padding, runs of spaces or separately stored accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def fold(text: str) -> str:
    """The form in which names and categories are compared."""
    return tidy(text).casefold()


def is_value(cell: str) -> bool:
    """Whether a cell resembles a number or a date. Enough to find the header; not a parser."""
    return len(cell) < 100 and _VALUE.fullmatch(fold(cell)) is not None


def is_word(cell: str) -> bool:
    return fold(cell) not in MISSING and not is_value(cell)


def strings(values: Any) -> Texts:
    return pa.array(values, pa.string())


def flags(mask: Any) -> Flags:
    """An Arrow mask as a NumPy one, nulls being false."""
    return np.asarray(pc.fill_null(mask, False))


def matches(texts: Texts, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def capture(texts: Texts, pattern: str) -> tuple[Flags, dict[str, Texts]]:
    """Which texts match, and each named group's text (empty where there is none)."""
    found = pc.extract_regex(texts, f"^{pattern}$")
    names = [field.name for field in found.type]
    groups = [pc.fill_null(group, "") for group in found.flatten()]
    return flags(found.is_valid()), dict(zip(names, groups, strict=True))

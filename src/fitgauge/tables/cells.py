"""What the text of a single cell looks like."""

import string
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats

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

# As do the marks of statistics offices and weather services, which the report mentions.
GAP_MARKS = r"\*+|#+|/+|-{4,}|\.{4,}|…|:(?: ?[a-z]{1,2})?|\((?:[a-z]|na|-)\)|\[[a-z]\]|n\.[dp]\.|np"
# From full-width digits, letters and signs to the usual ones.
WIDE_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def tidy(text: str) -> str:
    """Without padding, runs of spaces or separately stored accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def fold(text: str) -> str:
    """The form in which names and categories are compared."""
    return tidy(text).casefold()


def ascii_lower(text: str) -> str:
    """All that SQLite's LOWER does."""
    return text.translate(_ASCII_LOWER)


def strings(values: Any) -> Texts:
    return pa.array(values, pa.string())


def is_text(cells: Any) -> bool:
    """Of any of Arrow's kinds, or a dictionary of them."""
    return "string" in str(getattr(cells, "type", ""))


def is_coded(cells: Any) -> bool:
    return isinstance(getattr(cells, "type", None), pa.DictionaryType)


def flags(mask: Any) -> Flags:
    """An Arrow mask as a NumPy one, nulls being false."""
    return np.asarray(pc.fill_null(mask, False))


def matches(texts: Texts, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def holds(column: Any, *marks: bytes) -> bool:
    """Whether any of these is in the column's text, searched as one block."""
    if pa.types.is_primitive(column.type):
        return False
    chunks = (getattr(chunk, "dictionary", chunk) for chunk in getattr(column, "chunks", [column]))
    blocks = (chunk.buffers()[2].to_pybytes() for chunk in chunks if len(chunk))
    return any(mark in block for block in blocks for mark in marks)


def digits(texts: Texts) -> Floats:
    """The numbers in a captured group, or 0 where it is empty."""
    written = pc.if_else(pc.equal(texts, ""), "0", pc.replace_substring(texts, ",", "."))
    return np.asarray(written.cast(pa.float64()))


def capture(texts: Texts, pattern: str) -> tuple[Flags, dict[str, Texts]]:
    """Which texts match, and each named group's text (empty where there is none)."""
    found = pc.extract_regex(texts, f"^{pattern}$")
    names = [field.name for field in found.type]
    groups = [pc.fill_null(group, "") for group in found.flatten()]
    return flags(found.is_valid()), dict(zip(names, groups, strict=True))

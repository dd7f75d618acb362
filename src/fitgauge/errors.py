"""The one error type, and the wording that messages share."""

import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

NO_SHUFFLE = "--no-shuffle (shuffle=False in Python)"
_ASCII = str.maketrans({"²": "2", "━": "=", "›": ">", "←": "<"})


class FitgaugeError(ValueError):
    """Input that fitgauge cannot use. The message names the cause and the way out."""


def option(name: str, value: str | None = None) -> str:
    """Spell an option for both the command line and Python."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} ({name}= in Python)"
    return f"{flag} {quoted(value)} ({name}={quoted(value)} in Python)"


def printable(text: str) -> str:
    """Escape the characters that a terminal would obey instead of show."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") else char
        for char in text
    )


def encodable(text: str, stream: Any = None) -> str:
    """In the characters that a stream can take; by default, standard output."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    plain = text if "utf" in encoding.lower() else text.translate(_ASCII)
    return plain.encode(encoding, "backslashreplace").decode(encoding)


def quoted(text: object, limit: int = 60) -> str:
    """Show a user's name or value inside a message."""
    shown = str(text)
    return f"'{printable(shown[:limit])}{'...' if len(shown) > limit else ''}'"


def listed(names: Sequence[object], limit: int = 6) -> str:
    """Join names as in a sentence, counting those past the limit."""
    shown = [quoted(name) for name in names[:limit]]
    if len(names) > limit:
        shown.append(f"{len(names) - limit:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

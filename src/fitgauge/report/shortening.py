"""How wide text is, and cutting it to fit."""

import unicodedata

from fitgauge.errors import printable


def text_width(text: str) -> float:
    """In ems, and on the generous side, since the reader's fonts are not known."""

    def of(char: str) -> float:
        if unicodedata.east_asian_width(char) in "WF" or char in "mwMW@%…−":
            return 1.0
        return 0.36 if char in " .,:;'|!()[]-ijlftrI" else 0.74 if char.isupper() else 0.64

    return sum(map(of, text))


def shortened(text: str, ems: float) -> str:
    """Printable, and cut in the middle, because long names tend to differ at their ends."""
    text = printable(text)
    kept = min(len(text), int(3 * ems))
    shown = text
    while kept > 1 and (len(shown) > kept + 1 or text_width(shown) > ems):
        kept -= 1
        shown = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return shown

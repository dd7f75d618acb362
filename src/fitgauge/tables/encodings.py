"""Bytes to UTF-8."""

import codecs
import math
from collections.abc import Iterable, Iterator

import numpy as np

from fitgauge.errors import FitgaugeError, option, quoted

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def as_utf8(data: memoryview) -> memoryview:
    text: memoryview | None = data
    if np.asarray(data).max(initial=0) > 127:  # ASCII is UTF-8 already.
        from charset_normalizer import from_bytes

        # Tables are not prose, so no text is too odd; and bytes that are valid UTF-8 are UTF-8.
        found = from_bytes(bytes(data), cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(found, key=lambda match: match.encoding == "cp1252", default=None)
        text = None if match is None else _encoded(str(match))
    if text is None or bytes(text[:40]).count(0) > 10:
        raise FitgaugeError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or Parquet. "
            f"If it is text, name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    return text


def _encoded(text: str) -> memoryview:
    return memoryview(text.removeprefix("\ufeff").encode(errors="replace"))


def transcoded(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for number, text in enumerate(codecs.iterdecode(blocks, encoding)):
            yield bytes(_encoded(text)) if number == 0 else text.encode(errors="replace")
    except UnicodeError as error:
        raise FitgaugeError(
            f"The file is not in the encoding {quoted(encoding)} ({error}). "
            f"Name another with {option('encoding')}."
        ) from None

"""ARFF, the format of Weka and OpenML: declarations name the columns, and commas part them."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

from fitgauge.errors import FitgaugeError

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{)?""", re.IGNORECASE)


@dataclass(frozen=True)
class Declarations:
    names: list[str]
    # Those that are declared with a list of categories.
    nominal: frozenset[str]
    # The lines above the data.
    lines: list[str]


def read_declarations(lines: Iterable[str]) -> Declarations | None:
    """None if the text is not ARFF."""
    names: list[str] = []
    nominal, above, is_arff = set(), [], False
    for line in lines:
        above.append(line)
        text = line.strip()
        if attribute := is_arff and _ATTRIBUTE.match(text):
            names.append(attribute[1] or attribute[2] or attribute[3] or "")
            if attribute[4]:
                nominal.add(names[-1])
        elif text.lower().startswith("@data") and names:
            return Declarations(names, frozenset(nominal), above)
        elif text.lower().startswith("@relation"):
            is_arff = True
        elif text and not text.startswith("%"):
            break
    return None


def with_tabs(line: str) -> str:
    text = line.strip()
    if text.startswith("{"):
        raise FitgaugeError("The ARFF file is sparse. Save it with every value, or as CSV.")
    if not (quote := re.search("""^[^%'"]*(['"])""", text)):
        return text.partition("%")[0].replace(",", "\t")
    (cells,) = csv.reader([text], quotechar=quote[1], escapechar="\\", skipinitialspace=True)
    return "\t".join('"{}"'.format(cell.replace('"', '""')) for cell in cells)

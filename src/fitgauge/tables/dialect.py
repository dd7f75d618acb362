"""Which separator a text file uses, and turning space-aligned text into tab-separated."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitgauge.tables.comments import SURE_MARK, is_comment
from fitgauge.tables.header import Row, is_blank, names_found
from fitgauge.tables.limits import MAX_LINE_BYTES, check_columns
from fitgauge.tables.values import is_value

# A separator that text never holds, for a file of one column.
_NONE = "\x1f"
_TOKEN = re.compile(r'"(?:[^"]|"")*"|\S+')
_HOLDS_SEPARATOR = re.compile(r"[\t;|,]|\d +[-\d]")


@dataclass(frozen=True)
class Dialect:
    """`realign`, if there is one, rewrites each line with tabs before it is split."""

    separator: str
    realign: Callable[[str], str] | None = None

    def split(self, lines: Iterable[str]) -> Iterator[tuple[int, int, Row]]:
        if realign := self.realign:
            lines = (realign(line) + "\n" for line in lines)
        return records(lines, self.separator)


@dataclass(frozen=True)
class Sample:
    """The first records under one dialect, and the line on which each starts, from 0."""

    dialect: Dialect
    rows: list[Row]
    starts: list[int]
    # The rows least likely to be titles.
    body: list[Row]
    width: int


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, int, Row]]:
    """Each record's first line, the line after its last, and its cells."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            yield start, reader.line_num, row
            start = reader.line_num
    except csv.Error:  # Only a quote that is never closed makes a field so long.
        yield start, reader.line_num, ['"']


def choose_dialect(lines: Sequence[str], separator: str | None, wanted: frozenset[str]) -> Sample:
    """Prefer the dialect that finds the wanted names, then the one that splits most cleanly."""
    marks = "" if separator == " " else separator or "\t;|,"
    samples = [_sample(lines, Dialect(mark)) for mark in marks]
    merits = [_merit(sample, wanted) for sample in samples]
    # No other dialect can reach this merit, and trying them is slow.
    is_settled = any(merit[:2] > (2 * bool(wanted), 1) for merit in merits)
    if separator == " " or not (separator or is_settled):
        others = [Dialect("\t", split) for split in (_on_spaces, _on_gaps, _by_position(lines))]
        for dialect in others if separator else [*others, Dialect(_NONE)]:
            samples.append(_sample(lines, dialect))
            merits.append(_merit(samples[-1], wanted))
    return samples[merits.index(max(merits))]


def _sample(lines: Sequence[str], dialect: Dialect) -> Sample:
    found = list(dialect.split(lines))
    rows = [row for _, _, row in found]
    filled = [row for row in rows if not is_blank(row)]
    filled = [row for row in filled if not is_comment(row)] or filled
    body = filled[len(filled) // 3 :]
    widths = Counter(map(len, body)) or {1: 1}
    width = max(widths, key=lambda width: (width > 1, widths[width]))
    if not dialect.realign:
        check_columns(width)
    return Sample(dialect, rows, [start for start, _, _ in found], body, width)


def _merit(sample: Sample, wanted: frozenset[str]) -> tuple[float, ...]:
    """How well a header of wanted names fits, from 0 to 2, and then how clean the split is."""
    body = sample.body
    full = [row for row in body if len(row) == sample.width]
    if sample.dialect.realign:  # Cutting by position pads any line to the full width.
        full = [row for row in full if len(row) - row.count("") > 1]
    if not full or (sample.width == 1 and sample.dialect.separator != _NONE):
        return (-1,)
    above = sample.rows[: len(sample.rows) - len(body) + 5]
    # A header as wide as the rows is better evidence than one that is a field short or long.
    misses = [abs(len(row) - sample.width) for row in above if names_found(row, wanted)]
    named = max(2 - min(misses, default=2), 0) if len(full) > len(body) / 3 else 0
    cells = [cell for row in full[-10:] for cell in row[:50]]
    unsplit = sum(bool(_HOLDS_SEPARATOR.search(cell)) and not is_value(cell) for cell in cells)
    clean = len(full) / len(body) - unsplit / len(cells) if sample.width > 1 else -0.1
    # Spaces split any text, so a tie goes to a real separator.
    marked = sample.dialect.realign is None
    return named, clean + 0.2 * marked, sum(len(row) == sample.width for row in sample.rows)


def _on_spaces(line: str) -> str:
    line = line.strip()
    tokens = _TOKEN.findall(line) if '"' in line else line.split()
    if len(tokens) > 1 and tokens[0] == SURE_MARK.strip():
        tokens[:2] = [SURE_MARK + tokens[1]]
    return "\t".join(tokens)


def _on_gaps(line: str) -> str:
    return re.sub(r" *\t\s*| {2,}", "\t", line.strip())


def _by_position(lines: Sequence[str]) -> Callable[[str], str]:
    """Cut where every line has a space, which copes with blank cells and spaces inside them."""
    filled = [line.rstrip() for line in lines if line.strip()]
    length = max(map(len, filled), default=0)
    if not 0 < length < 5000:
        return _on_spaces
    characters = np.array([line.ljust(length) for line in filled]).view(np.uint32)
    ink = characters.reshape(-1, length) != ord(" ")
    data = ink[len(ink) // 2 :].any(axis=0)

    def spans(from_line: int) -> list[list[int]]:
        edges = np.diff(ink[from_line:].any(axis=0), prepend=False, append=False)
        found: list[list[int]] = np.flatnonzero(edges).reshape(-1, 2).tolist()
        return found

    # A title covers the gaps beneath it, so start from the line that leaves the most with data.
    def with_data(line: int) -> int:
        return sum(bool(data[start:stop].any()) for start, stop in spans(line))

    first = max(range(min(len(ink) // 2 + 1, 20)), key=with_data)
    found = spans(first)
    fills = [
        sum(line[start:stop].any() for start, stop in found) for line in ink[first : first + 5]
    ]
    top = ink[first + next((i for i, n in enumerate(fills) if 2 * n > len(found)), 0)]
    gaps, left = [], found[0][0]
    for (_, end), (start, stop) in pairwise(found):
        # One space parts two columns only if each side has a heading and data of its own.
        if start - end > 1 or all(x[left:end].any() and x[start:stop].any() for x in (top, data)):
            gaps.append((end, start))
            left = start

    def split(line: str) -> str:
        # A cell wider than any in the sample may reach into the gap from either side.
        padded = line.rstrip().ljust(length)
        cuts = [padded.find(" ", end, start) for end, start in gaps]
        if -1 in cuts:
            return _on_gaps(line)  # This line does not keep to the columns.
        return "\t".join(line[a:b].strip() for a, b in pairwise([0, *cuts, len(line)]))

    return split

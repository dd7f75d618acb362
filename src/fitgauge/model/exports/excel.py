"""The model as one spreadsheet formula, in what Excel and LibreOffice Calc have in common."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from string import ascii_uppercase

from fitgauge.errors import FitgaugeError, counted, option, printable, quoted
from fitgauge.model.exports import spelling
from fitgauge.model.exports.tree import model_tree
from fitgauge.model.exports.writer import PRODUCT, SUM, Text, Writer
from fitgauge.model.state import ModelState
from fitgauge.predictor import expression
from fitgauge.predictor.expression import Node
from fitgauge.tables.cells import strings
from fitgauge.tables.dates import ISO, find_dates
from fitgauge.tables.style import Style

MOST_CHARACTERS = 8192
_LONGEST_TEXT = 255
# The serial number of 1970-01-01.
_EPOCH = 25569
# Of 1900-03-01. Spreadsheets disagree about earlier days, or have none.
_FIRST_DAY = 61
# What VALUE reads alike in any order of day and month.
_NAMED_DATE = r"(%d[- ])?%[bB][- ](%d,? )?%Y( %H:%M(:%S)?)?"
# A new fit chooses its own terms, which may be longer ones.
_HEADROOM = 0.6


def write_excel(model: ModelState) -> str:
    formula = _formula(model)
    if (length := _length(formula)) <= MOST_CHARACTERS:
        return formula
    terms = model.predictor.terms
    fitting = bisect_right(
        range(1, terms), _HEADROOM * MOST_CHARACTERS, key=lambda n: _length(_formula(model, n))
    )
    limit = f"--max-terms {fitting} (max_terms={fitting} in Python)"
    smaller = f"a lower degree, with fewer {option('features')}"
    if fitting > 1:
        smaller = f"at most {counted(fitting, 'term')}" if model.plain else limit
        smaller += f", by a lower degree or {limit}" * model.plain
    raise FitgaugeError(
        f"The formula for these {counted(terms, 'term')} takes {length:,} characters, and a "
        f"spreadsheet allows {MOST_CHARACTERS:,}. Fit a smaller model with {smaller}, or export "
        "this one as python or sql."
    )


def _formula(model: ModelState, most_terms: int | None = None) -> str:
    writer = _Excel(model)
    value = writer.write(model_tree(model, most_terms))
    # N() of any text is 0, which is how a formula holds a comment.
    legend = (
        f"+N({_text(f'{cell}: {printable(name)}'[: _LONGEST_TEXT // 2])})"
        for name, cell in writer.cells.items()
        if name in writer.used
    )
    return f"={value}{''.join(legend)}"


class _Excel(Writer):
    plus, minus, times = "+", "-", "*"

    def __init__(self, model: ModelState) -> None:
        super().__init__(model)
        self.cells = {name: f"{_letters(i)}2" for i, name in enumerate(model.features)}
        self.used: set[str] = set()
        # The inputs' ranges that are narrow beside their distance from zero.
        ranges = ((item.low, item.high) for item in model.encoding.inputs)
        self._far = [(low, high) for low, high in ranges if abs(low) > 1000 * (high - low)]

    def number(self, value: float) -> str:
        """Excel reads 15 digits."""
        return f"{value:.15G}"

    def offsets(self, node: expression.Scaled) -> list[float]:
        """In two parts, where 15 digits are too few for an origin far from zero."""
        written = float(self.number(node.origin))
        if written != node.origin and any(low <= written <= high for low, high in self._far):
            return [written, node.origin - written]
        return super().offsets(node)

    def cell(self, column: str) -> Text:
        if self.kinds[column] == "date":
            return Text(f"{self._value(column)}-{_EPOCH}", SUM)
        return Text(self._value(column))

    def filled(self, column: str, fill: str) -> str:
        return f"IFERROR({self._or_error(column)},{fill})"

    def gap(self, column: str) -> str:
        if self.kinds[column] != "category":
            return f"(1*ISERROR({self._or_error(column)}))"
        # The other gap words are errors in a sheet, such as #N/A.
        words = [key for key in self.gap_keys(column) if not key.startswith("#")]
        return f"IFERROR({self.levels(column, dict.fromkeys(words, 1.0), gap=None)},1)"

    def levels(self, column: str, weights: Mapping[str, float], gap: str | None = "") -> str:
        by_text = {
            text: weight for key, weight in weights.items() for text in self.spellings(column, key)
        }
        text = self._cell(column)
        for control in sorted({*re.findall("[\t-\r]", "".join(self.styles[column].spellings))}):
            text = f'SUBSTITUTE({text},CHAR({ord(control)})," ")'
        # Unlike MATCH and COUNTIF, EXACT knows no wildcards.
        text = f"LOWER(TRIM({text}))"
        text = text if gap is None else f'IFERROR({text},"")'
        if len(by_text) == 1:
            ((only, weight),) = by_text.items()
            return f"({self.write(weight)}*EXACT({text},{_text(only)}))"
        same = set(by_text.values()) == {1}
        factors = "1" if same else _array(map(self.write, by_text.values()))
        return f"SUMPRODUCT(EXACT({text},{_array(map(_text, by_text))})*{factors})"

    def spellings(self, column: str, key: str) -> list[str]:
        """As `levels` tidies a cell. A date cell's text is its serial number."""
        texts = super().spellings(column, key)
        if re.fullmatch(ISO, key):
            texts.append(self.number(find_dates(strings([key]), Style(), None).days[0] + _EPOCH))
        return [re.sub("[\t-\r ]+", " ", text).strip(" ").lower() for text in texts]

    def held(self, node: expression.Held) -> Text:
        return Text(f"MEDIAN({','.join(map(self.write, (node.low, node.value, node.high)))})")

    def branch(self, test: str, below: str, above: str) -> str:
        if self.model.predictor.is_least_squares:  # An equation has only a guard or two.
            return f"IF({test},{below},{above})"
        raise FitgaugeError(
            "Boosted trees are too long for a spreadsheet formula. Export this model as python or "
            "sql, or fit one without trees: --family polynomial,flexible "
            '(family=["polynomial", "flexible"] in Python).'
        )

    def waves(self, node: expression.Waves) -> Text:
        if len(node.weights) == 1:
            return super().waves(node)
        multiples, weights = map(str, node.weights), map(self.write, node.weights.values())
        angle = self.write(node.angle, PRODUCT)
        return Text(f"SUMPRODUCT({_array(weights)}*COS({_array(multiples)}*{angle}))")

    def complete(self, gaps: str, value: Node) -> str:
        return f"IF({gaps},NA(),{self.write(value)})"

    def _cell(self, column: str) -> str:
        self.used.add(column)
        return self.cells[column]

    def _value(self, column: str) -> str:
        """The cell's number, also where it is text as the training table had it."""
        cell, style = self._cell(column), self.styles[column]
        if self.kinds[column] == "date":
            return self._serial(column)
        if style.form == "clock":
            # A sheet takes 58:47 for hours and minutes.
            short = "0:0:0" if style.clock == "m:s" else "0:0(:0)?"
            spelling.check_times(column, style, rf"{short}( ?[ap]m)?|0:0:0\.0")
            return f"(24*VALUE({cell}))"
        if not (pairs := spelling.replacements(column, style)):
            return cell
        text = f"LOWER({cell})"
        for old, new in pairs:
            text = f"SUBSTITUTE({text},{_text(old)},{_text(new)})"
        return f"IF(ISTEXT({cell}),VALUE({text}),1*{cell})"

    def _serial(self, column: str) -> str:
        cell, formats = self._cell(column), self.date_formats(column)
        if "zone" in self.styles[column].traits:
            raise spelling.unreadable(column, "time zones", "UTC without a zone")
        if any(i.low + _EPOCH < _FIRST_DAY for _, i in self.model.encoding.by_column[column]):
            raise spelling.unreadable(column, "dates before March 1900", "a number of days")
        if formats and all(re.fullmatch(_NAMED_DATE, own) for own in formats):
            return f"VALUE({cell})"
        if not (layout := spelling.date_layout(column, formats)):
            return cell
        spread = f"TRIM({cell})"
        for mark in layout.marks:
            spread = f'SUBSTITUTE({spread},"{mark}",REPT(" ",{layout.stretch}))'
        parts = {"d": "1"} | {
            letter: f"VALUE(MID({spread},{start},{length}))"
            for letter, start, length in layout.spans(layout.fields)
        }
        first = self.first_year(column)
        year = parts.get("Y") or f"{first}+MOD({parts['y']}-{first},100)"
        date = f"DATE({year},{parts['m']},{parts['d']})"
        if layout.has_time:
            last_word = f'TRIM(RIGHT(SUBSTITUTE(TRIM({cell})," ",REPT(" ",20)),20))'
            date += f'+IF(ISERROR(FIND(":",{cell})),0,VALUE({last_word}))'
        return f"IF({f'ISTEXT({cell})' if layout.mark else f'{cell}>99999'},{date},{cell})"

    def _or_error(self, column: str) -> str:
        """A blank or a marker divides by FALSE. Text such as NA, or #N/A, is an error anyway."""
        cell, value = self._cell(column), self._value(column)
        markers = map(self.number, self.number_markers + self.gap_codes(column))
        tests = [f'{cell}<>""', *(f"{value}<>{marker}" for marker in markers)]
        is_date = self.kinds[column] == "date"
        return value + "".join(f"/({test})" for test in tests) + f"-{_EPOCH}" * is_date


def _array(items: Iterable[str]) -> str:
    return f"{{{','.join(items)}}}"


def _text(text: str) -> str:
    if _length(text) > _LONGEST_TEXT or any(c < " " or "\ud800" <= c <= "\udfff" for c in text):
        raise FitgaugeError(
            f"A formula cannot hold the category {quoted(text)}: its texts have at most "
            f"{_LONGEST_TEXT} characters, and no control characters. Rename it and fit again, or "
            "export as python."
        )
    return '"' + text.replace('"', '""') + '"'


def _length(text: str) -> int:
    """As Excel counts it, an emoji being two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]

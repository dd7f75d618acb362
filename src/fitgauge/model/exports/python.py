"""The model as a Python module that needs only the standard library."""

from collections.abc import Mapping

from fitgauge.model.exports.spelling import replacements
from fitgauge.model.exports.tree import model_tree
from fitgauge.model.exports.writer import Text, Writer
from fitgauge.model.state import ModelState
from fitgauge.predictor import expression
from fitgauge.predictor.expression import Node
from fitgauge.tables.categories import ANSWERS, CODE
from fitgauge.tables.cells import MISSING, fold
from fitgauge.tables.numbers import EITHER_WAY, PLAIN
from fitgauge.tables.times import TIME

_SURELY_PLAIN = f"(?![-+]?{EITHER_WAY}$){PLAIN}"

_HEAD = '''"""Exported by fitgauge. `predict(row)` takes a mapping of column names to values."""

{imports}

TARGET = {target!a}
COLUMNS = {columns!a}


def predict(row):
'''

_NUMBER = '''
def _number(value, replacements=()):
    """NaN for a gap. The replacements turn text as the training table had it into a number."""
    text = str(value).strip().lower()
    if text in _GAPS:
        return math.nan
    if isinstance(value, str) and not re.fullmatch({plain!a}, text):
        for old, new in replacements:
            value = text = text.replace(old, new)
    number = float(text == "true" if text in ("true", "false") else value)
    if math.isinf(number):
        raise ValueError("An infinite number has no prediction.")
    return math.nan if number in {markers} else number
'''

_HOURS = '''
def _hours(value, clock):
    """Of a time of day, a duration, or their text."""
    if not (found := re.fullmatch({time!a}, " ".join(str(value).lower().split()))):
        return _number(value)
    parts = found.group("days", "first", "second", "third")
    days, first, second, third = (float((part or "0").replace(",", ".")) for part in parts)
    if found["half"]:
        first = first % 12 + 12 * (found["half"] == "pm")
    elif clock == "m:s" and not found["third"]:
        first, second, third = 0, first, second
    seconds, sign = first * 3600 + second * 60 + third, -1 if found["minus"] else 1
    return (sign * days * 86400 + seconds if days else sign * seconds) / 3600
'''

_DAYS = '''
def _days(value, formats, first_year):
    """Since 1970, of a date or its text. NaN for a gap."""
    text = " ".join(str(value).split())
    if text.lower() in _GAPS:
        return math.nan
    for own in formats:
        try:
            moment = datetime.datetime.strptime(text.removesuffix(".0"), own)
        except ValueError:
            continue
        if "%y" in own:
            moment = moment.replace(year=first_year + (moment.year - first_year) % 100)
        break
    else:
        moment = datetime.datetime.fromisoformat(re.sub(" ?(?:UTC|GMT)$", "", text.upper()))
    moment = moment if moment.tzinfo else moment.replace(tzinfo=datetime.timezone.utc)
    return moment.timestamp() / 86400
'''

_CATEGORY = '''
def _category(value):
    """The same for any letter case, padding or spelling as a number. Empty for a gap."""
    text = "" if value is None or str(value) == "NaT" else str(value).replace("\\0", "")
    text = text.removesuffix(" 00:00:00").replace(" ", "T") if hasattr(value, "isoformat") else text
    text = " ".join(unicodedata.normalize("NFC", text).split()).casefold()
    text = {answers!a}.get(text, text)
    if re.fullmatch({code!a}, text):
        return repr(float(text.replace(",", "."))).removesuffix(".0")
    return text
'''

_FILLED = """
def _filled(value, fill):
    return fill if math.isnan(value) else value
"""


def write_python(model: ModelState) -> str:
    writer = _Python(model)
    root = model_tree(model)
    result = writer.write(expression.Named("y", root) if isinstance(root, expression.Sum) else root)
    kinds: set[str] = {model.encoding.kinds[column] for column in writer.variables}
    styles = [writer.styles[column] for column in writer.variables]
    kinds |= {style.form for style in styles}
    helpers = {
        "number": _NUMBER.format(markers=writer.number_markers, plain=_SURELY_PLAIN),
        "clock": _HOURS.format(time=TIME.pattern),
        "date": _DAYS,
        "category": _CATEGORY.format(answers=ANSWERS, code=CODE.pattern),
    }
    tail = [text for kind, text in helpers.items() if kind in kinds]
    tail += [_FILLED] * writer.fills
    if kinds & {"number", "date"}:
        marked = (style for style in styles if "gap_marks" in style.traits)
        marks = {fold(text) for style in marked for text in style.spellings if "0" not in text}
        gaps = sorted(MISSING | model.reading.missing_words | marks - {"true", "false"})
        tail.append(f"\n_GAPS = {gaps!a}\n")
    modules = ["datetime"] * ("date" in kinds) + ["math", "re"]
    modules += ["unicodedata"] * ("category" in kinds)
    head = _HEAD.format(
        imports="\n".join(f"import {module}" for module in modules),
        target=model.target,
        columns=list(model.features),
    )
    lines = [*writer.lines, f"return {result}"]
    return "\n".join([head + "".join(f"    {line}\n" for line in lines), *tail])


class _Python(Writer):
    """Users' names appear only as escaped strings, never as identifiers or in comments."""

    def __init__(self, model: ModelState) -> None:
        super().__init__(model)
        self.lines: list[str] = []
        self.variables: dict[str, str] = {}
        self.fills = False

    def number(self, value: float) -> str:
        return repr(value)

    def function(self, name: str) -> str:
        if name in ("abs", "min", "max"):
            return name
        return "math." + {"ln": "log", "power": "pow"}.get(name, name)

    def cell(self, column: str) -> Text:
        if column not in self.variables:
            self.variables[column] = name = f"c{self.model.features.index(column) + 1}"
            self.lines.append(f"{name} = {self._read(column)}")
            if codes := self.gap_codes(column):
                self.lines.append(f"{name} = math.nan if {name} in {codes} else {name}")
        return Text(self.variables[column])

    def filled(self, column: str, fill: str) -> str:
        self.fills = True
        return f"_filled({self.cell(column).code}, {fill})"

    def gap(self, column: str) -> str:
        if self.kinds[column] == "category":
            return f"({self.cell(column).code} in {self.gap_keys(column)!a})"
        return f"math.isnan({self.cell(column).code})"

    def levels(self, column: str, weights: Mapping[str, float]) -> str:
        if list(weights.values()) == [1]:
            return f"({self.cell(column).code} == {next(iter(weights))!a})"
        entries = ", ".join(f"{key!a}: {self.write(weight)}" for key, weight in weights.items())
        return f"{{{entries}}}.get({self.cell(column).code}, 0.0)"

    def held(self, node: expression.Held) -> Text:
        value, low, high = map(self.write, (node.value, node.low, node.high))
        return Text(f"min(max({value}, {low}), {high})")

    def branch(self, test: str, below: str, above: str) -> str:
        return f"({below} if {test} else {above})"

    def named(self, node: expression.Named) -> Text:
        if isinstance(node.value, expression.Cell):
            return self.cell(node.value.column)
        # Written first, since it may add the lines that it needs.
        lines = self._assigned(node.name, node.value)
        self.lines += lines
        return Text(node.name)

    def complete(self, gaps: str, value: Node) -> str:
        self.lines += [f"if {gaps}:", "    return math.nan"]
        return self.write(expression.Named("y", value))

    def _read(self, column: str) -> str:
        style, kind, cell = self.styles[column], self.kinds[column], f"{column!a}"
        if style.heading:
            cell = f"{style.heading!a} if {style.heading!a} in row else {cell}"
        if kind == "category":
            return f"_category(row[{cell}])"
        if kind == "date":
            formats = [*filter(None, [self.model.reading.date_format]), *self.date_formats(column)]
            return f"_days(row[{cell}], {[*dict.fromkeys(formats)]!a}, {self.first_year(column)})"
        if style.form == "clock":
            return f"_hours(row[{cell}], {style.clock!a})"
        pairs = replacements(column, style)
        return f"_number(row[{cell}], {pairs!a})" if pairs else f"_number(row[{cell}])"

    def _assigned(self, name: str, value: Node) -> list[str]:
        """A sum takes a line for each part."""
        first, *rest = value.parts if isinstance(value, expression.Sum) else [value]
        return [f"{name} = {self.write(first)}", *(f"{name} += {self.write(p)}" for p in rest)]

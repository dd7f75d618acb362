"""The model file's columns and inputs, as plain JSON values and back."""

import math
from dataclasses import replace

from fitgauge.data.encoding import Encoding, Input
from fitgauge.predictor.fields import MOST_DAYS, Document, Field
from fitgauge.tables.style import KINDS, Kind, Style
from fitgauge.tables.times import CLOCKS

_KINDS: tuple[Kind, ...] = ("number", "date", "category")


def write_encoding(encoding: Encoding) -> Document:
    return {
        "columns": [_write_column(n, k, encoding.styles[n]) for n, k in encoding.kinds.items()],
        "inputs": list(map(_write_input, encoding.inputs)),
    }


def _write_column(name: str, kind: Kind, style: Style) -> Document:
    column: Document = {
        "name": name,
        "kind": kind,
        "unit": style.unit,
        "decimal": style.decimal,
        "date_order": style.date_order,
        "not_gaps": sorted(style.gap_like),
    }
    if style.is_legacy:
        return column
    return column | {
        "form": style.form,
        "heading": style.heading,
        "currency": style.currency,
        "clock": style.clock,
        "traits": sorted(style.traits),
        "spellings": sorted(style.spellings),
    }


def _read_style(column: Field) -> Style:
    style = Style(
        unit=column["unit"].text(),
        decimal=column["decimal"].one_of((None, ".", ",")),
        date_order=column["date_order"].text_or_none(),
        gap_like=frozenset(column["not_gaps"].texts()),
    )
    if "form" not in column.value:
        return replace(style, is_legacy=True)
    return replace(
        style,
        form=column["form"].one_of(("", *KINDS)),
        heading=column["heading"].text_or_none(),
        currency=column["currency"].text(),
        clock=column["clock"].one_of((None, *CLOCKS)),
        traits=frozenset(column["traits"].texts()),
        spellings=frozenset(column["spellings"].texts()),
    )


def read_encoding(document: Field) -> Encoding:
    kinds: dict[str, Kind] = {}
    styles = {}
    for column in document["columns"].entries():
        name = column["name"].text()
        column["name"].require(name not in kinds, "a name of its own")
        kinds[name] = column["kind"].one_of(_KINDS)
        styles[name] = _read_style(column)
    document["columns"].require(kinds, "a list of one or more")
    inputs = tuple(_read_input(field, kinds) for field in document["inputs"].entries())
    shifts = [item.is_shift for item in inputs]
    document["inputs"].require(shifts == sorted(shifts), "a list with the shifts last")
    keys = [(item.column, key) for item in inputs for key in item.keys]
    document["inputs"].require(len(set(keys)) == len(keys), "a list with each category once")
    return Encoding(kinds, styles, inputs, document["training"]["altered"].flag())


def _write_input(item: Input) -> Document:
    common = {"column": item.column, "kind": item.kind, "shift": item.is_shift}
    if item.kind == "gap":
        return common
    common["fill"] = None if math.isnan(item.fill) else item.fill
    if item.kind == "level":
        return common | {"label": item.label, "keys": sorted(item.keys), "baseline": item.baseline}
    return common | {"typical": item.typical, "low": item.low, "high": item.high}


def _read_input(field: Field, kinds: dict[str, Kind]) -> Input:
    name, is_shift = field["column"].text(), field["shift"].flag()
    field["column"].require(name in kinds, "one of the columns")
    own = kinds[name]
    if field["kind"].one_of(("gap", "level" if own == "category" else own)) == "gap":
        return Input(column=name, kind="gap", is_shift=is_shift)
    fill = field["fill"].number_or_nan()
    if own == "category":
        field["fill"].require(fill == 0 or math.isnan(fill), "0 or null")
        keys = frozenset(field["keys"].texts())
        field["keys"].require(keys, "a list of one or more")
        return Input(
            column=name,
            kind="level",
            keys=keys,
            label=field["label"].text(),
            baseline=field["baseline"].text_or_none(),
            fill=fill,
            is_shift=is_shift,
        )
    low = field["low"].number()
    high = field["high"].number(low)
    field.require(own != "date" or max(-low, high) < MOST_DAYS, "a range of dates")
    # Version 1 has the median only as the fill, and of a textbook fit not at all.
    middle = low / 2 + high / 2 if math.isnan(fill) else fill
    typical = field["typical"].number() if "typical" in field.value else middle
    return Input(
        column=name, kind=own, fill=fill, typical=typical, low=low, high=high, is_shift=is_shift
    )

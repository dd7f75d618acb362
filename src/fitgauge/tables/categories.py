"""Categories: the same one whatever its letter case, padding or spelling as a number."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.tables.cells import MISSING, MISSING_ANYWHERE, ascii_lower, fold, tidy
from fitgauge.tables.column import Column
from fitgauge.tables.options import ColumnPlan
from fitgauge.tables.style import Form, Style

# 1,000 is left alone, as it may mean a thousand.
CODE = re.compile(r"(?![1-9]\d{0,2},\d{3}$)[-+]?\d{1,15}(?:[.,]\d+(?:e0)?)?")
ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def category_key(label: str) -> str:
    """What two labels share when they are one category, as 020, 20 and 20.0 are."""
    key = ANSWERS.get(folded := fold(label), folded)
    return number_label(float(key.replace(",", "."))) if CODE.fullmatch(key) else key


def number_label(value: float) -> str:
    return repr(value).removesuffix(".0")


def from_numbers(name: str, values: Floats) -> Column:
    distinct, codes = np.unique(values, return_inverse=True)
    labels = tuple(map(number_label, distinct[~np.isnan(distinct)].tolist()))
    style = Style(form="codes" if labels else "")
    return Column(name, "category", np.where(np.isnan(values), np.nan, codes), labels, style)


def form_of_keys(keys: Iterable[str]) -> Form:
    form: Form = ""
    for key in keys:
        if key not in ("y", "n") and not CODE.fullmatch(key):
            return "words"
        form = "codes"
    return form


def form_of(keys: Iterable[str], plan: ColumnPlan) -> Form:
    """One word anywhere in the column makes them all words."""
    if plan.known.form == "words":
        return "words"
    gaps = MISSING | set(map(category_key, plan.options.missing))
    return form_of_keys(key for key in keys if key not in gaps) or plan.known.form


def gap_keys(form: Form, markers: Iterable[str], spared: Collection[str] = ()) -> frozenset[str]:
    """The keys that are gaps among categories. Beside codes or answers alone, NA is one."""
    gaps = MISSING_ANYWHERE | set(map(category_key, markers))
    return gaps | (MISSING - {"none", "unknown", *spared}) if form == "codes" else gaps


def from_texts(texts: list[str], codes: Integers, plan: ColumnPlan) -> Column:
    """`texts[codes]` are the cells."""
    keys = list(map(category_key, texts))
    form, usual = form_of(keys, plan), plan.usual
    missing = gap_keys(usual.form or form, plan.options.missing, usual.gap_like)
    first_spelling: dict[str, str] = {}
    for key, text in zip(keys, texts, strict=True):
        if key not in missing:
            first_spelling.setdefault(key, text)
    positions = {key: position for position, key in enumerate(first_spelling)}
    values = np.array([positions.get(key, np.nan) for key in keys], dtype=np.float64).take(codes)
    # A workbook's fractions arrive with an exponent, which is no part of the label.
    labels = (key if text == f"{key}e0" else tidy(text) for key, text in first_spelling.items())
    pairs = zip(keys, texts, strict=True)
    spellings = frozenset(text for key, text in pairs if ascii_lower(text) != key)
    style = Style(form=form, gap_like=MISSING.intersection(positions), spellings=spellings)
    return Column(plan.name, "category", values, tuple(labels), style=style)

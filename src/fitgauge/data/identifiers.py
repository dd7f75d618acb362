"""Columns that may say whose row it is, though no model uses them."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from fitgauge.data.screening import name_words, named_as_id
from fitgauge.errors import FitgaugeError
from fitgauge.tables.column import Column
from fitgauge.tables.table import Table

_SUBJECT_WORD = re.compile(
    r"(?:subj|subject|participant|patient|person|individual|respondent|volunteer|donor|child"
    r"|student|pupil|teacher|worker|employee|customer|client|user|player|athlete|speaker|rater"
    r"|animal|mouse|rat|dog|cow|pig|chick|bird|litter|herd|cage|tank|plant|tree|plot|farm|site"
    r"|station|school|classroom|hospital|clinic|household|village|county|firm"
    r"|store|shop|batch|lot|run|specimen|wafer"
    r"|proband|versuchsperson|teilnehmer|tier|parzelle|schule|firma|betrieb|kunde|landkreis"
    r"|sujet|individu|parcelle|[eé]cole|entreprise|sujeto|sujeito|paciente|individuo|parcela"
    r"|escuela|escola|empresa|cliente|soggetto|paziente|scuola|azienda|proefpersoon|bedrijf"
    r"|пациент|испытуемый|школа|患者|被験者|受试者|学校)"
    r" ?(?:id|no|nr|num|number|nummer|code|name)?"
)
# Each costs a look, and in a long table some time in every pass.
_MOST_EXAMINED = 10


def named_as_subject(name: str) -> bool:
    """The whole heading must say so: `Plot no.` does, and `plot area` does not."""
    return named_as_id(name) or bool(_SUBJECT_WORD.fullmatch(" ".join(name_words(name))))


def has_repeated_labels(column: Column) -> bool:
    """Whether it holds text or whole numbers, most of which come more than once."""
    values = column.present()
    if column.kind == "date" or 2 * len(values) <= len(column.values):
        return False
    if (values[:50] % 1).any() or (values % 1).any():  # The first rows settle most cases.
        return False
    counts = np.unique(values, return_counts=True)[1]
    return bool(2 * np.count_nonzero(counts > 1) > len(counts))


def find_identifiers(
    table: Table, typed: dict[str, Column], used: Collection[str], is_head: bool
) -> tuple[Column, ...]:
    """The unused columns of repeated labels. A long table keeps only those named as subjects."""
    unused = [name for name in table.names if name not in used]
    named = [name for name in unused if named_as_subject(name)]
    others = [] if is_head else [name for name in unused if name not in named]
    found = []
    for name in (named + others)[:_MOST_EXAMINED]:
        with suppress(FitgaugeError):  # An unused column is never an error.
            found.append(typed.get(name) or _labels(table, name))
    return tuple(filter(has_repeated_labels, found))


def _labels(table: Table, name: str) -> Column:
    with suppress(FitgaugeError):
        return table.column(name)
    return table.column(name, "category")  # Ids often mix digits and letters.

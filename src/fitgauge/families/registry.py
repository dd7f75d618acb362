"""The families that fitgauge can choose from, and which of them the user's settings allow."""

from collections.abc import Sequence
from typing import Any

from fitgauge.data.settings import Settings
from fitgauge.errors import FitgaugeError, counted, listed, option, quoted
from fitgauge.families.calendar.family import CALENDAR
from fitgauge.families.curves.family import CURVES
from fitgauge.families.curves.given import formula_columns, judge_formula
from fitgauge.families.flexible.family import FLEXIBLE
from fitgauge.families.polynomial.family import POLYNOMIAL
from fitgauge.families.trees.family import TREES
from fitgauge.predictor.fields import Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.tables.options import as_names
from fitgauge.validation.candidate import Family, SearchResult
from fitgauge.validation.choice import choose
from fitgauge.validation.training import TrainingSet

# In the order in which they are tried: those with the shortest models first.
FAMILIES = (POLYNOMIAL, CURVES, FLEXIBLE, CALENDAR, TREES)


def family_names(family: Any) -> tuple[str, ...] | None:
    """From the `family` option: None, one name, or several."""
    if family is None:
        return None
    spelled = (name for entry in as_names(family) for name in entry.lower().split(","))
    names = ["-".join(name.replace("_", " ").split()) for name in spelled]
    known = [own.name for own in FAMILIES] + [name for own in FAMILIES for name in own.members]
    if not names or not set(names) <= set(known):
        wrong = next((name for name in names if name not in known), "")
        raise FitgaugeError(
            f"There is no family {quoted(wrong)}. They are {listed(known, len(known))}."
        )
    return tuple(name for name in known if name in names)


def allowed_families(settings: Settings) -> list[Family]:
    if settings.formula is not None:  # It is held against all the short equations.
        return [family for family in FAMILIES if family.is_short]
    names = settings.families
    families = [f for f in FAMILIES if names is None or {f.name, *f.members} & set(names)]
    if settings.textbook or not settings.intercept:
        families = [family for family in families if family is POLYNOMIAL]
    if settings.limits_terms:
        families = [family for family in families if family.has_terms]
    if not families:
        raise FitgaugeError(
            f"No model of the family {listed(settings.families or ())} can be plain, go through "
            "the origin, or keep to such a degree or number of terms. Leave out that setting, or "
            f"{option('family')}."
        )
    return families


def other_families(settings: Settings) -> list[Family]:
    """Those that the settings rule out, which the verdict still holds the model against."""
    allowed = allowed_families(settings)
    return [family for family in FAMILIES if family not in allowed]


def named_features(settings: Settings, columns: Sequence[str], target: Any) -> list[str]:
    """Those that the user's own model names, if there is one that does."""
    return [] if settings.formula is None else formula_columns(settings.formula, columns, target)


def choose_model(training: TrainingSet, watches_noise: bool = False) -> SearchResult:
    """The best model that the settings allow."""
    families = allowed_families(training.settings)
    if training.settings.formula is not None:
        return judge_formula(training, families)
    if result := choose(training, families, watches_noise):
        return result
    needs = "".join(f"{family.needs} " for family in families if family.needs)
    fault = "do not suit" if needs else "are too few, or vary too little, for"
    raise FitgaugeError(
        f"These {counted(len(training.rows), 'row')} {fault} the family "
        f"{listed(training.settings.families or ())}. {needs}Leave out {option('family')}."
    )


def read_predictor(field: Field, context: FileContext) -> Predictor:
    readers = {family.name: family.read for family in FAMILIES}
    return readers[field["family"].one_of([*readers])](field, context)

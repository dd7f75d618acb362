"""The parameter and values that a user names."""

from dataclasses import replace
from difflib import get_close_matches
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np

from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.families.estimators.hyperparameter import EVERY_VALUE, Hyperparameter
from fitgauge.families.estimators.inspection import last_step, parameters
from fitgauge.families.estimators.libraries import spelling


def named_hyperparameter(
    recipe: Any, known: list[Hyperparameter], parameter: Any, values: Any
) -> Hyperparameter:
    if not isinstance(parameter, str):
        raise FitgaugeError(
            "parameter must be the name of one of the estimator's parameters, as in "
            "parameter='max_depth', values=[2, 4, 8]."
        )
    prefix, final = last_step(recipe)
    # CatBoost lists only the parameters that were set.
    settable = dict.fromkeys(prefix + name for name in signature(type(final)).parameters)
    settable |= parameters(recipe)
    usuals = {hyperparameter.parameter: hyperparameter for hyperparameter in known}
    head, bar, name = parameter.rpartition("__")
    path = _find(head + bar + spelling(final, name), list({*settable, *usuals}))
    usual = usuals.get(path)
    if values is None and usual:
        return usual
    given = _as_list(values, path)
    if usual and _are_numbers([*given, *usual.values]):
        return replace(usual.with_values(given), patience=EVERY_VALUE, shortcut=None, costly=False)
    own = usual.values[usual.own] if usual else settable[path]
    return Hyperparameter.over(path, own, given, flexibility=None, patience=EVERY_VALUE)


def _find(name: str, paths: list[str]) -> str:
    """In a pipeline, the step's prefix may be left off where that is unambiguous."""
    found = [name] if name in paths else sorted(p for p in paths if p.endswith(f"__{name}"))
    if len(found) == 1:
        return found[0]
    if found:
        raise FitgaugeError(f"{quoted(name)} matches {listed(found)}. Spell it as one of them.")
    nearest = get_close_matches(name, [*paths, *(p.rpartition("__")[2] for p in paths)], n=1)
    hint = f"Did you mean {quoted(nearest[0])}?" if nearest else "See its get_params()."
    raise FitgaugeError(f"The estimator has no parameter {quoted(name)}. {hint}")


def _as_list(values: Any, path: str) -> list[Any]:
    several = hasattr(values, "__iter__") and not isinstance(values, str)
    given = [v.item() if isinstance(v, np.generic) else v for v in values] if several else []
    if not given:
        raise FitgaugeError(f"Give the values of {quoted(path)} to try as a list, in values=.")
    return given


def _are_numbers(values: list[Any]) -> bool:
    return all(value is None or isinstance(value, Real) for value in values)

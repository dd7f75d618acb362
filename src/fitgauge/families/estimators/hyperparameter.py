"""One parameter that makes an estimator simpler or more flexible."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from fitgauge.families.estimators.inspection import changed, fit_on
from fitgauge.families.estimators.shortcuts import Shortcut
from fitgauge.formatting import show_value
from fitgauge.validation.candidate import Candidate


@dataclass(frozen=True, eq=False, kw_only=True)
class Hyperparameter:
    # As `set_params` knows it, unless `action` says how else a value is applied.
    parameter: str
    # Simplest first. The estimator's own value is at position `own`.
    values: tuple[Any, ...]
    own: int
    # The unfitted relative at a value.
    build: Callable[[Any], Any]
    action: str = "Set {parameter} to {value}."
    shortcut: Shortcut | None = None
    # Whether the shortcut's one fit takes longer in step with the value, as boosting does.
    costly: bool = False
    # How many idle steps in a row end the search on one side. None tries every value.
    patience: int | None = 1
    # Whether to try every simpler value: they are quick, and wild ones may hide tame ones beyond.
    all_simpler: bool = False
    # False where only the training errors can tell which values are simpler.
    ordered: bool = True

    @classmethod
    def over(
        cls,
        recipe: Any,
        parameter: str,
        own: Any,
        others: Iterable[Any],
        *,
        larger_is_simpler: bool = False,
        **options: Any,
    ) -> "Hyperparameter":
        """For a numeric parameter of the recipe. None, meaning no limit, is the largest value."""
        values = sorted(
            {own, *others}, key=lambda v: math.inf if v is None else v, reverse=larger_is_simpler
        )
        return cls(
            parameter=parameter,
            values=tuple(values),
            own=values.index(own),
            build=lambda value: changed(recipe, {parameter: value}),
            **options,
        )

    @property
    def name(self) -> str:
        return self.parameter.rpartition("__")[2]

    def label(self, position: int) -> str:
        return f"{self.name}={show_value(self.values[position])}"

    def as_remedy(self, candidate: Candidate, value: Any) -> Candidate:
        """The candidate as the estimator with this value set."""
        return replace(
            candidate,
            fit=cache(lambda training: fit_on(self.build(value), training)),
            advice=self.action.format(parameter=self.parameter, value=show_value(value)),
            parameter=self.parameter,
            value=value,
        )

"""The parameters that make an estimator simpler or more flexible, and how to change them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeAlias

from sklearn.pipeline import make_pipeline

from fitgauge.families.estimators.inspection import changed, fit_on, last_step, one_line, steps
from fitgauge.families.estimators.shortcuts import Shortcut
from fitgauge.formatting import show_value
from fitgauge.validation.candidate import Candidate

EVERY_VALUE = (math.inf, math.inf)


def rising(value: float | None) -> float:
    """None means no limit."""
    return math.inf if value is None else value


def falling(value: float) -> float:
    return -value


@dataclass(frozen=True, eq=False, kw_only=True)
class Hyperparameter:
    # As `set_params` knows it, unless there is an `ending`.
    parameter: str
    # Simplest first. The estimator's own value is at position `own`.
    values: tuple[Any, ...]
    own: int
    # Sorts values that way. None where only the training errors can tell which are simpler.
    flexibility: Callable[[Any], float] | None = rising
    # How many idle steps in a row end the search: towards simpler values, and towards the others.
    patience: tuple[float, float] = (1, 1)
    # Only an estimator's first hyperparameter gets to use its shortcut.
    shortcut: Shortcut | None = None
    # Whether a fit takes longer in step with the value, as boosting does with its rounds.
    costly: bool = False
    # Other parameters to set with it.
    also: dict[str, Any] = field(default_factory=dict)
    # For a change that no parameter makes: given the last step and a value, the steps in its place.
    ending: Callable[[Any, Any], list[Any]] | None = None
    action: str = "Set {parameter} to {value}."

    @classmethod
    def over(
        cls, parameter: str, own: Any, others: Iterable[Any], **options: Any
    ) -> "Hyperparameter":
        return cls(parameter=parameter, values=(own,), own=0, **options).with_values(others)

    def with_values(self, others: Iterable[Any]) -> "Hyperparameter":
        own = self.values[self.own]
        if self.flexibility:
            ranked = {self.flexibility(value): value for value in (*others, own)}
            values = [ranked[rank] for rank in sorted(ranked)]
        else:
            values = list({repr(value): value for value in (*others, own)}.values())
        position = next(i for i, value in enumerate(values) if value is own)
        return replace(self, values=tuple(values), own=position)

    @property
    def name(self) -> str:
        return self.parameter.rpartition("__")[2]

    def apply(self, recipe: Any, value: Any) -> Any:
        if self.ending is None:
            return changed(recipe, {self.parameter: value, **self.also})
        prefix, final = last_step(recipe)
        tail = make_pipeline(*self.ending(final, value))
        return changed(recipe, {prefix.removesuffix("__"): tail}) if prefix else tail


Changes: TypeAlias = Sequence[tuple[Hyperparameter, Any]]


def applied(recipe: Any, changes: Changes) -> Any:
    for hyperparameter, value in changes:
        recipe = hyperparameter.apply(recipe, value)
    return recipe


def label(changes: Changes) -> str:
    return ", ".join(f"{changing.name}={show_value(value)}" for changing, value in changes)


def as_remedy(candidate: Candidate, recipe: Any, changes: Changes, main: int = 0) -> Candidate:
    """The candidate as the estimator with these changes, of which `main` gave the verdict."""
    better = applied(recipe, changes)
    actions = (h.action.format(parameter=h.parameter, value=show_value(v)) for h, v in changes)
    return replace(
        candidate,
        fit=cache(lambda training: fit_on(better, training)),
        advice=" ".join(actions),
        code=_code(recipe, better, changes),
        parameter=changes[main][0].parameter,
        value=changes[main][1],
    )


def _code(recipe: Any, better: Any, changes: Changes) -> str:
    """The line that turns the user's `model` into the better one."""
    settings = {
        name: one_line(value)
        for changing, chosen in changes
        if changing.ending is None
        for name, value in {changing.parameter: chosen, **changing.also}.items()
    }
    if any(changing.ending for changing, _ in changes):
        prefix, ending = last_step(recipe)[0], steps(better)[len(steps(recipe)) - 1 :]
        tail = f"make_pipeline({', '.join(one_line(step) for _, step in ending)})"
        if not prefix:
            return f"model = {tail}"
        settings = {name: value for name, value in settings.items() if not name.startswith(prefix)}
        settings[prefix.removesuffix("__")] = tail
    arguments = (
        f"{name}={value}" if name.isidentifier() else f"**{{{name!r}: {value}}}"
        for name, value in settings.items()
    )
    return f"model.set_params({', '.join(arguments)})"

"""How each library spells its parameters, and the losses that it can train for."""

from typing import Any

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.families.estimators.inspection import has_step, is_a, is_search, last_step
from fitgauge.validation.losses import SQUARED, Loss

# Names for one parameter. Where several are set, the first counts. LightGBM's `num_leaves` and
# `learning_rate` are always set, so their aliases never do.
_SYNONYMS = {
    "LGBMModel": (
        "num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds "
        "num_iteration num_boost_round n_estimators",
        "min_data_in_leaf min_data min_samples_leaf min_child_samples min_data_per_leaf",
        "boosting boost boosting_type",
        "app loss application objective_type objective",
        "early_stopping_round early_stopping n_iter_no_change early_stopping_rounds",
        "verbosity verbose",
    ),
    "XGBModel": ("learning_rate eta",),
    "CatBoost": (
        "iterations n_estimators num_boost_round num_trees",
        "depth max_depth",
        "learning_rate eta",
        "objective loss_function",
    ),
}
_ABSOLUTE = ("absolute_error", "absoluteerror", "regression_l1", "l1", "mean_absolute_error", "mae")


def spelling(step: Any, name: str) -> str:
    """The name for this parameter that the step heeds."""
    for library, groups in _SYNONYMS.items():
        for names in map(str.split, groups if is_a(step, library) else ()):
            if name in names:
                given = step.get_params()
                usual = names[0] if library == "CatBoost" else name
                return next((own for own in names if given.get(own) is not None), usual)
    return name


def value_of(step: Any, name: str) -> Any:
    """Under any of its names. None if the step has no such parameter."""
    value = step.get_params(deep=False).get(spelling(step, name))
    return value.item() if isinstance(value, np.generic) else value


def loss_of(model: Any, errors: Floats) -> Loss:
    """What a fitted estimator was trained for. `errors` are those on its training rows."""
    final = last_step(model)[1]
    if is_search(final):
        return loss_of(final.best_estimator_, errors)
    final = final.estimator if is_a(final, "FrozenEstimator") else final
    loss = _own_loss(final, errors) if hasattr(final, "get_params") else SQUARED
    # Of these only a quantile is still itself on the target's other scale.
    is_moved = has_step(model, "TransformedTargetRegressor")
    return SQUARED if is_moved and loss.kind not in ("absolute", "quantile") else loss


def _own_loss(step: Any, errors: Floats) -> Loss:
    if is_a(step, "HuberRegressor"):
        return Loss("huber", float(step.epsilon * step.scale_))
    if is_a(step, "PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        power = getattr(step, "power", 1 if is_a(step, "PoissonRegressor") else 2)
        return Loss("tweedie", float(power)) if power else SQUARED
    if is_a(step, "QuantileRegressor"):
        return Loss("quantile", float(step.quantile))
    named = (value_of(step, name) for name in ("objective", "loss", "criterion"))
    objective = next((name for name in named if isinstance(name, str)), "")
    # As in XGBoost's "count:poisson", and in CatBoost's "Quantile:alpha=0.9;delta=0".
    name, _, rest = objective.lower().removeprefix("reg:").removeprefix("count:").partition(":")
    options = dict(option.partition("=")[::2] for option in rest.split(";"))

    def number(default: float, *names: str) -> float:
        found = (options.get(name, value_of(step, name)) for name in names)
        return float(np.ravel(next((value for value in found if value is not None), default))[0])

    if name in ("quantile", "quantileerror"):
        default = 0.9 if is_a(step, "LGBMModel") else 0.5
        return Loss("quantile", number(default, "quantile", "quantile_alpha", "alpha"))
    if name == "huber" and is_a(step, "GradientBoostingRegressor"):
        return Loss("huber", float(np.quantile(np.abs(errors), step.alpha)))
    if name == "huber":
        return Loss("huber", number(0.9, "delta", "epsilon", "alpha"))
    if name == "pseudohubererror":
        return Loss("huber", number(1.0, "huber_slope"))
    if name == "tweedie":
        return Loss("tweedie", number(1.5, "variance_power", "tweedie_variance_power"))
    if name in ("poisson", "gamma"):
        return Loss("tweedie", 1.0 if name == "poisson" else 2.0)
    return Loss("absolute") if name in _ABSOLUTE else SQUARED

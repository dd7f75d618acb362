"""Which parameters set each family's complexity, and which values of them are worth trying."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

from fitgauge.families.estimators import shortcuts
from fitgauge.families.estimators.hyperparameter import Hyperparameter, falling
from fitgauge.families.estimators.inspection import has_step, is_a, is_linear, last_step, parameters
from fitgauge.families.estimators.libraries import spelling, value_of
from fitgauge.families.estimators.linear import linear_hyperparameters

_DEPTHS = (1, 2, 3, 4, 5, 6, 8, 10, 14, None)
_LEAF_SIZES = (1, 2, 5, 10, 20, 50, 100, 300, 1000)
_NEIGHBOURS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70, 100, 200)
_MOST_ROUNDS = 5000
# The steps that these modules have pay no heed to the units of y.
_UNIT_FREE = ("tree", "ensemble._forest", "pipeline", "compose._column", "preprocessing", "impute")
_BOOSTERS = (
    "GradientBoostingRegressor",
    "HistGradientBoostingRegressor",
    "AdaBoostRegressor",
    "XGBModel",
    "LGBMModel",
    "CatBoost",
)


def hyperparameters_of(recipe: Any, model: Any, rows: int, spread: float) -> list[Hyperparameter]:
    """The most telling first; none for an unknown family. `model` is the fitted estimator."""
    prefix, final = last_step(recipe)
    own = _LastStep(recipe, prefix, final, last_step(model)[1], rows, spread)
    hyperparameters = list(linear_hyperparameters(recipe, model, rows))
    if is_a(final, "BaseDecisionTree", "BaseForest"):
        hyperparameters += _trees(own)
    elif is_a(final, "KNeighborsRegressor"):
        hyperparameters += _neighbours(own)
    elif is_booster(recipe):
        hyperparameters += _boosting(own)
    elif is_a(final, "SVR", "NuSVR", "LinearSVR", "KernelRidge"):
        hyperparameters += _kernels(own)
    elif is_a(final, "MLPRegressor"):
        hyperparameters += _networks(own)
    elif is_linear(final):
        # Unless there is a degree already, mend the penalty before adding terms.
        first = len(hyperparameters) if has_step(recipe, "PolynomialFeatures") else 0
        hyperparameters[first:first] = _penalty(own)
    return [hyperparameter for hyperparameter in hyperparameters if len(hyperparameter.values) > 1]


def is_nonparametric(recipe: Any) -> bool:
    """Whether a known family can follow any pattern, given rows enough."""
    final = last_step(recipe)[1]
    if is_a(final, "SVR", "NuSVR", "KernelRidge"):
        return final.kernel in ("rbf", "laplacian")
    free = ("BaseDecisionTree", "BaseForest", "KNeighborsRegressor", "MLPRegressor")
    return is_a(final, *free, *_BOOSTERS)


def ignores_units(recipe: Any) -> bool:
    """Whether it is made of trees whose growth, but for ties, is the same in any units of y."""
    final = last_step(recipe)[1]
    parts = [part for part in (recipe, *parameters(recipe).values()) if hasattr(part, "fit")]
    return (
        is_a(final, "BaseDecisionTree", "BaseForest")
        and not (final.ccp_alpha or final.min_impurity_decrease)
        and all(type(p).__module__.removeprefix("sklearn.").startswith(_UNIT_FREE) for p in parts)
    )


def is_booster(recipe: Any) -> bool:
    return is_a(last_step(recipe)[1], *_BOOSTERS)


@dataclass(frozen=True)
class _LastStep:
    """The last step of the estimator, before and after fitting."""

    recipe: Any
    prefix: str
    final: Any
    fitted: Any
    # The fewest rows that any fold trains on, and the target's standard deviation.
    rows: int
    spread: float

    def __getitem__(self, name: str) -> Any:
        return value_of(self.final, name)

    def vary(self, name: str, others: Any, value: Any = None, **options: Any) -> Hyperparameter:
        """`value` is what the parameter amounts to, where it is left to a default."""
        if has_step(self.recipe, "TransformedTargetRegressor"):
            options["shortcut"] = None  # The last step's predictions are on another scale.
        own = self[name] if value is None else value
        return Hyperparameter.over(self.prefix + spelling(self.final, name), own, others, **options)

    def leaf_sizes(self) -> list[int]:
        return [size for size in _LEAF_SIZES if size <= self.rows // 4]


def _around(value: float, factor: float, below: int, above: int) -> list[float]:
    return [float(f"{value * factor**step:.2g}") for step in range(-below, above + 1) if step]


def _trees(own: _LastStep) -> Iterator[Hyperparameter]:
    # Pruning and best-first growth shape the top of a tree by what lies beneath.
    nested = not (own["max_leaf_nodes"] or own["ccp_alpha"] or own["monotonic_cst"] is not None)
    shortcut = shortcuts.BY_DEPTH if nested else None
    yield own.vary("max_depth", _DEPTHS, shortcut=shortcut, patience=(2, 2))
    if own["max_leaf_nodes"]:
        yield own.vary("max_leaf_nodes", [2**power for power in range(1, 11)], patience=(2, 2))
    for name, least in (("min_samples_leaf", 1), ("min_samples_split", 2)):
        # A float is a share of the rows.
        size = math.ceil(own[name] * own.rows) if isinstance(own[name], float) else own[name]
        sizes = [least * leaf for leaf in own.leaf_sizes() if least == 1 or size != least]
        # One tree's errors are too ragged to stop at the first idle step.
        patience = (1, 1) if is_a(own.final, "BaseForest") else (2, 2)
        yield own.vary(name, sizes, size, flexibility=falling, patience=patience)
    for name in ("ccp_alpha", "min_impurity_decrease"):
        if own[name]:
            yield own.vary(name, _around(own[name], 4, 5, 3), flexibility=falling, patience=(2, 2))


def _neighbours(own: _LastStep) -> Iterator[Hyperparameter]:
    counts = [count for count in _NEIGHBOURS if count <= own.rows // 2]
    shortcut = None if callable(own["weights"]) else shortcuts.BY_NEIGHBOURS
    yield own.vary("n_neighbors", counts, flexibility=falling, shortcut=shortcut, patience=(2, 2))


def _boosting(own: _LastStep) -> Iterator[Hyperparameter]:
    xgboost, lightgbm = is_a(own.final, "XGBModel"), is_a(own.final, "LGBMModel")
    catboost = is_a(own.final, "CatBoost")
    name = "max_iter" if is_a(own.final, "HistGradientBoostingRegressor") else "n_estimators"
    rounds = own[name] or (1000 if catboost else 100)
    counts = [math.ceil(rounds * 2.0**power) for power in range(-6, 12)]
    # Later rounds change the earlier ones, and CatBoost sets other parameters by their number.
    revises = catboost or {own["booster"], own["boosting_type"]} & {"dart", "gblinear"}
    shortcut = None if revises else shortcuts.BY_ROUND
    if not is_a(own.final, "XGBRFRegressor"):
        counts = [count for count in counts if count <= max(_MOST_ROUNDS, 4 * rounds)]
        yield own.vary(name, counts, rounds, shortcut=shortcut, costly=True)

    leaves = "num_leaves" if lightgbm else "max_leaves" if xgboost else "max_leaf_nodes"
    depth = 6 if own["max_depth"] is None and (xgboost or catboost) else own["max_depth"]
    if 0 < (most := own[leaves] or 0) < 2 ** _as_limit(depth):
        yield own.vary(leaves, [n for n in (2, 4, 8, 16, 31, 64, 128) if n != most - 1])
    has_depth = own["booster"] != "gblinear" and not is_a(own.final, "AdaBoostRegressor")
    if has_depth and not (most and _as_limit(depth) == math.inf):
        # Past a certain depth few trees grow, so a flat curve there proves nothing.
        patience = (1 if _as_limit(depth) <= 8 else 3, 1)
        depths = (1, 2, 3, 4, 6, 8)
        yield own.vary("max_depth", depths, depth, flexibility=_as_limit, patience=patience)
    # Their default of 20 rows a leaf leaves a small table hardly any splits.
    leaf = "min_child_samples" if lightgbm else "min_samples_leaf"
    if (own[leaf] or 0) > max(own.rows / 20, 2):
        yield own.vary(leaf, own.leaf_sizes()[1:], flexibility=falling)
    if own["learning_rate"] and not 0.02 <= own["learning_rate"] <= 0.3:
        yield own.vary("learning_rate", (0.03, 0.1, 0.3))


def _as_limit(depth: int | None) -> float:
    """The libraries spell no limit as None, 0 or -1."""
    return depth if depth and depth > 0 else math.inf


def _kernels(own: _LastStep) -> Iterator[Hyperparameter]:
    if own["C"]:
        # A large C is slow to fit, and the one that is needed grows with the target's units.
        others = _around(own["C"], 10, 4, 12)
        yield own.vary("C", [C for C in others if max(10 * own["C"], 100 * own.spread) >= C])
    yield from _penalty(own)
    if own["kernel"] in ("rbf", "laplacian"):
        gamma = getattr(own.fitted, "_gamma", own["gamma"]) or 1 / own.fitted.n_features_in_
        yield own.vary("gamma", _around(gamma, 4, 5, 4), float(gamma))
    if own["kernel"] in ("poly", "polynomial"):
        yield own.vary("degree", range(1, 6), patience=(2, 2))
    if own["epsilon"]:
        yield own.vary("epsilon", _around(own["epsilon"], 10, 4, 0), flexibility=falling)


def _networks(own: _LastStep) -> Iterator[Hyperparameter]:
    if own.fitted.n_iter_ >= own["max_iter"]:
        yield own.vary("max_iter", [own["max_iter"] * factor for factor in (4, 16)])
    yield own.vary("alpha", (1e-4, 0.01, 0.1, 1.0, 10.0), flexibility=falling)
    sizes = own["hidden_layer_sizes"]
    layers = tuple(sizes) if hasattr(sizes, "__iter__") else (sizes,)
    factors = (1 / 16, 1 / 4, *(f for f in (4, 16) if f * max(layers, default=0) <= 400))
    widths = [tuple(math.ceil(width * factor) for width in layers) for factor in factors]
    yield own.vary("hidden_layer_sizes", widths, layers, flexibility=sum)


def _penalty(own: _LastStep) -> Iterator[Hyperparameter]:
    alpha = own["alpha"]
    if isinstance(alpha, Real):
        # Far enough to reach the usual range from any start.
        start = float(alpha) or 1e-6
        decades = round(math.log10(start))
        others = _around(start, 10, max(4, decades + 3), max(4, 3 - decades))
        yield own.vary("alpha", others, flexibility=falling)

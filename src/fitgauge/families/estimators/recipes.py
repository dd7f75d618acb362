"""From the estimator that the user has to one that can be fitted again, from X and y alone."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fitgauge.arrays import Floats, evenly_spread
from fitgauge.data.raw_rows import predictions
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.shuffled import generator
from fitgauge.errors import counted
from fitgauge.families.estimators.inspection import (
    changed,
    fit_on,
    fitted,
    is_a,
    is_search,
    last_step,
    one_line,
    parameters,
    steps,
)
from fitgauge.families.estimators.libraries import spelling, value_of
from fitgauge.notes import Note
from fitgauge.validation.thresholds import OTHER_MODEL, OTHER_THAN_CHANCE
from fitgauge.validation.training import TrainingSet

_COMPARED_ROWS = 5000
_QUIET_CATBOOST = {"verbose": False, "silent": True, "logging_level": "Silent"}


def _unwrapped(model: Any) -> Any:
    """A fitted model, with what a search has chosen in the search's place."""
    if isinstance(model, Pipeline):
        name, final = model.steps[-1]
        inner = _unwrapped(final)
        return model if inner is final else Pipeline([*model.steps[:-1], (name, inner)])
    return _unwrapped(model.best_estimator_) if is_search(model) else model


def seed_of(settings: Settings) -> int:
    return int(generator(settings.random_state if settings.shuffle else 0).randint(1 << 31))


def recipe_of(estimator: Any, seed: int) -> Any:
    """An unfitted, quiet copy that gives the same fit every time."""
    # A frozen estimator is its own clone, and ignores new rows.
    estimator = estimator.estimator if is_a(estimator, "FrozenEstimator") else estimator
    given = parameters(estimator)
    changes: dict[str, Any] = {}
    for path, part in {"": estimator, **{f"{name}__": own for name, own in given.items()}}.items():
        if is_a(part, "LGBMModel"):
            changes[path + spelling(part, "verbose")] = -1
        elif is_a(part, "CatBoost"):
            name = next((name for name in _QUIET_CATBOOST if path + name in given), "verbose")
            changes |= {path + name: _QUIET_CATBOOST[name], f"{path}allow_writing_files": False}
        # Left to themselves the boosting libraries take a fixed seed, and the others a fresh one.
        elif given.get(f"{path}random_state", 0) is None and not is_a(part, "XGBModel"):
            changes[f"{path}random_state"] = seed
    prefix, final = last_step(estimator)
    changes |= {prefix + name: value for name, value in _as_stopped(final).items()}
    if is_a(estimator, "CatBoost"):  # It cannot be cloned with a list, such as its cat_features.
        fixed = {name: tuple(own) if isinstance(own, list) else own for name, own in given.items()}
        estimator = type(estimator)(**fixed)
    return changed(estimator, changes)


def settled_source(
    estimator: Any, is_fitted: bool, training: TrainingSet, seed: int
) -> tuple[Any, list[Note]]:
    """The estimator to copy, once any search or early stopping of its own has had its say."""
    notes = []
    if is_search(last_step(estimator)[1]):
        searched = estimator if is_fitted else fit_on(recipe_of(estimator, seed), training)
        chosen, estimator = last_step(searched)[1].best_params_, _unwrapped(searched)
        message = f"The search's best estimator was judged, which has {one_line(chosen)}."
        notes.append(Note("search", message))
    if _stops_early(recipe := recipe_of(estimator, seed)):
        estimator = _stopped_early(recipe, training)
        rounds = next(iter(_as_stopped(last_step(estimator)[1]).values()))
        message = f"Early stopping on a part of the training rows kept {counted(rounds, 'round')}"
        notes.append(Note("early_stopping", f"{message}, and the model was judged with those."))
    return estimator, notes


def is_reproduced(
    estimator: Any, copy: Any, training: TrainingSet, separate: SplitData | None, seed: int
) -> bool:
    """Whether a refit to all of X predicts as the fitted estimator does, but for chance."""
    dataset = training.data.dataset
    unseen = separate.dataset if separate else dataset
    rows = unseen.take(evenly_spread(len(unseen), _COMPARED_ROWS))

    def refit(seed: int) -> Floats:
        return predictions(fitted(recipe_of(estimator, seed), dataset), rows.X)

    own = predictions(estimator, rows.X)
    again = predictions(copy, rows.X) if separate else refit(seed)
    slight = OTHER_MODEL * np.mean((own - rows.target.values) ** 2) + training.rounding_mse
    excess = np.mean((own - again) ** 2) - slight
    if excess <= 0:
        return True
    return bool(excess <= OTHER_THAN_CHANCE * np.mean((again - refit(seed + 1)) ** 2))


def _stops_early(recipe: Any) -> bool:
    """Whether its fit needs rows to stop by."""
    final = last_step(recipe)[1]
    if is_a(final, "CatBoost"):
        return bool(value_of(final, "use_best_model"))
    if not is_a(final, "LGBMModel", "XGBModel"):
        return False
    callbacks = value_of(final, "callbacks") or ()
    has_patience = (value_of(final, "early_stopping_rounds") or 0) > 0
    return has_patience or any(is_a(callback, "EarlyStopping") for callback in callbacks)


def _stopped_early(recipe: Any, training: TrainingSet) -> Any:
    """Fitted with one fold of the training rows to stop by."""
    model, dataset = changed(recipe, {}), training.data.dataset
    own, held = map(dataset.take, training.data.split.fold_rows(5)[-1])
    *before, final = (step for _, step in steps(model))
    X, X_held = own.X, held.X
    for step in before:
        X, X_held = step.fit_transform(X, own.target.values), step.transform(X_held)
    options = {"verbose": False} if is_a(final, "XGBModel") else {}
    stop_by = [(X_held, held.target.values)]
    final.fit(X, own.target.values, sample_weight=own.weight_values, eval_set=stop_by, **options)
    return model


def _as_stopped(step: Any) -> dict[str, Any]:
    """For a fitted booster: the rounds that early stopping kept, in its place."""
    if is_a(step, "LGBMModel") and getattr(step, "best_iteration_", None):
        rounds, stopping = (spelling(step, n) for n in ("n_estimators", "early_stopping_rounds"))
        return {rounds: step.best_iteration_, stopping: 0}
    if is_a(step, "XGBModel") and hasattr(step, "best_iteration"):
        others = [own for own in step.callbacks or () if not is_a(own, "EarlyStopping")]
        rounds = step.best_iteration + 1
        return {"n_estimators": rounds, "early_stopping_rounds": None, "callbacks": others or None}
    if is_a(step, "CatBoost") and step.is_fitted() and step.get_all_params()["use_best_model"]:
        rounds, rate = (spelling(step, name) for name in ("iterations", "learning_rate"))
        return {rounds: step.tree_count_, rate: step.learning_rate_, "use_best_model": False}
    return {}

"""`compare`: is one estimator really better than another?"""

from collections.abc import Mapping
from typing import Any

from fitgauge.api.cautions import find_warnings
from fitgauge.arrays import evenly_spread
from fitgauge.data.raw_rows import predictions
from fitgauge.data.settings import Settings
from fitgauge.data.splits.splitter import split_note
from fitgauge.errors import FitgaugeError, counted, listed, quoted
from fitgauge.families.estimators.inputs import read_examples, training_examples
from fitgauge.families.estimators.inspection import (
    blaming,
    check_estimator,
    fit_on,
    is_search,
    last_step,
    quietly,
    weight_parameter,
)
from fitgauge.families.estimators.libraries import loss_of
from fitgauge.families.estimators.recipes import recipe_of, seed_of, settled_source
from fitgauge.families.estimators.validator import Validator, folds_of
from fitgauge.linalg.rows import HELD_OUT_ROWS
from fitgauge.notes import Note
from fitgauge.report.comparison import Comparison, Gain
from fitgauge.runtime.progress import Progress
from fitgauge.validation.losses import SQUARED

# No training error is reported, so next to no rows are predicted for it.
_PROBED_ROWS = 2


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    folds: int | None = None,
    shuffle: bool = True,
    random_state: Any = 0,
    groups: Any = None,
) -> Comparison:
    """Cross-validate copies of several regressors on the same folds, and say which are tied.

    `estimators` maps a name to each. docs/options.md describes every option.
    """
    is_named = isinstance(estimators, Mapping) and all(isinstance(n, str) for n in estimators)
    if not is_named or len(estimators) < 2:
        raise FitgaugeError(
            "Give two or more estimators by name, as in compare({'line': Ridge(), 'forest': "
            "RandomForestRegressor()}, X, y)."
        )
    for estimator in estimators.values():
        check_estimator(estimator)
    settings = Settings(test_size=0, folds=folds, shuffle=shuffle, random_state=random_state)
    training = training_examples(read_examples(X, y, sample_weight, groups), settings)
    dataset, parts, seed = training.data.dataset, folds_of(training), seed_of(settings)
    if not parts:
        raise FitgaugeError(f"{counted(len(dataset), 'row')} cannot be validated. Bring more.")

    sample = dataset.take(evenly_spread(len(dataset), HELD_OUT_ROWS))
    recipes, models, losses, trials = {}, {}, [], {}
    with quietly(), Progress("Fitting", len(estimators) * len(parts), "fits") as progress:
        for name, estimator in estimators.items():
            with blaming("fitted", f"The estimator {quoted(name)}"):
                # A search runs again in each fold, or it would choose by the rows that score it.
                if not is_search(last_step(estimator)[1]):
                    estimator = settled_source(estimator, False, training, seed)[0]
                recipe = recipe_of(estimator, seed)
                recipes[name], models[name] = recipe, fit_on(recipe, training)
                errors = predictions(models[name], sample.X) - sample.target.values
            losses.append(loss_of(models[name], errors))
        # Each fit finds its own turning point for Huber's loss, and the first one's will do.
        is_shared = all(own == losses[0] or own.kind == losses[0].kind == "huber" for own in losses)
        shared = losses[0] if is_shared else SQUARED
        validator = Validator(training, parts, progress, shared, probed_rows=_PROBED_ROWS)
        for name, recipe in recipes.items():
            with blaming("fitted to every fold", f"The estimator {quoted(name)}"):
                (trials[name],) = validator.validate(recipe)
        best, *others = ranked = sorted(trials, key=lambda name: trials[name].error)
        warnings, _ = find_warnings(training, trials[best].candidate, models[best], None)

    def gain(name: str, over: str) -> Gain:
        found = validator.compare(trials[over], trials[name])
        return Gain(found.gain, found.interval)

    gains = {name: {over: gain(name, over) for over in ranked if over != name} for name in ranked}
    notes = [*warnings, split_note(training.data, settings), *training.data.split.notes]
    if not is_shared:
        names = listed(list(dict.fromkeys(loss.name for loss in losses)))
        notes.append(Note("loss", f"They were trained for {names}, and are compared on MSE."))
    if unweighted := [n for n in ranked if dataset.weights and not weight_parameter(recipes[n])]:
        message = f"Only the scores are weighted for {listed(unweighted)}."
        notes.append(Note("unweighted_fit", message))
    return Comparison(
        best=best,
        tied=(best, *(name for name in others if gains[best][name].interval[0] <= 0)),
        scores={name: training.scores(*trials[name].candidate.held_out) for name in ranked},
        errors={name: trials[name].error for name in ranked},
        gains=gains,
        loss=validator.loss.name,
        model=models[best],
        notes=tuple(notes),
    )

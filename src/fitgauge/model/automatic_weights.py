"""Choosing with weights where the noise grows with the signal, while scores stay unweighted."""

from dataclasses import replace

from fitgauge.data.weights import Weighting
from fitgauge.errors import option
from fitgauge.families.registry import choose_model
from fitgauge.notes import Note
from fitgauge.validation.candidate import Candidate, SearchResult
from fitgauge.validation.dates import forecast_date
from fitgauge.validation.noise import growing_noise, multiplicative_noise, weighted_for
from fitgauge.validation.training import TrainingSet


def choose_for_noise(training: TrainingSet) -> SearchResult:
    """The user's own weights are obeyed, and a textbook fit only hears which would suit."""
    if training.weighting or not training.has_few_features:
        return choose_model(training)
    if training.settings.textbook:
        search = choose_model(training)
        noise = growing_noise(search.own, training) if training.settings.judged else None
        return replace(search, notes=(*search.notes, _advice(noise.rule))) if noise else search
    if forecast_date(training.data):  # Its errors grow with the horizon, and it has its logarithm.
        return choose_model(training)
    if (noise := multiplicative_noise(training)) is None:
        search = choose_model(training, watches_noise=True)
        if (noise := search.noise) is None:
            return search
    search = choose_model(weighted_for(training, noise))
    if (noise := growing_noise(search.own, training)) is None:
        return choose_model(training)  # What seemed to be noise was a model's wrong shape.
    return _scored_unweighted(search, noise.rule, training)


def _scored_unweighted(search: SearchResult, rule: Weighting, plain: TrainingSet) -> SearchResult:
    def rescored(candidate: Candidate) -> Candidate:
        return replace(candidate, weighting=rule, validation=plain.scores(*candidate.held_out))

    message = (
        f"The noise grows with the signal, so the model was chosen and fitted with the weights "
        f"{_spelled(rule)}. Its scores are unweighted. To do without, use {option('weights', '1')}."
    )
    return replace(
        search,
        own=rescored(search.own),
        relative=search.relative and rescored(search.relative),
        curve=lambda remedy: (curve := search.curve(remedy)) and replace(curve, weighted=True),
        learning_curve=lambda: None,
        notes=(*search.notes, Note("weights", message)),
    )


def _advice(rule: Weighting) -> Note:
    return Note(
        "growing_noise",
        "The noise grows with the signal, so this unweighted fit neglects the small values, and "
        f"its standard errors mislead. {option('weights', _spelled(rule))} would suit.",
    )


def _spelled(rule: Weighting) -> str:
    return "1/y^2" if rule.power == -2 else "1/y"

"""What every family hands to the comparison."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.data.splits.split import Fold
from fitgauge.data.weights import Weighting
from fitgauge.metrics import Scores
from fitgauge.notes import Note
from fitgauge.predictor.fields import Field
from fitgauge.predictor.interface import FileContext, Predictor
from fitgauge.validation import thresholds
from fitgauge.validation.complexity import ComplexityCurve
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.losses import SQUARED, Loss
from fitgauge.validation.training import TrainingSet


class HeldOut(NamedTuple):
    """Predictions for some of a dataset's rows, each made by a fit that did not see it."""

    rows: Integers
    predicted: Floats

    @classmethod
    def where_known(cls, rows: Integers, predicted: Floats) -> "HeldOut":
        known = ~np.isnan(predicted)
        return cls(rows, predicted) if known.all() else cls(rows[known], predicted[known])

    @classmethod
    def by_fold(cls, folds: Sequence[Fold], predicted: Sequence[Floats]) -> "HeldOut":
        return cls(np.concatenate([held for _, held in folds]), np.concatenate(predicted))

    def take(self, places: Integers | slice) -> "HeldOut":
        return HeldOut(self.rows[places], self.predicted[places])

    def shared_with(self, other: "HeldOut") -> tuple[Integers, Floats, Floats]:
        """The rows that both have, and each one's predictions for them."""
        if np.array_equal(self.rows, other.rows):
            return self.rows, self.predicted, other.predicted
        rows, own, others = np.intersect1d(self.rows, other.rows, True, return_indices=True)
        return rows, self.predicted[own], other.predicted[others]


class Noise(NamedTuple):
    """A rule in y that suits the noise, and predictions to apply it to, as `Predictor` gives."""

    rule: Weighting
    predict: Callable[[Floats, Floats], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """A recipe for a model, and how it fared on the folds."""

    # As it reads inside a sentence: "degree 2", "max_depth=4", "a boosted-tree model".
    name: str
    # Beside another family's, if the name is not enough: "a polynomial of degree 2".
    long_name: str = ""
    # Fits the recipe to these rows or to others. Our own families give a `Predictor`.
    fit: Callable[[TrainingSet], Any]
    # Among relatives, the smaller is the simpler.
    size: float
    train_mse: float
    # None if the rows are too few to validate it.
    validation: Scores | None
    # Called at most once, and only if there is a validation.
    predict_held_out: Callable[[], HeldOut]
    # What it was trained for, and what its rivals must beat it on.
    loss: Loss = SQUARED

    # As a remedy: what to do, and for a relative what to set to what.
    advice: str = ""
    code: str | None = None
    parameter: str | None = None
    value: Any = None
    # What it is made of, in a few sentences.
    details: str = ""

    # The gain that a longer model needs to displace it.
    margin: float = thresholds.LEAST_GAIN
    # Whether it is the safer forecast, which displaces the leader unless it is materially worse.
    is_safer: bool = False
    # Whether its errors are so evidently noise that no smoother model needs a try.
    leaves_only_noise: bool = False
    # Whether it bends so closely to its rows that neighbours' errors cannot show what it missed.
    hides_structure: bool = False
    # Whether its family can follow any pattern, given rows enough, as trees and neighbours can.
    nonparametric: bool = False
    # Whether it is a weighted sum of fixed terms, which pays on new rows for the noise it fits.
    linear: bool = False
    # Whether it is an equation to read, whose `size` counts its parameters.
    is_short: bool = False
    # A rule in y that fitgauge chose for it. Its fits follow that, and its scores do not.
    weighting: Weighting | None = None

    @property
    def full_name(self) -> str:
        return self.long_name or self.name

    @property
    def mse(self) -> float:
        return self.validation.mse if self.validation else math.inf

    @cached_property
    def held_out(self) -> HeldOut:
        return self.predict_held_out()


def unvalidated(name: str, fit: Callable[[TrainingSet], Any]) -> Candidate:
    nothing = HeldOut(np.arange(0), np.empty(0))
    return Candidate(
        name=name,
        fit=fit,
        size=0,
        train_mse=math.nan,
        validation=None,
        predict_held_out=lambda: nothing,
    )


def predicting(held_out: HeldOut, name: str, loss: Loss, training: TrainingSet) -> Candidate:
    """A candidate that is known only by its predictions, and cannot be fitted."""
    return replace(
        unvalidated(name, lambda _: None),
        validation=training.scores(*held_out),
        predict_held_out=lambda: held_out,
        loss=loss,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchResult:
    """What one family found."""

    # The model that the user asked for, or else the family's best within the user's limits.
    own: Candidate
    # The best of the others in the family, if any may be better.
    relative: Candidate | None = None
    # Once that has won: the best setting that can be reached from it, if there is more to try.
    tuned: Callable[[], Candidate] | None = None
    # The short equations that were validated, if there were several: `own`, and then the others.
    finalists: tuple[Candidate, ...] = ()
    # Set where the choice was broken off, to be made with weights.
    noise: Noise | None = None
    # What `own` was compared with, to end "does about as well as ...". None if nothing could be.
    compared_with: str | None = None
    # Why no verdict can be given unless a rival wins, and the way out.
    obstacle: str | None = None
    # A more flexible relative that was out of reach: "a higher degree".
    untried: str | None = None
    # Whether another has materially less error, but was passed over as that may be chance.
    is_outscored: bool = False
    # The error against complexity, given the relative that is the remedy, if any is.
    curve: Callable[[Candidate | None], ComplexityCurve | None] = lambda _: None
    learning_curve: Callable[[], LearningCurve | None] = lambda: None
    notes: tuple[Note, ...] = ()
    # For the winner of a quick contest: the same search in full, and on all these rows.
    complete: Callable[[TrainingSet], "SearchResult"] | None = None


@dataclass(frozen=True, kw_only=True)
class Family:
    """A kind of model that fitgauge can choose, save and export."""

    # As `family=` takes it, and the model file has it.
    name: str
    # Given the best of the shorter families, if any. None if it has nothing to offer.
    validate: Callable[[TrainingSet, Candidate | None], SearchResult | None]
    read: Callable[[Field, FileContext], Predictor]
    # Whether `max_degree` and `max_terms` can limit it.
    has_terms: bool
    # Whether its models are equations to read. Such families come first.
    is_short: bool = False
    # Names that `family=` takes for one of its models.
    members: tuple[str, ...] = ()
    # What it asks of a table, in a sentence or two.
    needs: str = ""

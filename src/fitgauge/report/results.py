"""What a report holds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitgauge.formatting import show_error, show_r2
from fitgauge.metrics import Scores
from fitgauge.model.importance import importance
from fitgauge.model.inference import LackOfFit
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.report.sample import ForecastSample, RowSample
from fitgauge.validation.complexity import ComplexityCurve
from fitgauge.validation.last_season import LastSeason
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.outliers.finding import Outlier
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.kinds import Verdict

_NOT_RESULTS = (
    "train_sample",
    "test_sample",
    "outlier_sample",
    "forecast_sample",
    "command",
    "sources",
    "fit_contrasts",
    "weigh_columns",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Remedy:
    """The model to use instead, already fitted."""

    description: str
    # What to set, and to what. Both are None for a model of another family.
    parameter: str | None = None
    value: Any = None
    # For an estimator: the line that makes the change to an unfitted `model`.
    code: str | None = None
    model: Any
    validation: Scores | None
    test: Scores | None

    def compared(self, evidence: Evidence) -> "Remedy":
        """With the scores before and after added to the description."""
        before = evidence.test if self.test else evidence.validation
        after = self.test or self.validation
        # The verdict has given the figures of another loss.
        if not (before and after) or evidence.loss != SQUARED:
            return self
        old, new = (show_error(scores.mse, evidence.rounding_mse) for scores in (before, after))
        change = (
            f"{'Test' if self.test else 'Validation'} MSE goes from {old} to {new}, and R² from "
            f"{show_r2(before.r2)} to {show_r2(after.r2)}."
        )
        if self.test and after.mse > before.mse:
            more = evidence.train.rows > after.rows
            change += f" The test rows disagree with the folds{', which have more rows' * more}."
        return replace(self, description=f"{self.description} {change}")


@dataclass(frozen=True)
class Finalist:
    """A short equation that was validated."""

    name: str
    parameters: int
    validation_mse: float
    # Whether that error has weights that fitgauge chose, which the report's scores do not.
    weighted: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results:
    """A verdict and its evidence. `Report` adds the ways to show them."""

    verdict: Verdict
    # The name of what is predicted.
    target: str = "y"
    train: Scores
    validation: Scores | None = None
    test: Scores | None
    # The same without the test rows that are wild, if any are.
    test_without_outliers: Scores | None = None
    # For a shuffled time series: the same recipe trained on earlier rows, scored on later ones.
    forward: Scores | None = None
    # For a forecast: how it fares against the repeated last season, in "validation" and "test".
    last_season: dict[str, LastSeason] | None = None
    # Whether `test` is nested cross-validation over all the rows, as none were kept back.
    nested: bool = False
    # The model to use: from `fit` a `Model` that has seen every row, from `diagnose` the estimator.
    model: Any = None
    # Its twin that saw only the training rows, which the scores describe.
    tested: Any = None
    # Whether fitgauge chose the model, as opposed to judging one it was given.
    chosen: bool = False
    curve: ComplexityCurve | None = None
    learning_curve: LearningCurve | None = None
    # The chosen equation and then its runners-up, where it had any.
    finalists: tuple[Finalist, ...] = ()
    lack_of_fit: LackOfFit | None = None
    remedy: Remedy | None = None
    # From `check`: the baseline's test scores, and whether `baseline` and `min_r2` were met.
    baseline: Scores | None = None
    passed: bool | None = None
    notes: tuple[Note, ...]
    # The rows that no plausible noise explains.
    outliers: tuple[Outlier, ...] = ()
    outlier_sample: RowSample | None = None
    forecast_sample: ForecastSample | None = None
    train_sample: RowSample | None = None
    test_sample: RowSample | None = None
    # The shell command, or the Python call, that gives this report again.
    command: str | None = None
    # The files that were read, which the page must not replace.
    sources: tuple[str, ...] = ()
    fit_contrasts: Callable[[], tuple[Model | None, ...]] = tuple
    # Gives the importance of someone else's estimator.
    weigh_columns: Callable[[], dict[str, float]] = dict

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each column's share in what moves the predictions, by Shapley values; strongest first."""
        if isinstance(self.model, Model) and self.train_sample:
            return importance(self.model, self.train_sample.features)
        return self.weigh_columns()

    @cached_property
    def contrasts(self) -> tuple[Model | None, ...]:
        """For one feature, a too-simple and a too-complex model, where there is room for each."""
        return self.fit_contrasts()

    def to_dict(self) -> dict[str, Any]:
        """Keyed by the attribute names, and ready for strict JSON: what is undefined is None.

        The samples are left out, so of the user's rows it holds only the wild ones' values.
        """
        names = [field.name for field in fields(self) if field.name not in _NOT_RESULTS]
        return {name: plain(getattr(self, name)) for name in (*names, "importance")}


def plain(value: Any) -> Any:
    if isinstance(value, Model | ComplexityCurve):
        value = value.to_dict()
    elif hasattr(value, "predict"):
        value = {"estimator": " ".join(repr(value).split())}
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else repr(value)

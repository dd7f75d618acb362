"""Varying each hyperparameter outward from the estimator's own value, until that is futile."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inspection import fit_on, reason
from fitgauge.families.estimators.validator import OutOfTimeError, Validator
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.complexity import ComplexityCurve, Mark
from fitgauge.validation.thresholds import MATERIAL_GAIN, SLIGHT_GAIN


@dataclass(frozen=True, eq=False)
class Trials:
    """A hyperparameter and the outcome at each position tried, or None where the fit failed."""

    hyperparameter: Hyperparameter
    outcomes: dict[int, Candidate | None] = field(default_factory=dict)
    # The positions given up after a fold or two, as they had no material gain in reach.
    abandoned: set[int] = field(default_factory=set)

    @property
    def count(self) -> int:
        return len(self.relatives) + len(self.abandoned)

    @property
    def relatives(self) -> dict[int, Candidate]:
        return {
            i: found for i, found in self.outcomes.items() if found and i != self.hyperparameter.own
        }

    @property
    def best(self) -> int:
        return min(self.relatives, key=lambda position: self.relatives[position].mse)

    def candidate(self, position: int, own: Candidate) -> Candidate:
        """The relative at a position, named, and with a size that tells if it is the simpler."""
        hyperparameter, found = self.hyperparameter, self.relatives[position]
        size = (
            position - hyperparameter.own
            if hyperparameter.ordered
            else own.train_mse - found.train_mse
        )
        found = replace(found, name=hyperparameter.label(position), size=size)
        return hyperparameter.as_remedy(found, hyperparameter.values[position])

    def curve(self, remedy: int | None, rounding_mse: float) -> ComplexityCurve:
        tried = sorted(self.outcomes)
        if (
            not self.hyperparameter.ordered
        ):  # The value that fits its training rows worst is the simplest.
            tried.sort(key=lambda i: -found.train_mse if (found := self.outcomes[i]) else math.inf)
        marks: dict[int, Mark] = {tried.index(self.hyperparameter.own): "yours"}
        if remedy is not None:
            marks[tried.index(remedy)] = "remedy"
        outcomes = [self.outcomes[position] for position in tried]
        return ComplexityCurve(
            parameter=self.hyperparameter.name,
            values=tuple(self.hyperparameter.values[position] for position in tried),
            train_mse=tuple(o.train_mse if o else math.nan for o in outcomes),
            validation_mse=tuple(o.mse if o else math.nan for o in outcomes),
            marks=marks,
            rounding_mse=rounding_mse,
        )


class UnfittableError(Exception):
    """The estimator itself fails on a fold."""


class Walk:
    """Runs on construction."""

    def __init__(
        self, recipe: Any, hyperparameters: Sequence[Hyperparameter], validator: Validator
    ) -> None:
        self._validator = validator
        self._variance = validator.training.data.stats.validated.spread**2
        self.trials: list[Trials] = []
        # The hyperparameters that the time budget cut short or never reached.
        self.unfinished: list[Hyperparameter] = []
        validator.expect(hyperparameters)
        first = self._first_outcomes(recipe, hyperparameters)
        self.own = replace(
            first[hyperparameters[0].own if hyperparameters else 0], fit=partial(fit_on, recipe)
        )
        for number, hyperparameter in enumerate(hyperparameters):
            trials = Trials(
                hyperparameter, {hyperparameter.own: self.own} if number else dict(first)
            )
            validator.expect(hyperparameters[number:])
            try:
                self._vary(trials)
            except OutOfTimeError:
                self.unfinished = list(hyperparameters[number:])
            if len(trials.outcomes) > 1 or trials.abandoned:
                self.trials.append(trials)
            rival = self.best and validator.compare(self.own, self.best)
            if self.unfinished or (rival and rival.gain - 2 * rival.gain_error > MATERIAL_GAIN):
                break

    @property
    def leader(self) -> Trials | None:
        """The hyperparameter with the best relative."""
        scored = [trials for trials in self.trials if trials.relatives]
        return min(scored, key=lambda trials: trials.relatives[trials.best].mse, default=None)

    @property
    def best(self) -> Candidate | None:
        return self.leader.candidate(self.leader.best, self.own) if self.leader else None

    def _first_outcomes(
        self, recipe: Any, hyperparameters: Sequence[Hyperparameter]
    ) -> dict[int, Candidate]:
        """The estimator's own outcome, with any that come from the same fits."""
        hyperparameter = hyperparameters[0] if hyperparameters else None
        if hyperparameter and (
            found := self._together(
                hyperparameter,
                range(
                    hyperparameter.own + 1 if hyperparameter.costly else len(hyperparameter.values)
                ),
            )
        ):
            return found
        try:
            return {hyperparameter.own if hyperparameter else 0: self._validator.validate(recipe)}
        except OutOfTimeError:
            raise
        except Exception as error:
            raise UnfittableError(reason(error)) from error

    def _together(self, hyperparameter: Hyperparameter, positions: range) -> dict[int, Candidate]:
        """Empty if the hyperparameter has no shortcut, or if this estimator does not allow it."""
        if hyperparameter.shortcut is None:
            return {}
        values = [hyperparameter.values[i] for i in positions]
        try:
            outcomes = self._validator.validate_together(
                hyperparameter, hyperparameter.shortcut, values
            )
        except OutOfTimeError:
            raise
        except Exception:
            return {}
        return dict(zip(positions, outcomes, strict=True))

    def _vary(self, trials: Trials) -> None:
        hyperparameter, outcomes = trials.hyperparameter, trials.outcomes
        simpler, flexible = (
            range(hyperparameter.own)[::-1],
            range(hyperparameter.own + 1, len(hyperparameter.values)),
        )
        if hyperparameter.shortcut and hyperparameter.costly and len(outcomes) > 1:
            if not (flexible and self._still_gaining(outcomes[hyperparameter.own - 1])):
                return
            outcomes.update(self._together(hyperparameter, flexible))
        # The likelier side goes first, in case the time runs out.
        overfits = self.own.mse > 1.5 * self.own.train_mse
        for side in (simpler, flexible) if overfits else (flexible, simpler):
            self._walk(trials, [position for position in side if position not in outcomes])

    def _still_gaining(self, before: Candidate | None) -> bool:
        """Whether the last doubling gained on unseen rows, and not only on the training rows."""
        if before is None or self._is_barely_started(self.own):
            return True
        drop = before.mse - self.own.mse
        return drop >= max(SLIGHT_GAIN * before.mse, 0.2 * (before.train_mse - self.own.train_mse))

    def _is_barely_started(self, outcome: Candidate, share: float = 0.7) -> bool:
        """While a model is little better than the mean, a flat curve proves nothing."""
        return outcome.train_mse > share * self._variance

    def _walk(self, trials: Trials, positions: Iterable[int]) -> None:
        hyperparameter, idle = trials.hyperparameter, 0
        lowest = min(outcome.mse for outcome in trials.outcomes.values() if outcome)
        for position in positions:
            outcome = self._try(trials, position)
            if hyperparameter.patience is None or (
                hyperparameter.all_simpler and position < hyperparameter.own
            ):
                continue
            promising = False
            if outcome:
                mse = self.own.mse * (1 - self._validator.compare(self.own, outcome).gain)
                if position > hyperparameter.own:
                    promising = mse < 0.99 * lowest or self._is_barely_started(outcome, 0.98)
                elif outcome.train_mse > (1 - SLIGHT_GAIN) * lowest:
                    return  # Simpler ones fit worse still, and none predicts better than it fits.
                else:
                    promising = mse < 1.05 * lowest or lowest > self._variance
                lowest = min(lowest, mse)
            idle = 0 if promising else idle + 1
            if idle >= hyperparameter.patience:
                return

    def _try(self, trials: Trials, position: int) -> Candidate | None:
        """The first hyperparameter is drawn, so it gets every fold. Others need only a winner."""
        hyperparameter, validator = trials.hyperparameter, self._validator
        try:
            recipe = hyperparameter.build(hyperparameter.values[position])
            outcome = (
                validator.race(recipe, self.own) if self.trials else validator.validate(recipe)
            )
        except OutOfTimeError:
            raise
        except Exception as error:  # Any library may raise anything, and the others can still tell.
            validator.failures[hyperparameter.label(position)] = reason(error)
            trials.outcomes[position] = None
            return None
        if len(outcome.held_out.rows) < len(self.own.held_out.rows):
            trials.abandoned.add(position)
        else:
            trials.outcomes[position] = outcome
        return outcome

"""Turning each dial outward from the estimator's own value, and stopping where that is futile."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fitgauge.families.estimators.hyperparameter import Hyperparameter
from fitgauge.families.estimators.inspection import reason
from fitgauge.families.estimators.validator import Outcome, OutOfTimeError, Validator
from fitgauge.report.complexity import ComplexityCurve, Mark
from fitgauge.validation.curve import MATERIAL_GAIN
from fitgauge.verdict.evidence import Rival
from fitgauge.verdict.rules import SLIGHT_GAIN


@dataclass(frozen=True, eq=False)
class Turned:
    """A dial and the outcome at each position tried, or None where the fit failed."""

    dial: Hyperparameter
    outcomes: dict[int, Outcome | None] = field(default_factory=dict)
    # The positions given up after a fold or two, as they had no material gain in reach.
    abandoned: set[int] = field(default_factory=set)

    @property
    def count(self) -> int:
        return len(self.relatives) + len(self.abandoned)

    @property
    def relatives(self) -> dict[int, Outcome]:
        return {i: found for i, found in self.outcomes.items() if found and i != self.dial.own}

    @property
    def best(self) -> int:
        return min(self.relatives, key=lambda position: self.relatives[position].mse)

    def curve(self, remedy: int | None, rounding_mse: float) -> ComplexityCurve:
        tried = sorted(self.outcomes)
        marks: dict[int, Mark] = {tried.index(self.dial.own): "yours"}
        if remedy is not None:
            marks[tried.index(remedy)] = "remedy"
        outcomes = [self.outcomes[position] for position in tried]
        return ComplexityCurve(
            parameter=self.dial.name,
            values=tuple(self.dial.values[position] for position in tried),
            train_mse=tuple(o.train_mse if o else math.nan for o in outcomes),
            validation_mse=tuple(o.mse if o else math.nan for o in outcomes),
            marks=marks,
            rounding_mse=rounding_mse,
        )

    def by_training_error(self) -> "Turned":
        """Simplest first, taking the value that fits its training rows worst to be the simplest."""
        errors = {i: o.train_mse if o else -math.inf for i, o in self.outcomes.items()}
        order = sorted(errors, key=lambda position: (-errors[position], position))
        values = tuple(self.dial.values[position] for position in order)
        dial = replace(self.dial, values=values, own=order.index(self.dial.own))
        return Turned(dial, {new: self.outcomes[old] for new, old in enumerate(order)})


class UnfittableError(Exception):
    """The estimator itself fails on a fold."""


class Search:
    """Runs on construction."""

    def __init__(
        self,
        recipe: Any,
        dials: Sequence[Hyperparameter],
        validator: Validator,
        rounding_mse: float,
    ) -> None:
        self._validator, self._rounding_mse = validator, rounding_mse
        self._variance = float(validator.problem.examples.y[validator.rows].var())
        self.turned: list[Turned] = []
        # The dials that the time budget cut short or never reached.
        self.unfinished: list[Hyperparameter] = []
        validator.expect(dials)
        first = self._first_outcomes(recipe, dials)
        self.own = first[dials[0].own if dials else 0]
        for number, dial in enumerate(dials):
            turned = Turned(dial, {dial.own: self.own} if number else dict(first))
            validator.expect(dials[number:])
            try:
                self._turn(turned)
            except OutOfTimeError:
                self.unfinished = list(dials[number:])
            if len(turned.outcomes) > 1 or turned.abandoned:
                self.turned.append(turned if dial.ordered else turned.by_training_error())
            rival = self.rival
            if self.unfinished or (rival and rival.gain - 2 * rival.gain_error > MATERIAL_GAIN):
                break

    @property
    def leader(self) -> Turned | None:
        """The dial with the best relative."""
        scored = [turned for turned in self.turned if turned.relatives]
        return min(scored, key=lambda turned: turned.relatives[turned.best].mse, default=None)

    @property
    def rival(self) -> Rival | None:
        if not (leader := self.leader):
            return None
        best = leader.relatives[leader.best]
        exact = self.own.mse <= self._rounding_mse
        gain, gain_error = (0.0, 0.0) if exact else self._validator.gain(self.own, best)
        return Rival(
            name=leader.dial.label(leader.best),
            simpler=leader.best < leader.dial.own,
            own_mse=self.own.mse,
            mse=best.mse,
            gain=gain,
            gain_error=gain_error,
            absorbed=(best.train_mse - self.own.train_mse) / max(best.mse, self._rounding_mse),
            # On a handful of rows, only a far closer fit shows that the flexibility is needed.
            beyond_noise=best.train_mse < 0.1 * self.own.train_mse,
        )

    def _first_outcomes(self, recipe: Any, dials: Sequence[Hyperparameter]) -> dict[int, Outcome]:
        """The estimator's own outcome, with any that come from the same fits."""
        dial = dials[0] if dials else None
        if dial and (
            found := self._together(dial, range(dial.own + 1 if dial.costly else len(dial.values)))
        ):
            return found
        try:
            return {dial.own if dial else 0: self._validator.validate(recipe)}
        except OutOfTimeError:
            raise
        except Exception as error:
            raise UnfittableError(reason(error)) from error

    def _together(self, dial: Hyperparameter, positions: range) -> dict[int, Outcome]:
        """Empty if the dial has no shortcut, or if this estimator does not allow it."""
        if dial.shortcut is None:
            return {}
        values = [dial.values[i] for i in positions]
        try:
            outcomes = self._validator.validate_together(dial, dial.shortcut, values)
        except OutOfTimeError:
            raise
        except Exception:
            return {}
        return dict(zip(positions, outcomes, strict=True))

    def _turn(self, turned: Turned) -> None:
        dial, outcomes = turned.dial, turned.outcomes
        simpler, flexible = range(dial.own)[::-1], range(dial.own + 1, len(dial.values))
        if dial.shortcut and dial.costly and len(outcomes) > 1:
            if not (flexible and self._still_gaining(outcomes[dial.own - 1])):
                return
            outcomes.update(self._together(dial, flexible))
        # The likelier side goes first, in case the time runs out.
        overfits = self.own.mse > 1.5 * self.own.train_mse
        for side in (simpler, flexible) if overfits else (flexible, simpler):
            self._walk(turned, [position for position in side if position not in outcomes])

    def _still_gaining(self, before: Outcome | None) -> bool:
        """Whether the last doubling gained on unseen rows, and not only on the training rows."""
        if before is None or self._is_barely_started(self.own):
            return True
        drop = before.mse - self.own.mse
        return drop >= max(SLIGHT_GAIN * before.mse, 0.2 * (before.train_mse - self.own.train_mse))

    def _is_barely_started(self, outcome: Outcome, share: float = 0.7) -> bool:
        """While a model is little better than the mean, a flat curve proves nothing."""
        return outcome.train_mse > share * self._variance

    def _walk(self, turned: Turned, positions: Iterable[int]) -> None:
        dial, idle = turned.dial, 0
        lowest = min(outcome.mse for outcome in turned.outcomes.values() if outcome)
        for position in positions:
            outcome = self._try(turned, position)
            if dial.patience is None or (dial.all_simpler and position < dial.own):
                continue
            promising = False
            if outcome:
                mse = self.own.mse * (1 - self._validator.gain(self.own, outcome)[0])
                if position > dial.own:
                    promising = mse < 0.99 * lowest or self._is_barely_started(outcome, 0.98)
                elif outcome.train_mse > (1 - SLIGHT_GAIN) * lowest:
                    return  # Simpler ones fit worse still, and none predicts better than it fits.
                else:
                    promising = mse < 1.05 * lowest or lowest > self._variance
                lowest = min(lowest, mse)
            idle = 0 if promising else idle + 1
            if idle >= dial.patience:
                return

    def _try(self, turned: Turned, position: int) -> Outcome | None:
        """The first dial is drawn, so it gets every fold. The others need only show a winner."""
        dial, validator = turned.dial, self._validator
        try:
            recipe = dial.build(dial.values[position])
            outcome = (
                validator.race(recipe, self.own) if self.turned else validator.validate(recipe)
            )
        except OutOfTimeError:
            raise
        except Exception as error:  # Any library may raise anything, and the others can still tell.
            validator.failures[dial.label(position)] = reason(error)
            turned.outcomes[position] = None
            return None
        if len(outcome.errors) < len(self.own.errors):
            turned.abandoned.add(position)
        else:
            turned.outcomes[position] = outcome
        return outcome

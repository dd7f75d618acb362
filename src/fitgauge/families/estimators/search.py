"""Varying an estimator's hyperparameters: each alone for the verdict, then all for the remedy."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from fitgauge.families.estimators.hyperparameter import (
    Changes,
    Hyperparameter,
    applied,
    as_remedy,
    label,
    rising,
)
from fitgauge.families.estimators.inspection import fit_on, reason
from fitgauge.families.estimators.validator import OutOfTimeError, Trial, Validator
from fitgauge.validation.candidate import Candidate
from fitgauge.validation.complexity import ComplexityCurve, Mark
from fitgauge.validation.thresholds import LEAST_GAIN, MATERIAL_GAIN, SLIGHT_GAIN

# A position among the values of each hyperparameter. An axis is a hyperparameter's number.
Setting: TypeAlias = tuple[int, ...]


class Search:
    """Validates the estimator itself on construction, and raises whatever that raises."""

    def __init__(
        self, recipe: Any, hyperparameters: Sequence[Hyperparameter], validator: Validator
    ) -> None:
        self._recipe, self._validator = recipe, validator
        self.hyperparameters = list(hyperparameters)
        self.start: Setting = tuple(hyperparameter.own for hyperparameter in hyperparameters)
        self._trials: dict[Setting, Trial] = {}
        # What each relative that could not be fitted said.
        self.failures: dict[Setting, str] = {}
        self.was_cut_short = False
        self._validate(self.start, None, reach=False)
        self._own = self._trials[self.start]
        self.own = replace(self._own.candidate, fit=partial(fit_on, recipe))

    def explore(self) -> None:
        """Each hyperparameter alone, until one has clearly won."""
        for axis in range(len(self.start)):
            # The first is drawn, so it gets every fold. Of the others only a winner is needed.
            self._walk(self.start, axis, is_raced=axis > 0)
            rival = self._validator.compare(self._own, self._trials[self._best(self._alone)])
            if rival.gain - 2 * rival.gain_error > MATERIAL_GAIN:
                return

    def best_relative(self) -> Candidate | None:
        if (setting := self._leader) is None:
            return None
        axis, found = self._axes(setting)[0], self._trials[setting]
        size: float = setting[axis] - self.start[axis]
        if self.hyperparameters[axis].flexibility is None:
            size = self._own.train_error - found.train_error
        relative = replace(found.candidate, name=label(self.changes(setting)), size=size)
        return as_remedy(relative, self._recipe, self.changes(setting))

    def tuned(self) -> Candidate:
        """From the best relative on, one hyperparameter after another, until none gains."""
        best = self._leader
        assert best
        self._validator = replace(self._validator, is_hasty=True)
        main, count = self._axes(best)[0], len(self.start)
        # Boosting is slow, and gains little from a second time round.
        most = count if self.hyperparameters[0].costly else math.inf
        walked, idle = 0, 0
        while idle < count - 1 and walked < most:
            walked, idle = walked + 1, idle + 1
            self._walk(best, (main + walked) % count, is_raced=True)
            found = self._best([setting for setting in self._trials if main in self._axes(setting)])
            rival = self._validator.compare(self._trials[best], self._trials[found])
            if rival.gain > max(LEAST_GAIN, min(rival.gain_error, SLIGHT_GAIN)):
                best, idle = found, 0
        candidate, place = self._trials[best].candidate, self._axes(best).index(main)
        return as_remedy(candidate, self._recipe, self.changes(best), place)

    def relatives(self, axis: int | None = None) -> list[Trial]:
        """Those that differ in one hyperparameter."""
        settings = (setting for setting in self._alone if setting != self.start)
        return [self._trials[s] for s in settings if axis is None or s[axis] != self.start[axis]]

    def changes(self, setting: Setting) -> Changes:
        changed = ((self.hyperparameters[axis], setting[axis]) for axis in self._axes(setting))
        return [(hyperparameter, hyperparameter.values[place]) for hyperparameter, place in changed]

    def curve(self, remedy: Candidate | None) -> ComplexityCurve | None:
        if not self.start:
            return None
        axis = self._axes(self._leader)[0] if remedy and self._leader else 0
        hyperparameter, errors = self.hyperparameters[axis], {}
        for position in range(len(hyperparameter.values)):
            setting = _moved(self.start, axis, position)
            if setting in self.failures:
                errors[position] = math.nan, math.nan
            elif self._is_complete(setting):
                errors[position] = self._trials[setting].train_error, self._trials[setting].error
        tried = list(errors)
        if hyperparameter.flexibility is None:
            # The value that fits its rows worst is the simplest.
            tried.sort(key=lambda i: math.inf if math.isnan(errors[i][0]) else -errors[i][0])
        values = [hyperparameter.values[position] for position in tried]
        marks: dict[int, Mark] = {tried.index(hyperparameter.own): "yours"}
        marks |= {i: "remedy" for i, value in enumerate(values) if remedy and value is remedy.value}
        train, unseen = zip(*(errors[position] for position in tried), strict=True)
        curve = ComplexityCurve(
            parameter=hyperparameter.name,
            values=tuple(values),
            train_mse=train,
            validation_mse=unseen,
            marks=marks,
            rounding_mse=self._validator.training.rounding_mse,
            measure=self._validator.loss.name,
        )
        return curve if len(tried) > 1 else None

    @property
    def _alone(self) -> list[Setting]:
        return [setting for setting in self._trials if len(self._axes(setting)) <= 1]

    @property
    def _leader(self) -> Setting | None:
        """The best relative that differs in one hyperparameter."""
        # One that changes nothing, such as a depth that no tree reaches, would hide the others.
        others = [s for s in self._alone if self._trials[s].error != self._own.error]
        others = list(filter(self._is_complete, others))
        return self._best(others) if others else None

    def _axes(self, setting: Setting) -> list[int]:
        return [axis for axis, position in enumerate(setting) if position != self.start[axis]]

    def _is_complete(self, setting: Setting) -> bool:
        """Whether it was validated on every fold, and not given up in a race."""
        found = self._trials.get(setting)
        rows = len(self.own.held_out.rows)
        return found is not None and len(found.candidate.held_out.rows) == rows

    def _best(self, settings: list[Setting]) -> Setting:
        return min(filter(self._is_complete, settings), key=lambda s: self._trials[s].error)

    def _walk(self, centre: Setting, axis: int, is_raced: bool) -> None:
        """Outward on both sides, until that is futile."""
        hyperparameter, origin = self.hyperparameters[axis], self._trials[centre]
        line = [_moved(centre, axis, position) for position in range(len(hyperparameter.values))]
        sides = {-1: line[: centre[axis]][::-1], 1: line[centre[axis] + 1 :]}
        for step, side in sides.items():
            patience, idle = hyperparameter.patience[step > 0], 0
            lowest = self._trials[self._best(line)].error
            for setting in side:
                if self.was_cut_short or idle >= patience or self._is_spent(setting, axis):
                    break
                idle += 1
                if (found := self._try(setting, origin if is_raced else None, centre)) is None:
                    continue
                error = origin.error * (1 - self._validator.compare(origin, found).gain)
                if step > 0:
                    is_promising = error < 0.99 * lowest or self._is_barely_started(found, 0.98)
                elif found.train_error > (1 - SLIGHT_GAIN) * lowest and patience < math.inf:
                    break  # Simpler ones fit worse still, and none predicts better than it fits.
                else:
                    is_promising = error < (1 + SLIGHT_GAIN) * lowest
                lowest, idle = min(lowest, error), 0 if is_promising else idle

    def _is_barely_started(self, trial: Trial, share: float) -> bool:
        """While a model is little better than the mean, a flat curve proves nothing."""
        return trial.candidate.train_mse > share * self._validator.variance

    def _is_spent(self, setting: Setting, axis: int) -> bool:
        """More rounds are slow, so the next doubling must promise a gain on unseen rows."""
        earlier = [_moved(setting, axis, setting[axis] - back) for back in (3, 2, 1)]
        if not self.hyperparameters[axis].costly or not all(map(self._is_complete, earlier[1:])):
            return False
        before, last = (self._trials[own] for own in earlier[1:])
        drop = before.error - last.error
        if setting in self._trials or (drop > 0 and self._is_barely_started(last, 0.7)):
            return False
        if drop < max(SLIGHT_GAIN * before.error, 0.2 * (before.train_error - last.train_error)):
            return True
        # From one doubling to the next, the drops shrink by about the same factor.
        first = self._trials[earlier[0]] if self._is_complete(earlier[0]) else before
        return drop**2 < LEAST_GAIN * last.error * (first.error - before.error)

    def _try(self, setting: Setting, leader: Trial | None, centre: Setting) -> Trial | None:
        if setting not in self._trials and setting not in self.failures:
            try:
                if setting[0] != centre[0] or centre != self.start:
                    reach = centre == self.start or not self.hyperparameters[0].costly
                    self._validate(setting, leader, reach)
                else:  # The verdict needs no other value of the first hyperparameter here.
                    self._refit(setting, leader)
            except OutOfTimeError:
                self.was_cut_short = True
            except Exception as error:  # Any library may raise anything, and others can still tell.
                self.failures[setting] = reason(error)
        return self._trials.get(setting)

    def _validate(self, setting: Setting, leader: Trial | None, reach: bool) -> None:
        """With all that the first hyperparameter's shortcut gives from the same fits."""
        first = self.hyperparameters[0] if self.hyperparameters else None
        if first and (shortcut := first.shortcut):
            limit = rising(first.values[setting[0]]) * (shortcut.reach if reach else 1)
            places = [i for i, value in enumerate(first.values) if rising(value) <= limit]
            places.sort(key=lambda i: rising(first.values[i]))
            settings = [_moved(setting, 0, place) for place in places]
            recipe = applied(self._recipe, self.changes(settings[-1]))
            predict = partial(shortcut.predict, [first.values[place] for place in places])
            try:
                trials = self._validator.validate(recipe, predict, leader)
            except Exception:  # Refitting may still work, or else will raise the same.
                self.hyperparameters[0] = replace(first, shortcut=None)
            else:
                self._trials = dict(zip(settings, trials, strict=True)) | self._trials
                return
        self._refit(setting, leader)

    def _refit(self, setting: Setting, leader: Trial | None) -> None:
        recipe = applied(self._recipe, self.changes(setting))
        (self._trials[setting],) = self._validator.validate(recipe, None, leader)


def _moved(setting: Setting, axis: int, position: int) -> Setting:
    return (*setting[:axis], position, *setting[axis + 1 :])

"""How far past its last date a forecast was validated, and how its errors grow on the way."""

from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Encoding
from fitgauge.metrics import correlation
from fitgauge.validation.candidate import HeldOut
from fitgauge.validation.dates import forecast_date, origins_of
from fitgauge.validation.training import TrainingSet

# The days in which the errors' variance may double, as shares of the longest horizon.
_DOUBLINGS = 2.0 ** np.arange(-3, 3)
# However alike errors run, each forecast gives one of its own.
_FEWEST_ERRORS = 6


@dataclass(frozen=True)
class Horizon:
    # The place of the date among the inputs.
    input: int
    days: float
    # An error's variance grows evenly with the days ahead, as a random walk's does.
    doubling_days: float

    @classmethod
    def of(cls, input: int, ahead: Floats, errors: Floats) -> "Horizon":
        """The likeliest growth, given forward errors and how many days ahead each was."""
        longest = float(ahead.max())
        variances = 1 + ahead / (longest * _DOUBLINGS[:, None])
        squares = (errors / (np.abs(errors).max() or 1.0)) ** 2
        misfits = np.log((squares / variances).mean(axis=1) + 1e-300) + np.log(variances).mean(1)
        return cls(input, longest, longest * float(_DOUBLINGS[misfits.argmin()]))

    def growth(self, ahead: Floats) -> Floats:
        """Of an error's size."""
        return np.sqrt(1 + np.maximum(ahead, 0) / self.doubling_days)

    def widening(self, encoding: Encoding, x: Floats) -> Floats:
        return self.growth(x[self.input] - encoding.inputs[self.input].high)

    def stretched(self, encoding: Encoding) -> Encoding:
        """With a date's range that runs on to the horizon."""
        inputs = list(encoding.inputs)
        inputs[self.input] = replace(inputs[self.input], high=inputs[self.input].high + self.days)
        return replace(encoding, inputs=tuple(inputs))


def with_growth_removed(
    training: TrainingSet, encoding: Encoding, held_out: HeldOut
) -> tuple[Horizon | None, Floats]:
    """A forecast's horizon, and the held-out targets as if none had been ahead of its origin.

    Any other model has no horizon, and its targets as they are. So has a textbook fit.
    """
    data, (rows, predicted) = training.data, held_out
    y = data.dataset.target.values[rows]
    if training.settings.textbook or (date := forecast_date(data)) is None:
        return None, y
    ahead = np.nan_to_num(date.values[rows] - origins_of(data.split, date)[rows]).clip(0)
    if not ahead.any():
        return None, y
    horizon = Horizon.of(encoding.by_column[date.name][0][0], ahead, y - predicted)
    # That a few forecasts ran high says nothing of the next, so every other error changes sides.
    sides = (-1.0) ** np.arange(len(y))
    errors = (y - predicted) / horizon.growth(ahead)
    return horizon, predicted + sides * errors * _doubt(errors[np.argsort(date.values[rows])])


def _doubt(errors: Floats) -> float:
    """Errors that run alike count as few, and so show their size less surely."""
    likeness = max(correlation(errors[:-1], errors[1:]), 0) if len(errors) > 2 else 0
    return 1 + 2 / max(len(errors) * (1 - likeness) / (1 + likeness), _FEWEST_ERRORS)

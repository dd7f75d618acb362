"""Which of the calendar's cycles some dated rows can show, and do."""

from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.validation.comparison import exceeds_chance
from fitgauge.validation.thresholds import FEWEST_TURNS

_SECONDS_A_DAY = 86_400
# Past this many days from 1970, a date has no count of seconds.
_FARTHEST = 1e9


class Cycle(NamedTuple):
    name: str
    days: float
    # NumPy's unit for the steps that it is made of, and how many it has.
    unit: str
    steps: int

    def step_numbers(self, days: Floats) -> Integers:
        seconds = np.rint(days.clip(-_FARTHEST, _FARTHEST) * _SECONDS_A_DAY).astype("datetime64[s]")
        steps: Integers = seconds.astype(f"datetime64[{self.unit}]").astype(np.intp)
        return steps


DAY = Cycle("hour of day", 1.0, "h", 24)
WEEK = Cycle("day of week", 7.0, "D", 7)
YEAR = Cycle("time of year", 365.2425, "M", 12)
CYCLES = (DAY, WEEK, YEAR)


def spacing(days: Floats) -> float:
    """The usual step from one date to the next. There must be two."""
    return float(np.median(np.diff(np.unique(days))))


def find_cycles(days: Floats, values: Floats) -> list[Cycle]:
    """Each cycle is looked for in what the shorter ones leave."""
    found = []
    for cycle in CYCLES:
        steps = cycle.step_numbers(days)
        if np.ptp(days) >= FEWEST_TURNS * cycle.days and _repeats(steps, cycle.steps, values):
            found.append(cycle)
            if cycle is not YEAR:
                places = np.unique(steps % cycle.steps, return_inverse=True)[1]
                values = values - group_means(places, values)[places]
    return found


def _repeats(steps: Integers, length: int, values: Floats) -> bool:
    """Whether a step's place in the cycle tells more than a line and the step before it do.

    A level that wanders would otherwise pass for a season.
    """
    numbers, members = np.unique(steps, return_inverse=True)
    means = group_means(members, values - values.mean())
    numbers, previous, means = numbers[1:], means[:-1], means[1:]
    places = np.unique(numbers % length)
    if len(places) < 2 or len(means) < len(places) + 4 or not (size := np.abs(previous).max()):
        return False
    drift = [(numbers - numbers.mean()) / np.ptp(numbers), previous / size]
    without, within = (
        float(np.sum(residuals_of(np.vstack([*drift, levels]), means / size) ** 2))
        for levels in (np.ones(len(means)), numbers % length == places[:, None])
    )
    extra, spare = len(places) - 1, len(means) - len(places) - len(drift)
    rounding = 1e-18 * len(means)
    return exceeds_chance((without - within) / extra / (within / spare + rounding), extra, spare)


def residuals_of(design: Floats, values: Floats) -> Floats:
    """What least squares leaves. `design` is terms by rows."""
    residuals: Floats = values - np.linalg.lstsq(design.T, values, rcond=None)[0] @ design
    return residuals

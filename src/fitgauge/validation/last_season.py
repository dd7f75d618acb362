"""The forecast to beat: each row as it was a whole number of seasons before, when last seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.validation.comparison import gain, gain_error
from fitgauge.validation.cycles import DAY, WEEK, YEAR, spacing
from fitgauge.validation.thresholds import MATERIAL_GAIN, SURE_ERRORS

# In days. Without a season, the last value is repeated.
_SEASONS = {"day": DAY.days, "week": WEEK.days, "52 weeks": 52 * WEEK.days, "year": YEAR.days}
_NO_SEASON = "value"


@dataclass(frozen=True, kw_only=True)
class LastSeason:
    """A forecast and the repeated last season, on the same rows."""

    # What is repeated: the last "day", "week", "52 weeks", "year" or "value".
    season: str
    rows: int
    model_mse: float
    mse: float
    # Whether repeating has materially less error, and not by chance.
    wins: bool


class Timeline(NamedTuple):
    """Rows of one or more series, which `members` numbers from 0."""

    days: Floats
    members: Integers
    y: Floats


class Forecasts(NamedTuple):
    rows: Timeline
    # For each row, the last date that its forecast had seen.
    origins: Floats
    predicted: Floats
    weights: Floats


def seasons_of(days: Floats) -> dict[str, float]:
    step = spacing(days)
    seasons = {name: length for name, length in _SEASONS.items() if length > 1.5 * step}
    # Weeks line up with weekly or finer dates, and years with months and quarters.
    seasons.pop("year" if step <= WEEK.days else "52 weeks", None)
    return {**seasons, _NO_SEASON: step}


def against(
    season: str, history: Timeline, forecasts: Forecasts, rounding_mse: float
) -> LastSeason | None:
    """None unless most of the rows have a counterpart in the history."""
    repeated = _repeated(history, forecasts, seasons_of(history.days)[season])
    known = ~np.isnan(repeated + forecasts.predicted)
    if 2 * np.count_nonzero(known) <= len(known):
        return None
    actual, weights = forecasts.rows.y[known], forecasts.weights[known]
    own, other = ((p[known] - actual) ** 2 * weights for p in (forecasts.predicted, repeated))
    model_mse, mse = (float(losses.sum() / weights.sum()) for losses in (own, other))
    needed = max(MATERIAL_GAIN, SURE_ERRORS * gain_error(own, other))
    wins = gain(model_mse, mse, rounding_mse) > needed
    return LastSeason(season=season, rows=len(actual), model_mse=model_mse, mse=mse, wins=wins)


def _repeated(history: Timeline, forecasts: Forecasts, length: float) -> Floats:
    """From the same series' nearest date that had been seen. NaN where none is near."""
    rows, slack = forecasts.rows, spacing(history.days) / 2
    seasons = np.ceil((rows.days - forecasts.origins - slack) / length).clip(1)
    wanted = np.minimum(rows.days - seasons * length, forecasts.origins)
    # The series are laid end to end, so that one search serves them all.
    stride = 2 * (np.ptp(history.days) + length)
    dates, places = np.unique(history.days + stride * history.members, return_inverse=True)
    means = group_means(places, history.y)
    wanted += stride * rows.members
    nearest = np.searchsorted((dates[1:] + dates[:-1]) / 2, wanted)
    is_near = np.abs(dates[nearest] - wanted) <= 2 * slack
    is_seen = dates[nearest] <= forecasts.origins + stride * rows.members
    return np.where(is_near & is_seen, means[nearest], np.nan)

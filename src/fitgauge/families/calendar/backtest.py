"""Forecasts from many past dates, which choose how fast rows fade and how far a trend carries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fitgauge.arrays import Floats, Integers, evenly_spread
from fitgauge.families.calendar.interpolation import interpolating
from fitgauge.families.calendar.regression import LINE, TREND_TERMS, Series, Solution
from fitgauge.validation.cycles import spacing

_ORIGINS, _FIRST_ORIGIN = 20, 0.45
# These three are shares of the dates' span: how far each forecast looks, and the half-lives of a
# row's weight in the shape and the slope.
_HORIZON = 0.12
_HALF_LIVES = np.array([2, 0.3, 0.12, 0.05])
# The level has half-lives of its own, from that share down to one step.
_LEVELS, _SLOWEST_LEVEL = 6, 0.2
# The share of the slope that is carried on.
_CARRIES = np.array([0, 0.5, 1])
# Settings are averaged, as the very best is so mostly by luck. One with this much more error
# counts 1/e as much.
_TOLERANCE = 0.05
_SCORED_ROWS = 120
_PAST_STIFFNESS = 1.0


@dataclass(frozen=True, eq=False)
class Backtest:
    """Arrays of settings run over scales, half-lives, the level's half-lives, and carries."""

    series: Series
    # The first row of each fold, if there are any.
    fold_starts: Sequence[int] = ()

    def losses(self, used: Integers) -> Floats:
        """At each origin, of the blend of settings that does best over all."""
        return self._blend(used)[2]

    def held_out(self, used: Integers) -> Floats:
        """For each row, the forecast from the start of its fold. NaN before the first."""
        scale, shares, _ = self._blend(used)
        predicted, fits = np.full(len(self.series.y), np.nan), self._fits(used)
        for start, stop in pairwise([*self.fold_starts, len(predicted)]):
            weights, level, slope = self._blended(fits, self._origins.index(start), scale, shares)
            days, terms = self.series.days, self.series.table[used[TREND_TERMS:], start:stop]
            fit = level + slope * (days[start:stop] - days[start - 1]) + weights @ terms
            predicted[start:stop] = np.exp(fit) if scale else fit
        return predicted

    def solution(self) -> Solution:
        """With all the terms, from the last date."""
        series, used = self.series, np.arange(TREND_TERMS + len(self.series.terms))
        scale, shares, _ = self._blend(used)
        weights, level, slope = self._blended(self._fits(used), -1, scale, shares)
        # Faded rows say little of the trend in their own time, so the past is fitted afresh.
        rest = series.targets[scale] - weights @ series.terms
        past = Series(series.days, series.terms[:0], rest, series.weights, may_log=False)
        levels = interpolating(past, _PAST_STIFFNESS, is_log=False).levels[:-1]
        # No trend is carried on for longer than it was seen.
        knots = np.append(series.knots, series.days[-1] + series.span)
        levels = np.append(levels, [level, level + slope * series.span])
        return Solution(bool(scale), knots, levels, weights)

    @cached_property
    def _origins(self) -> list[int]:
        """How many rows each forecast learns from. The last has them all."""
        days = self.series.days
        rows = np.linspace(_FIRST_ORIGIN * len(days), len(days), _ORIGINS, endpoint=False)
        starts = np.searchsorted(days, days[[*rows.astype(np.intp), -1]]).tolist()
        return sorted({*starts, *self.fold_starts, len(days)} - {0})

    @cached_property
    def _products(self) -> Floats:
        """By origins and half-lives. Each origin adds its new rows to the last one's, faded."""
        series, half_lives = self.series, _HALF_LIVES * self.series.span
        products = np.zeros((len(self._origins), len(half_lives), *[len(series.table)] * 2))
        for number, (rows, fading, faded) in enumerate(self._fadings(half_lives)):
            new = [series.products(rows, own) for own in fading]
            products[number] = new + products[number - 1] * faded[:, None, None]
        return products

    @cached_property
    def _recent_means(self) -> Floats:
        """Of each row of the table, by origins and the level's half-lives."""
        series = self.series
        half_lives = np.geomspace(_SLOWEST_LEVEL * series.span, spacing(series.days), _LEVELS)
        sums = np.zeros((len(self._origins), _LEVELS, len(series.table)))
        for number, (rows, fading, faded) in enumerate(self._fadings(half_lives)):
            new = (fading * series.weights[rows]) @ series.table[:, rows].T
            sums[number] = new + sums[number - 1] * faded[:, None]
        means: Floats = sums / np.maximum(sums[..., :1], 1e-300)
        return means

    def _fadings(self, half_lives: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """For each origin: its new rows, their weights, and what is left of the earlier ones'."""
        days = self.series.days
        for start, stop in zip([0, *self._origins], self._origins, strict=False):
            ages = days[stop - 1] - days[start:stop]
            passed = days[stop - 1] - days[max(start - 1, 0)]
            yield (
                slice(start, stop),
                0.5 ** (ages / half_lives[:, None]),
                0.5 ** (passed / half_lives),
            )

    def _fits(self, used: Integers) -> tuple[Floats, Floats, Floats]:
        """The terms' weights, the present levels and the slopes, by origins and then settings."""
        series, means = self.series, self._recent_means
        weights = series.solve(self._products, used)
        lifts = series.lifts(self._products, used, weights).transpose(0, 2, 1)
        weights = weights.transpose(0, 3, 1, 2)
        now = series.trend(series.days[np.array(self._origins) - 1]).T
        # The trend's present value, moved by what the latest rows have lately been off by.
        levels = np.einsum("oshp,op->osh", weights[..., :TREND_TERMS], now) + lifts
        actual = means[..., -len(series.targets) :].transpose(0, 2, 1)[:, :, None]
        misses = actual - np.einsum("oshp,olp->oshl", weights, means[..., used])
        slopes = weights[..., LINE] / series.span
        return weights[..., TREND_TERMS:], levels[..., None] + misses, slopes

    def _blended(
        self, fits: tuple[Floats, Floats, Floats], origin: int, scale: int, shares: Floats
    ) -> tuple[Floats, float, float]:
        weights, levels, slopes = (part[origin, scale] for part in fits)
        level = float(np.sum(shares.sum(axis=2) * levels))
        slope = float(slopes @ shares.sum(axis=1) @ _CARRIES)
        return shares.sum(axis=(1, 2)) @ weights, level, slope

    def _blend(self, used: Integers) -> tuple[int, Floats, Floats]:
        """The better scale, each setting's share on it, and the loss at each origin."""
        losses = np.array(list(self._losses(used)))
        totals = losses.sum(axis=0) + 1e-300
        scale = int(totals.min(axis=(1, 2, 3)).argmin())
        shares = np.exp((1 - totals[scale] / totals[scale].min()) / _TOLERANCE)
        shares /= shares.sum()
        return scale, shares, np.sum(losses[:, scale] * shares, axis=(1, 2, 3))

    def _losses(self, used: Integers) -> Iterator[Floats]:
        series, days = self.series, self.series.days
        horizon = _HORIZON * series.span
        for start, weights, levels, slopes in zip(
            self._origins[:-1], *self._fits(used), strict=False
        ):
            count = np.searchsorted(days, days[start] + horizon, "right") - start
            rows = start + evenly_spread(int(count), _SCORED_ROWS)
            ahead = days[rows] - days[start - 1]
            shapes = weights @ series.table[used[TREND_TERMS:, None], rows]
            trends = slopes[..., None, None] * np.outer(_CARRIES, ahead)
            fits = (shapes[:, :, None] + trends)[:, :, None] + levels[..., None, None]
            # Near and far count alike, though the far rows are more and err more.
            emphasis = series.weights[rows] / (ahead + horizon / 10)
            yield (series.restore(fits) - series.y[rows]) ** 2 @ emphasis

"""Each input on a common scale: held to its training range, and logged if it is skewed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers

_QUANTILES = 200
_SKEWED = 0.8
_NEARLY_EVEN = 0.3
# A value this many widths beyond the middle 99% is an outlier, and does not stretch the range.
_FENCE = 0.5
# What is unguarded is still held, but only this many times its range away.
UNGUARDED_WIDTHS = 50
# No training row lies further out on the common scale, or products of them would swamp the rest.
_FURTHEST = 30
_CUSHIONS = 2.0 ** -np.arange(-1, 11)


@dataclass(frozen=True, eq=False)
class Axes:
    """Input `j` becomes `u = (t - centre[j]) / scale[j]`, where `t` is `x` held between `low[j]`
    and `high[j]`, or `log|that - origin[j]|` if `origin[j]` is not NaN. A 0/1 input stays itself.
    """

    low: Floats
    high: Floats
    origin: Floats
    centre: Floats
    scale: Floats

    @cached_property
    def logged(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.origin))

    def straight(self, x: Floats) -> Floats:
        """`u`, inputs by rows."""
        u = np.clip(x, self.low[:, None], self.high[:, None])
        if len(self.logged):
            u[self.logged] = np.log(np.abs(u[self.logged] - self.origin[self.logged, None]))
        u -= self.centre[:, None]
        u /= self.scale[:, None]
        return u

    def bent(self, u: Floats, inputs: Integers) -> Floats:
        """`v`, from -1 to 1. It draws the sparse tails in, so high powers cannot wave there."""
        middle, half = self.bends
        v: Floats = (_squeezed(u[inputs]) - middle[inputs, None]) / half[inputs, None]
        return v

    @cached_property
    def bends(self) -> tuple[Floats, Floats]:
        """The middle and the half width of each `u / sqrt(1 + u²)`."""
        first, last = _squeezed(self.straight(np.column_stack([self.low, self.high]))).T
        return (first + last) / 2, np.where(first == last, 1.0, (last - first) / 2)


@dataclass(frozen=True, eq=False)
class AxesFit:
    """What a sample shows of each input."""

    axes: Axes
    distinct: Integers
    # Whether it is skewed or has outliers, so that a plain polynomial is at risk in its tails.
    long_tailed: Flags


def learn_axes(
    x: Floats,
    indicators: Flags,
    y: Floats | None = None,
    ends: Floats | None = None,
    unguarded: Flags | None = None,
    like: Axes | None = None,
) -> AxesFit:
    """From a sample. `ends` has the lowest and highest inputs of all the rows, if there are more.

    Outliers do not stretch the range, unless `y` shows them to be real by lying far out too.
    An `unguarded` input is neither logged nor held. With `like`, the same inputs are logged.
    """
    ordered = np.sort(x, axis=1)
    distinct = 1 + np.count_nonzero(np.diff(ordered, axis=1), axis=1)
    if ends is not None:
        ordered[:, 0], ordered[:, -1] = ends
    free = np.zeros(len(x), dtype=bool) if unguarded is None else unguarded
    logged = None if like is None else like.logged
    origin = _origins(ordered, (distinct > 3) & ~free, logged)
    zeros, ones = np.zeros(len(x)), np.ones(len(x))
    t = Axes(ordered[:, 0], ordered[:, -1], origin, zeros, ones).straight(ordered)

    tail = x.shape[1] // 200 + (x.shape[1] > 50)
    first, last = t[:, tail, None], t[:, -1 - tail, None]
    reach = np.where(first == last, np.inf, (0.5 + _FENCE) * np.abs(last - first))
    inside = np.abs(t - (first / 2 + last / 2)) <= reach
    fences = np.column_stack([inside.argmax(axis=1), -1 - inside[:, ::-1].argmax(axis=1)])
    low, high = np.take_along_axis(ordered, fences, axis=1).T
    t_ends = np.sort(np.take_along_axis(t, fences, axis=1), axis=1)
    width = np.where(low == high, 1.0, t_ends[:, 1] - t_ends[:, 0])
    shares = np.clip((t - t_ends[:, :1]) / width[:, None], 0, 1)
    centre = t_ends[:, 0] + shares.mean(axis=1) * width
    scale = np.where(low == high, 1.0, 2 * shares.std(axis=1) * width)

    has_outliers = ~inside.all(axis=1)
    for j in np.flatnonzero(has_outliers):
        outlying = (x[j] < low[j]) | (x[j] > high[j])
        if free[j] or (
            y is not None and outlying.any() and _are_unusual(y[outlying], y[~outlying])
        ):
            low[j], high[j] = ordered[j, 0], ordered[j, -1]
            scale[j] = max(scale[j], np.abs(t[j, [0, -1]] - centre[j]).max() / _FURTHEST)
    room = free * UNGUARDED_WIDTHS * (ordered[:, -1] - ordered[:, 0])
    axes = Axes(
        low=np.where(indicators, 0.0, low - room),
        high=np.where(indicators, 1.0, high + room),
        origin=origin,
        centre=np.where(indicators, 0.0, centre),
        scale=np.where(indicators, 1.0, scale),
    )
    return AxesFit(axes, distinct, (~np.isnan(origin) | has_outliers) & ~indicators)


def _are_unusual(own: Floats, others: Floats) -> bool:
    low, high = np.quantile(others, [0.01, 0.99])
    return bool(np.mean((own < low) | (own > high)) > 0.4)


def skewness(values: Floats) -> Floats:
    """Along the last axis; 0 for a constant."""
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= np.abs(centred).max(axis=-1, keepdims=True)
    squares = centred * centred
    skews: Floats = (squares * centred).mean(axis=-1) / squares.mean(axis=-1) ** 1.5
    return np.nan_to_num(skews)


def _origins(ordered: Floats, eligible: Flags, logged: Integers | None) -> Floats:
    """For each skewed input, the furthest origin whose logarithm about evens it out."""
    rows, origin = ordered.shape[1], np.full(len(ordered), np.nan)
    if rows < 3:
        return origin
    inner = ordered[:, np.linspace(0, rows - 1, min(rows, _QUANTILES)).round().astype(int)[1:-1]]
    skews = skewness(inner)
    # Few rows are skewed by chance.
    skewed = np.flatnonzero(eligible & (np.abs(skews) > max(_SKEWED, 7 / rows**0.5)))
    skewed = skewed if logged is None else logged[skews[logged] != 0]
    if len(skewed):
        signs = np.sign(skews[skewed])
        edges = np.where(signs > 0, ordered[skewed, 0], ordered[skewed, -1])
        distances = np.abs(inner[skewed] - edges[:, None])
        cushions = distances.max(axis=1)[:, None] * _CUSHIONS
        left = np.abs(skewness(np.log(distances[:, None] + cushions[..., None])))
        enough = left <= np.maximum(_NEARLY_EVEN, left.min(axis=1, keepdims=True) + 0.1)
        found = edges - signs * cushions[np.arange(len(skewed)), enough.argmax(axis=1)]
        origin[skewed] = np.where(found == edges, np.nan, found)
    return origin


def _squeezed(u: Floats) -> Floats:
    return u / np.sqrt(1 + u * u)

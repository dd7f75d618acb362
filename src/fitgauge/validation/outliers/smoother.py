"""A quick, smooth fit to trusted rows, which tells by how much any row misses it.

It belongs to no family, so the same rows are wild whichever model is asked for.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.validation import thresholds

_MOST_DEGREE, _CURVED_TERMS, _PAIRED_INPUTS = 10, 60, 8
# How much larger than a curve's terms those of a line, and of a logarithm, may be for one penalty.
_LINE, _LOGARITHM = 30.0, 5.0
_LARGEST_EXPONENT = 700
# So many rows' terms stay in cache.
_BLOCK_ROWS = 2048
_PENALTIES = 10.0 ** np.arange(-7.0, 5.0)[:, None]


@dataclass(frozen=True, eq=False)
class Terms:
    """Beyond the trusted rows' range a line goes on, and the curves stay level."""

    low: Floats
    width: Floats
    # Which inputs are numbers, and how hard a logarithm must bend each to centre its median.
    numbers: Integers
    bend: Floats

    @classmethod
    def of(cls, x: Floats, indicators: Flags) -> "Terms":
        ordered = np.sort(x, axis=1)
        low, width = ordered[:, :1], ordered[:, -1:] - ordered[:, :1]
        width[width == 0] = 1
        numbers = np.flatnonzero(~indicators)
        middle = ((ordered[:, x.shape[1] // 2, None] - low) / width)[numbers].clip(1e-4, 0.49)
        return cls(low, width, numbers, (1 - 2 * middle) / middle**2)

    def lie_beyond(self, x: Floats) -> Flags:
        return np.asarray(((x < self.low) | (x - self.low > self.width)).any(axis=0))

    def __call__(self, x: Floats) -> Floats:
        shares = (x - self.low) / self.width
        held = shares[self.numbers].clip(0, 1)
        bent = 2 * np.log1p(self.bend * held) / np.log1p(self.bend) - 1
        terms = [2 * _LINE * shares, _LOGARITHM * bent]
        before, last, twice = 1.0, bent, 2 * bent
        for degree in range(2, min(2 + _CURVED_TERMS // max(len(bent), 1), _MOST_DEGREE) + 1):
            before, last = last, twice * last - before  # Chebyshev's recurrence.
            terms.append(last * (2 / degree) ** 2)
        if len(held) > 1:
            first, second = _pairs(min(len(held), _PAIRED_INPUTS))
            terms.append((2 * held[first] - 1) * (2 * held[second] - 1))
        return np.concatenate(terms)


@dataclass(frozen=True)
class Scale:
    """The target as it is or, where its noise grows with it, its square root or logarithm."""

    # As in Box and Cox's family, where 0 stands for the logarithm.
    power: float = 1.0
    # The target's usual sign, and its least size. Below that the scale is as steep as at `small`.
    sign: float = 1.0
    least: float = 0.0
    small: float = 0.0

    def __call__(self, y: Floats) -> Floats:
        if self.power == 1:
            return y
        sizes = self.sign * y
        held = np.maximum(sizes, self.least)
        bent: Floats = held**self.power / self.power if self.power else np.log(held)
        return bent + (sizes - held) * math.pow(self.small, self.power - 1)

    def undo(self, values: Floats) -> Floats:
        if self.power == 1:
            return values
        sizes: Floats
        if self.power:
            sizes = (self.power * np.maximum(values, 0)) ** (1 / self.power)
        else:
            sizes = np.exp(np.minimum(values, _LARGEST_EXPONENT))
        return self.sign * sizes


@dataclass(frozen=True, eq=False)
class Smoother:
    """Ridge regression, on the scale and with the penalty that make the trusted rows likeliest."""

    terms: Terms
    scale: Scale
    intercept: float
    coefficients: Floats
    # On its scale: the target's standard deviation, and a miss so small that it means nothing.
    spread: float
    slack: float

    def predict(self, x: Floats) -> Floats:
        """On the smoother's own scale."""
        blocks = np.array_split(x, 1 + x.shape[1] // _BLOCK_ROWS, axis=1)
        return self.intercept + np.concatenate([self.coefficients @ self.terms(b) for b in blocks])


def smooth(
    x: Floats, y: Floats, indicators: Flags, trusted: Flags
) -> tuple[Smoother, Floats, Floats]:
    """Also gives each row's error while held out, and that error's standard deviation over the
    noise's, which is large where the other rows say little."""
    rows = slice(None) if trusted.all() else np.flatnonzero(trusted)
    terms = Terms.of(x[:, rows], indicators)
    design = terms(x)
    count = len(y[rows])
    means = design[:, rows].sum(axis=1) / count
    design -= means[:, None]
    own = design[:, rows]
    strengths, directions = np.linalg.eigh(own @ own.T)
    rotated, shrunk = directions.T @ design, np.maximum(strengths, 0) + _PENALTIES
    complexity = np.log(shrunk / _PENALTIES).sum(axis=1)

    fits = []
    for scale, stretch in _scales(y[rows]):
        values = scale(y)
        centred = values[rows] - (mean := values[rows].sum() / count)
        total, along = centred @ centred, own @ centred @ directions
        left = np.maximum(total - (along**2 / shrunk).sum(axis=1), 1e-12 * total + 1e-300)
        misfit = (count - 1) * (np.log(left) + 2 * stretch)
        costs = misfit + complexity + thresholds.SKEW_CREDIT * scale.power
        best = costs.argmin()
        fits.append((costs[best], scale, values, mean, total, along, shrunk[best]))
    _, scale, values, mean, total, along, divisors = min(fits, key=lambda fit: fit[0])

    weights = along / divisors
    errors, leverages = values - mean - weights @ rotated, 1 / count + (1 / divisors) @ rotated**2
    variances = np.where(trusted, 1 / np.maximum(1 - leverages, 1e-9), 1 + leverages)
    errors[rows] *= variances[rows]
    coefficients = directions @ weights
    spread = math.sqrt(total / count)
    slack = thresholds.CURVE_SLACK * spread + _grain(values[rows]) / 2
    smoother = Smoother(terms, scale, mean - coefficients @ means, coefficients, spread, slack)
    return smoother, errors, np.sqrt(variances)


def _scales(y: Floats) -> list[tuple[Scale, float]]:
    """Each with the mean logarithm of how far it shrinks the target, to compare likelihoods."""
    sign = 1.0 if 2 * np.count_nonzero(y > 0) > len(y) else -1.0
    sizes = np.sort(sign * y[sign * y > 0])
    if len(sizes) < 0.9 * len(y):
        return [(Scale(), 0.0)]
    least, small = sizes[0], sizes[len(sizes) // 20]
    mean_log = (np.log(sizes).sum() + (len(y) - len(sizes)) * np.log(small)) / len(y)
    return [(Scale(power, sign, least, small), (1 - power) * mean_log) for power in (1, 0.5, 0)]


def _grain(values: Floats) -> float:
    """The usual step between the values of a count or a rating. A measurement has none."""
    ordered = np.sort(values)
    steps = ordered[1:] - ordered[:-1]
    return float(np.median(steps[steps > 0])) if 2 * np.count_nonzero(steps) < len(steps) else 0.0


@cache
def _pairs(count: int) -> tuple[Integers, ...]:
    return np.triu_indices(count, 1)

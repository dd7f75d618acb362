"""Learning the prior from cross-products, by raising the marginal likelihood of the rows."""

from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.families.flexible.prior import NO_TERMS, Prior, TermList
from fitgauge.runtime.threads import lapack

# A term's variance over the noise's stays in this range of logarithms, so that solves are stable.
_LOG_RATIOS = (-40.0, 16.0)
# Redundant terms still share out the work, so they count for more than they add.
_NOVELTY_WEIGHT = 0.7
_PROVEN = 0.15
_TAILS = 0.25
_LONGEST_STEP = 2.0
_SETTLED_STEP = 0.15


@dataclass(frozen=True, eq=False)
class Belief:
    """A prior and a noise variance, both for a target of variance 1."""

    prior: Prior
    noise: float
    # Terms that the rows have had a say in. They stay, whatever the prior now favours.
    proven: TermList = NO_TERMS

    def penalties(self, terms: TermList) -> Floats:
        used, traits = self.prior.traits(terms)
        return _penalties(traits @ self.prior.weights[used], self.noise)


@dataclass(frozen=True, eq=False)
class Update:
    belief: Belief
    # Of the fit made just before the last step.
    weights: Floats
    # Akaike's final prediction error: about the share of variance left on unseen rows.
    unseen_error: float


def update(belief: Belief, terms: TermList, products: Floats, rows: int, steps: int) -> Update:
    """Steps of Fisher scoring. `products` is of `[terms | y]`, centred, with y of variance 1."""
    prior, noise = belief.prior, belief.noise
    used, traits = prior.traits(terms)
    weights, expected, doubt = prior.weights[used], prior.expected[used], prior.doubt[used]
    diagonal = np.diag_indices(len(traits))
    for _ in range(steps):
        sizes = _penalties(traits @ weights, noise) ** -0.5
        system, right = products[:-1, :-1] * sizes, products[:-1, -1] * sizes
        system *= sizes[:, None]
        # The extra part outweighs rounding, which centring the products has magnified.
        system[diagonal] += 1 + 1e-12 * system[diagonal].max()
        factor = lapack().dpotrf(system.T, overwrite_a=True)[0]
        scaled = lapack().dpotrs(factor, right)[0]
        inverse = lapack().dpotri(factor, overwrite_c=True)[0]
        # How far the rows, and not the prior, determine each term; and how large they find it.
        determined, observed = np.clip(1 - inverse[diagonal], 0, 1), scaled**2 / noise

        # Only one triangle is filled, so the curvature is this half plus its transpose.
        inverse *= inverse
        inverse[diagonal] = determined**2 / 2 + np.maximum(observed - determined, 0) / 4
        half = traits.T @ (inverse @ traits) / 2
        # Heavy tails let a few columns matter far more than the rest.
        stiffness = (1 + _TAILS) / (doubt**2 + _TAILS * (weights - expected) ** 2)
        slope = traits.T @ (observed - determined) / 2 - stiffness * (weights - expected)
        step = np.linalg.solve(half + half.T + np.diag(stiffness), slope)
        length = np.average((traits @ step) ** 2, weights=determined + 1e-3) ** 0.5
        weights = weights + step * min(1, _LONGEST_STEP / max(length, 1e-9))

        freedom = determined.sum() + 1
        left = max(products[-1, -1] - scaled @ right - scaled @ scaled, 1e-12 * rows)
        noise, before = left / max(rows - freedom, 1), noise
        if length < _SETTLED_STEP and abs(np.log(noise / before)) < _SETTLED_STEP:
            break
    learned = prior.weights.copy()
    learned[used] = weights
    # What a term adds to the others, over what it would be worth alone, also follows its traits.
    alone = sizes**2 * np.maximum(products.diagonal()[:-1], 0)
    shares = np.log((determined / (1 - determined + 1e-9) + 1e-6) / (alone + 1e-6))
    novelty = prior.novelty.copy()
    steadied = traits.T @ traits + 3 * np.eye(len(used))
    novelty[used] = _NOVELTY_WEIGHT * np.linalg.solve(steadied, traits.T @ shares)
    belief = Belief(
        replace(prior, weights=learned, novelty=novelty), noise, terms.take(determined > _PROVEN)
    )
    return Update(belief, scaled * sizes, noise * (1 + freedom / rows))


def _penalties(log_variances: Floats, noise: float) -> Floats:
    penalties: Floats = np.exp(-np.clip(log_variances - np.log(noise), *_LOG_RATIOS))
    return penalties

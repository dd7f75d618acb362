"""A round of the search: take the terms that the prior favours, and learn it again from them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Flags, Floats
from fitgauge.families.flexible.chebyshev import FlexibleBasis
from fitgauge.families.flexible.likelihood import Belief, update
from fitgauge.families.flexible.prior import MOST_INTERACTING, Prior, TermList
from fitgauge.families.flexible.screen import screen
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.axes import Axes
from fitgauge.linalg.factor import invert_triangle, penalised_factor
from fitgauge.linalg.rows import Batch, HeldRows
from fitgauge.linalg.summary import PRODUCTS, summarise
from fitgauge.metrics import root_mean_square

# Each round's terms, beyond one for each input, and its most steps of learning.
ROUNDS = ((50, 6), (150, 4), (400, 3), (750, 2))
# Every way of scaling gets these rounds, which screen for terms that they missed.
FIRST_ROUNDS = 2
# A term is not worth having unless it is expected to explain this share of one row's noise.
_LEAST_PROMISE = 0.01


@dataclass(frozen=True, eq=False)
class Plan:
    basis: FlexibleBasis
    # Added to the diagonal of the cross-products. The constant's is 0.
    penalties: Floats
    unguarded: Flags


@dataclass(frozen=True, eq=False)
class Attempt:
    rounds: "Rounds"
    plan: Plan
    belief: Belief
    # Of `[terms | y]`, and the weights that turn those columns into standard residuals.
    products: Floats
    to_residuals: Floats
    unseen_error: float
    # Whether the last round cut the error by so much that another is sure to pay.
    is_unsettled: bool = False


@dataclass(frozen=True, eq=False)
class Rounds:
    """One way to scale the inputs and the target, and the rounds of learning on it."""

    sample: Batch
    axes: Axes
    u: Floats
    target: TargetScale
    start: Prior
    highest_degree: int
    rows: int
    most_terms: int

    def first(self) -> Attempt:
        belief = Belief(self.start, noise=0.2)
        errors = []
        for number in range(FIRST_ROUNDS):
            attempt = self.attempt(belief, number)
            errors.append(attempt.unseen_error)
            belief, basis = attempt.belief, attempt.plan.basis
            if math.comb(len(self.u) + 2, 2) > len(basis.powers):
                design = basis.design(self.sample.x, self.sample.y)
                residuals = self.sample.weighted(attempt.to_residuals @ design)
                belief = replace(belief, prior=screen(belief.prior, self.axes, self.u, residuals))
        return replace(attempt, belief=belief, is_unsettled=errors[-1] < 0.6 * errors[-2])

    def plan(self, belief: Belief, count: int) -> Plan:
        count = min(count + len(self.u), self.most_terms)
        floor = _LEAST_PROMISE * belief.noise / self.rows
        promising = belief.prior.most_promising(count, self.highest_degree, floor)
        terms = belief.proven.extended(promising, count)
        constant = np.zeros((1, MOST_INTERACTING), dtype=np.intp)
        inputs, powers = (np.vstack([constant, part]) for part in terms)
        return _plan(FlexibleBasis(self.axes, self.target, inputs, powers), belief)

    def attempt(self, belief: Belief, number: int) -> Attempt:
        count, steps = ROUNDS[number]
        basis, (x, y, weights, *_) = self.plan(belief, count).basis, self.sample
        (products,) = summarise(HeldRows.of(x, y, weights), basis, PRODUCTS)
        centred = products[1:, 1:] - np.outer(products[0, 1:] / products[0, 0], products[0, 1:])
        spread = math.sqrt(max(centred[-1, -1] / len(y), 1e-20))
        centred[-1] /= spread
        centred[:, -1] /= spread
        learned = update(belief, _terms(basis), centred, len(y), steps)
        to_residuals = np.append(-learned.weights, 1 / spread)
        to_residuals = np.append(-products[0, 1:] @ to_residuals / products[0, 0], to_residuals)
        plan = _plan(basis, learned.belief)
        return Attempt(self, plan, learned.belief, products, to_residuals, learned.unseen_error)


def _terms(basis: FlexibleBasis) -> TermList:
    return TermList(basis.inputs[1:], basis.powers[1:])


def _plan(basis: FlexibleBasis, belief: Belief) -> Plan:
    return Plan(basis, np.append(0, belief.penalties(_terms(basis))), belief.prior.unguarded)


def left_one_out(attempt: Attempt, sample: Batch) -> tuple[float, Attempt]:
    """The leave-one-out error in the target's units, and the attempt with its lift set."""
    basis, y = attempt.plan.basis, sample.y
    design = sample.weighted(basis.design(sample.x, y))
    triangle = penalised_factor(attempt.products, attempt.plan.penalties)
    whitened = invert_triangle(triangle[:-1, :-1]).T @ design[:-1]
    slack = np.maximum(1 - np.einsum("ij,ij->j", whitened, whitened), 1e-6)
    residuals = (design[-1] - triangle[:-1, -1] @ whitened) / slack
    target, fitted = basis.target, (design[-1] - residuals) / design[0]
    if target.kind != "same":
        wanted, found = np.average([y, target.restore(fitted)], axis=1, weights=sample.weights)
        short = (wanted + target.offset) / (found + target.offset)
        target = replace(target, lift=target.lift * float(short))
    error = root_mean_square(target.restore(fitted) - y, sample.weights)
    plan = replace(attempt.plan, basis=replace(basis, target=target))
    lifted = replace(attempt, plan=plan, rounds=replace(attempt.rounds, target=target))
    # The target's own scale is the simplest, and so wins a near tie.
    return error * (1 + 0.01 * (target.kind != "same")), lifted

"""How large each term is expected to be. It decides which terms enter, and how far they shrink.

The logarithm of a term's variance is a sum of a few weights: some shared, for its degree and for
how many columns meet in it, and three for each of those columns. So few weights can be learned
from the rows, where a penalty for each term could not.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitgauge.arrays import Flags, Floats, Integers

MOST_INTERACTING = 4
HIGHEST_POWER = 40
# Products are made from this many of the most promising factors.
_FACTORS_IN_PRODUCTS = 250
# A straight term is taken before a curved one that promises this much more, in log variance.
_STRAIGHT_FIRST = 3.0
# Until the rows say otherwise, a term's variance goes as its power to this exponent.
_USUAL_DECAY = -2.5

_SIZE, _PRODUCT, _EACH_FURTHER, _LOG_POWER, _POWER, _PRODUCT_LOG_POWER, _SHARED = range(7)
_SHARED_DOUBT = (4, 2, 1.5, 1.5, 0.5, 0.5)
# A column's own weights: on all its terms, on its powers, and on its products.
_ANY, _CURVED, _JOINT = range(3)
_OWN_DOUBT = (1.1, 1.0, 1.1)


class TermList(NamedTuple):
    """As in `FlexibleBasis`, without the constant."""

    inputs: Integers
    powers: Integers

    def take(self, terms: Integers | Flags) -> "TermList":
        return TermList(self.inputs[terms], self.powers[terms])

    def extended(self, others: "TermList", count: int) -> "TermList":
        """These and then the others, without repeats and at most `count`, by rising degree."""
        both = TermList(*map(np.vstack, zip(self, others, strict=True)))
        keys = (both.inputs * (HIGHEST_POWER + 1) + both.powers).view(f"V{8 * MOST_INTERACTING}")
        firsts = np.sort(np.unique(keys, return_index=True)[1])[:count]
        return both.take(firsts[np.argsort(both.powers[firsts].sum(axis=1), kind="stable")])


NO_TERMS = TermList(*np.zeros((2, 0, MOST_INTERACTING), dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Prior:
    # For each input: its column, which categories share; its highest power; its mean square.
    owners: Integers
    caps: Integers
    mean_squares: Floats
    # A term has at most one unguarded input, so that it grows no faster than a line.
    unguarded: Flags
    # The weights, and what they were taken to be before the rows were seen.
    weights: Floats
    expected: Floats
    # Like the weights, for how much of a term is not in the others already. It guides the pick.
    novelty: Floats

    @classmethod
    def neutral(
        cls, owners: Integers, caps: Integers, mean_squares: Floats, unguarded: Flags
    ) -> "Prior":
        columns = int(owners.max()) + 1
        shared = [
            -np.log(columns) - 0.5,
            -1,
            min(np.log(columns) / 2, 1.2) - 0.5,
            _USUAL_DECAY,
            0,
            0,
        ]
        weights = np.append(shared, np.zeros(3 * columns))
        return cls(owners, caps, mean_squares, unguarded, weights, weights, np.zeros_like(weights))

    @cached_property
    def doubt(self) -> Floats:
        """How far from `expected` each weight is likely to be."""
        return np.append(_SHARED_DOUBT, np.tile(_OWN_DOUBT, (len(self.weights) - _SHARED) // 3))

    def traits(self, terms: TermList) -> tuple[Integers, Floats]:
        """The weights that these terms depend on, and each term's multiple of each of them."""
        present = terms.powers > 0
        order, logs = present.sum(axis=1), np.log(np.maximum(terms.powers, 1))
        joint, curved = order > 1, logs.sum(axis=1)
        power = (terms.powers.sum(axis=1) - order) / 4
        shared = np.column_stack([order, joint, order - 1, curved, power, curved * joint])

        amounts = np.stack([present, logs, present & joint[:, None]], axis=-1)
        term, slot, kind = np.nonzero(amounts)
        own, place = np.unique(self._own(terms.inputs[term, slot], kind), return_inverse=True)
        traits = np.zeros((len(order), len(own)))
        traits[term, place] = amounts[term, slot, kind]
        return np.append(np.arange(_SHARED), own), np.hstack([shared, traits])

    def favouring(self, terms: TermList, variances: Floats, curved: Integers) -> "Prior":
        """Raised so that these terms are expected to be this large, and these inputs to curve."""
        used, traits = self.traits(terms)
        order = np.count_nonzero(terms.powers, axis=1)
        lifts = np.maximum(np.log(variances) - traits @ self.weights[used], 0) / order
        term, slot = np.nonzero(terms.powers)
        kinds = np.where(order[term] > 1, _JOINT, _ANY)
        change = np.zeros_like(self.weights)
        np.maximum.at(change, self._own(terms.inputs[term, slot], kinds), lifts[term])
        slopes = self._own(curved, _CURVED)
        change[slopes] = np.maximum(
            _USUAL_DECAY - self.weights[_LOG_POWER] - self.weights[slopes], 0
        )
        return replace(self, weights=self.weights + change, expected=self.expected + change)

    def most_promising(self, count: int, highest_degree: int, floor: float) -> TermList:
        """At most `count` terms, the best first, each expected to explain `floor` or more."""
        inputs = np.repeat(np.arange(len(self.caps)), self.caps)
        powers = np.arange(len(inputs)) - np.searchsorted(inputs, inputs) + 1
        weights, logs, owners = self.weights + self.novelty, np.log(powers), self.owners[inputs]
        base = np.log(np.where(powers == 1, self.mean_squares[inputs] + 1e-12, 0.5))
        base += (
            weights[_SIZE]
            + weights[self._own(inputs, _ANY)]
            + min(weights[_POWER], 0) * (powers - 1) / 4
        )
        base += (weights[_LOG_POWER] + weights[self._own(inputs, _CURVED)]) * logs
        base[powers > highest_degree] = -np.inf
        found: list[Integers] = [np.arange(len(inputs))[:, None]]
        promises = [base + _STRAIGHT_FIRST * (powers == 1)]

        joint = base + weights[_EACH_FURTHER] + weights[self._own(inputs, _JOINT)]
        joint += weights[_PRODUCT_LOG_POWER] * logs
        factors = _largest(joint, _FACTORS_IN_PRODUCTS)
        stems, free = factors[:, None], self.unguarded[inputs]
        promise = weights[_PRODUCT] - weights[_EACH_FURTHER] + joint[factors]
        for _ in range(MOST_INTERACTING - 1):
            allowed = owners[stems[:, -1:]] < owners[factors]
            allowed &= powers[stems].sum(axis=1)[:, None] + powers[factors] <= highest_degree
            allowed &= ~np.outer(free[stems].any(axis=1), free[factors])
            stem, last = np.nonzero(allowed)
            promise = promise[stem] + joint[factors[last]]
            best = _largest(promise, count)
            stems, promise = (
                np.column_stack([stems[stem[best]], factors[last[best]]]),
                promise[best],
            )
            found.append(stems)
            promises.append(promise)

        promise = np.concatenate(promises)
        chosen = _largest(promise, count)
        chosen = chosen[promise[chosen] >= min(np.log(floor), promise.max() - 1)]
        table = np.full((len(promise), MOST_INTERACTING), -1)
        for start, part in zip(np.cumsum([0, *map(len, found)]), found, strict=False):
            table[start : start + len(part), : part.shape[1]] = part
        table = table[chosen[np.argsort(-promise[chosen].round(6), kind="stable")]]
        return TermList(np.append(inputs, 0)[table], np.append(powers, 0)[table])

    def _own(self, inputs: Integers, kind: Integers | int) -> Integers:
        places: Integers = _SHARED + 3 * self.owners[inputs] + kind
        return places


def _largest(values: Floats, count: int) -> Integers:
    """Where the largest finite values are, in order. Of those equal to rounding, the first."""
    coarse = np.round(values, 6)
    if len(values) <= count:
        return np.flatnonzero(np.isfinite(values))
    least = np.partition(coarse, -count)[-count]
    keep = coarse > least
    keep[np.flatnonzero(coarse == least)[: count - np.count_nonzero(keep)]] = True
    return np.flatnonzero(keep & np.isfinite(values))

"""The flexible model's terms, and their values on rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.families.flexible.target import TargetScale
from fitgauge.linalg.axes import Axes
from fitgauge.linalg.basis import block_rows


@dataclass(frozen=True, eq=False)
class FlexibleBasis:
    """Term `k` is the product over `i` of input `inputs[k, i]` to the power `powers[k, i]`.

    Power 0 is 1, power 1 is the input's `u`, and a higher power `p` is the Chebyshev polynomial
    `T_p` of its `v`. The constant comes first, and the terms rise in degree.
    """

    axes: Axes
    target: TargetScale
    inputs: Integers
    powers: Integers

    @cached_property
    def ends(self) -> Integers:
        """How many terms each degree has, from 0."""
        return np.cumsum(np.bincount(self.powers.sum(axis=1)))

    @property
    def block_rows(self) -> int:
        return block_rows(len(self.powers) + len(self.axes.low))

    def up_to(self, degree: int) -> "FlexibleBasis":
        count = self.ends[min(degree, len(self.ends) - 1)]
        return replace(self, inputs=self.inputs[:count], powers=self.powers[:count])

    def design(self, x: Floats, y: Floats | None = None) -> Floats:
        """Terms by rows. If `y` is given, it comes last, on the target's standard scale."""
        factors, terms = self._factors(x), len(self.powers)
        design = np.empty((terms + (y is not None), x.shape[1]))
        if y is not None:
            design[-1] = self.target.standard(y)
        products = factors
        for stage, (stems, lasts) in enumerate(self._stages, start=1):
            out = design[:terms] if stage == len(self._stages) else None
            products = products.take(stems, axis=0, out=out, mode="clip")
            products *= factors.take(lasts, axis=0, mode="clip")
        if y is not None and self.target.kind == "log":
            design *= self.target.emphasis(y)
        return design

    def restore(self, sums: Floats) -> Floats:
        return self.target.restore(sums)

    @cached_property
    def highest_powers(self) -> Integers:
        """For each input; 0 if no term has it."""
        highest = np.zeros(len(self.axes.low), dtype=np.intp)
        np.maximum.at(highest, self.inputs, self.powers)
        return highest

    @cached_property
    def _layout(self) -> tuple[Integers, Integers]:
        """The inputs by falling highest power, and where each power starts among the factors."""
        highest = self.highest_powers
        counts = np.cumsum(np.bincount(highest, minlength=3)[::-1])[::-1]
        counts[0] = 1
        return np.argsort(-highest, kind="stable"), np.append(0, np.cumsum(counts))

    def _factors(self, x: Floats) -> Floats:
        order, starts = self._layout
        u, counts = self.axes.straight(x), np.diff(starts)
        factors = np.empty((starts[-1], x.shape[1]))
        factors[0], factors[1 : starts[2]] = 1, u[order[: counts[1]]]
        v = self.axes.bent(u, order[: counts[2]])
        twice, before, last = 2 * v, factors[:1], v
        for start, count in zip(starts[2:-1].tolist(), counts[2:].tolist(), strict=True):
            made = np.multiply(twice[:count], last[:count], out=factors[start : start + count])
            made -= before[:count]
            before, last = last, made
        return factors

    @cached_property
    def _stages(self) -> list[tuple[Integers, Integers]]:
        """Each stage multiplies the last one's products by a factor. Terms share their stems."""
        order, starts = self._layout
        places = np.where(self.powers > 0, starts[self.powers] + np.argsort(order)[self.inputs], 0)
        places = np.sort(places, axis=1)
        stems, stages = places[:, 0], []
        for lasts in places.T[1:-1]:
            pairs, next_stems = np.unique(stems * starts[-1] + lasts, return_inverse=True)
            stages.append(np.divmod(pairs, starts[-1]))
            stems = next_stems
        return [*stages, (stems, places[:, -1])]

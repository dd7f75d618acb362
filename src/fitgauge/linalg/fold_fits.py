"""One model refitted from its parts' summaries, and checked on a bounded sample of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.factor import penalised_factor, solve_triangle
from fitgauge.linalg.rows import HELD_OUT_ROWS, Rows
from fitgauge.linalg.summary import Design

_SAMPLE_CELLS = 4_000_000
_SIZES = 5
# With more terms than this, one fold serves for the whole learning curve.
_CHEAP_TERMS = 300


@dataclass(frozen=True, eq=False)
class FoldFits:
    rows: Rows
    basis: Design
    # Each part's cross-products of `[terms | y]`. The basis's terms are the leading ones.
    parts: Sequence[Floats]
    penalties: Floats
    # Each fold's own basis and weights, where they are known already.
    fits: Sequence[tuple[Design, Floats]] = ()

    def held_out(self) -> tuple[Integers, Floats]:
        """A sample of the rows, and their predictions while held out; NaN if they never are."""
        rows = self.rows.thinned(HELD_OUT_ROWS)
        sample, predicted = rows.batch(0, len(rows)), np.full(len(rows), np.nan)
        for part, span in sample.runs():
            if part in rows.folds:
                basis, weights = (
                    self.fits[part - rows.first_fold]
                    if self.fits
                    else (self.basis, self._weights(rows.training_parts(part)))
                )
                predicted[span] = basis.restore(weights @ basis.design(sample.x[:, span]))
        return rows.order, predicted

    def by_training_size(self) -> list[tuple[int, float, float]]:
        """Rows, training MSE and held-out MSE, from one, two and more parts before each fold."""
        rows = self.rows
        sample = rows.sample(min(HELD_OUT_ROWS, _SAMPLE_CELLS // len(self.penalties)))
        design = self.basis.design(sample.x)
        one_fold = rows.forward or len(self.penalties) > _CHEAP_TERMS
        folds = rows.folds[-1:] if one_fold else rows.folds[-_SIZES:]
        row_parts = sample.parts
        points = []
        for count in sorted(
            {round(1 + (rows.parts - 2) * i / (_SIZES - 1)) for i in range(_SIZES)}
        ):
            groups = [[(fold - back - 1) % rows.parts for back in range(count)] for fold in folds]
            sizes = [sum(map(rows.size, parts)) for parts in groups]
            if self.penalties.any() or min(sizes) > len(self.penalties):
                weights = np.array(list(map(self._weights, groups)))
                squares = sample.weighted(self.basis.restore(weights @ design) - sample.y) ** 2
                trained = np.array([np.bincount(g, minlength=rows.parts) > 0 for g in groups])
                seen, unseen = trained[:, row_parts], row_parts == np.array(folds)[:, None]
                errors = float(squares[seen].mean()), float(squares[unseen].mean())
                points.append((sum(sizes) // len(sizes), *errors))
        return points

    @cached_property
    def _own_parts(self) -> Sequence[Floats]:
        """Each part's cross-products, without the terms that the basis lacks."""
        kept = np.append(np.arange(len(self.penalties)), -1)
        if len(kept) == len(self.parts[0]):
            return self.parts
        return [part.take(kept, axis=0).take(kept, axis=1) for part in self.parts]

    def _weights(self, parts: Sequence[int]) -> Floats:
        products = self._own_parts[parts[0]].copy()
        for part in parts[1:]:
            products += self._own_parts[part]
        triangle = penalised_factor(products, self.penalties)
        return solve_triangle(triangle[:-1, :-1], triangle[:-1, -1])

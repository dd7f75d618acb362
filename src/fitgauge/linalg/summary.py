"""The pass that reduces each part's rows to something small that merges."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.factor import invert_triangle, triangular_factor
from fitgauge.linalg.moments import moments_for
from fitgauge.linalg.rows import Batch, Rows

# With fewer rows in a part, the many small products of the moments cost more than they save.
_MOMENT_ROWS = 1000
_BAND = 32


class Design(Protocol):
    """A way to make terms of rows, by rising degree, and predictions of their weighted sums."""

    @property
    def ends(self) -> Integers: ...

    @property
    def block_rows(self) -> int: ...

    def design(self, x: Floats, y: Floats | None = None) -> Floats: ...

    def restore(self, sums: Floats) -> Floats: ...


def _unchanged(summary: Floats) -> Floats:
    return summary


@dataclass(frozen=True)
class Method:
    """A way to summarise a block of the design matrix, and to merge two summaries."""

    of_block: Callable[[Floats], Floats]
    merge: Callable[[Floats, Floats], Floats]
    as_matrices: Callable[[Floats], Floats] = _unchanged
    fewest_rows: int = 0


def _stacked_factor(first: Floats, second: Floats) -> Floats:
    return triangular_factor(np.vstack([first, second]))


# Twice as precise as cross-products, at several times the cost.
QR = Method(lambda design: triangular_factor(design.T), _stacked_factor, fewest_rows=4096)
PRODUCTS = Method(lambda design: np.dot(design, design.T), np.add)


def cross_products(rows: Rows, basis: Basis) -> Method:
    """The quickest way to the cross-products of a centred basis."""
    terms = basis.terms
    many_rows = len(rows) >= max(_MOMENT_ROWS * rows.parts, 8 * len(terms))
    if not (many_rows and basis.intercept and terms.complete and terms.degree > 1):
        return PRODUCTS
    moments = moments_for(terms)
    return Method(moments.sums, np.add, moments.cross_products)


def guided_products(guide: Floats) -> Method:
    inverse = invert_triangle(guide).T

    def of_block(design: Floats) -> Floats:
        guided = np.empty_like(design)
        # By bands, which spares most of the triangle's zeros.
        for stop in range(_BAND, len(guide) + _BAND, _BAND):
            band = slice(stop - _BAND, stop)
            np.matmul(inverse[band, :stop], design[:stop], out=guided[band])
        return PRODUCTS.of_block(guided)

    return Method(of_block, np.add)


def summarise(rows: Rows, basis: Design, method: Method) -> list[Floats]:
    """One summary for each part."""

    # Merging costs terms squared, so it must be rare where they are many.
    size = max(basis.block_rows, method.fewest_rows, min(2 * int(basis.ends[-1]), 3000))

    def merge(summaries: dict[int, Floats], others: dict[int, Floats]) -> dict[int, Floats]:
        for part, other in others.items():
            summaries[part] = method.merge(summaries[part], other) if part in summaries else other
        return summaries

    def of_chunk(chunk: Batch) -> dict[int, Floats]:
        summaries: dict[int, Floats] = {}
        for block in chunk.blocks(size):
            design = block.weighted(basis.design(block.x, block.y))
            merge(
                summaries, {part: method.of_block(design[:, span]) for part, span in block.runs()}
            )
        return summaries

    merged = rows.reduce(of_chunk, merge, int(basis.ends[-1]))
    return [merged[part] for part in range(rows.parts)]


def complements(
    rows: Rows, parts: Sequence[Floats], method: Method
) -> Iterator[tuple[Floats, Floats | None]]:
    """For each fold, the summaries of the parts before and after it that it is predicted from.

    Subtracting the fold from the total would cancel badly when the fold holds an outlier.
    """
    before = [None, *accumulate(parts[:-1], method.merge)]
    after: list[Floats | None] = [None] * len(parts)
    if not rows.forward:
        after[:-1] = list(accumulate(parts[:0:-1], method.merge))[::-1]
    for fold in rows.folds:
        first, *second = (side for side in (before[fold], after[fold]) if side is not None)
        yield first, second[0] if second else None

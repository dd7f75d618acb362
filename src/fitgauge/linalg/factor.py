"""Triangular factors of `[terms | y]`, from which every degree is solved."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.terms import MAX_TERMS, Term
from fitgauge.runtime.threads import lapack

# A term is left out when earlier terms explain it to within this share of its size.
DEPENDENT = 1e-10
RANDOM_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], size=MAX_TERMS)
_PANEL = 32


@dataclass(frozen=True, eq=False)
class Factor:
    """The upper triangle R of the `kept` terms and the target, over all training rows."""

    basis: Basis
    kept: Integers
    triangle: Floats
    from_cross_products: bool

    @cached_property
    def ranks(self) -> Integers:
        """How many terms the rows determine at each degree."""
        return np.searchsorted(self.kept, self.basis.ends)

    @property
    def kept_terms(self) -> list[Term]:
        return [self.basis.terms.products[index + self.basis.first] for index in self.kept]

    @property
    def squared_errors(self) -> Floats:
        """The training sum of squares at each degree, in the basis's units."""
        return np.cumsum(self.triangle[::-1, -1] ** 2)[::-1][self.ranks]

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of the terms' triangle: it turns the terms into orthonormal columns."""
        return invert_triangle(self.triangle[:-1, :-1])

    @property
    def is_precise(self) -> bool:
        """Whether leverages and standard errors from it have ten digits or so."""
        if not self.from_cross_products:
            return True
        sizes = np.linalg.norm(self.triangle[:, :-1], axis=0)
        return bool(np.linalg.norm(self.inverse * sizes[:, None]) < 300)

    def up_to(self, degree: int) -> "Factor":
        rank = self.ranks[degree]
        return replace(
            self,
            basis=self.basis.up_to(degree),
            kept=self.kept[:rank],
            triangle=_with_target(self.triangle[:rank, :rank], self.triangle[:, -1]),
        )


def triangular_factor(matrix: Floats) -> Floats:
    packed, _ = _householder(matrix)
    return np.triu(packed[: matrix.shape[1]])


def penalised_factor(products: Floats, penalties: Floats) -> Floats:
    """From the cross-products of `[terms | y]`. Its last corner is no sum of squares."""
    system = products.copy()
    diagonal = system.reshape(-1)[:: len(system) + 1]
    # A little more than rounding can take away, so that redundant terms cannot break the solve.
    diagonal += np.append(penalties, diagonal[-1]) + (1e-11 * diagonal + 1e-30)
    # It is symmetric, and its transpose is in the order that LAPACK wants.
    return np.asarray(np.linalg.cholesky(system.T).T, dtype=np.float64)


def solve_triangle(triangle: Floats, right: Floats) -> Floats:
    if not len(triangle):
        return right
    # The transpose is the same memory in LAPACK's order.
    solution: Floats = lapack().dtrtrs(triangle.T, right, lower=1, trans=1)[0]
    return solution


def solve_leading(triangle: Floats, counts: Integers) -> Floats:
    """Terms by fits: the weights of the fit to each of these numbers of leading terms."""
    explained = triangle[:-1, -1:] * (np.arange(len(triangle) - 1)[:, None] < counts)
    return solve_triangle(triangle[:-1, :-1], explained)


def invert_triangle(triangle: Floats) -> Floats:
    inverse: Floats = lapack().dtrtri(triangle.T, lower=1)[0].T if len(triangle) else triangle
    return inverse


def conditions(triangle: Floats) -> Floats:
    """Roughly how much a solve magnifies rounding, for the first 0, 1, 2 and so on terms."""
    terms = triangle[:-1, :-1]
    if not len(terms):
        return np.zeros(1)
    probe = RANDOM_SIGNS[: len(terms)] * np.linalg.norm(terms, axis=0)
    magnified = lapack().dtrtrs(terms.T, probe, lower=1)[0]
    sizes: Floats = np.sqrt(np.cumsum(np.append(0, magnified**2)))
    return sizes


def without_dependent_terms(triangle: Floats) -> tuple[Integers, Floats]:
    """Drop each term that earlier ones explain. Gives those kept and their square factor.

    Pivoting would be simpler, but would lose the order that makes each degree a leading block.
    """
    terms = triangle.shape[1] - 1
    floors = DEPENDENT * np.linalg.norm(triangle[:, :-1], axis=0)
    if len(triangle) > terms and (np.abs(triangle.diagonal()[:-1]) > floors).all():
        return np.arange(terms), triangle
    work = triangle.copy()
    kept: list[int] = []
    for start in range(0, terms, _PANEL):
        stop = min(start + _PANEL, terms)
        band = work[len(kept) : stop]  # Below it, these columns are still zero.
        panel = np.arange(start, stop)
        panel = panel[np.linalg.norm(band[:, panel], axis=0) > floors[panel]]
        while len(panel):
            leading = panel[: len(band)]
            packed, tau = _householder(band[:, leading])
            weak = np.flatnonzero(np.abs(packed.diagonal()) <= floors[leading])
            if not len(weak):
                rest = band[:, start:]
                rest[:] = lapack().dormqr("L", "T", packed, tau, rest, 64 * rest.shape[1])[0]
                kept += leading.tolist()
                break
            panel = np.delete(panel, weak[0])
    indices = np.array(kept, dtype=np.intp)
    return indices, _with_target(np.triu(work[: len(kept), indices]), work[:, -1])


def _with_target(terms: Floats, target: Floats) -> Floats:
    rank = len(terms)
    triangle = np.zeros((rank + 1, rank + 1))
    triangle[:rank, :rank] = terms
    triangle[:rank, -1] = target[:rank]
    triangle[-1, -1] = np.linalg.norm(target[rank:])
    return triangle


def _householder(matrix: Floats) -> tuple[Floats, Floats]:
    # Of LAPACK's QR routines, SciPy releases the interpreter lock for this one only.
    packed, tau, *_ = lapack().dgeqrf(matrix, lwork=64 * matrix.shape[1])
    return packed, tau

"""Every degree on every fold, from the parts' summaries alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.linalg.basis import Basis
from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.factor import (
    RANDOM_SIGNS,
    Factor,
    conditions,
    solve_leading,
    solve_triangle,
    triangular_factor,
    without_dependent_terms,
)
from fitgauge.linalg.fold_fits import FoldFits
from fitgauge.linalg.rows import Rows, dealt
from fitgauge.linalg.summary import (
    PRODUCTS,
    QR,
    complements,
    cross_products,
    guided_products,
    summarise,
)
from fitgauge.runtime.threads import map_in_order

# Cross-products are trusted while rounding this large moves no score by more than _TOLERANCE.
_ROUNDING = 1e-15
_TOLERANCE = 1e-8
# A QR factor that magnifies rounding this much is in doubt, and this much is of no use.
_DOUBTFUL = 1e7
_HOPELESS = 1e13
_GUIDE_ROWS = 1000
_WORST_GUIDE = 1e6
# With fewer terms, solving a fold is quicker than handing it to a thread.
_THREADED_TERMS = 100


@dataclass(frozen=True, eq=False)
class Sweep:
    """The fit to all rows, and each fold's squared errors by degree, in the basis's units.

    A degree that a fold's training rows cannot determine has NaN.
    """

    factor: Factor
    fold_errors: Floats
    fold_weights: Floats
    # Each part's cross-products, on request. Leave-one-out has none.
    products: Callable[[], Iterable[Floats]] | None = None

    def fold_fits(self, rows: Rows, degree: int) -> FoldFits:
        basis = self.factor.basis.up_to(degree)
        rows = rows if self.products else dealt(rows)
        parts = list(self.products()) if self.products else summarise(rows, basis, PRODUCTS)
        return FoldFits(rows, basis, parts, np.zeros(basis.ends[-1]))


def sweep_degrees(builder: BasisBuilder, degree: int) -> Sweep:
    """Take the fast way where rounding does not matter, and the careful way otherwise."""
    rows, centred = builder.rows, builder.centred_basis(degree)
    return by_cross_products(rows, centred) or _carefully(builder, rows, degree)


def precise_factor(builder: BasisBuilder, degree: int, known: Factor | None = None) -> Factor:
    """A factor of all rows, fit for leverages and standard errors. A `known` one saves a pass."""
    rows = builder.rows.unfolded()
    if known is None and _may_be_precise(rows, basis := builder.centred_basis(degree)):
        quick = by_cross_products(rows, basis)
        known = quick.factor if quick else None
    if known is not None and (factor := known.up_to(degree)).is_precise:
        return factor
    return _carefully(builder, rows, degree).factor


def _may_be_precise(rows: Rows, basis: Basis) -> bool:
    """Of many rows, a sample tells whether a pass for their cross-products would be wasted."""
    if len(rows) < 30 * (size := _sample_size(basis)):
        return True
    trial = by_cross_products(rows.thinned(size), basis)
    # A sample that lacks a rare category cannot be solved, and tells nothing.
    return trial is None or trial.factor.is_precise


def _sample_size(basis: Basis) -> int:
    return max(4 * int(basis.ends[-1]), _GUIDE_ROWS)


def _carefully(builder: BasisBuilder, rows: Rows, degree: int) -> Sweep:
    """With many rows, a sample's QR factor can make the terms all but orthogonal in all of them."""
    basis = builder.centred_basis(degree)
    if len(rows) >= 5 * (size := _sample_size(basis)):
        sample = rows.sample(size)
        guide = triangular_factor(sample.weighted(basis.design(sample.x, sample.y)).T)
        if guide.diagonal().all() and conditions(guide)[-1] < _WORST_GUIDE:
            guide[:, -1] = np.arange(len(guide)) == len(guide) - 1  # The target stays as it is.
            if sweep := by_cross_products(rows, basis, guide):
                return sweep
    return by_qr(rows, builder.newton_basis(degree))


def by_cross_products(rows: Rows, basis: Basis, guide: Floats | None = None) -> Sweep | None:
    """With a `guide`, the products are of the design times that triangle's inverse."""
    terms = int(basis.ends[-1])
    if terms >= min(map(rows.training_size, rows.folds), default=len(rows)):
        return None
    method = cross_products(rows, basis) if guide is None else guided_products(guide)
    parts = summarise(rows, basis, method)
    total = reduce(np.add, parts)
    # The fit to all rows rides along as a last fold, which is validated on itself.
    training = [a if b is None else a + b for a, b in complements(rows, parts, method)] + [total]
    held_out = [*parts[rows.first_fold :], total]

    def score(folds: slice) -> tuple[Floats, Floats] | None:
        return _checked_errors(
            method.as_matrices(np.array(training[folds])),
            method.as_matrices(np.array(held_out[folds])),
            basis.ends,
        )

    step = 1 if terms >= _THREADED_TERMS else 1024
    errors = []
    for scored in map_in_order(score, [slice(i, i + step) for i in range(0, len(training), step)]):
        if scored is None:
            return None
        errors.append(scored[0])
        triangle = scored[1]
    factor = Factor(basis, np.arange(terms), triangle, from_cross_products=True)
    if guide is not None:
        if not factor.is_precise:
            return None
        factor = replace(factor, triangle=triangle @ guide, from_cross_products=False)

    def products() -> Iterable[Floats]:
        matrices = (method.as_matrices(part[None])[0] for part in parts)
        return matrices if guide is None else (guide.T @ matrix @ guide for matrix in matrices)

    return Sweep(factor, np.concatenate(errors)[:-1], rows.fold_weights, products)


def _checked_errors(
    training: Floats, held_out: Floats, ends: Integers
) -> tuple[Floats, Floats] | None:
    """A stack of folds' errors and the last one's triangle, unless rounding could show in them."""
    try:
        triangles = np.linalg.cholesky(training).transpose(0, 2, 1)
    except np.linalg.LinAlgError:
        return None
    # Against the target's column without its first terms, the solution is that degree's
    # coefficients, negated, and then 1: the weights that turn [terms | y] into residuals.
    # One more right-hand side, of random signs, shows how far the solve magnifies rounding.
    size = training.shape[1]
    right = np.zeros((len(training), size, len(ends) + 1))
    np.multiply(triangles[..., -1:], np.arange(size)[:, None] >= ends, out=right[..., :-1])
    right[:, :-1, -1] = RANDOM_SIGNS[: size - 1]
    weights = np.array(list(map(solve_triangle, triangles, right)))
    squares = (weights * (held_out @ weights)).sum(axis=1)
    sizes = training.diagonal(axis1=1, axis2=2) + held_out.diagonal(axis1=1, axis2=2)
    lengths = (sizes[:, None] @ weights**2)[:, 0]
    errors, reach, condition = squares[:, :-1], squares[:, -1:], lengths[:, -1:]
    cancellation = lengths[:, :-1] / errors
    doubt = cancellation + np.sqrt(cancellation * (condition * reach / size))
    if doubt.max() * _ROUNDING < _TOLERANCE and condition.max() * _ROUNDING < 1e-3:
        return errors, triangles[-1]
    return None


def by_qr(rows: Rows, basis: Basis) -> Sweep:
    parts = whole_parts = summarise(rows, basis, QR)
    kept, triangle = without_dependent_terms(reduce(QR.merge, parts))
    factor = Factor(basis, kept, triangle, from_cross_products=False)
    if len(kept) < basis.ends[-1]:
        parts = [part[:, [*kept, -1]] for part in parts]

    def score(job: tuple[int, tuple[Floats, Floats | None]]) -> Floats:
        fold, (first, second) = job
        training = QR.merge(first, first[:0] if second is None else second)
        return _fold_errors(rows, fold, factor, training, parts[fold])

    jobs = list(zip(rows.folds, complements(rows, parts, QR), strict=True))
    errors = map_in_order(score, jobs) if len(kept) >= _THREADED_TERMS else map(score, jobs)
    fold_errors = np.reshape(list(errors), (-1, len(basis.ends)))
    return Sweep(factor, fold_errors, rows.fold_weights, lambda: (r.T @ r for r in whole_parts))


def _fold_errors(
    rows: Rows, fold: int, total: Factor, training: Floats, held_out: Floats
) -> Floats:
    kept, triangle = without_dependent_terms(training)
    ranks: Integers = np.searchsorted(kept, total.ranks)
    condition = conditions(triangle)[-1]
    in_doubt = condition > _DOUBTFUL or len(kept) < len(total.kept)
    if in_doubt and condition > 1e3 * conditions(total.triangle)[-1]:
        errors, ranks = _in_own_basis(rows, fold, total.basis)
    else:
        errors = _held_out_errors(triangle, ranks, held_out[:, [*kept, -1]])
    # A term missing from one fold, such as a rare category, is no reason to lose the degree.
    out_of_rows = (ranks < total.ranks) & (ranks >= rows.training_size(fold))
    nothing_new = (np.diff(ranks, prepend=0) == 0) & (np.diff(total.ranks, prepend=0) > 0)
    nothing_new[:2] = False
    return np.where(np.logical_or.accumulate(out_of_rows | nothing_new), np.nan, errors)


def _in_own_basis(rows: Rows, fold: int, shared: Basis) -> tuple[Floats, Integers]:
    """Redo a fold whose held-out rows lie so far out that the shared basis fails the rest."""
    training, degree = rows.training_parts(fold), shared.terms.degree
    basis = BasisBuilder(rows.regrouped([training]), degree, shared.intercept).newton_basis(degree)
    own, held_out = summarise(rows.regrouped([training, [fold]]), basis, QR)
    kept, triangle = without_dependent_terms(own)
    ranks = np.searchsorted(kept, basis.ends)
    errors = _held_out_errors(triangle, ranks, held_out[:, [*kept, -1]])
    return errors * (shared.y_scale / basis.y_scale) ** 2, ranks


def _held_out_errors(triangle: Floats, ranks: Integers, held_out: Floats) -> Floats:
    coefficients = solve_leading(triangle, ranks)
    errors = ((held_out[:, -1:] - held_out[:, :-1] @ coefficients) ** 2).sum(axis=0)
    return np.where(conditions(triangle)[ranks] < _HOPELESS, errors, np.nan)

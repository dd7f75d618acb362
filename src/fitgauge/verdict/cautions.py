"""Things about a fit that would mislead if left unsaid."""

from collections.abc import Iterator

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.errors import counted, listed, option
from fitgauge.families.polynomial.predictor import redundant_terms
from fitgauge.formatting import show_r2, show_share
from fitgauge.linalg.solution import Solution
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.verdict.by_degree import DegreeSearch
from fitgauge.verdict.kinds import HIGH_R2
from fitgauge.verdict.remarks import about_r2
from fitgauge.verdict.rules import SLIGHT_GAIN


def about_scores(search: DegreeSearch, model: Model) -> Iterator[Note]:
    yield from about_r2(search.train, search.validation, search.test)
    if isinstance(model.solution, Solution) and not model.solution.factor.basis.intercept:
        errors = model.solution.factor.squared_errors
        uncentred = 1 - errors[-1] / errors[0]
        yield Note(
            "no_intercept",
            "R² compares with the target's mean, as usual. Programs that compare a fit through the "
            f"origin with zero would give a training R² of {show_r2(uncentred, 4)} (uncentred).",
        )


def about_terms(search: DegreeSearch, model: Model) -> Iterator[Note]:
    if not isinstance(model.solution, Solution):
        return
    if redundant := redundant_terms(model.solution, model.encoding.inputs):
        yield Note(
            "redundant_terms",
            f"The training rows cannot tell {listed(redundant, 3)} from earlier terms, so "
            f"{'they are' if redundant[1:] else 'it is'} left out.",
        )
    curve, ends = search.curve, model.solution.factor.basis.terms.ends
    if ends[-1] in ends[:-1]:
        yield Note(
            "undetermined_degree",
            f"The features have too few distinct values for degree {model.degree}: this is the "
            f"same model as degree {ends.index(ends[-1])}.",
        )
    elif curve and model.degree in curve.undetermined:
        yield Note(
            "undetermined_degree",
            f"With a fold held out, the rows cannot determine degree {model.degree}, so it has no "
            "validation score.",
        )


def about_search(search: DegreeSearch, has_remedy: bool, own_limit: bool) -> Iterator[Note]:
    """`own_limit` says that fitgauge, not the user, set the highest degree."""
    curve = search.curve
    if curve is None or curve.shrunk:
        return
    top, raise_it = curve.degrees[-1], f"To go on, raise {option('max_degree')}."
    if own_limit and curve.best_degree == top > 1:
        message = f"The error is still falling at degree {top}, the highest tried. {raise_it}"
        yield Note("degree_limit", message)
    elif search.untried_terms and search.validation and search.validation.r2 < HIGH_R2:
        message = f"Degree {top + 1} was not tried, as it has {search.untried_terms:,} terms."
        yield Note("degree_limit", f"{message} {raise_it}")
    if curve.steady is not curve:
        yield Note(
            "unsteady_fold",
            "One fold holds rows so far out that they cannot be predicted from the others. The "
            "degrees were compared without it; the validation scores include it.",
        )
    lowest = curve.steady.lowest_degree
    gain = curve.steady.gain(search.degree, lowest)
    if not has_remedy and curve.terms[lowest] and gain >= SLIGHT_GAIN:
        yield Note(
            "uncertain_gain",
            f"Degree {lowest} has {show_share(gain)} less validation error, but on these rows "
            "that may be chance.",
        )


def about_test_rows(model: Model, dataset: Dataset, errors: Floats) -> Iterator[Note]:
    """A polynomial runs wild beyond its training range, and a few such rows can sink a score."""
    if root_mean_square(errors) < max(1.4 * model.solution.rmse, 1e-9 * model.solution.spread):
        return
    beyond = model.encoding.outside_range(dataset.features, np.arange(len(dataset)))
    if not beyond:
        return
    outside = np.logical_or.reduce(list(beyond.values()))
    squares = (errors / np.abs(errors).max()) ** 2
    share = squares[outside].sum() / squares.sum()
    if share < 0.5:
        return
    names = sorted(beyond, key=lambda name: -squares[beyond[name]].sum())
    message = (
        f"{show_share(share).capitalize()} of the test error comes from "
        f"{counted(int(outside.sum()), 'row')} outside the training range of {listed(names, 3)}."
    )
    if np.count_nonzero(~outside) >= 5:
        rest = Scores.from_rmse(root_mean_square(errors[~outside]), dataset.target.values[~outside])
        message += f" On the other test rows R² is {show_r2(rest.r2)}."
    yield Note("outside_range", message)

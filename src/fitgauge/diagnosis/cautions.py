"""Things about a fit that would mislead if left unsaid."""

from collections.abc import Iterator

import numpy as np

from fitgauge.arrays import Floats, Integers
from fitgauge.curve import Curve
from fitgauge.diagnosis.judge import SLIGHT_GAIN, Evidence
from fitgauge.errors import counted, listed, option
from fitgauge.features.dataset import Dataset
from fitgauge.formatting import show_r2, show_share
from fitgauge.metrics import Scores, root_mean_square
from fitgauge.model.polynomial import Model
from fitgauge.notes import Note


def about_scores(evidence: Evidence, model: Model) -> Iterator[Note]:
    scores = [s for s in (evidence.train, evidence.validation, evidence.test) if s]
    if any(score.r2 < -0.005 for score in scores):
        yield Note(
            "negative_r2",
            "A negative R² means that the model does worse on those rows than their own mean.",
        )
    if any(np.isnan(score.r2) for score in scores):
        yield Note("undefined_r2", "R² is undefined on rows whose target does not vary.")
    factor = model.solution.factor
    if not factor.basis.intercept:
        uncentred = 1 - factor.squared_errors[-1] / factor.squared_errors[0]
        yield Note(
            "no_intercept",
            "R² compares with the target's mean, as usual. Programs that compare a fit through the "
            f"origin with zero would give a training R² of {show_r2(uncentred, 4)} (uncentred).",
        )


def about_terms(evidence: Evidence, model: Model, may_go_higher: bool) -> Iterator[Note]:
    if redundant := model.redundant_terms:
        yield Note(
            "redundant_terms",
            f"The training rows cannot tell {listed(redundant, 3)} from earlier terms, so "
            f"{'they are' if redundant[1:] else 'it is'} left out.",
        )
    curve, ends = evidence.curve, model.solution.factor.basis.terms.ends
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
    if curve and may_go_higher and curve.best_degree == curve.degrees[-1] > 1:
        yield Note(
            "degree_limit",
            f"The error is still falling at degree {curve.degrees[-1]}, the highest tried. "
            f"To go on, raise {option('max_degree')}.",
        )


def about_close_rival(curve: Curve | None, degree: int) -> Iterator[Note]:
    """For a degree that needs no remedy, though another scores visibly better."""
    if curve and (gain := curve.gain(degree, curve.lowest_degree)) >= SLIGHT_GAIN:
        yield Note(
            "uncertain_gain",
            f"Degree {curve.lowest_degree} has {show_share(gain)} less validation error, but that "
            "is within what chance gives on these rows.",
        )


def about_test_rows(
    model: Model, dataset: Dataset, rows: Integers, errors: Floats
) -> Iterator[Note]:
    """A polynomial runs wild beyond its training range, and a few such rows can sink a score."""
    if root_mean_square(errors) < max(1.4 * model.solution.rmse, 1e-9 * model.solution.spread):
        return
    beyond = model.encoding.outside_range(dataset.features, rows)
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
        rest = Scores.from_rmse(
            root_mean_square(errors[~outside]), dataset.target.values[rows][~outside]
        )
        message += f" On the other test rows R² is {show_r2(rest.r2)}."
    yield Note("outside_range", message)

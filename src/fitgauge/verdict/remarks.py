"""Notes that any route may add beside its verdict."""

import math
from collections.abc import Iterator

import numpy as np

from fitgauge.errors import counted, listed
from fitgauge.formatting import show_r2, show_share
from fitgauge.metrics import Scores, standard_deviation
from fitgauge.model.model import Model
from fitgauge.notes import Note
from fitgauge.validation.losses import SQUARED
from fitgauge.validation.scoring import Tested
from fitgauge.validation.thresholds import MATERIAL_GAIN, SLIGHT_GAIN
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.rules import judge
from fitgauge.verdict.wording import gain_of


def about_reference(evidence: Evidence) -> Iterator[Note]:
    reference = evidence.reference
    if reference is None or not _stands(evidence):
        return
    if reference.gain < max(SLIGHT_GAIN, reference.gain_error):
        return
    if reference.gain < MATERIAL_GAIN:
        reason = f", but another family must gain {MATERIAL_GAIN:.0%} to change the verdict."
    elif reference.is_clear:
        reason = ". That is a matter of family and not of complexity, but it is worth a try."
    else:
        reason = ", but on these rows that may be chance."
    yield Note("other_family", f"{gain_of(reference)}{reason}")


def about_relatives(evidence: Evidence) -> Iterator[Note]:
    best = evidence.relative
    if best and best.gain >= SLIGHT_GAIN and _stands(evidence):
        yield Note(
            "uncertain_gain",
            f"On unseen rows, {best.rival.name} has {show_share(best.gain)} less error, which is "
            "too little or too unsure to change the verdict.",
        )


def about_loss(evidence: Evidence) -> Iterator[Note]:
    if evidence.loss != SQUARED:
        yield Note(
            "loss",
            f"The model was trained for {evidence.loss.name}, so it is compared with others on "
            "that. MSE, RMSE and R² are given only for reference.",
        )


def about_r2(*scores: Scores | None) -> Iterator[Note]:
    values = [score.r2 for score in scores if score]
    if any(r2 < -0.005 for r2 in values):
        yield Note(
            "negative_r2",
            "A negative R² means that the model does worse on those rows than their own mean.",
        )
    if any(map(math.isnan, values)):
        yield Note("undefined_r2", "R² is undefined on rows whose target does not vary.")


def about_test_rows(model: Model, train: Scores, tested: Tested) -> Iterator[Note]:
    """A polynomial runs wild beyond its training range, and a few such rows can sink a score."""
    dataset, errors = tested.rows, tested.errors
    if tested.scores.rmse < max(1.4 * train.rmse, 1e-9 * standard_deviation(dataset.target.values)):
        return
    beyond = model.encoding.outside_range(dataset.features, np.arange(len(dataset)))
    if model.horizon:  # Later dates are what a forecast is for.
        beyond.pop(model.encoding.inputs[model.horizon.input].column, None)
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
        actual = dataset.target.values[~outside]
        rest = Scores.of_rows(actual + errors[~outside], actual)
        message += f" On the other test rows R² is {show_r2(rest.r2)}."
    yield Note("outside_range", message)


def _stands(evidence: Evidence) -> bool:
    return judge(evidence).kind in ("good", "data-limited")

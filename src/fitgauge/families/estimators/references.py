"""Reference models of our own, for judging a model whose family is unknown or out of reach."""

import math
from dataclasses import replace

from fitgauge.arrays import Floats
from fitgauge.data.dataset import Dataset
from fitgauge.data.settings import Settings
from fitgauge.data.split_data import SplitData
from fitgauge.data.splits.split import Split
from fitgauge.metrics import correlation
from fitgauge.model.model import Model
from fitgauge.validation.curve import MATERIAL_GAIN
from fitgauge.validation.training import Training
from fitgauge.verdict.evidence import Evidence, Rival
from fitgauge.verdict.rules import may_be_chance


def polynomial_name(model: Model) -> str:
    return f"a polynomial of degree {model.degree}"


def polynomial_reference(dataset: Dataset, split: Split) -> Training:
    return Training(SplitData(dataset, split), Settings())


def reader(dataset: Dataset, split: Split) -> Model:
    """A model of no degree, whose only use is to turn columns into numbers for the trees."""
    training = Training(
        SplitData(
            dataset, replace(split, bounds=(0, len(split.train)), first_fold=1, leave_one_out=False)
        ),
        Settings(max_degree=0),
    )
    return training.model(0)


def is_cautious(predicted: Floats, errors: Floats) -> bool:
    """Whether predictions for unseen rows plainly stray too little from their mean.

    Learned noise makes predictions stray too far. Averaging, as in a forest, has the opposite mark.
    """
    return correlation(predicted, errors) < -2 / math.sqrt(len(errors))


def standing_in(evidence: Evidence, best: Rival, predicted: Floats, errors: Floats) -> Evidence:
    """With no relatives to try, the best reference stands in for one if the model learned noise.

    It did if it is closer to its training rows than even the reference gets to unseen ones.
    """
    too_close = evidence.train.mse < min(best.mse, best.own_mse / 1.25)
    best = replace(best, simpler=too_close and not is_cautious(predicted, errors))
    return replace(
        evidence,
        compared_with="fitgauge's reference models",
        relatives=(best,) if best.simpler else (),
        outsider=best,
        # Nothing else vouches for the model, so a large gain that is unsure leaves the case open.
        obstacle=may_be_chance(best) if best.gain >= MATERIAL_GAIN else None,
    )

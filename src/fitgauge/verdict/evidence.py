"""What a verdict rests on, in one shape for `fit`, `diagnose` and `check`."""

import math
from dataclasses import dataclass, replace

from fitgauge.arrays import Floats
from fitgauge.formatting import show_share
from fitgauge.metrics import Scores, correlation
from fitgauge.validation import thresholds
from fitgauge.validation.comparison import Comparison
from fitgauge.validation.learning import LearningCurve


@dataclass(frozen=True, kw_only=True)
class Evidence:
    # The judged model, as it reads at the start of a sentence: "Degree 3", "The model".
    name: str
    train: Scores
    validation: Scores | None
    test: Scores | None
    # The best of its own family, and the best of the others.
    relative: Comparison | None = None
    reference: Comparison | None = None
    # These three are as in `SearchResult`.
    compared_with: str | None = None
    obstacle: str | None = None
    untried: str | None = None
    learning_curve: LearningCurve | None = None
    # Errors below this are rounding, and count as equal.
    rounding_mse: float = 0.0
    # These two are as in `Candidate`.
    nonparametric: bool = False
    linear: bool = False
    # Whether its predictions for unseen rows stray too little from their mean, not too far.
    cautious: bool = False

    def with_stand_in(self, reference: Comparison) -> "Evidence":
        """With no relatives to try, the reference stands in for one if the model learned noise.

        It did if it is closer to its training rows than even the reference gets to unseen ones.
        """
        closest = min(reference.mse, (1 - thresholds.MATERIAL_GAIN) * reference.own_mse)
        reference = replace(reference, simpler=self.train.mse < closest and not self.cautious)
        is_open = reference.gain >= thresholds.MATERIAL_GAIN
        return replace(
            self,
            compared_with="fitgauge's reference models",
            relative=reference if reference.simpler else None,
            reference=reference,
            # Nothing else vouches for the model, so a large gain that is unsure leaves it open.
            obstacle=self.may_be_chance(reference) if is_open else None,
        )

    def rival_name(self, comparison: Comparison) -> str:
        rival = comparison.rival
        return rival.full_name if comparison is self.reference else rival.name

    def may_be_chance(self, comparison: Comparison) -> str:
        return (
            f"On unseen rows, {comparison.rival.full_name} has {show_share(comparison.gain)} less "
            "error, but they are too few to tell whether the true gain is nothing or a lot. Bring "
            "more rows."
        )


def is_cautious(predicted: Floats, actual: Floats) -> bool:
    """Whether predictions for unseen rows plainly stray too little from their mean.

    Learned noise makes predictions stray too far. Averaging, as in a forest, has the opposite mark.
    """
    return correlation(predicted, predicted - actual) < -2 / math.sqrt(len(actual))

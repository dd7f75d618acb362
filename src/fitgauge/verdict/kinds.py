"""The five verdicts, and the rule of thumb that gives one from two scores."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypeAlias, get_args

from fitgauge.errors import FitgaugeError, encodable
from fitgauge.formatting import show_r2
from fitgauge.validation.thresholds import HIGH_R2, WIDE_GAP

VerdictKind: TypeAlias = Literal["overfit", "underfit", "good", "data-limited", "inconclusive"]
KINDS: tuple[VerdictKind, ...] = get_args(VerdictKind)


@dataclass(frozen=True)
class Verdict:
    kind: VerdictKind
    summary: str

    def __str__(self) -> str:
        return encodable(f"{self.kind}: {self.summary}")


def diagnose_scores(train_r2: float, test_r2: float) -> Verdict:
    """The textbook reading of a training and a test R². With the rows at hand, `fit` knows better.

    >>> diagnose_scores(train_r2=0.97, test_r2=0.64).kind
    'overfit'
    """
    for name, value in (("train_r2", train_r2), ("test_r2", test_r2)):
        if not isinstance(value, Real) or not -math.inf < float(value) <= 1 + 1e-9:
            raise FitgaugeError(
                f"{name} must be a finite number of at most 1, but it is {value!r}. "
                "Give R² as a fraction, such as 0.97."
            )
    scores = (
        f"R² is {show_r2(train_r2)} on the training rows and {show_r2(test_r2)} on the test rows"
    )
    gap = round(train_r2 - test_r2, 12)  # So that 0.8 and 0.7 differ by 0.1 and no more.
    if (gap > WIDE_GAP and train_r2 > 2 * WIDE_GAP) or gap > 5 * WIDE_GAP:
        return Verdict(
            "overfit",
            f"{scores}. As a rule of thumb, so wide a gap means that the model has learned "
            "noise: lower its complexity.",
        )
    if gap < -2 * WIDE_GAP and test_r2 >= HIGH_R2:
        return Verdict(
            "inconclusive",
            f"{scores}. A test score so far above the training score suggests too few test rows, "
            "or swapped scores.",
        )
    if (train_r2 + test_r2) / 2 < HIGH_R2:
        return Verdict(
            "underfit",
            f"{scores}. As a rule of thumb, low scores on both mean that the model is too "
            "simple: raise its complexity.",
        )
    return Verdict("good", f"{scores}. As a rule of thumb, high and close scores need no remedy.")

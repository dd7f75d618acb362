"""How high to go when the user names no highest degree."""

from fitgauge.linalg.basis_builder import BasisBuilder
from fitgauge.linalg.sweep import Sweep
from fitgauge.validation.curve import GLARING_GAIN, Curve, trace_curve

USUAL_DEGREE = 12
# `fit` goes this far while the error keeps falling.
FURTHEST_DEGREE = 30
_TERMS = 1000
_BRIEF_TERMS = 130
# Whether the target curves at all is the first question, so degree 2 gets more room.
_QUADRATIC_TERMS = 2500
# Rows times terms squared: about a fifth of a second.
_FIRST_ROUND_WORK = 1e10


def usual_degree(builder: BasisBuilder) -> int:
    """As high as the rows can bear, and at least 1."""
    rows = builder.rows
    fewest = min(map(rows.training_size, rows.folds), default=len(rows) - 1) * rows.distinct_share
    bearable = max(fewest // 2, min(fewest, 30)) + (not builder.intercept)
    return min(_highest_within(builder, bearable), USUAL_DEGREE)


def search_degrees(builder: BasisBuilder, judged: int | None, briefly: bool) -> tuple[Curve, Sweep]:
    """Trace the degrees that are cheap, then higher ones for as long as they keep paying.

    `briefly` goes on only while they pay handsomely, as the flexible model is the better bet.
    """
    # Columns with few values make many terms redundant, so terms may outnumber the rows.
    usual, furthest = usual_degree(builder), _highest_within(builder, 4 * len(builder.rows))
    cheap = (_FIRST_ROUND_WORK / len(builder.rows)) ** 0.5
    cheap = max(
        _highest_within(builder, min(cheap, _BRIEF_TERMS) if briefly else cheap), 3 - briefly
    )
    top = max(min(usual, max(cheap, (judged or 0) + 2)), judged or 0)
    while True:
        curve, ladder = trace_curve(builder, top)
        if briefly and curve.gain(min(max(top - 2, 1), top), curve.best_degree) < GLARING_GAIN:
            return curve, ladder
        # A symmetric curve gains only at every other degree, so one idle degree proves nothing.
        idle = top - curve.best_degree
        beyond_usual = idle == 0 or top >= USUAL_DEGREE
        if idle > 1 or curve.undetermined or top >= (furthest if beyond_usual else usual):
            return curve, ladder
        top = min(max(top + 1, _highest_within(builder, 2 * builder.terms.ends[top])), furthest)


def _highest_within(builder: BasisBuilder, terms: float) -> int:
    ends = builder.terms.ends[: FURTHEST_DEGREE + 1]
    for degree in range(2, len(ends)):
        limit = min(terms, _QUADRATIC_TERMS if degree == 2 else _TERMS)
        if not ends[degree - 1] < ends[degree] <= limit:
            return degree - 1
    return len(ends) - 1

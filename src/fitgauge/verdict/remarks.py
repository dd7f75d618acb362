"""Notes that any route may add beside its verdict."""

import math
from collections.abc import Iterator

from fitgauge.formatting import show_share
from fitgauge.metrics import Scores
from fitgauge.notes import Note
from fitgauge.validation.curve import MATERIAL_GAIN
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.rules import SLIGHT_GAIN, is_clear, judge


def about_outsider(evidence: Evidence) -> Iterator[Note]:
    rival = evidence.outsider
    if rival is None or rival in evidence.relatives or not _stands(evidence):
        return
    if rival.gain < max(SLIGHT_GAIN, rival.gain_error):
        return
    if rival.gain < MATERIAL_GAIN:
        reason = f", but another family must gain {MATERIAL_GAIN:.0%} to change the verdict."
    elif is_clear(rival):
        reason = ". That is a matter of family and not of complexity, but it is worth a try."
    else:
        reason = ", but on these rows that may be chance."
    gain = show_share(rival.gain)
    yield Note("other_family", f"On unseen rows, {rival.name} has {gain} less error{reason}")


def about_relatives(evidence: Evidence) -> Iterator[Note]:
    best = evidence.relatives[0] if evidence.relatives else None
    if best and best.gain >= SLIGHT_GAIN and _stands(evidence):
        yield Note(
            "uncertain_gain",
            f"On unseen rows, {best.name} has {show_share(best.gain)} less error, which is too "
            "little or too unsure to change the verdict.",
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


def _stands(evidence: Evidence) -> bool:
    return judge(evidence).kind in ("good", "data-limited")

"""Error against complexity, and against the number of rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.formatting import show_share
from fitgauge.report.charts.chart import Axis, Chart, Layer, Zone, named_axis
from fitgauge.report.charts.columns import show_amount
from fitgauge.report.results import Remedy
from fitgauge.report.shortening import shortened
from fitgauge.validation.complexity import ComplexityCurve
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.thresholds import SLIGHT_GAIN

_LABEL = "Error (MSE)"
# Past this ratio of largest to smallest, a plain scale hides the differences that matter.
_LOG_RATIO = 6
# A zone starts where the best value has this much less error: about where verdicts turn.
_ZONE_GAIN = 2 * SLIGHT_GAIN


def complexity_chart(curve: ComplexityCurve, remedy: Remedy | None) -> Iterator[Chart]:
    errors = np.maximum(curve.validation_mse, curve.rounding_mse)
    scored = np.flatnonzero(np.isfinite(errors))
    if not len(scored) or len(errors) < 2:
        return
    places, best = np.arange(len(errors)), int(scored[errors[scored].argmin()])
    x = named_axis(f"{curve.heading}, simplest first", curve.labels)
    # The simplest model sets the scale; one that is wildly worse is shown at the edge.
    y = _error_axis(curve.train_mse, errors, 10 * errors[scored[0]], curve.rounding_mse)
    y = y._replace(label=f"Error ({curve.measure})")
    marks = [
        Layer(
            "remedy mark" if mark == "remedy" else "model mark",
            [place],
            [np.nan_to_num(errors[place], nan=np.inf)],
            f"{mark}: {shortened(curve.labels[place], 7)}",
        )
        for place, mark in curve.marks.items()
    ]
    # A remedy of this parameter that has no mark lies past the end of the curve.
    is_beyond = bool(remedy and remedy.parameter == curve.parameter == "degree" and len(marks) < 2)
    zones = (Zone("underfit", x.low, x.high),) if is_beyond else _zones(curve, errors, best)
    yield Chart(
        name="complexity",
        title="Error against complexity",
        reading=_complexity_reading(curve, errors, best, zones, is_beyond),
        x=x,
        y=y,
        layers=(*_lines(places.tolist(), curve.train_mse, errors.tolist()), *marks),
        zones=zones,
    )


def learning_chart(curve: LearningCurve) -> Iterator[Chart]:
    step = curve.last_doubling()
    if step is None:
        return
    last = curve.rows.index(step.more)
    train, unseen = curve.train_mse[last], curve.validation_mse[last]
    growth = f"Going from {step.fewer:,} to {step.more:,} training rows"
    if step.gain >= SLIGHT_GAIN:
        reading = f"{growth} cut the error on unseen rows by {show_share(step.gain)}"
    elif step.gain > -SLIGHT_GAIN:
        reading = f"{growth} hardly changed the error on unseen rows"
    else:
        reading = f"{growth} did not lower the error on unseen rows"
    first, most = min(curve.rows), max(curve.rows)
    yield Chart(
        name="learning_curve",
        title="Would more rows help?",
        reading=f"{reading}; it ends {_beside_training(unseen, train)}.",
        x=Axis("Training rows", first, most, "log" if most > _LOG_RATIO * first else "whole"),
        y=_error_axis(curve.train_mse, np.array(curve.validation_mse), 100 * unseen, 0),
        layers=_lines(curve.rows, curve.train_mse, curve.validation_mse),
    )


def _beside_training(unseen: float, train: float) -> str:
    if unseen <= 1.05 * train:
        return (
            "close to the training error" if unseen >= 0.95 * train else "below the training error"
        )
    if unseen < 2 * train:
        return f"{unseen / train - 1:.0%} above the training error"
    if unseen < 100 * train:
        return f"at {unseen / train:.1f} times the training error"
    return "far above the training error"


def _lines(x: Sequence[int], train: Sequence[float], unseen: Sequence[float]) -> tuple[Layer, ...]:
    return (
        Layer("train error", x, train, "training rows"),
        Layer("validation error", x, unseen, "unseen rows"),
    )


def _error_axis(train: Sequence[float], unseen: Floats, ceiling: float, rounding: float) -> Axis:
    errors = np.maximum(np.append(train, unseen), rounding)
    errors, least = errors[errors <= ceiling], float(np.nanmin(unseen))
    high = float(errors.max())
    if least <= 0 or high <= _LOG_RATIO * least:
        return Axis(_LABEL, 0, high)
    return Axis(_LABEL, float(errors[errors >= least / 100].min()), high, "log")


def _zones(curve: ComplexityCurve, errors: Floats, best: int) -> tuple[Zone, ...]:
    """Either side of the values that are nearly the best, and never at odds with the verdict."""
    places = {mark: place for place, mark in curve.marks.items()}
    own = places.get("yours", places.get("chosen", best))
    kept = places.get("remedy", own)
    fine = [kept, *np.flatnonzero((1 - _ZONE_GAIN) * errors <= errors[best]).tolist()]
    first = max(min(fine), own + 1) if own < kept else min(fine)
    last = min(max(fine), own - 1) if own > kept else max(fine)
    zones = (Zone("underfit", -0.5, first - 0.5), Zone("overfit", last + 0.5, len(errors) - 0.5))
    return tuple(zone for zone in zones if zone.start < zone.stop)


def _complexity_reading(
    curve: ComplexityCurve, errors: Floats, best: int, zones: tuple[Zone, ...], is_beyond: bool
) -> str:
    def name(place: int) -> str:
        return shortened(curve.name(place), 40)

    own, mark = next(((p, m) for p, m in curve.marks.items() if m != "remedy"), (best, ""))
    reading = f"Error on unseen rows is lowest at {name(best)}"
    if is_beyond:
        return f"{reading} of those allowed; the remedy lies past the end of this chart."
    if own != best:
        whose = f"{'the chosen' if mark == 'chosen' else 'your'} {name(own)}"
        if not math.isfinite(errors[own]):
            return f"{reading}; {whose} could not be validated."
        return f"{reading}; {whose} has {_excess(errors[own], errors[best])}."
    sides = {
        (): "no other value tried is clearly worse",
        ("underfit",): "simpler models miss part of the pattern, and none tried clearly overfits",
        ("overfit",): "more flexible models learn noise",
        ("underfit", "overfit"): "simpler models miss the pattern; more flexible ones learn noise",
    }
    return f"{reading}. {sides[tuple(zone.name for zone in zones)].capitalize()}."


def _excess(error: float, least: float) -> str:
    if error < 1.005 * least or error == least:
        return "all but the same"
    if error < 2 * least:
        return f"{error / least - 1:.0%} more"
    return f"{show_amount(error / least)} times as much" if least else "more"

"""Error against complexity, and against the number of rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.formatting import show_share
from fitgauge.report.charts.chart import Axis, Chart, Layer, Zone, named_axis
from fitgauge.report.results import Results
from fitgauge.report.shortening import shortened
from fitgauge.validation.complexity import ComplexityCurve
from fitgauge.validation.learning import LearningCurve
from fitgauge.validation.thresholds import SLIGHT_GAIN

_LABEL = "Error (MSE)"
# Past this ratio of largest to smallest, a plain scale hides the differences that matter.
_LOG_RATIO = 6
# A zone starts where the best value has this much less error: about where verdicts turn.
_ZONE_GAIN = 2 * SLIGHT_GAIN
_SIDES = {"underfit": " The simplest models underfit.", "overfit": " The most flexible overfit."}


def complexity_chart(report: Results, curve: ComplexityCurve) -> Iterator[Chart]:
    errors = np.maximum(curve.validation_mse, curve.rounding_mse)
    scored = np.flatnonzero(np.isfinite(errors))
    if not len(scored) or len(errors) < 2:
        return
    places, best = np.arange(len(errors)), int(scored[errors[scored].argmin()])
    x = named_axis(f"{curve.heading}, simplest first", curve.labels)
    # A named curve has no place among the degrees, so its error is a level line across them.
    own = report.finalists[0] if report.finalists and not curve.marks else None
    level = [max(own.validation_mse, curve.rounding_mse)] if own else []
    # The simplest model sets the scale; one that is wildly worse is shown at the edge.
    ceiling = 10 * errors[scored[0]]
    y = _error_axis(curve.train_mse, np.append(errors, level), ceiling, curve.rounding_mse)
    y = y._replace(label=f"Error ({'weighted ' * curve.weighted}{curve.measure})")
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
    is_degree = bool(report.remedy and report.remedy.parameter == curve.parameter == "degree")
    is_beyond = is_degree and len(marks) < 2
    zones = (Zone("underfit", x.low, x.high),) if is_beyond else _zones(curve, errors, best)
    reading = _complexity_reading(curve, errors, best, zones, is_beyond)
    if own:
        whose = "chosen" if report.chosen else "yours"
        marks = [Layer("level", [x.low, x.high], 2 * level, f"{whose}: {own.name}")]
        reading = f"Among polynomials, error on unseen rows is lowest at {curve.name(best)}"
        reading += f"; for the {own.name} it is {_excess(level[0], errors[best])}."
    yield Chart(
        name="complexity",
        title="Error against complexity",
        reading=reading,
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
        reading=f"{reading}. Compared with the training error, it ends {_excess(unseen, train)}.",
        x=Axis("Training rows", first, most, "log" if most > _LOG_RATIO * first else "whole"),
        y=_error_axis(curve.train_mse, np.array(curve.validation_mse), 100 * unseen, 0),
        layers=_lines(curve.rows, curve.train_mse, curve.validation_mse),
    )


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
        return f"{reading}; at {whose} it is {_excess(errors[own], errors[best])}."
    # A model that could not be validated is shaded too, but is not known to do worse.
    places = np.flatnonzero(np.isfinite(errors))
    worse = [zone.name for zone in zones if any(zone.start < at < zone.stop for at in places)]
    return f"{reading}.{''.join(_SIDES[side] for side in worse)}"


def _excess(error: float, other: float) -> str:
    if 0.995 * other <= error <= 1.005 * other:
        return "all but the same"
    if error < 2 * other:
        return f"{show_share(abs(error / other - 1))} {'higher' if error > other else 'lower'}"
    return f"{error / other:.2g} times as high" if error < 99 * other else "far higher"

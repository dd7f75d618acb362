"""Predicted against actual, and the errors that are left."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.errors import counted
from fitgauge.formatting import show_share
from fitgauge.metrics import root_mean_square, rounding_mse, standard_deviation
from fitgauge.report.charts.chart import Axis, Chart, Layer, Role
from fitgauge.report.charts.columns import (
    SURE,
    bulk,
    groups_along,
    noun,
    points,
    show_amount,
)
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample

# Fewer rows than this, in each of three groups, show no pattern that chance would not.
_GROUP_ROWS = 10
_MOST_GROUPS = 8


def samples(report: Results) -> dict[Role, RowSample]:
    found: dict[Role, RowSample | None] = {
        "train rows": report.train_sample,
        "test rows": report.test_sample,
    }
    return {role: sample for role, sample in found.items() if sample and len(sample.actual)}


def wild_rows(report: Results, place: Callable[[RowSample], tuple[Floats, Floats]]) -> list[Layer]:
    """Rings around the rows that the report names."""
    return [points("wild rows", *place(rows)) for rows in filter(None, [report.outlier_sample])]


def is_perfect(sample: RowSample) -> bool:
    return root_mean_square(sample.actual - sample.predicted) ** 2 <= rounding_mse(
        standard_deviation(sample.actual), float(sample.actual.mean())
    )


def residual_charts(report: Results) -> Iterator[Chart]:
    if not (sides := samples(report)):
        return
    if report.nested:  # Each row is drawn once, as predicted while it was held out.
        sides.pop("train rows")
    actual = np.concatenate([side.actual for side in sides.values()])
    predicted = np.concatenate([side.predicted for side in sides.values()])
    is_exact = all(map(is_perfect, sides.values()))
    exact = "Every prediction shown equals the actual value, but for rounding."
    if "test rows" not in sides:
        exact += " These are training rows, so that says little of new ones."

    low, high = bulk(actual)
    # Wild predictions stay at the edge, so that the sane ones can still be read.
    room = high - low or math.inf
    least, most = np.clip(bulk(predicted), low - room / 2, high + room / 2)
    both = Axis(f"Actual {noun(report.target)}", min(low, least), max(high, most))
    diagonal = Layer("guide", [both.low, both.high], [both.low, both.high], "perfect")
    yield Chart(
        name="predicted",
        title="Predicted against actual",
        reading=exact if is_exact else _closeness(report, sides),
        x=both,
        y=both._replace(label="Predicted"),
        layers=(
            *(points(role, s.actual, s.predicted) for role, s in sides.items()),
            *wild_rows(report, lambda s: (s.actual, s.predicted)),
            diagonal,
        ),
    )

    rows, judged, errors = _telling_rows(sides)
    x = Axis(
        f"Predicted {noun(report.target)}", *((least, most) if least < most else bulk(predicted))
    )
    reach = max(abs(end) for s in sides.values() for end in bulk(s.actual - s.predicted))
    reach = min(reach, max(room, 2 * float(np.nanmedian(np.abs(actual - predicted)))))
    layers = [points(role, s.predicted, s.actual - s.predicted) for role, s in sides.items()]
    layers += wild_rows(report, lambda s: (s.predicted, s.actual - s.predicted))
    layers.append(Layer("guide", [x.low, x.high], [0, 0]))
    reading = f"With {counted(len(errors), 'row')} to go by, no pattern can be told from chance."
    if len(errors) >= 3 * _GROUP_ROWS and not is_exact:
        groups = groups_along(judged, min(len(errors) // _GROUP_ROWS, _MOST_GROUPS))
        trend = group_means(groups, judged), group_means(groups, errors)
        layers.append(Layer("average", *trend, "average"))
        # About the trend, or a bend would pass for uneven scatter.
        scatter = errors - np.interp(judged, *trend)
        found = (
            [*_outlier(errors)]
            or [*_bias(judged, errors, groups), *_fanning(judged, scatter)]
            or [*_bias(judged, errors, 0 * groups)]
            or [*_lopsidedness(errors)]
        )
        even = "the errors scatter about zero with no clear bend or funnel"
        reading = f"On {rows}, {', and '.join(found) or even}."
    yield Chart(
        name="residuals",
        title="What the model missed",
        reading=exact if is_exact else reading,
        x=x,
        y=Axis("Residual: actual − predicted", -reach, reach),
        layers=tuple(layers),
    )


def _closeness(report: Results, sides: dict[Role, RowSample]) -> str:
    is_test = "test rows" in sides
    sample = sides["test rows" if is_test else "train rows"]
    total = (report.test if is_test and report.test else report.train).rows
    misses = np.abs(sample.actual - sample.predicted)
    misses = misses[~np.isnan(misses)]
    rows = counted(len(misses), "test row" if is_test else "training row")
    rows = f"a sample of {rows}" if len(sample.actual) < total else f"the {rows}"
    if len(misses) < 10:
        return f"On {rows}, the largest miss is {show_amount(misses.max(initial=0))}."
    half, most = map(show_amount, np.quantile(misses, [0.5, 0.9], method="inverted_cdf"))
    return (
        f"On {rows}, half of the predictions are within {half} of the actual value, and nine in "
        f"ten are within {most}."
    )


def _telling_rows(sides: dict[Role, RowSample]) -> tuple[str, Floats, Floats]:
    """Their name, predictions and errors. Training rows make up the numbers, if they err alike."""
    name, used = "the training rows", list(sides.values())
    if test := sides.get("test rows"):
        sizes = [root_mean_square(side.actual - side.predicted) for side in used]
        is_few = len(used) > 1 and len(test.actual) < _GROUP_ROWS * _MOST_GROUPS
        is_pooled = is_few and max(sizes) < 2 * min(sizes)
        name, used = (
            ("training and test rows together", used) if is_pooled else ("the test rows", [test])
        )
    predicted = np.concatenate([side.predicted for side in used])
    errors = np.concatenate([side.actual for side in used]) - predicted
    known = np.isfinite(errors)
    return name, predicted[known], errors[known]


def _outlier(errors: Floats) -> Iterator[str]:
    worst = float(np.abs(errors).max())
    if worst and (share := float(1 / np.sum((errors / worst) ** 2))) > 0.5:
        yield f"one miss of {show_amount(worst)} makes up {show_share(share)} of the squared error"


def _bias(predicted: Floats, errors: Floats, groups: Integers) -> Iterator[str]:
    size = root_mean_square(errors) or 1.0
    counts, means = np.bincount(groups), group_means(groups, errors / size)
    variances = group_means(groups, (errors / size - means[groups]) ** 2)
    # A small group can agree by luck, so its spread is taken as no less than the usual one.
    doubts = np.sqrt(np.maximum(variances, np.median(variances)) / np.maximum(counts - 1, 1))
    clear = (np.abs(means) > np.maximum(SURE * doubts, 0.25)) & (counts >= _GROUP_ROWS / 2)
    if clear.any():
        worst = int(np.argmax(np.abs(means) * clear))
        place = show_amount(group_means(groups, predicted)[worst], float(np.ptp(predicted)))
        which = f"predictions near {place}" if len(means) > 1 else "predictions"
        yield (
            f"{which} run too {'low' if means[worst] > 0 else 'high'}, by "
            f"{show_amount(abs(means[worst]) * size)} on average"
        )


def _fanning(predicted: Floats, errors: Floats) -> Iterator[str]:
    groups = groups_along(predicted, 3)
    counts = np.bincount(groups)
    spreads = group_means(groups, np.abs(errors))
    narrow, wide = int(spreads.argmin()), int(spreads.argmax())
    # The log of a mean absolute error has a standard error of about 0.8 / sqrt(rows).
    doubt = 0.8 * math.sqrt(1 / counts[narrow] + 1 / counts[wide])
    if spreads[wide] > max(1.5, math.exp(SURE * doubt)) * spreads[narrow]:
        names = ("low", "middling", "high") if len(counts) == 3 else ("low", "high")
        ratio = spreads[wide] / spreads[narrow]
        how, than = (f"{ratio:.1f} times as", "as") if ratio < 100 else ("far more", "than")
        yield (
            f"errors scatter {how} widely for {names[wide]} predictions {than} for "
            f"{names[narrow]} ones"
        )


def _lopsidedness(errors: Floats) -> Iterator[str]:
    over, under = -errors[errors < 0], errors[errors > 0]
    many, few = sorted((over, under), key=len, reverse=True)
    count = len(many) + len(few)
    if len(few) and len(many) - len(few) > max(0.3 * count, SURE * math.sqrt(count)):
        usual, rare = ("high", "low") if many is over else ("low", "high")
        yield (
            f"{len(many) / len(errors):.0%} of predictions are too {usual}, by "
            f"{show_amount(many.mean())} on average, and {len(few) / len(errors):.0%} too {rare}, "
            f"by {show_amount(few.mean())}"
        )

"""Predicted against actual, and the errors that are left."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.errors import counted
from fitgauge.metrics import root_mean_square, rounding_mse, standard_deviation
from fitgauge.report.charts.chart import Axis, Chart, Layer
from fitgauge.report.charts.columns import noun, points, show_amount, show_cell
from fitgauge.report.charts.patterns import patterns
from fitgauge.report.charts.scales import axis_for, bulk, column_axis, with_room_for
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample
from fitgauge.report.shortening import shortened
from fitgauge.tables.column import Column

# Up to this many test rows are searched for a pattern together with the training rows.
_POOLED = 160


def samples(report: Results) -> dict[str, RowSample]:
    found = {"train rows": report.train_sample, "test rows": report.test_sample}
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
    unseen = sides
    if report.nested:  # Both sides are the same rows, and each is drawn once.
        unseen = {"test rows": sides["test rows"]}
        # Rows that are held out together err together, which would pass for a bend.
        is_fair = _err_alike(sides) and not report.outlier_sample
        sides = {"train rows": sides["train rows"]} if is_fair else unseen
    yield (predicted := _predicted_chart(report, unseen))
    yield _errors_chart(report, sides, predicted.x)


def _predicted_chart(report: Results, sides: dict[str, RowSample]) -> Chart:
    actual = np.hstack([side.actual for side in sides.values()])
    both = axis_for(f"Actual {noun(report.target)}", actual)
    both = with_room_for(bulk(*(side.predicted for side in sides.values())), both)
    return Chart(
        name="predicted",
        title="Predicted against actual",
        reading=_exactness(sides) or _closeness(report, sides),
        x=both,
        y=both._replace(label="Predicted"),
        layers=(
            *(points(role, s.actual, s.predicted) for role, s in sides.items()),
            *wild_rows(report, lambda s: (s.actual, s.predicted)),
            Layer("guide", [both.low, both.high], [both.low, both.high], "perfect"),
        ),
    )


def _errors_chart(report: Results, sides: dict[str, RowSample], target: Axis) -> Chart:
    """Along the feature, if there is just one: a curve may give the same prediction twice."""
    features, exact = next(iter(sides.values())).features, _exactness(sides)
    has_one = all(len(s.features) == 1 for s in sides.values()) and features[0].kind != "category"

    def place_of(rows: RowSample) -> tuple[Floats, Floats]:
        return rows.features[0].values if has_one else rows.predicted, rows.actual - rows.predicted

    def stretch(values: Floats) -> str:
        column = features[0] if has_one else Column("predictions", "number", along)
        ends = dict.fromkeys(show_cell(column, end) for end in (values.min(), values.max()))
        return f"{shortened(column.name, 16)} {' to '.join(ends)}"

    layers = [points(role, *place_of(rows)) for role, rows in sides.items()]
    along, errors = np.hstack([place_of(rows) for rows in sides.values()])
    if has_one:
        x = column_axis(features[0], along)
    else:
        low, high = np.clip(bulk(along), target.low, target.high)
        label = f"Predicted {noun(report.target)}"
        is_constant = math.isclose(low, high)
        x = Axis(label, *bulk(along)) if is_constant else Axis(label, low, high, target.scale)
    reach = max(abs(end) for layer in layers for end in bulk(layer.y))
    reach = min(reach, max(target.high - target.low, 2 * np.nanmedian(np.abs(errors))))
    layers += [*wild_rows(report, place_of), Layer("guide", [x.low, x.high], [0, 0])]

    # Training rows make up the numbers, if they err as the test rows do.
    if (test := sides.get("test rows")) and (len(test.actual) > _POOLED or not _err_alike(sides)):
        sides, (along, errors) = {"test rows": test}, place_of(test)
    known = np.isfinite(along) & np.isfinite(errors)
    found, trend = patterns(along[known], errors[known], stretch)
    layers += [Layer("average", *trend, "average")] if trend and not exact else []
    rows = " and ".join(role.removesuffix(" rows").replace("train", "training") for role in sides)
    return Chart(
        name="residuals",
        title="What the model missed",
        reading=exact or f"On the {rows} rows, {found}.",
        x=x,
        y=Axis("Residual: actual − predicted", -reach, reach),
        layers=tuple(layers),
    )


def _exactness(sides: dict[str, RowSample]) -> str:
    if not all(map(is_perfect, sides.values())):
        return ""
    doubt = " These are training rows, so that says little of new ones."
    exact = "Every prediction shown equals the actual value, but for rounding."
    return exact + doubt * ("test rows" not in sides)


def _closeness(report: Results, sides: dict[str, RowSample]) -> str:
    is_test = "test rows" in sides
    sample = sides["test rows" if is_test else "train rows"]
    total = (report.test if is_test and report.test else report.train).rows
    misses = np.abs(sample.actual - sample.predicted)
    misses = misses[~np.isnan(misses)]
    rows = counted(len(misses), "test row" if is_test else "training row")
    rows = f"a sample of {rows}" if len(sample.actual) < total else f"the {rows}"
    if report.nested:
        rows = f"the {counted(len(misses), 'row')}, each tested on a fit made without it"
    if len(misses) < 10:
        return f"On {rows}, the largest miss is {show_amount(misses.max(initial=0))}."
    half, most = map(show_amount, np.quantile(misses, [0.5, 0.9], method="inverted_cdf"))
    return (
        f"On {rows}, half of the predictions are within {half} of the actual value, and nine in "
        f"ten are within {most}."
    )


def _err_alike(sides: dict[str, RowSample]) -> bool:
    sizes = [root_mean_square(side.actual - side.predicted) for side in sides.values()]
    return max(sizes) <= 2 * min(sizes)

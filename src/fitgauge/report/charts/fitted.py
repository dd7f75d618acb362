"""The data and the model together, where there is one feature."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fitgauge.arrays import Floats, group_means
from fitgauge.errors import FitgaugeError, counted
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis, Chart, Layer, bars, named_axis
from fitgauge.report.charts.columns import commonest, groups_along, points
from fitgauge.report.charts.effects import course
from fitgauge.report.charts.local_effects import Effect
from fitgauge.report.charts.residuals import is_perfect, samples, wild_rows
from fitgauge.report.charts.scales import axis_for, bulk, column_axis, steps_along, with_room_for
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column

_LEVEL = 0.95
_BAND = f"{_LEVEL:.0%} prediction band"
# Enough to follow a weekly cycle for years. The band, which is slower to find, takes every fourth.
_STEPS = 2400
_MOST_CATEGORIES = 12


def fit_chart(report: Results, train: RowSample) -> Iterator[Chart]:
    [column] = train.features
    if len(column.present()):
        sides = {role: side for role, side in samples(report).items() if len(side.features) == 1}
        sides = {"train rows": train} if report.nested else sides  # The test is of the same rows.
        chart = (_by_category if column.kind == "category" else _along)(report, train, sides)
        # The band that is drawn for a remedy has seen the test rows by now.
        held = "" if report.remedy else coverage(report, sides.get("test rows"))
        yield replace(chart, reading=f"{chart.reading}.{held}")


def _along(report: Results, train: RowSample, sides: dict[str, RowSample]) -> Chart:
    [column], model = train.features, report.model
    layers = [points(role, side.features[0].values, side.actual) for role, side in sides.items()]
    layers += wild_rows(report, lambda rows: (rows.features[0].values, rows.actual))
    across = column_axis(column, np.hstack([side.features[0].values for side in sides.values()]))
    heights = np.hstack([layer.y for layer in layers])
    # With both on log scales, a line through zero and a power law are straight.
    up = axis_for(report.target, heights) if across.least else Axis(report.target, *bulk(heights))
    if isinstance(model, Model):
        grid = replace(column, values=steps_along(across, _STEPS))
        x, y = grid.values, model.predict_rows([grid])
        others = _others(report, model)
        for role, other in others.items():
            curve, room = other.predict_rows([grid]), up.high - up.low
            # A contrast that swings far off the chart would only score out the points.
            if role == "remedy" or up.low - room <= curve.min() <= curve.max() <= up.high + room:
                layers.append(Layer(role, x, curve, f"{role}: {other.predictor.name}"))
        # The band is that of the model to use. An overfitted one's would fill the chart.
        best = others.get("remedy", model)
        if (band := band_of(best, [replace(column, values=x[::4])])) is not None:
            layers.insert(0, band_layer(x[::4], band))
            up = with_room_for(band, up)
            if best is not model:
                layers[0] = layers[0]._replace(role="remedy band", label="remedy's band")
        whose = "chosen" if report.chosen else "yours"
        layers.append(Layer("model", x, y, f"{whose}: {model.predictor.name}"))
    else:
        # Someone else's model is known only by what it predicted for these rows.
        known = ~np.isnan(column.values)
        groups = groups_along(column.values[known], len(known))
        x, y = (group_means(groups, v[known]) for v in (column.values, train.predicted))
        layers.append(Layer("predictions", x, y, "predictions"))
    return Chart(
        name="fit",
        title="The data and the model",
        reading=course(Effect(column, x, y)),
        x=across,
        y=up,
        layers=tuple(layers),
    )


def _by_category(report: Results, train: RowSample, sides: dict[str, RowSample]) -> Chart:
    [column], model = train.features, report.model
    codes = commonest(column, _MOST_CATEGORIES)
    if isinstance(model, Model):
        predicted = model.predict_rows([replace(column, values=codes.astype(float))])
    else:
        predicted = np.array([train.predicted[column.values == code].mean() for code in codes])
    order = np.argsort(predicted, kind="stable")
    codes, predicted, places = codes[order], predicted[order], np.arange(len(codes))
    names = [column.labels[code] for code in codes]

    layers, place_of = [], {category_key(name): place for place, name in enumerate(names)}
    marked = {**sides, "wild rows": report.outlier_sample}
    for role, side in ((role, side) for role, side in marked.items() if side):
        # A separate test table numbers its categories in its own way. The last entry is for gaps.
        [own] = side.features
        table = np.array([*(place_of.get(category_key(n), np.nan) for n in own.labels), np.nan])
        y = table[np.nan_to_num(own.values, nan=-1).astype(np.intp) if own.labels else -1]
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(side.actual))
        layers.append(points(role, side.actual, y + jitter * (role in sides)))
    band = band_of(model, [replace(column, values=codes.astype(float))])
    layers += [] if band is None else [bars(band[0], band[1], places, _BAND)]
    heights = bulk(*(side.actual for side in sides.values()), [] if band is None else band)
    return Chart(
        name="fit",
        title="The data and the model",
        reading=course(Effect(column, codes.astype(float), predicted)),
        x=Axis(report.target, *heights),
        y=named_axis(column.name, names),
        layers=(*layers, Layer("model points", predicted, places, "prediction")),
    )


def _others(report: Results, model: Model) -> dict[str, Model]:
    """The curves to compare with. A model that has a remedy is itself one of the wrong ones."""
    others = dict(zip(("simpler", "wavier"), report.contrasts, strict=False))
    if report.remedy and isinstance(better := report.remedy.model, Model):
        others.pop("simpler" if report.verdict.kind == "underfit" else "wavier", None)
        others = {r: m for r, m in others.items() if m and m.description != better.description}
        others["remedy"] = better
    return {role: other for role, other in others.items() if other}


def band_of(model: object, columns: Sequence[Column]) -> Floats | None:
    """Its lower and upper edges."""
    try:
        return model.interval_rows(columns, _LEVEL)[1:] if isinstance(model, Model) else None
    except FitgaugeError:  # With as many terms as rows, nothing is known of the errors.
        return None


def band_layer(x: Floats, band: ArrayLike) -> Layer:
    lower, upper = np.asarray(band)
    return Layer("band", np.append(x, x[::-1]), np.append(lower, upper[::-1]), _BAND)


def coverage(report: Results, test: RowSample | None) -> str:
    if not test or is_perfect(test) or (band := band_of(report.tested, test.features)) is None:
        return ""
    inside = np.count_nonzero((band[0] <= test.actual) & (test.actual <= band[1]))
    return f" The tested model's band held {inside:,} of {counted(len(test.actual), 'test row')}."

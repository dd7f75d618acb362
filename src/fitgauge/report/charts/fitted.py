"""The data and the model together, where there is one feature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitgauge.arrays import Floats, group_means
from fitgauge.errors import FitgaugeError, counted
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis, Chart, Layer, Role, bars, named_axis
from fitgauge.report.charts.columns import (
    bulk,
    column_axis,
    commonest,
    groups_along,
    points,
)
from fitgauge.report.charts.effects import Effect, course
from fitgauge.report.charts.residuals import is_perfect, samples, wild_rows
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample
from fitgauge.tables.categories import category_key
from fitgauge.tables.column import Column

_LEVEL = 0.95
_BAND = f"{_LEVEL:.0%} prediction band"
_STEPS = 240
_MOST_CATEGORIES = 12


def fit_chart(report: Results, train: RowSample) -> Iterator[Chart]:
    [column] = train.features
    if len(column.present()):
        sides = {role: side for role, side in samples(report).items() if len(side.features) == 1}
        if report.nested:  # The same rows again.
            sides.pop("test rows", None)
        yield (_by_category if column.kind == "category" else _along)(report, train, sides)


def _along(report: Results, train: RowSample, sides: dict[Role, RowSample]) -> Chart:
    [column], model = train.features, report.model
    low, high = bulk(*(side.features[0].values for side in sides.values()))
    layers = [points(role, side.features[0].values, side.actual) for role, side in sides.items()]
    layers += wild_rows(report, lambda rows: (rows.features[0].values, rows.actual))
    heights = [*bulk(*(side.actual for side in sides.values()))]
    coverage = ""
    if isinstance(model, Model):
        grid = replace(column, values=np.linspace(low, high, _STEPS))
        x, y = grid.values, model.predict_rows([grid])
        others = _others(report, model)
        # The band is that of the model to use. An overfitted one's would fill the chart.
        best = others.get("remedy", model)
        if (band := _band(best, grid)) is not None:
            kind: Role = "band" if best is model else "remedy band"
            label = _BAND if best is model else f"remedy's {_LEVEL:.0%} band"
            layers.insert(0, Layer(kind, [*x, *x[::-1]], [*band[0], *band[1][::-1]], label))
            # A remedy has seen the test rows by now.
            coverage = _coverage(report.tested, sides) if best is model else ""
            # Room for the band, but not for any flare at its ends.
            room = (heights[1] - heights[0]) / 4
            heights += np.clip(band.ravel(), heights[0] - room, heights[1] + room).tolist()
        layers += [
            Layer(role, x, other.predict_rows([grid]), f"{role}: {other.predictor.name}")
            for role, other in others.items()
        ]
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
        reading=f"{course(Effect(column, x, y))}{coverage}.",
        x=column_axis(column, low, high),
        y=Axis(report.target, np.nanmin(heights), np.nanmax(heights)),
        layers=tuple(layers),
    )


def _by_category(report: Results, train: RowSample, sides: dict[Role, RowSample]) -> Chart:
    [column], model = train.features, report.model
    codes, band = commonest(column, _MOST_CATEGORIES), None
    if isinstance(model, Model):
        predicted = model.predict_rows([replace(column, values=codes.astype(float))])
    else:
        predicted = np.array([train.predicted[column.values == code].mean() for code in codes])
    order = np.argsort(predicted, kind="stable")
    codes, predicted, places = codes[order], predicted[order], np.arange(len(codes))
    names = [column.labels[code] for code in codes]

    layers, place_of = [], {category_key(name): place for place, name in enumerate(names)}
    marked: dict[Role, RowSample | None] = {**sides, "wild rows": report.outlier_sample}
    for role, side in ((role, side) for role, side in marked.items() if side):
        # A separate test table numbers its categories in its own way. The last entry is for gaps.
        [own] = side.features
        table = np.array([*(place_of.get(category_key(n), np.nan) for n in own.labels), np.nan])
        y = table[np.nan_to_num(own.values, nan=-1).astype(np.intp) if own.labels else -1]
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(side.actual))
        layers.append(points(role, side.actual, y + jitter * (role in sides)))
    if isinstance(model, Model):
        band = _band(model, replace(column, values=codes.astype(float)))
        layers += [] if band is None else [bars(band[0], band[1], places, _BAND)]
    effect = Effect(column, codes.astype(float), predicted)
    heights = bulk(*(side.actual for side in sides.values()), [] if band is None else band)
    return Chart(
        name="fit",
        title="The data and the model",
        reading=f"{course(effect)}{_coverage(report.tested, sides)}.",
        x=Axis(report.target, *heights),
        y=named_axis(column.name, names),
        layers=(*layers, Layer("model points", predicted, places, "prediction")),
    )


def _others(report: Results, model: Model) -> dict[Role, Model]:
    """The curves to compare with. A model that has a remedy is itself one of the wrong ones."""
    roles: tuple[Role, Role] = ("too simple", "too complex")
    others = dict(zip(roles, report.contrasts, strict=False))
    if report.remedy and isinstance(better := report.remedy.model, Model):
        others.pop("too simple" if report.verdict.kind == "underfit" else "too complex", None)
        others = {r: m for r, m in others.items() if m and m.description != better.description}
        others["remedy"] = better
    return {role: other for role, other in others.items() if other}


def _band(model: Model, column: Column) -> Floats | None:
    try:
        return model.interval_rows([column], _LEVEL)[1:]
    except FitgaugeError:  # With as many terms as rows, nothing is known of the errors.
        return None


def _coverage(model: object, sides: dict[Role, RowSample]) -> str:
    test = sides.get("test rows")
    if not (test and isinstance(model, Model)) or is_perfect(test):
        return ""
    if (band := _band(model, test.features[0])) is None:
        return ""
    inside = np.count_nonzero((band[0] <= test.actual) & (test.actual <= band[1]))
    return (
        f"; the band of the model tested held {inside:,} of {counted(len(test.actual), 'test row')}"
    )

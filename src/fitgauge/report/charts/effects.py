"""How the prediction moves with each of the columns that matter most."""

import math
from collections.abc import Iterator

import numpy as np

from fitgauge.arrays import Floats, group_means
from fitgauge.metrics import root_mean_square, standard_deviation
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis, Chart, Layer, bars, named_axis
from fitgauge.report.charts.columns import (
    SURE,
    commonest,
    groups_along,
    noun,
    show_amount,
    show_cell,
)
from fitgauge.report.charts.local_effects import MOST_CATEGORIES, Effect, local_effect
from fitgauge.report.charts.scales import bulk, column_axis
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample
from fitgauge.report.shortening import shortened
from fitgauge.tables.column import Column

_MOST_CHARTS = 6
# Up to this many rows are drawn around the curve.
_FEW_ROWS = 100
# A column with less than this share of the strongest one's effect would draw a flat line.
_SLIGHT = 0.02
# Group averages must vary by this many standard errors for a column to count at all.
_CHANCE = 1.5
# An extreme is named if it stands out from both ends of a line by this share of its range.
_TURN = 0.02


def effect_charts(report: Results, sample: RowSample) -> Iterator[Chart]:
    """A `Model` is asked what each column does. Any other is known by its predictions alone."""
    model, shares = report.model, report.importance
    if not (effects := _strongest(model, sample, shares)):
        return
    is_dotted = isinstance(model, Model) and len(sample.actual) <= _FEW_ROWS
    curves = [e for e in effects if is_dotted and e.column.kind != "category"]
    misses = sample.actual - model.predict_rows(sample.features) if curves else 0
    dots = {e: np.interp(e.column.values, e.x, e.y) + misses for e in curves}
    # One scale for all, so that their sizes can be compared by eye.
    lines = [v for e in effects for v in (e.y, e.actual) if v is not None]
    heights = np.concatenate([*lines, bulk(0, *dots.values())] if dots else lines)
    label = "Change in prediction" if isinstance(model, Model) else f"Average {noun(report.target)}"
    scale = Axis(label, np.nanmin(heights), np.nanmax(heights))
    for effect in effects:
        column, x, y, actual = effect.column, effect.x, effect.y, effect.actual
        name = "" if actual is None else "predicted"
        if column.kind == "category":
            order, places = np.argsort(y, kind="stable"), np.arange(len(x))
            axes = scale, named_axis(column.name, [column.labels[int(code)] for code in x[order]])
            beneath = (
                bars(0, y[order], places)
                if actual is None
                else Layer("average points", actual[order], places, "actual")
            )
            layers = [beneath, Layer("model points", y[order], places, name)]
        else:
            axes = effect.axis or column_axis(column, x), scale
            beneath = (
                Layer("guide", [axes[0].low, axes[0].high], [0, 0])
                if actual is None
                else Layer("average", x, actual, "actual")
            )
            layers = [beneath, Layer("model", x, y, name)]
            if effect in dots:
                layers.append(
                    Layer("train rows", column.values, dots[effect], "curve + each row's miss")
                )
        yield Chart(
            name=f"effect: {column.name}",
            title=column.name + f" · {shares.get(column.name, 0):.0%}" * bool(shares),
            reading=f"{course(effect)}.{effect.miss}{_about_gaps(effect)}",
            x=axes[0],
            y=axes[1],
            layers=tuple(layers),
            is_small=True,
        )


def _strongest(model: object, sample: RowSample, shares: dict[str, float]) -> list[Effect]:
    """In the order of the shares, where there are any."""
    columns, least = sample.features, _SLIGHT * max(shares.values(), default=0)
    varying = {c.name: i for i, c in enumerate(columns) if len(np.unique(c.present())) > 1}
    used = [name for name, share in shares.items() if share > least and name in varying]
    if isinstance(model, Model):
        return [local_effect(model, columns, varying[name]) for name in used[:_MOST_CHARTS]]
    effects = [_averages(sample, columns[i]) for i in varying.values()]
    least = _SLIGHT * max([0, *(e.strength for e in effects)])
    effects = [e for e in effects if e.strength > least or e.column.name in used]
    effects.sort(key=lambda e: (-shares.get(e.column.name, 0), -e.strength))
    return effects[:_MOST_CHARTS]


def course(effect: Effect) -> str:
    """What the prediction does along the column, as a sentence without its full stop."""
    column, x, y = effect.column, effect.x, effect.y
    subject = "the prediction" if effect.actual is None else "the average prediction"
    name = shortened(column.name, 16)
    top, bottom, span = int(y.argmax()), int(y.argmin()), float(np.ptp(y))
    if not span > 1e-12 * np.abs(y).max():
        return f"{subject.capitalize()} is the same for every {name}"
    if column.kind == "category":
        high, low = show_cell(column, x[top]), show_cell(column, x[bottom])
        count = len(np.unique(column.present()))
        among = f"Of the {len(x)} commonest categories, " * (count > len(x))
        subject = subject if among else subject.capitalize()
        return f"{among}{subject} is {show_amount(span)} higher for {high} than for {low}"
    net = y[-1] - y[0]
    change = f"{'rises' if net > 0 else 'falls'} by {show_amount(abs(net))}"
    change = change if abs(net) > 0.8 * span else f"varies by {show_amount(span)}"
    turns = " and ".join(
        f"{word} near {_show_place(column, x, at)}"
        for word, at in (("highest", top), ("lowest", bottom))
        if np.abs(y[[0, -1]] - y[at]).min() > _TURN * span
    )
    ends = f"from {show_cell(column, x[0])} to {show_cell(column, x[-1])}"
    return f"As {name} goes {ends}, {subject} {change}{f', and is {turns}' * bool(turns)}"


def _about_gaps(effect: Effect) -> str:
    if not effect.gap:
        return ""
    way = "higher" if effect.gap > 0 else "lower"
    return f" Where it is missing, the prediction is {show_amount(abs(effect.gap))} {way}."


def _show_place(column: Column, x: Floats, at: int) -> str:
    """To about a hundredth of the axis, whether or not that is logarithmic."""
    if column.kind == "date":
        return show_cell(column, x[at])
    unit = min((x[at + 1] - x[at - 1]) * len(x) / 2, x[-1] - x[0]) / 100
    places = -round(math.log10(unit))
    return show_cell(column, round(float(x[at]), places))


def _averages(sample: RowSample, column: Column) -> Effect:
    values = column.values
    if column.kind == "category":
        rows = np.isin(values, commonest(column, MOST_CATEGORIES))
        groups = groups_along(values[rows], MOST_CATEGORIES)
    else:
        rows = ~np.isnan(values)
        groups = groups_along(values[rows], int(np.clip(rows.sum() // 15, 3, 12)))
    x, y, actual = (group_means(groups, v[rows]) for v in (values, sample.predicted, sample.actual))

    def doubts(values: Floats, means: Floats) -> Floats:
        """The standard error of each group's mean."""
        return root_mean_square(values[rows] - means[groups]) / np.sqrt(np.bincount(groups))

    # A column that moves the actual values matters even if the model ignores it.
    strength = max(
        standard_deviation(means[groups]) - _CHANCE * root_mean_square(doubts(values, means))
        for values, means in ((sample.predicted, y), (sample.actual, actual))
    )
    misses = actual - y
    clear = np.abs(misses) > SURE * doubts(sample.actual - sample.predicted, misses)
    clear &= np.abs(misses) > 0.1 * np.ptp(np.append(y, actual))
    worst = int(np.argmax(np.abs(misses) * clear))
    miss = (
        f" It is {show_amount(abs(misses[worst]))} too {'low' if misses[worst] > 0 else 'high'} "
        f"at {show_cell(column, x[worst])}."
    )
    return Effect(column, x, y, strength, actual, miss if clear.any() else "")

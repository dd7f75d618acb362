"""How the prediction moves with each of the columns that matter most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitgauge.arrays import Floats, Integers, group_means
from fitgauge.metrics import root_mean_square, standard_deviation
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis, Chart, Layer, bars, named_axis
from fitgauge.report.charts.columns import (
    SURE,
    column_axis,
    commonest,
    groups_along,
    noun,
    show_amount,
    show_cell,
)
from fitgauge.report.sample import RowSample, pick_rows
from fitgauge.report.shortening import shortened
from fitgauge.tables.column import Column

_MOST_CHARTS = 6
_MOST_CATEGORIES = 8
_STEPS = 24
# Of a wide table, only this many columns are studied, picked by a trial on a few rows.
_SHORTLIST, _TRIAL_ROWS, _TRIALS_AT_ONCE = 16, 64, 32
_EFFECT_ROWS, _CATEGORY_ROWS = 1000, 200
# A column with less than this share of the strongest one's effect would draw a flat line.
_SLIGHT = 0.02
# Group averages must vary by this many standard errors for a column to count at all.
_CHANCE = 1.5


@dataclass(frozen=True, eq=False)
class Effect:
    """The prediction `y` at values `x` of a column, which are codes if it holds categories."""

    column: Column
    x: Floats
    y: Floats
    # How much it varies over the rows.
    strength: float = 0.0
    # The average actual value at each `x`, where `y` is the average prediction.
    actual: Floats | None = None
    # A sentence on where those two clearly part, if they do.
    miss: str = ""


def effect_charts(model: object, sample: RowSample, target: str) -> Iterator[Chart]:
    """A `Model` is asked what each column does. Any other is known by its predictions alone."""
    columns = sample.features
    varying = [i for i, column in enumerate(columns) if len(np.unique(column.present())) > 1]
    if isinstance(model, Model):
        effects = [_effect(model, columns, i) for i in _shortlist(model, columns, varying)]
    else:
        effects = [_averages(sample, columns[i]) for i in varying]
    effects = sorted((e for e in effects if e.strength > 0), key=lambda e: -e.strength)
    effects = [e for e in effects[:_MOST_CHARTS] if e.strength >= _SLIGHT * effects[0].strength]
    if not effects:
        return
    # One scale for all, so that their sizes can be compared by eye.
    heights = np.concatenate([v for e in effects for v in (e.y, e.actual) if v is not None])
    label = "Change in prediction" if isinstance(model, Model) else f"Average {noun(target)}"
    scale = Axis(label, heights.min(), heights.max())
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
            layers = beneath, Layer("model points", y[order], places, name)
        else:
            axes = column_axis(column, x[0], x[-1]), scale
            beneath = (
                Layer("guide", [axes[0].low, axes[0].high], [0, 0])
                if actual is None
                else Layer("average", x, actual, "actual")
            )
            layers = beneath, Layer("model", x, y, name)
        yield Chart(
            name=f"effect: {column.name}",
            title=column.name,
            reading=f"{course(effect)}.{effect.miss}",
            x=axes[0],
            y=axes[1],
            layers=layers,
            is_small=True,
        )


def course(effect: Effect) -> str:
    """What the prediction does along the column, as a sentence without its full stop."""
    column, x, y = effect.column, effect.x, effect.y
    subject = "the prediction" if effect.actual is None else "the average prediction"
    name = shortened(column.name, 16)
    top, bottom, span = int(y.argmax()), int(y.argmin()), float(np.ptp(y))
    if not span > 1e-12 * np.abs(y).max():
        return f"{subject.capitalize()} is the same for every {name}"
    high, low, first, last = (show_cell(column, x[i]) for i in (top, bottom, 0, -1))
    if column.kind == "category":
        count = len(np.unique(column.present()))
        among = f"Of the {len(x)} commonest categories, " * (count > len(x))
        subject = subject if among else subject.capitalize()
        return f"{among}{subject} is {show_amount(span)} higher for {high} than for {low}"
    # A line that doubles back by less than this share of its range counts as going one way.
    rise, fall = (float(np.max(v - np.minimum.accumulate(v))) / span for v in (y, -y))
    if min(rise, fall) < 0.1:
        way = "rises" if rise > fall else "falls"
        change = show_amount(abs(y[-1] - y[0]))
        return f"As {name} goes from {first} to {last}, {subject} {way} by {change}"
    extremes = f"highest near {high}, lowest near {low}"
    return f"Along {name}, {subject} varies by {show_amount(span)}: {extremes}"


def _shortlist(model: Model, columns: Sequence[Column], varying: list[int]) -> list[int]:
    """The columns whose shuffling moves the predictions most."""
    if len(varying) <= _SHORTLIST:
        return varying
    rows = pick_rows(len(columns[0].values), _TRIAL_ROWS)
    donors = np.random.default_rng(0).choice(len(columns[0].values), len(rows))
    before, moves = model.predict_rows(columns, rows), []
    for start in range(0, len(varying), _TRIALS_AT_ONCE):
        batch = varying[start : start + _TRIALS_AT_ONCE]
        tiled = [column.take(np.tile(rows, len(batch))) for column in columns]
        for trial, index in enumerate(batch):
            tiled[index].values.reshape(len(batch), -1)[trial] = columns[index].values[donors]
        after = model.predict_rows(tiled).reshape(len(batch), -1)
        moves += np.abs(after - before).mean(axis=1).tolist()
    return [varying[i] for i in np.argsort(-np.array(moves), kind="stable")[:_SHORTLIST]]


def _effect(model: Model, columns: Sequence[Column], index: int) -> Effect:
    """Accumulated local effects: each row is moved only a step along the column.

    Moving every row over the whole range would ask a polynomial about rows like none it has seen.
    """
    column = columns[index]

    def with_value(rows: Integers, values: Floats) -> Floats:
        changed = [other.take(rows) for other in columns]
        changed[index] = replace(column, values=values)
        return model.predict_rows(changed)

    if column.kind == "category":
        x = commonest(column, _MOST_CATEGORIES).astype(float)
        rows = pick_rows(len(column.values), _CATEGORY_ROWS)
        y = with_value(np.tile(rows, len(x)), np.repeat(x, len(rows))).reshape(len(x), -1).mean(1)
        by_row = np.repeat(y, [np.count_nonzero(column.values == code) for code in x])
    else:
        rows = np.flatnonzero(~np.isnan(column.values))
        rows = rows[pick_rows(len(rows), _EFFECT_ROWS)]
        shares = np.linspace(0.01, 0.99, _STEPS + 1)
        x = np.unique(np.quantile(column.values[rows], shares, method="inverted_cdf"))
        if len(x) < 2:
            return Effect(column, x, x)
        rows = rows[(column.values[rows] >= x[0]) & (column.values[rows] <= x[-1])]
        steps = np.maximum(np.searchsorted(x, column.values[rows]) - 1, 0)
        changes = with_value(rows, x[steps + 1]) - with_value(rows, x[steps])
        y = np.append(0, np.cumsum(group_means(steps, changes)))
        by_row = np.interp(column.values[rows], x, y)
    return Effect(column, x, y - by_row.mean(), standard_deviation(by_row))


def _averages(sample: RowSample, column: Column) -> Effect:
    values = column.values
    if column.kind == "category":
        rows = np.isin(values, commonest(column, _MOST_CATEGORIES))
        groups = groups_along(values[rows], _MOST_CATEGORIES)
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

"""A long model in a few lines: its strongest columns, and which way each moves the prediction."""

from collections.abc import Sequence

import numpy as np

from fitgauge.errors import quoted
from fitgauge.model.model import Model
from fitgauge.report.charts.local_effects import Effect, local_effect
from fitgauge.tables.column import Column

_MOST_COLUMNS = 5
_LEAST_SHARE = 0.01
# How far a curve may turn back, as a share of its range, and still rise, or mostly rise.
_ONE_WAY, _MOSTLY = 0.1, 0.4


def driver_rows(
    model: Model, columns: Sequence[Column], shares: dict[str, float]
) -> list[tuple[str, str, str]]:
    """Each one's name, share and direction, and then the share of the rest."""
    shown = [name for name in [*shares][:_MOST_COLUMNS] if shares[name] >= _LEAST_SHARE]
    effects = (local_effect(model, columns, model.features.index(name)) for name in shown)
    rows = [(e.column.name, f"{shares[e.column.name]:.0%}", _direction(e)) for e in effects]
    if rest := [*shares][len(shown) :]:
        name = rest[0] if len(rest) == 1 else f"{len(rest):,} others"
        rows.append((name, f"{sum(map(shares.__getitem__, rest)):.0%}", ""))
    return rows


def _direction(effect: Effect) -> str:
    column, x, y = effect.column, effect.x, effect.y
    if abs(effect.gap) > np.ptp(y):
        return f"is {'higher' if effect.gap > 0 else 'lower'} where it is missing"
    if not np.ptp(y):
        return "differs only in a few rows"
    if column.kind == "category":
        high, low = (quoted(column.labels[int(x[i])], 16) for i in (y.argmax(), y.argmin()))
        return f"is higher for {high} than for {low}"
    rise, fall = (np.max(v - np.minimum.accumulate(v)) / np.ptp(y) for v in (y, -y))
    way, back = "rises" if rise > fall else "falls", min(rise, fall)
    way = way if back <= _ONE_WAY else f"mostly {way}" if back <= _MOSTLY else "rises and falls"
    return f"{way} {'over time' if column.kind == 'date' else 'with it'}"

"""A long model in a few lines: its strongest columns, and which way each moves the prediction."""

from collections.abc import Sequence

import numpy as np

from fitgauge.arrays import group_means
from fitgauge.errors import quoted
from fitgauge.model.importance import Influence

_MOST_COLUMNS = 5
_LEAST_SHARE = 0.01
# The share of a column's movement that must go one way for it to rise, or mostly rise.
_ONE_WAY, _MOSTLY = 0.95, 0.75
_STEPS = 8


def driver_rows(influences: Sequence[Influence]) -> list[tuple[str, str, str]]:
    """Each one's name, share and direction, and then the share of the rest."""
    shown = [own for own in influences[:_MOST_COLUMNS] if own.share >= _LEAST_SHARE]
    rows = [(own.column.name, f"{own.share:.0%}", _direction(own)) for own in shown]
    if rest := influences[len(shown) :]:
        name = rest[0].column.name if len(rest) == 1 else f"{len(rest):,} others"
        rows.append((name, f"{sum(own.share for own in rest):.0%}", ""))
    return rows


def _direction(influence: Influence) -> str:
    column, present = influence.column, ~np.isnan(influence.column.values)
    values, parts = column.values[present], influence.parts[present]
    levels, groups = np.unique(values, return_inverse=True)
    if column.kind != "category" and len(levels) > _STEPS:
        cuts = np.quantile(values, np.arange(1, _STEPS) / _STEPS, method="inverted_cdf")
        groups = np.unique(np.searchsorted(cuts, values), return_inverse=True)[1]
    means = group_means(groups, parts)
    steps = np.diff(means)
    if not steps.any():
        return "differs where it is missing" if not present.all() else "differs in a few rows"
    if column.kind == "category":
        high, low = (
            quoted(column.labels[int(levels[i])], 16) for i in (means.argmax(), means.argmin())
        )
        return f"is higher for {high} than for {low}"
    rising = steps[steps > 0].sum() / np.abs(steps).sum()
    way, share = ("rises", rising) if rising > 0.5 else ("falls", 1 - rising)
    way = way if share >= _ONE_WAY else f"mostly {way}" if share >= _MOSTLY else "rises and falls"
    return f"{way} {'over time' if column.kind == 'date' else 'with it'}"

"""Charts as Matplotlib figures."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fitgauge.report.charts.chart import Axis, Chart, Layer
from fitgauge.report.charts.ticks import places_for, ticks_for
from fitgauge.report.shortening import shortened, text_width

# From Okabe and Ito's palette. No two layers of a chart differ by colour alone.
_BLUE, _RED, _GREEN, _ORANGE, _PINK = "#0072b2", "#d55e00", "#007a5a", "#c98500", "#b5508c"
_INK, _MUTED, _GREY, _RULE = "#1c2530", "#55606e", "#8a94a0", "#e3e7ec"
_DOT = "#6f7a87"
_RING = {"ls": "", "mfc": "none", "mew": 1.8, "zorder": 5, "clip_on": False}
_LOOKS: dict[str, dict[str, Any]] = {
    "train rows": {"color": _DOT, "ls": "", "marker": "o", "ms": 4.4, "mew": 0, "alpha": 0.7},
    "test rows": {"color": _INK, "ls": "", "marker": "D", "ms": 3.5, "mew": 0, "alpha": 0.75},
    "wild rows": {"color": _RED, "marker": "o", "ms": 12, **_RING, "clip_on": True},
    "train error": {"color": _GREY, "ls": "--", "lw": 1.5, "marker": "s", "ms": 3.5, "mew": 0},
    "validation error": {"color": _BLUE, "lw": 2, "marker": "o", "ms": 5, "mew": 0},
    "model": {"color": _BLUE, "lw": 2.2},
    "level": {"color": _GREEN, "lw": 2},
    "predictions": {"color": _BLUE, "lw": 1.2},
    "model points": {"color": _BLUE, "ls": "", "marker": "o", "ms": 8, "mew": 0},
    "model mark": {"color": _INK, "marker": "s", "ms": 11, **_RING},
    "remedy": {"color": _GREEN, "lw": 2.2, "ls": (0, (5, 1.2, 1, 1.2)), "zorder": 3},
    "remedy mark": {"color": _GREEN, "marker": "D", "ms": 10, **_RING},
    "simpler": {"color": _ORANGE, "lw": 1.4, "ls": (0, (4, 2))},
    "wavier": {"color": _PINK, "lw": 1.4, "ls": (0, (1, 1))},
    "average": {"color": _RED, "lw": 1.6, "marker": "s", "ms": 4.5, "mew": 0},
    "average points": {"color": _RED, "ls": "", "marker": "s", "ms": 9, "mfc": "none"},
    "band": {"color": _BLUE, "alpha": 0.16, "lw": 0},
    "remedy band": {"color": _GREEN, "alpha": 0.13, "lw": 0},
    "bars": {"color": _BLUE, "alpha": 0.3, "lw": 6, "solid_capstyle": "butt"},
    "guide": {"color": _MUTED, "lw": 1, "ls": (0, (4, 3))},
}
_ROWS = ("train rows", "test rows")
_ZONES: dict[str, tuple[str, str, Any]] = {
    "underfit": (_ORANGE, "← underfit", "left"),
    "overfit": (_PINK, "overfit →", "right"),
}

# Matplotlib brings this one with it.
TYPEFACE = "DejaVu Sans"
# In points. A figure is as narrow as a phone, so that its text is never shrunk there.
_FONT = 11
_SIZE, _SMALL_SIZE = (360, 270), (300, 195)
_LINE = 16
# Up to this many rows are drawn large and over the lines. More than a crowd are drawn paler.
_FEW, _CROWD = 100, 300
_SETTINGS = {
    "font.size": _FONT,
    "font.family": TYPEFACE,
    "figure.dpi": 72,
    "text.parse_math": False,
    "text.color": _INK,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.titlecolor": _MUTED,
    "axes.titlepad": 6,
    "axes.titley": 1,
    "axes.titlesize": _FONT,
    "axes.formatter.limits": (-3, 6),
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 0.9,
    "grid.color": _RULE,
    "xtick.color": _GREY,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "ytick.left": False,
    "ytick.major.pad": 1,
}
_LOCK = threading.RLock()


@contextmanager
def own_style(settings: dict[str, Any]) -> Iterator[None]:
    """Matplotlib's settings are global, so the caller's are set aside and then put back."""
    with _LOCK, style.context(["default", _SETTINGS, settings]), warnings.catch_warnings():
        # A page's text is only measured here. The browser draws it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw(chart: Chart, spell: Callable[[str], str] = str) -> Figure:
    """Call within `own_style`. `spell` replaces any characters that cannot be drawn."""
    figure = Figure()
    axes = figure.add_subplot()
    _set_scales(axes, chart, spell)
    axes.grid(axis="x" if chart.y.names else "y")
    for zone in chart.zones:
        colour, title, side = _ZONES[zone.name]
        axes.axvspan(zone.start, zone.stop, color=colour, alpha=0.13, lw=0)
        axes.set_title(title, loc=side)
    rows = sum(np.size(layer.x) for layer in chart.layers if layer.role in _ROWS)
    off_scale = [_plot(axes, layer, spell(layer.label), rows) for layer in chart.layers]
    if any(off_scale):
        axes.add_line(Line2D([], [], color=_MUTED, ls="", marker="^", label="off the scale"))
    _lay_out(figure, axes, chart, spell)
    return figure


def _lay_out(figure: Figure, axes: Axes, chart: Chart, spell: Callable[[str], str]) -> None:
    """From the lengths of the labels. Matplotlib's own layout takes as long as all the rest."""
    width, height = _SMALL_SIZE if chart.is_small else _SIZE
    (across, x_offset), (down, y_offset) = _tick_widths(axes.xaxis), _tick_widths(axes.yaxis)
    # The legend adds to the height, so that charts side by side stay level.
    legend = _add_legend(figure)
    height += legend
    # What the ticks have in common, such as the year, needs a line of its own.
    bottom, top = legend + 6 + _LINE * (2 + bool(x_offset)), 8 + _LINE * (1 + bool(chart.zones))
    left, right = max(down + 9, across / 2), across / 2 + 2
    figure.set_size_inches(width / 72, height / 72)
    axes.set_position(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )
    axes.set_xlabel(spell(_title(chart.x, width / _FONT - 8)))
    axes.xaxis.set_label_coords(0.5, (legend + _LINE - bottom) / (height - bottom - top))
    # The upright axis is named in level text above it, which is easier to read and takes no width.
    axes.yaxis.set_label_coords(0, 0)
    axes.yaxis.offsetText.set_visible(False)
    y_title = spell(_title(chart.y, width / _FONT - 1, f" [{y_offset}]" * bool(y_offset)))
    figure.suptitle(y_title, x=0.005, y=1 - 3 / height, ha="left", size=_FONT)


def _title(axis: Axis, ems: float, offset: str = "") -> str:
    scale = f", log scale{' with 0' * (not axis.low)}" * (axis.scale == "log") + offset
    return shortened(axis.label, ems - text_width(scale)) + scale


def _tick_widths(axis: Any) -> tuple[float, str]:
    """The widest label, in points, and the part that the labels have in common."""
    formatter = axis.get_major_formatter()
    labels = formatter.format_ticks(axis.get_majorticklocs())
    return _FONT * max(map(text_width, labels), default=0), formatter.get_offset()


def _set_scales(axes: Axes, chart: Chart, spell: Callable[[str], str]) -> None:
    """Fixes the view on the axes' ranges, whatever is plotted later."""
    axes.update_datalim([(chart.x.low, chart.y.low), (chart.x.high, chart.y.high)])
    axes.margins(*(0 if axis.names else 0.05 for axis in (chart.x, chart.y)))
    for axis, target in ((chart.x, axes.xaxis), (chart.y, axes.yaxis)):
        is_level = target is axes.xaxis
        set_scale = axes.set_xscale if is_level else axes.set_yscale
        if axis.least and not axis.low:
            # Logarithmic from the least value up, and turning linear below it to reach zero.
            set_scale("asinh", linear_width=axis.least / 2)
        elif axis.scale == "log":
            set_scale("log")
        axes.autoscale_view()
        if axis.names:
            names = [spell(shortened(text, 10)) for text in axis.names]
            places = places_for(names) if is_level else range(len(names))
            target.set_ticks(places, [names[place] for place in places], parse_math=False)
        else:
            # Names down the side leave less width for numbers.
            steps = 4 if chart.y.names else 6 if chart.is_small else 7
            locator, formatter = ticks_for(axis, *target.get_view_interval(), steps, is_level)
            target.set(major_locator=locator, major_formatter=formatter)
        target.set_minor_locator(ticker.NullLocator())
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())


def _add_legend(figure: Figure) -> int:
    """Returns its height in points."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if not labels:
        return 0
    columns = len(labels) if sum(len(label) + 5 for label in labels) <= 50 else 2
    legend = figure.legend(handles, labels, loc="lower center", ncols=columns, handlelength=1.7)
    for key in legend.get_lines():
        if key.get_linestyle() == "None":
            key.set(markersize=np.clip(key.get_markersize(), 5.5, 9), alpha=1)
    return 4 + (_LINE + 1) * math.ceil(len(labels) / columns)


def _plot(axes: Axes, layer: Layer, label: str, rows: int) -> bool:
    """Points beyond the axes are shown as arrowheads at the edge. Returns whether there are any."""
    look, (low, high) = _LOOKS[layer.role], axes.get_ylim()
    x, y = np.asarray(layer.x, dtype=float), np.asarray(layer.y, dtype=float)
    edge_x, edge_y = np.clip(x, *axes.get_xlim()), np.clip(y, low, high)
    if layer.role.endswith("band"):
        axes.fill(x, edge_y, label=label, **look)
        return False
    if layer.role.endswith("mark"):
        axes.axvline(x[0], color=look["color"], lw=0.8, zorder=1.8)
        y = edge_y
    if layer.role in _ROWS and rows <= _FEW:
        look = look | {"ms": min(1.2 * (_FEW / rows) ** 0.3, 1.7) * look["ms"], "zorder": 4}
    elif layer.role in _ROWS and len(x) > _CROWD:
        look = look | {"ms": 0.75 * look["ms"], "alpha": 0.7 * math.sqrt(_CROWD / len(x))}
    # A line to infinity still leaves the chart in that direction.
    reach = 1e3 * (high - low)
    axes.plot(x, np.clip(y, low - reach, high + reach), label=label, **look)
    sides = {"^": y > edge_y, "v": y < edge_y, ">": x > edge_x, "<": x < edge_x}
    beyond = {arrow: out for arrow, out in sides.items() if "marker" in look and out.any()}
    for arrow, out in beyond.items():
        axes.plot(edge_x[out], edge_y[out], arrow, color=look["color"], mew=0, clip_on=False)
    return bool(beyond)

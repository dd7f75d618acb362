"""Figures for the caller to keep, in fonts that have the characters of the user's names."""

from contextlib import suppress

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from fitgauge.errors import printable
from fitgauge.report.charts.drawing import TYPEFACE, draw, own_style
from fitgauge.report.charts.gallery import charts_of
from fitgauge.report.results import Results


def figures_of(report: Results) -> dict[str, Figure]:
    charts = charts_of(report)
    axes = [axis for chart in charts for axis in (chart.x, chart.y)]
    texts = [text for axis in axes for text in (axis.label, *axis.names)]
    fonts, missing = _fonts_for(set(map(ord, printable("".join(texts)))))
    stand_ins = dict.fromkeys(missing, "□")
    with own_style({"font.family": fonts, "figure.dpi": 150}):
        return {c.name: draw(c, lambda text: text.translate(stand_ins)) for c in charts}


def _fonts_for(characters: set[int]) -> tuple[list[str], set[int]]:
    """Installed fonts that cover the characters between them, and the characters left over."""
    upright = {f.name for f in fontManager.ttflist if f.style == "normal" and f.weight == 400}
    fonts, missing = [TYPEFACE], characters - _covered(TYPEFACE)
    # Matplotlib's Last Resort font has a placeholder for every character.
    for name in sorted(name for name in upright if not name.startswith("Last Resort")):
        if missing and (found := missing & _covered(name)):
            fonts.append(name)
            missing -= found
    return fonts, missing


def _covered(name: str) -> set[int]:
    with suppress(OSError, RuntimeError, ValueError):  # A font may be damaged, or gone.
        path = findfont(FontProperties(family=[name]), fallback_to_default=False)
        return set(get_font(path).get_charmap())
    return set()

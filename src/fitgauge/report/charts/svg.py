"""A chart as SVG that can stand inside any page."""

import io
import re
from xml.etree import ElementTree

from fitgauge.report.charts.chart import Chart
from fitgauge.report.charts.drawing import draw, own_style
from fitgauge.report.shortening import shortened


def to_svg(chart: Chart) -> str:
    # Text is left to the browser, which has more fonts. The salt makes the ids of markers and clip
    # paths repeatable, and different from those of other charts.
    with own_style({"svg.fonttype": "none", "svg.hashsalt": ascii((chart.reading, chart.x))}):
        file = io.StringIO()
        draw(chart).savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    # This style sheet would reach every element of the page, and the metadata has the time.
    for unwanted in ("{*}defs/{*}style/..", "{*}metadata"):
        root.remove(*root.findall(unwanted))
    for element in root.iter():
        _slim(element)
    label = f"Chart: {shortened(chart.title, 60)}"
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": label}
    return ElementTree.tostring(root, encoding="unicode")


def _slim(element: ElementTree.Element) -> None:
    """Drops what a page does not need, which is over half of the bytes."""
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    if element.tag == "text":
        # All text is level, so this only turns it by no degrees.
        element.attrib.pop("transform", None)
    else:
        element.text = None
    if element.tag == "g":
        # Every figure names its groups alike, and the markers of a group share one style.
        element.attrib.pop("id", None)
        for marker in element.findall("{*}use"):
            element.set("style", marker.attrib.pop("style", ""))
    if target := element.attrib.pop("{http://www.w3.org/1999/xlink}href", None):
        element.set("href", target)
    for name in {"x", "y", "d"}.intersection(element.attrib):
        element.set(name, re.sub(r"(?<=\.\d)\d+|\s+(?=[A-Za-z])", "", element.attrib[name]))

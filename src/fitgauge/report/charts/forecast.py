"""A series over time, with the forecast of its test rows."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fitgauge.arrays import Floats, group_means
from fitgauge.errors import FitgaugeError, counted
from fitgauge.model.model import Model
from fitgauge.report.charts.chart import Axis, Chart, Layer
from fitgauge.report.charts.columns import bulk, column_axis, points, show_cell
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample

_LEVEL = 0.95


def forecast_charts(report: Results) -> Iterator[Chart]:
    """The whole series and, if its cycles may be too fine to see there, a close-up."""
    close, train, test = report.forecast_sample, report.train_sample, report.test_sample
    if not (close and train and test):
        return
    yield _chart("forecast", "The forecast", report, close.date, train, test)
    has_more = len(train.actual) > 2 * len(close.before.actual)
    if has_more and len(np.unique(close.after.features[close.date].values)) > 14:
        yield _chart("forecast_start", "The forecast's start", report, *close)


def _chart(
    name: str, title: str, report: Results, date: int, train: RowSample, test: RowSample
) -> Chart:
    column, model = train.features[date], report.tested
    days, actual = _by_date(train, date, train.actual)
    later, outcome, predicted = _by_date(test, date, test.actual, test.predicted)
    layers = [Layer("predictions", later, predicted, "forecast")]
    layers += [points("train rows", days, actual), points("test rows", later, outcome)]
    heights = [*bulk(actual, outcome, predicted)]
    reading = f"The model tested saw nothing after {show_cell(column, days[-1])}"
    if isinstance(model, Model):
        with suppress(FitgaugeError):  # With as many terms as rows, nothing is known of the errors.
            _, lower, upper = model.interval_rows(test.features, _LEVEL)
            inside = np.count_nonzero((lower <= test.actual) & (test.actual <= upper))
            reading += f", and its band held {inside:,} of {counted(len(lower), 'test row')}"
            _, lower, upper = _by_date(test, date, lower, upper)
            edge, label = [*lower, *upper[::-1]], f"{_LEVEL:.0%} prediction band"
            layers.insert(0, Layer("band", [*later, *later[::-1]], edge, label))
            room = (heights[1] - heights[0]) / 4
            heights += np.clip(edge, heights[0] - room, heights[1] + room).tolist()
    if len(days) < len(column.present()):
        reading += ". Rows of the same date are drawn as their average"
    return Chart(
        name=name,
        title=title,
        reading=f"{reading}.",
        x=column_axis(column, days[0], later[-1]),
        y=Axis(report.target, np.nanmin(heights), np.nanmax(heights)),
        layers=tuple(layers),
    )


def _by_date(rows: RowSample, date: int, *values: Floats) -> list[Floats]:
    """The dates, rising, and the mean of each of `values` on each."""
    known = ~np.isnan(rows.features[date].values)
    days, members = np.unique(rows.features[date].values[known], return_inverse=True)
    return [days, *(group_means(members, own[known]) for own in values)]

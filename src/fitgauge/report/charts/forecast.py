"""A series over time, with the forecast of its test rows."""

from collections.abc import Iterator

import numpy as np

from fitgauge.arrays import Floats, group_means
from fitgauge.report.charts.chart import Axis, Chart, Layer
from fitgauge.report.charts.columns import points, show_cell
from fitgauge.report.charts.fitted import band_layer, band_of, coverage
from fitgauge.report.charts.scales import bulk, with_room_for
from fitgauge.report.results import Results
from fitgauge.report.sample import RowSample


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
    column = train.features[date]
    days, actual = _by_date(train, date, train.actual)
    later, outcome, predicted = _by_date(test, date, test.actual, test.predicted)
    layers = [Layer("predictions", later, predicted, "forecast")]
    layers += [points("train rows", days, actual), points("test rows", later, outcome)]
    y = Axis(report.target, *bulk(actual, outcome, predicted))
    if (band := band_of(report.tested, test.features)) is not None:
        layers.insert(0, band_layer(later, _by_date(test, date, *band)[1:]))
        y = with_room_for(layers[0].y, y)
    reading = f"The tested model saw nothing after {show_cell(column, days[-1])}."
    reading += coverage(report, test)
    if len(days) < len(column.present()):
        reading += " Rows of the same date are drawn as their average."
    return Chart(
        name=name,
        title=title,
        reading=reading,
        x=Axis(column.name, days[0], later[-1], "date" if column.kind == "date" else "linear"),
        y=y,
        layers=tuple(layers),
    )


def _by_date(rows: RowSample, date: int, *values: Floats) -> list[Floats]:
    """The dates, rising, and the mean of each of `values` on each."""
    known = ~np.isnan(rows.features[date].values)
    days, members = np.unique(rows.features[date].values[known], return_inverse=True)
    return [days, *(group_means(members, own[known]) for own in values)]

"""Which charts a report has, and in what order."""

from fitgauge.report.charts.chart import Chart
from fitgauge.report.charts.effects import effect_charts
from fitgauge.report.charts.error_curves import complexity_chart, learning_chart
from fitgauge.report.charts.fitted import fit_chart
from fitgauge.report.charts.forecast import forecast_charts
from fitgauge.report.charts.residuals import residual_charts
from fitgauge.report.results import Results
from fitgauge.runtime.threads import numerics


@numerics
def charts_of(report: Results) -> list[Chart]:
    charts = list(complexity_chart(report, report.curve)) if report.curve else []
    train = report.train_sample
    charts += forecast_charts(report)
    if train and len(train.features) == 1:
        # A forecast's chart has shown the data and the model, but no remedy.
        charts += fit_chart(report, train) if report.remedy or not report.forecast_sample else ()
    elif train and train.features:
        charts += effect_charts(report, train)
    charts += residual_charts(report)
    return charts + list(learning_chart(report.learning_curve) if report.learning_curve else ())

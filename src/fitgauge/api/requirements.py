"""What a user may require of a model beside its verdict: a least R², and a baseline to match."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fitgauge.api.check_references import compare_on
from fitgauge.data.dataset import Dataset
from fitgauge.errors import FitgaugeError, option, quoted
from fitgauge.formatting import show_error, show_r2, show_share
from fitgauge.notes import Note
from fitgauge.report.report import Report
from fitgauge.validation.losses import SQUARED


def check_floor(min_r2: Any) -> None:
    if min_r2 is not None and not (isinstance(min_r2, Real) and -math.inf < float(min_r2) <= 1):
        raise FitgaugeError(
            f"{option('min_r2')} must be a number of at most 1, such as 0.8, not {min_r2!r}."
        )


def with_floor(report: Report, min_r2: float | None) -> Report:
    if min_r2 is None or report.test is None:
        return report
    r2 = report.test.r2
    if r2 >= min_r2:
        return _passed(report)
    shown = next((text for n in range(3, 17) if float(text := f"{r2:.{n}f}") < min_r2), show_r2(r2))
    return _failed(report, Note("below_min_r2", f"The test R² is {shown}, and must be {min_r2}."))


def with_baseline(report: Report, test: Dataset) -> Report:
    """The model's predictions are the first feature, and the baseline's the last identifier."""
    baseline = test.identifiers[-1]
    name = f"the baseline {quoted(baseline.name)}"
    if np.count_nonzero(~np.isnan(baseline.values)) < 2:
        raise FitgaugeError(f"There are too few test predictions in {name} to compare with.")
    found = compare_on(test, SQUARED, test.features[0].values, baseline.values, name)
    report = replace(report, baseline=found.rival.validation)
    figures = f"MSE {show_error(found.mse)} against {show_error(found.own_mse)}"
    outcome = f"{show_share(found.gain)} less" if found.gain > 0 else "no less"
    message = f"On {found.rows:,} test rows, {name} has {outcome} error than the model ({figures})"
    if found.is_sure:
        return _failed(report, Note("worse_than_baseline", f"{message}, which is beyond chance."))
    doubt = ", which may be chance" if found.gain > 0 else ""
    return _passed(report, Note("baseline", f"{message}{doubt}."))


def _passed(report: Report, *notes: Note) -> Report:
    return replace(report, passed=report.passed is not False, notes=(*notes, *report.notes))


def _failed(report: Report, why: Note) -> Report:
    return replace(report, passed=False, notes=(why, *report.notes))

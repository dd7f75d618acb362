"""Is my regression model overfitting or underfitting, and what is the right one?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fitgauge.api.checking import check
    from fitgauge.api.comparing import compare
    from fitgauge.api.diagnosing import diagnose
    from fitgauge.api.estimator import PolynomialRegressor
    from fitgauge.api.fitting import fit
    from fitgauge.api.predicting import Predictions, predict, predict_file
    from fitgauge.api.sweeping import sweep
    from fitgauge.data.splits.shuffled import train_test_split
    from fitgauge.errors import FitgaugeError
    from fitgauge.metrics import Scores, mse, rmse, rsq
    from fitgauge.model.model import Model, load
    from fitgauge.notes import Note
    from fitgauge.report.comparison import Comparison, Gain
    from fitgauge.report.report import Report
    from fitgauge.report.results import Remedy
    from fitgauge.report.sample import RowSample
    from fitgauge.validation.complexity import ComplexityCurve
    from fitgauge.validation.degree_curve import Curve
    from fitgauge.validation.learning import LearningCurve
    from fitgauge.verdict.kinds import Verdict, diagnose_scores

__version__ = "0.3.0"

__all__ = [
    "Comparison",
    "ComplexityCurve",
    "Curve",
    "FitgaugeError",
    "Gain",
    "LearningCurve",
    "Model",
    "Note",
    "PolynomialRegressor",
    "Predictions",
    "Remedy",
    "Report",
    "RowSample",
    "Scores",
    "Verdict",
    "check",
    "compare",
    "diagnose",
    "diagnose_scores",
    "fit",
    "load",
    "mse",
    "predict",
    "predict_file",
    "rmse",
    "rsq",
    "sweep",
    "train_test_split",
]

# Each name is imported on first use, so that nobody waits for a library they do not need.
_MODULES = {
    "api.checking": ("check",),
    "api.comparing": ("compare",),
    "api.diagnosing": ("diagnose",),
    "api.estimator": ("PolynomialRegressor",),
    "api.fitting": ("fit",),
    "api.predicting": ("Predictions", "predict", "predict_file"),
    "api.sweeping": ("sweep",),
    "data.splits.shuffled": ("train_test_split",),
    "errors": ("FitgaugeError",),
    "metrics": ("Scores", "mse", "rmse", "rsq"),
    "model.model": ("Model", "load"),
    "notes": ("Note",),
    "report.comparison": ("Comparison", "Gain"),
    "report.report": ("Report",),
    "report.results": ("Remedy",),
    "report.sample": ("RowSample",),
    "validation.complexity": ("ComplexityCurve",),
    "validation.degree_curve": ("Curve",),
    "validation.learning": ("LearningCurve",),
    "verdict.kinds": ("Verdict", "diagnose_scores"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"fitgauge.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fitgauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

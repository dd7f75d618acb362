"""The languages that a model can be exported in."""

from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.model.exports.excel import write_excel
from fitgauge.model.exports.python import write_python
from fitgauge.model.exports.sql import write_sql
from fitgauge.model.state import ModelState
from fitgauge.runtime.threads import numerics

_WRITERS = {"python": write_python, "sql": write_sql, "excel": write_excel}


@numerics
def export(model: ModelState, format: str) -> str:
    if (writer := _WRITERS.get(str(format).lower())) is None:
        raise FitgaugeError(f"There is no format {quoted(format)}. They are {listed([*_WRITERS])}.")
    return writer(model)

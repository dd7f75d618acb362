"""What `fit` returns."""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from fitgauge.curve import Curve
from fitgauge.diagnosis.verdict import Verdict
from fitgauge.metrics import Scores
from fitgauge.model.polynomial import Model
from fitgauge.notes import Note
from fitgauge.report.terminal import layout


@dataclass(frozen=True, eq=False, kw_only=True)
class Remedy:
    """The degree to use instead, already fitted."""

    description: str
    model: Model
    validation: Scores | None
    test: Scores | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report:
    """The verdict on `model`, and the evidence for it. Print it to read it."""

    verdict: Verdict
    train: Scores
    validation: Scores | None
    test: Scores | None
    # For a shuffled time series: the same degree trained on earlier rows, scored on later ones.
    forward: Scores | None
    model: Model
    # Whether fitgauge chose the degree, as opposed to judging one it was given.
    chosen: bool
    curve: Curve | None
    remedy: Remedy | None
    notes: tuple[Note, ...]

    def to_dict(self) -> dict[str, Any]:
        """Keyed by the attribute names, and ready for strict JSON: what is undefined is None."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    def to_text(self, width: int = 80, full: bool = False) -> str:
        """The report on one screen or, if `full`, with every degree and term."""
        return "\n".join("".join(text for text, _ in line) for line in layout(self, width, full))

    def __repr__(self) -> str:
        return self.to_text()


def _plain(value: Any) -> Any:
    if isinstance(value, Model | Curve):
        value = value.to_dict()
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value

"""Error against complexity, in one shape whatever the model."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from fitgauge.formatting import show_value

Mark: TypeAlias = Literal["yours", "chosen", "remedy"]


@dataclass(frozen=True, eq=False, kw_only=True)
class ComplexityCurve:
    """Training and validation error at each value of one parameter, simplest model first.

    The three sequences are aligned, and an error is NaN where it could not be measured.
    """

    parameter: str
    values: tuple[Any, ...]
    train_mse: tuple[float, ...]
    validation_mse: tuple[float, ...]
    # By position in `values`. A remedy from beyond this curve has no mark.
    marks: dict[int, Mark] = field(default_factory=dict)
    # Errors below this are rounding.
    rounding_mse: float = field(repr=False)
    # What the errors are. For an estimator that was trained for another loss, that loss.
    measure: str = "MSE"
    # What stands in the place of an error that is NaN.
    failure: str = field(default="failed", repr=False)
    # Whether the errors have weights that fitgauge chose, which the report's scores do not.
    weighted: bool = False

    @property
    def heading(self) -> str:
        """What the `labels` measure."""
        return self.parameter

    @property
    def labels(self) -> list[str]:
        return list(map(show_value, self.values))

    def name(self, position: int) -> str:
        return f"{self.parameter}={self.labels[position]}"

    def to_dict(self) -> dict[str, object]:
        names = ("parameter", "values", "train_mse", "validation_mse", "weighted", "measure")
        marks = {mark: self.values[position] for position, mark in self.marks.items()}
        return {name: getattr(self, name) for name in names} | {"marks": marks}

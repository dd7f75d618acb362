"""Error against complexity, in one shape whatever the model."""

from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

from fitgauge.validation.curve import Curve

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
    marks: dict[int, Mark]
    # Errors below this are rounding.
    rounding_mse: float

    def to_dict(self) -> dict[str, object]:
        names = ("parameter", "values", "train_mse", "validation_mse")
        marks = {mark: self.values[position] for position, mark in self.marks.items()}
        return {name: getattr(self, name) for name in names} | {"marks": marks}


@dataclass(frozen=True, eq=False, kw_only=True)
class DegreeCurve(ComplexityCurve, Curve):
    """A polynomial's curve, which is also the `Curve` that `sweep` would give."""

    @classmethod
    def of(cls, curve: Curve, marks: dict[int, Mark]) -> "DegreeCurve":
        return cls(
            **{field.name: getattr(curve, field.name) for field in fields(Curve)},
            parameter="degree",
            values=curve.degrees,
            marks={degree: mark for degree, mark in marks.items() if degree in curve.degrees},
        )

    def to_dict(self) -> dict[str, object]:
        return ComplexityCurve.to_dict(self) | Curve.to_dict(self)

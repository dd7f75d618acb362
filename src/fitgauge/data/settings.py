"""How a model is to be fitted and tested, checked before any row is read."""

from dataclasses import dataclass, field, replace
from typing import Any

from fitgauge.arrays import whole_number
from fitgauge.data.splits.shuffled import count_test_rows
from fitgauge.errors import FitgaugeError, quoted
from fitgauge.linalg.terms import MAX_DEGREE
from fitgauge.tables.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Settings:
    degree: int | None = None
    max_degree: int | None = None
    max_terms: int | None = None
    plain: bool = False
    # The names of the families to choose from, or None for all.
    families: tuple[str, ...] | None = None
    intercept: bool = True
    # "keep" takes every value at its word: no gap codes are read, and no wild rows left out.
    outliers: str = "auto"
    # None leaves these two to the table's size.
    test_size: float | None = 0
    folds: int | None = None
    shuffle: bool = True
    random_state: Any = 0
    # Whether a verdict follows, for which degrees past `max_degree` are worth a look.
    judged: bool = True
    # For the model: how to read new tables, and the files that saving it must not replace.
    reading: ReadOptions = field(default_factory=ReadOptions)
    sources: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("degree", "max_degree"):
            if (value := getattr(self, name)) is not None:
                degree = whole_number(value, name, 0 if self.intercept else 1, MAX_DEGREE)
                object.__setattr__(self, name, degree)
        if (
            self.degree is not None
            and self.max_degree is not None
            and self.degree > self.max_degree
        ):
            raise FitgaugeError(
                f"degree {self.degree} is above max_degree {self.max_degree}. "
                "Raise max_degree or leave it out."
            )
        if not (isinstance(self.outliers, str) and self.outliers in ("auto", "keep")):
            raise FitgaugeError(f"outliers must be 'auto' or 'keep', not {quoted(self.outliers)}.")
        if self.max_terms is not None:
            whole_number(self.max_terms, "max_terms", 2)
        if self.folds is not None:
            whole_number(self.folds, "folds", 2)
        if self.test_size is not None:
            count_test_rows(self.test_size, 1)

    @property
    def textbook(self) -> bool:
        """Whether incomplete rows are left out instead of filled."""
        return self.plain or self.degree is not None or self.families == ("polynomial",)

    @property
    def limits_terms(self) -> bool:
        return self.max_degree is not None or self.max_terms is not None

    def without_limits(self) -> "Settings":
        return replace(
            self, degree=None, max_degree=None, max_terms=None, plain=False, families=None
        )

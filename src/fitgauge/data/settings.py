"""How a model is to be fitted and tested, checked before any row is read."""

from collections.abc import Mapping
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
    # The user's own equation, and starting values by its parameters' names.
    formula: str | None = None
    start: Mapping[str, float] | None = None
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
        if self.max_degree is not None and (self.degree or 0) > self.max_degree:
            raise FitgaugeError(
                f"degree {self.degree} is above max_degree {self.max_degree}. "
                "Raise max_degree or leave it out."
            )
        if not (isinstance(self.outliers, str) and self.outliers in ("auto", "keep")):
            raise FitgaugeError(f"outliers must be 'auto' or 'keep', not {quoted(self.outliers)}.")
        is_limited = self.plain or self.families or self.limits_terms or not self.intercept
        if self.formula is not None and (is_limited or self.degree is not None):
            raise FitgaugeError(
                "A formula is fitted as it is written. Leave out degree, plain, family, intercept "
                "and any limit on the degree or terms, or else the formula."
            )
        if self.formula is None and self.start is not None:
            raise FitgaugeError("start is for a formula's parameters. Named curves need none.")
        if self.max_terms is not None:
            whole_number(self.max_terms, "max_terms", 2)
        if self.folds is not None:
            whole_number(self.folds, "folds", 2)
        if self.test_size is not None:
            count_test_rows(self.test_size, 1)

    @property
    def textbook(self) -> bool:
        """Whether incomplete rows are left out instead of filled."""
        return self.plain or self.is_given or self.families == ("polynomial",)

    @property
    def is_given(self) -> bool:
        """Whether the user named the one model to judge."""
        return self.degree is not None or self.formula is not None

    @property
    def limits_terms(self) -> bool:
        return self.max_degree is not None or self.max_terms is not None

    def without_limits(self) -> "Settings":
        limits = ("degree", "max_degree", "max_terms", "families", "formula", "start")
        unset: dict[str, Any] = dict.fromkeys(limits)
        return replace(self, plain=False, **unset)

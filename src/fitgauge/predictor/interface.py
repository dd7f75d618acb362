"""What a fitted model of any family offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Encoding, Input
from fitgauge.notes import Note
from fitgauge.predictor.expression import Node
from fitgauge.predictor.fields import Document, Field
from fitgauge.predictor.notation import Statement


class Predictor(ABC):
    """From encoded inputs to predictions. `Model` adds reading, intervals, files and exports."""

    # As `family=` takes it.
    family: ClassVar[str]
    # Whether it is the exact least-squares fit, for which the classical intervals can hold.
    is_least_squares: ClassVar[bool] = False

    # Of the fit. The RMSE may be from a sample of a long table.
    rows: int
    rmse: float

    @property
    def degree(self) -> int | None:
        return None

    @property
    @abstractmethod
    def name(self) -> str:
        """To head a table or label a line: "degree 2", "flexible"."""

    @property
    @abstractmethod
    def description(self) -> str:
        """Its family and size in words: "polynomial of degree 2, with 3 terms"."""

    @property
    @abstractmethod
    def parameters(self) -> float:
        """How many numbers it has learned from the rows, in effect."""

    @property
    @abstractmethod
    def terms(self) -> int:
        """How many parts add up to a prediction, which tells how much work a row is."""

    @abstractmethod
    def predict(self, x: Floats, out: Floats) -> None:
        """`x` is inputs by rows."""

    def predictions(self, x: Floats) -> Floats:
        self.predict(x, out := np.empty(x.shape[1]))
        return out

    @property
    def reach(self) -> tuple[float, float]:
        """The lowest and the highest prediction that it can make."""
        return -math.inf, math.inf

    def leverages(self, x: Floats) -> Floats:
        """The variance of each prediction, over that of the noise, where that is known."""
        return np.zeros(x.shape[1])

    @abstractmethod
    def statements(self, inputs: Sequence[Input], target: str) -> list[Statement]:
        """The equation's lines: the target's, and then any that define its symbols."""

    def form(self, inputs: Sequence[Input]) -> str | None:
        """The equation's right side with its parameters' names, if they are not its terms'."""
        return None

    def coefficients(self, inputs: Sequence[Input]) -> dict[str, float]:
        return {}

    def standard_errors(self, inputs: Sequence[Input]) -> dict[str, float]:
        return dict.fromkeys(self.coefficients(inputs), math.nan)

    def notes(self, inputs: Sequence[Input]) -> Iterable[Note]:
        return ()

    @abstractmethod
    def expression(self, inputs: Sequence[Input], values: Sequence[Node], most: int | None) -> Node:
        """For exports, given each input's value. `most` terms show how long a smaller one is."""

    @abstractmethod
    def document(self) -> Document:
        """Its part of the model file, which its family's `read` takes back."""


@dataclass(frozen=True)
class FileContext:
    """What the rest of a model file tells the family that reads its part."""

    encoding: Encoding
    rows: int
    rmse: float
    # For a part that holds another family's.
    read: Callable[[Field, "FileContext"], Predictor]

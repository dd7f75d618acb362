"""What a model consists of, which is all that its file and its exports are made from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fitgauge.arrays import Floats
from fitgauge.data.encoding import Encoding
from fitgauge.data.gap_codes import GapCodes
from fitgauge.data.weights import Weighting
from fitgauge.model.bounds import Bounds
from fitgauge.model.calibration import Calibration
from fitgauge.model.horizon import Horizon
from fitgauge.predictor.interface import Predictor
from fitgauge.tables.options import ReadOptions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelState:
    target: str
    encoding: Encoding
    predictor: Predictor
    # The columns that an array to predict from may have, some of them perhaps set aside.
    offered: tuple[str, ...]
    reading: ReadOptions
    # By column, the numbers that count as gaps.
    gap_codes: GapCodes = field(default_factory=dict)
    weighting: Weighting | None = None
    bounds: Bounds = field(default_factory=Bounds)
    # None where the classical intervals hold.
    calibration: Calibration | None = None
    # Of a model that was validated by forecasting.
    horizon: Horizon | None = None

    @property
    def family(self) -> str:
        return self.predictor.family

    @property
    def degree(self) -> int | None:
        return self.predictor.degree

    @property
    def plain(self) -> bool:
        """Whether this is the textbook least-squares polynomial for the rows as they are."""
        is_polynomial = self.predictor.is_least_squares and self.degree is not None
        return is_polynomial and not self.encoding.altered

    @cached_property
    def binding(self) -> Bounds:
        """The bounds that predictions must be held to. Intervals are held to all."""
        return self.bounds.beyond(self.predictor.reach)

    @cached_property
    def ranges(self) -> Encoding:
        """The encoding, with the ranges inside which a row is not flagged."""
        return self.horizon.stretched(self.encoding) if self.horizon else self.encoding

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(self.encoding.kinds)

    def predict_inputs(self, x: Floats, out: Floats | None = None) -> Floats:
        """From encoded inputs by rows."""
        out = np.empty(x.shape[1]) if out is None else out
        self.predictor.predict(x, out)
        self.binding.hold(out)
        return out

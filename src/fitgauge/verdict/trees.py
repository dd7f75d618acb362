"""Boosted trees: the flexible family that any model is held against. scikit-learn loads on use."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fitgauge.arrays import Floats
from fitgauge.data.splits.split import Fold
from fitgauge.metrics import Scores, root_mean_square, standard_deviation
from fitgauge.validation.curve import MATERIAL_GAIN
from fitgauge.verdict.evidence import Rival, measure_gain

NAME = "a boosted-tree model"
FEWEST_ROWS = 40
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_FIRST_ROUNDS, _MOST_ROUNDS = 60, 240
# Trees that trail on this many unseen rows are not going to win.
_TELLING_ROWS = 150


def sample_size(columns: int) -> int:
    """How many rows of this width trees can be tried on in a few seconds."""
    return min(_MOST_ROWS, max(_MOST_CELLS // max(columns, 1), 1000))


@dataclass(frozen=True, eq=False, repr=False)
class Trees:
    """Fitted to a standardised target, as scikit-learn holds gradients in single precision."""

    booster: Any
    centre: float
    scale: float

    @classmethod
    def fit(cls, x: Floats, y: Floats, rounds: int) -> "Trees":
        from sklearn.ensemble import HistGradientBoostingRegressor

        booster = HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_iter=rounds,
            max_leaf_nodes=min(max(len(y) // 150, 6), 31),
            min_samples_leaf=min(max(len(y) // 100, 3), 20),
            early_stopping=False,
            random_state=0,
        )
        centre, scale = float(y.mean()), standard_deviation(y) or 1.0
        # scikit-learn cannot bin a column that is all gaps.
        x = np.where(np.isnan(x).all(axis=0), 0.0, x)
        return cls(booster.fit(x, (y - centre) / scale), centre, scale)

    def predict(self, x: Floats) -> Floats:
        predictions: Floats = self.booster.predict(x) * self.scale + self.centre
        return predictions

    def by_round(self, x: Floats) -> Floats:
        stages: Floats = np.array(list(self.booster.staged_predict(x))) * self.scale + self.centre
        return stages


@dataclass(frozen=True, eq=False)
class TreeTrial:
    """How boosted trees fared on the folds of `x` (rows by columns) and `y`."""

    x: Floats
    y: Floats
    rounds: int
    rival: Rival
    validation: Scores

    def fit(self) -> Trees:
        with one_thread():
            return Trees.fit(self.x, self.y, self.rounds)

    def with_caveat(self, caveat: str) -> "TreeTrial":
        return replace(self, rival=replace(self.rival, caveat=self.rival.caveat + caveat))


def try_trees(x: Floats, y: Floats, folds: Sequence[Fold], own_mse: Floats) -> TreeTrial:
    """`own_mse` is the judged model's error on each fold's held-out rows."""
    rounds, errors = _FIRST_ROUNDS, list[Floats]()
    with one_thread():
        while len(errors) < len(folds):
            train, held = folds[len(errors)]
            errors.append(Trees.fit(x[train], y[train], rounds).by_round(x[held]) - y[held])
            by_round = np.array([(fold**2).sum(axis=1) for fold in errors])
            totals, sizes = by_round.sum(axis=0), [fold.shape[1] for fold in errors]
            own = own_mse[: len(errors)] * sizes
            still_falling = totals[-1] < 0.97 * totals[rounds // 2] and totals[-1] < 1.3 * own.sum()
            if len(errors) == 1 and still_falling and rounds < _MOST_ROUNDS:
                rounds, errors = _MOST_ROUNDS, []
            elif _is_decided(own, by_round[:, totals.argmin()], sum(sizes)):
                break
    best = int(totals.argmin())
    validation = Scores.from_rmse(
        root_mean_square(np.concatenate([fold[best] for fold in errors])),
        y[np.concatenate([held for _, held in folds[: len(errors)]])],
    )
    gain, gain_error = measure_gain(own, by_round[:, best])
    rival = Rival(
        name=NAME,
        simpler=False,
        own_mse=float(own.sum() / sum(sizes)),
        mse=validation.mse,
        gain=gain,
        gain_error=gain_error,
        caveat=f", in {len(errors)} of the folds" * (len(errors) < len(folds)),
    )
    return TreeTrial(x, y, best + 1, rival, validation)


def _is_decided(own: Floats, other: Floats, rows: int) -> bool:
    """Whether the folds so far leave no doubt, one way or the other."""
    gain, error = measure_gain(own, other)
    wins = rows >= 2 * _TELLING_ROWS and gain - 3 * error > 1.5 * MATERIAL_GAIN
    return wins or (rows >= _TELLING_ROWS and gain < 0)


def one_thread() -> AbstractContextManager[object]:
    """OpenMP's threads stall badly on a busy machine, and these samples are too small to gain."""
    import sklearn.ensemble  # noqa: F401  (the limit reaches only libraries already loaded)

    limit: AbstractContextManager[object] = threadpool_limits(1, user_api="openmp")
    return limit

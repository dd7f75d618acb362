"""Settling a close call on fresh folds, so that the seed does not."""

from dataclasses import replace

import numpy as np

from fitgauge.api.testing import refit
from fitgauge.data.splits.hashing import hash_keys
from fitgauge.data.splits.split import Fold
from fitgauge.data.splits.splitter import SMALL_TABLE
from fitgauge.validation.candidate import Candidate, HeldOut, predicting
from fitgauge.validation.comparison import Comparison, compare
from fitgauge.validation.training import TrainingSet
from fitgauge.verdict.evidence import Evidence
from fitgauge.verdict.rules import judge

_REPEATS = 5
# Two models on each of five folds, in each further set.
REPEATED_FITS = 10 * (_REPEATS - 1)
# With more rows, one set of folds is as good as another.
_MOST_ROWS = 3000


def settled(evidence: Evidence, own: Candidate, training: TrainingSet) -> Evidence:
    """With the middle one of several comparisons, if other folds could change the verdict."""
    first, data, split = evidence.relative, training.data, training.data.split
    is_random = not (
        split.forward or split.leave_one_out or split.levels or training.settings.folds
    )
    if first is None or own.validation is None or not is_random or data.chunks:
        return evidence
    if not SMALL_TABLE <= len(split.train) <= _MOST_ROWS or not _is_close(evidence, first):
        return evidence
    found, keys = [first], split.train if split.units is None else split.units[split.train]
    for seed in range(1, _REPEATS):
        folds = hash_keys(keys, seed) % split.folds
        parts = [split.train[folds == fold] for fold in np.unique(folds)]
        again = split.with_parts(parts).fold_rows()
        if len(again) < split.folds:
            return evidence
        mine, other = (_revalidated(candidate, training, again) for candidate in (own, first.rival))
        found.append(replace(compare(mine, other, training), rival=first.rival))
    middle = sorted(found, key=lambda comparison: comparison.gain)[_REPEATS // 2]
    return replace(evidence, relative=replace(middle, repeats=_REPEATS))


def _is_close(evidence: Evidence, comparison: Comparison) -> bool:
    gains = (comparison.gain + sign * min(comparison.gain_error, 1) for sign in (-1, 1))
    kinds = {judge(replace(evidence, relative=replace(comparison, gain=g))).kind for g in gains}
    return len(kinds) > 1


def _revalidated(candidate: Candidate, training: TrainingSet, folds: list[Fold]) -> Candidate:
    take = training.data.dataset.take
    predicted = [refit(candidate, training, take(train))(take(held)) for train, held in folds]
    again = predicting(HeldOut.by_fold(folds, predicted), candidate.name, candidate.loss, training)
    return replace(again, size=candidate.size)

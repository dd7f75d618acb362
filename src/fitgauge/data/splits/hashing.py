"""Hashes that give a row the same place in any chunk, on any machine."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.tables.column import Column
from fitgauge.tables.joining import identities

Hashes: TypeAlias = NDArray[np.uint64]

_BLOCK = 1 << 15  # Mixing is several steps over the same numbers, so keep them in cache.


def hash_keys(keys: NDArray[Any], seed: int) -> Hashes:
    """A seeded shuffle of whole numbers: distinct keys get distinct hashes."""
    hashes = keys.astype(np.uint64)
    hashes += _mix(np.array([seed + 1], dtype=np.uint64))
    return _mix(hashes)


def in_share(positions: Integers, share: float) -> Flags:
    """A fair sample of rows, which is the same in any chunks and has no bearing on any split."""
    return hash_keys(positions, -1) < share * 2.0**64


def hash_rows(columns: Sequence[Floats]) -> Hashes:
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        bits = (values + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        bits[np.isnan(values)] = 1
        hashes += bits
        _mix(hashes)
    return hashes


def _mix(hashes: Hashes) -> Hashes:
    """The finaliser of SplitMix64, in place."""
    for start in range(0, len(hashes), _BLOCK):
        block = hashes[start : start + _BLOCK]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return hashes


def level_numbers(features: Sequence[Column]) -> Integers:
    """From 0, and the same for rows that agree in every feature."""
    return np.unique(hash_rows(list(map(identities, features))), return_inverse=True)[1]

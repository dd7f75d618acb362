"""Ranks, which no change of units or skew can alter."""

import numpy as np

from fitgauge.arrays import Floats


def mid_ranks(values: Floats) -> Floats:
    """Between 0 and the number of values. Ties share a rank, and gaps come last."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[inverse]
    return ranks

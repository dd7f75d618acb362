"""The exact rank at which a long table's test rows begin, found in bounded memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fitgauge.arrays import Integers
from fitgauge.data.splits.hashing import in_share
from fitgauge.data.splits.ranks import Ranks

_MOST_RANKS = 1 << 19
# The sample places the cut to within this many standard errors.
_MARGIN = 6


@dataclass(frozen=True, eq=False)
class Window:
    """The rows ranked below a window and in it, and some of the ranks in it with their counts."""

    below: int
    inside: int
    ranks: list[Ranks]
    counts: list[Integers]

    def merge(self, later: "Window") -> "Window":
        return Window(
            self.below + later.below,
            self.inside + later.inside,
            self.ranks + later.ranks,
            self.counts + later.counts,
        )


# A pass that merges the windows of every chunk, given its ranks and its row numbers.
RankPass: TypeAlias = Callable[[Callable[[Ranks, Integers], Window]], Window]


def find_cut(over_ranks: RankPass, sampled: Ranks, rows: int, wanted: int) -> Any:
    """The rank that has as near to `wanted` rows below it as ties allow, and some on each side.

    `sampled` is a sorted sample of the ranks. Each pass narrows the window; one usually settles it.
    None if every row has the same rank.
    """
    below, inside = 0, rows
    low = high = None
    while True:
        place = (wanted - below) / inside * len(sampled)
        reach = _MARGIN * math.sqrt(max(place * (1 - place / len(sampled)), 0) + 1)
        first, last = int(place - reach), int(place + reach) + 1
        # One distinct rank further each way, so that a cut can fall on either side of a large tie.
        first = int(np.searchsorted(sampled, sampled[first])) - 1 if first > 0 else -1
        last = int(np.searchsorted(sampled, sampled[min(last, len(sampled) - 1)], side="right"))
        low = sampled[first] if first >= 0 else low
        high = sampled[last] if last < len(sampled) else high
        near = sampled[max(first, 0) : last + 1]
        is_tied = 2 * len(np.unique(near)) <= len(near)
        share = 1.0 if is_tied else min(_MOST_RANKS * len(sampled) / (inside * len(near)), 1.0)

        window = over_ranks(_collector(low, high, share))
        ranks, counts = np.concatenate(window.ranks), np.concatenate(window.counts)
        if share == 1:
            distinct, inverse = np.unique(ranks, return_inverse=True)
            counts = np.bincount(inverse, counts).astype(np.intp)
            before = window.below + np.cumsum(counts) - counts
            distinct, before = distinct[before > 0], before[before > 0]
            return distinct[np.abs(before - wanted).argmin()] if len(distinct) else None
        below, inside, sampled = window.below, window.inside, np.sort(np.repeat(ranks, counts))


def _collector(low: Any, high: Any, share: float) -> Callable[[Ranks, Integers], Window]:
    def collect(ranks: Ranks, row_numbers: Integers) -> Window:
        inside = np.ones(len(ranks), dtype=bool) if low is None else ranks >= low
        below = len(ranks) - int(np.count_nonzero(inside))
        if high is not None:
            inside &= ranks <= high
        found = ranks[inside]
        kept = found if share == 1 else found[in_share(row_numbers[inside], share)]
        distinct, counts = np.unique(kept, return_counts=True)
        return Window(below, len(found), [distinct], [counts])

    return collect

"""Where the pieces of a long table are worked on: here, unless a cluster is given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Protocol, TypeVar

from fitgauge.runtime.spool import Spool
from fitgauge.runtime.threads import Result, map_in_order

Kept = TypeVar("Kept")


class Workers(Protocol):
    def map(
        self, function: Callable[[Any, int], Result], pieces: Sequence[Any], starts: Sequence[int]
    ) -> Iterator[Result]:
        """`function(piece, start)` for each piece, in order."""

    def keep(
        self, read: Callable[[Any], Kept], describe: Callable[[Kept], Result], pieces: Sequence[Any]
    ) -> Iterator[tuple[Any, Result]]:
        """Read each piece once. Gives a piece that stands for the result, and its description."""

    def hold(self, pieces: Sequence[Any]) -> Sequence[Any]:
        """Pieces that stand for these, which are rows in this process's memory."""


class Threads:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup

    def map(
        self, function: Callable[[Any, int], Result], pieces: Sequence[Any], starts: Sequence[int]
    ) -> Iterator[Result]:
        def run(job: tuple[Any, int]) -> Result:
            piece, start = job
            return function(piece() if callable(piece) else piece, start)  # As `keep` gives them.

        return map_in_order(run, list(zip(pieces, starts, strict=True)))

    def keep(
        self, read: Callable[[Any], Kept], describe: Callable[[Kept], Result], pieces: Sequence[Any]
    ) -> Iterator[tuple[Any, Result]]:
        spool = Spool(self._cleanup)

        def run(piece: Any) -> tuple[Callable[[], Kept], Result]:
            kept = read(piece)
            return spool.put(kept), describe(kept)

        return map_in_order(run, pieces)

    def hold(self, pieces: Sequence[Any]) -> Sequence[Any]:
        return pieces

"""A progress bar that shows on a terminal only, and only once a job has proved slow."""

import sys
import threading
from typing import Any, Self

from fitgauge.errors import printable

_PATIENCE_SECONDS = 1.0


class Progress:
    """Use as `with Progress("Reading", total, "rows") as progress: progress.advance(count)`.

    `total` may be None. The bar leaves nothing behind.
    """

    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self._total = total
        self._description, self._unit = printable(description), unit
        self._done = 0
        self._bar: Any = None
        self._lock = threading.Lock()
        # A timer, so that the bar appears even during one long step.
        self._timer = threading.Timer(_PATIENCE_SECONDS, self._show)

    def __enter__(self) -> Self:
        if sys.stderr is not None and sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar is not None:
            self._bar.stop()

    def advance(self, count: int = 1) -> None:
        with self._lock:
            self._done += count
            self._update()

    def _update(self) -> None:
        if self._bar is not None:
            of_total = "" if self._total is None else f" of {self._total:,}"
            count = f"{self._done:,}{of_total} {self._unit}"
            self._bar.update(self._task, completed=self._done, total=self._total, count=count)

    def _show(self) -> None:
        from rich import console, progress

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[count]}", markup=False),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        with self._lock:
            self._task = bar.add_task(self._description, completed=self._done, total=None, count="")
            self._bar = bar
            self._update()
        bar.start()

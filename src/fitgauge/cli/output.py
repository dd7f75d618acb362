"""How a command ends: with a report and an exit status, or with an error."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

import fitgauge
from fitgauge.errors import FitgaugeError, encodable, listed, printable, quoted
from fitgauge.verdict.kinds import KINDS


@contextmanager
def plain_errors() -> Iterator[None]:
    """Bad input ends the command with a message and status 2."""
    try:
        yield
    except FitgaugeError as error:
        _stop(str(error))
    except MemoryError:
        _stop("There is not enough memory for this table. Use fewer rows or columns.")


@contextmanager
def printing(status: int = 0) -> Iterator[None]:
    """`status` is how to end if the reader goes away, as `head` does."""
    if sys.stdout is None:
        _stop("The output cannot be written: standard output is closed.")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        sys.stdout = io.StringIO()
        raise typer.Exit(status) from None
    except OSError as error:
        sys.stdout = io.StringIO()  # Or Python would try the same write again as it exits.
        _stop(f"The output cannot be written: {error.strerror}.")


def finish(report: "fitgauge.Report", as_json: bool, full: bool, failing: list[str]) -> NoReturn:
    found = {report.verdict.kind, *(note.code for note in report.notes)}
    status = int(report.passed is False or not found.isdisjoint(failing))
    with printing(status):
        if as_json:
            print(json.dumps(report.to_dict(), indent=2, allow_nan=False))
        else:
            _show(report, full)
    raise typer.Exit(status)


def verdict_kinds(entries: list[str] | None) -> list[str]:
    """The verdicts and warnings that `--fail-on` names."""
    if not entries:
        return []
    from fitgauge.report.tabulation import WARNINGS  # Help and errors need none of its imports.

    kinds = [kind.strip().lower() for entry in entries for kind in entry.split(",")]
    for kind in kinds:
        if kind not in (*KINDS, *WARNINGS):
            raise FitgaugeError(
                f"There is no verdict or warning {quoted(kind)}. The verdicts are {listed(KINDS)}, "
                f"and the warnings {listed(WARNINGS, len(WARNINGS))}."
            )
    return kinds


def _stop(message: str) -> NoReturn:
    print(encodable(f"Error: {printable(message)}", sys.stderr), file=sys.stderr)
    raise typer.Exit(2)


def _show(report: "fitgauge.Report", full: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    from fitgauge.report.terminal import layout

    console = Console(soft_wrap=True)
    console.begin_capture()  # Writing for itself, Rich would exit with 1 on a closed pipe.
    for line in layout(report, min(max(console.width, 60), 100), full):
        # Text objects are never read as markup, so a column called [kg] stays as it is.
        console.print(Text.assemble(*((encodable(text), style) for text, style in line)))
    sys.stdout.write(console.end_capture())

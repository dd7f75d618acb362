"""`fitgauge export`."""

import sys
from typing import Annotated

import typer

from fitgauge.cli.flags import OUTPUT, flag
from fitgauge.cli.output import plain_errors, printing
from fitgauge.errors import FitgaugeError, printable
from fitgauge.runtime.outputs import replacing


def export(
    model: Annotated[str, typer.Argument(help="A file made by fit --save.")],
    format: Annotated[str, flag(OUTPUT, "FORMAT", "python, sql or excel.", "--format")],
    output: Annotated[str, flag(OUTPUT, "FILE", "A text file; - for standard output.")] = "-",
) -> None:
    """Write a saved model as a Python function, a SQL expression or a spreadsheet formula."""
    from fitgauge.model.model import load

    with plain_errors(), printing():
        if output.lower().endswith((".xlsx", ".xlsm", ".xls", ".ods")):
            raise FitgaugeError("An export is text, not a workbook. Write it to a .txt file.")
        text = load(model).export(format).removesuffix("\n") + "\n"
        if output != "-":
            with replacing(output, [model]) as stream:
                stream.write(text.encode())
        elif sys.stdout.isatty():
            print("\n".join(map(printable, text.split("\n"))), end="")
        else:
            sys.stdout.buffer.write(text.encode())

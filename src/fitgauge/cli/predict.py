"""`fitgauge predict`."""

import sys
from typing import Annotated

import typer

from fitgauge.cli import flags
from fitgauge.cli.flags import OUTPUT, flag
from fitgauge.cli.output import plain_errors, printing
from fitgauge.errors import printable


def predict(
    model: Annotated[str, typer.Argument(help="A file made by fit --save.")],
    data: Annotated[
        str, typer.Argument(help="A text file, workbook or Parquet file; - for standard input.")
    ],
    output: Annotated[
        str, flag(OUTPUT, "FILE", "CSV, or Parquet by its suffix; - for standard output.")
    ] = "-",
    interval: Annotated[
        float | None, flag(OUTPUT, "LEVEL", "Add lower and upper bounds, as in 0.95.")
    ] = None,
    invert: Annotated[
        bool, flag(OUTPUT, "", "Read the one feature back from the measured target.", "--invert")
    ] = False,
    explain: Annotated[
        bool,
        flag(OUTPUT, "", "Add the base and each column's part, by Shapley values.", "--explain"),
    ] = False,
    prefix: Annotated[str, flag(OUTPUT, "TEXT", "Start the added columns' names with this.")] = "",
    missing: flags.Missing = None,
    decimal: flags.Decimal = None,
    date_format: flags.DateFormat = None,
    separator: flags.Separator = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    names: flags.Names = None,
    clock: flags.Clock = None,
    first_year: flags.FirstYear = None,
) -> None:
    """Add a saved model's predictions to a table, and flag rows outside the training range."""
    from fitgauge.api.predicting import predict_file

    with plain_errors(), printing():
        notes = predict_file(
            model,
            data,
            sys.stdout.buffer if output == "-" else output,
            interval=interval,
            invert=invert,
            explain=explain,
            prefix=prefix,
            missing=missing,
            decimal=decimal,
            date_format=date_format,
            separator=separator,
            sheet=sheet,
            encoding=encoding,
            names=names,
            clock=clock,
            first_year=first_year,
        )
    for note in notes:
        print(printable(note.message), file=sys.stderr)

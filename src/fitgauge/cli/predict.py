"""`fitgauge predict`."""

import sys
from typing import Annotated, Any

import typer

from fitgauge.cli import flags
from fitgauge.cli.flags import OUTPUT, flag
from fitgauge.cli.output import plain_errors, printing
from fitgauge.errors import printable


@flags.with_reading_flags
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
    **reading: Any,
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
            **reading,
        )
    for note in notes:
        print(printable(note.message), file=sys.stderr)

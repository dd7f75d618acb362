"""The `fitgauge` command."""

import io
import json
import sys
from typing import Annotated, Any, NoReturn

import typer

import fitgauge
from fitgauge.diagnosis.verdict import KINDS
from fitgauge.errors import FitgaugeError, listed, printable, quoted

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_COLUMNS, _MODEL, _SPLIT, _READING, _OUTPUT = "Columns", "Model", "Split", "Reading", "Output"
_ASCII = str.maketrans({"²": "2", "━": "=", "›": ">", "←": "<"})


def _option(panel: str, metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fitgauge {fitgauge.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Is my regression model overfitting or underfitting, and what is the right one?"""


@app.command()
def fit(
    data: Annotated[
        str, typer.Argument(help="A text file, workbook or Parquet file; - for standard input.")
    ],
    target: Annotated[str, _option(_COLUMNS, "COLUMN", "The column to predict.")],
    features: Annotated[
        list[str] | None, _option(_COLUMNS, "A,B", "Use only these columns.")
    ] = None,
    drop: Annotated[list[str] | None, _option(_COLUMNS, "A,B", "Leave these columns out.")] = None,
    categorical: Annotated[
        list[str] | None, _option(_COLUMNS, "A,B", "Read these codes as categories.")
    ] = None,
    degree: Annotated[
        int | None, _option(_MODEL, "N", "Judge this degree instead of choosing one.")
    ] = None,
    max_degree: Annotated[
        int | None, _option(_MODEL, "N", "The highest degree to choose from.")
    ] = None,
    plain: Annotated[
        bool, _option(_MODEL, "", "The textbook fit: fill no gaps.", "--plain")
    ] = False,
    intercept: Annotated[bool, _option(_MODEL, "", "Without one, fit through the origin.")] = True,
    test_size: Annotated[
        str, _option(_SPLIT, "SIZE", "A fraction or a number of rows; 0 for none.")
    ] = "0.2",
    test: Annotated[str | None, _option(_SPLIT, "FILE", "Test on this table instead.")] = None,
    folds: Annotated[int, _option(_SPLIT, "N", "Folds of cross-validation.")] = 5,
    shuffle: Annotated[bool, _option(_SPLIT, "", "Without it, test on the last rows.")] = True,
    seed: Annotated[int, _option(_SPLIT, "N", "The seed of the shuffle.")] = 0,
    group: Annotated[
        str | None, _option(_SPLIT, "COLUMN", "Keep each subject's rows together.")
    ] = None,
    order_by: Annotated[
        str | None, _option(_SPLIT, "COLUMN", "Test on the latest rows by this column.")
    ] = None,
    missing: Annotated[
        list[str] | None, _option(_READING, "TEXT", "A value that marks a gap; repeat for more.")
    ] = None,
    decimal: Annotated[str | None, _option(_READING, "MARK", "The decimal mark: . or ,")] = None,
    date_format: Annotated[str | None, _option(_READING, "FORMAT", "Such as %d/%m/%Y.")] = None,
    separator: Annotated[
        str | None, _option(_READING, "MARK", "A character, tab or space.")
    ] = None,
    sheet: Annotated[
        str | None, _option(_READING, "NAME", "A sheet's name, or its number from 1.")
    ] = None,
    encoding: Annotated[
        str | None, _option(_READING, "NAME", "Such as cp1251 or shift_jis.")
    ] = None,
    as_json: Annotated[bool, _option(_OUTPUT, "", "Print the report as JSON.", "--json")] = False,
    full: Annotated[bool, _option(_OUTPUT, "", "Show every degree and term.", "--full")] = False,
    fail_on: Annotated[
        list[str] | None, _option(_OUTPUT, "KINDS", "Exit with 1 on these verdicts.")
    ] = None,
) -> None:
    """Choose a polynomial's degree, or judge yours, and say whether it overfits or underfits."""
    try:
        failing = _verdict_kinds(fail_on or [])
        report = fitgauge.fit(
            data,
            target,
            features=features or None,
            drop=drop,
            categorical=categorical,
            degree=degree,
            max_degree=max_degree,
            plain=plain,
            intercept=intercept,
            test_size=_size(test_size),
            test=test,
            folds=folds,
            shuffle=shuffle,
            random_state=seed,
            group=group,
            order_by=order_by,
            missing=missing,
            decimal=decimal,
            date_format=date_format,
            separator=separator,
            sheet=sheet,
            encoding=encoding,
        )
    except FitgaugeError as error:
        _stop(str(error))
    except MemoryError:
        _stop("There is not enough memory for this table. Use fewer rows or columns.")
    try:
        if as_json:
            print(json.dumps(report.to_dict(), indent=2, allow_nan=False), flush=True)
        else:
            _show(report, full)
    except BrokenPipeError:
        raise  # Typer ends quietly when the reader has gone.
    except OSError as error:
        sys.stdout = io.StringIO()  # Or Python would try the same write again as it exits.
        _stop(f"The report cannot be written: {error.strerror}.")
    raise typer.Exit(int(report.verdict.kind in failing))


def _size(text: str) -> float:
    """1 is a row, but 1.0 is a fraction."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise FitgaugeError(f"--test-size must be a number, not {quoted(text)}.") from None


def _verdict_kinds(entries: list[str]) -> list[str]:
    kinds = [kind.strip().lower() for entry in entries for kind in entry.split(",")]
    for kind in kinds:
        if kind not in KINDS:
            raise FitgaugeError(f"There is no verdict {quoted(kind)}. They are {listed(KINDS)}.")
    return kinds


def _stop(message: str) -> NoReturn:
    print(_for_stream(f"Error: {printable(message)}", sys.stderr), file=sys.stderr)
    raise typer.Exit(2)


def _show(report: "fitgauge.Report", full: bool) -> None:
    from rich.console import Console
    from rich.text import Text

    from fitgauge.report.terminal import layout

    console = Console(soft_wrap=True)
    for line in layout(report, min(max(console.width, 60), 100), full):
        # Text objects are never read as markup, so a column called [kg] stays as it is.
        console.print(
            Text.assemble(*((_for_stream(text, sys.stdout), style) for text, style in line))
        )


def _for_stream(text: str, stream: Any) -> str:
    return text if "utf" in (stream.encoding or "").lower() else text.translate(_ASCII)


class _WithoutPandas:
    """The command meets no data frame, yet Arrow would spend much of the run importing pandas."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def main() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="fitgauge")

"""The options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

COLUMNS, MODEL, SPLIT, OUTPUT = "Columns", "Model", "Split", "Output"
_READING: dict[str, tuple[Any, str, str]] = {
    "missing": (list[str], "TEXT", "A value that marks a gap; repeat for more."),
    "decimal": (str, "MARK", "The decimal mark: . or ,"),
    "date_format": (str, "FORMAT", "Such as %d/%m/%Y."),
    "separator": (str, "MARK", "A character, tab or space."),
    "sheet": (str, "NAME", "A sheet's name, or its number from 1."),
    "encoding": (str, "NAME", "Such as cp1251 or shift_jis."),
    "names": (list[str], "A,B,C", "All the columns' names, in place of the header."),
    "clock": (str, "FIELDS", "What 18:30 holds: h:m or m:s."),
    "first_year": (int, "YEAR", "The earliest year that two digits stand for."),
}


def flag(panel: str, metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out the command's `**reading` in its signature, which is where Typer looks."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for name, (kind, metavar, text) in _READING.items():
        option = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        annotation = Annotated[kind | None, flag("Reading", metavar, text)]  # type: ignore[valid-type]
        parameters.append(option.replace(annotation=annotation))
    vars(command)["__signature__"] = signature.replace(parameters=parameters)
    return command


Weights: TypeAlias = Annotated[
    str | None, flag(COLUMNS, "COLUMN", "The rows' weights, or a rule: 1/x, 1/x^2, 1/y^2.")
]
AsJson: TypeAlias = Annotated[bool, flag(OUTPUT, "", "Print the report as JSON.", "--json")]
Full: TypeAlias = Annotated[
    bool, flag(OUTPUT, "", "Show every degree and term, and standard errors.", "--full")
]
ReportFile: TypeAlias = Annotated[
    str | None, flag(OUTPUT, "FILE.html", "Write the report as a page.", "--report")
]
FailOn: TypeAlias = Annotated[
    list[str] | None,
    flag(OUTPUT, "KINDS", "Exit with 1 on these verdicts or warnings: overfit,underfit,leak."),
]

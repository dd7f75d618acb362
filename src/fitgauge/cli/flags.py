"""The options that several commands share."""

from typing import Annotated, Any, TypeAlias

import typer

COLUMNS, MODEL, SPLIT, READING, OUTPUT = "Columns", "Model", "Split", "Reading", "Output"


def flag(panel: str, metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


Weights: TypeAlias = Annotated[
    str | None, flag(COLUMNS, "COLUMN", "The rows' weights, or a rule: 1/x, 1/x^2, 1/y^2.")
]
Missing: TypeAlias = Annotated[
    list[str] | None, flag(READING, "TEXT", "A value that marks a gap; repeat for more.")
]
Decimal: TypeAlias = Annotated[str | None, flag(READING, "MARK", "The decimal mark: . or ,")]
DateFormat: TypeAlias = Annotated[str | None, flag(READING, "FORMAT", "Such as %d/%m/%Y.")]
Separator: TypeAlias = Annotated[str | None, flag(READING, "MARK", "A character, tab or space.")]
Sheet: TypeAlias = Annotated[
    str | None, flag(READING, "NAME", "A sheet's name, or its number from 1.")
]
Encoding: TypeAlias = Annotated[str | None, flag(READING, "NAME", "Such as cp1251 or shift_jis.")]
Names: TypeAlias = Annotated[
    list[str] | None, flag(READING, "A,B,C", "All the columns' names, in place of the header.")
]
Clock: TypeAlias = Annotated[str | None, flag(READING, "FIELDS", "What 18:30 holds: h:m or m:s.")]
FirstYear: TypeAlias = Annotated[
    int | None, flag(READING, "YEAR", "The earliest year that two digits stand for.")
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

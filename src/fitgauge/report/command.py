"""The command, or the Python call, that gives the same report again."""

import inspect
import os
import shlex
import subprocess
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from fitgauge.tables.options import as_names

_joined = subprocess.list2cmdline if os.name == "nt" else shlex.join
_FLAGS = {"random_state": "seed"}
# These say where the work is done, and change nothing in the report.
_LEFT_OUT = ("client",)
# These may hold the user's rows, which are named and never shown.
_ROWS = ("data", "target", "test", "X", "y", "groups", "weights", "sample_weight")


def reproduction(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """A shell command if the call can be typed as one. Options at their defaults are left out."""
    defaults = _defaults(function)
    given = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name in defaults
        if name not in _LEFT_OUT and not _is_same(value := arguments[name], defaults[name])
    }
    name = function.__name__
    tables_are_files = all(
        isinstance(given.get(key, ""), str) for key in ("data", "target", "test", "weights")
    )
    typeable = all(value is not None and _is_literal(value) for value in given.values())
    if name != "diagnose" and tables_are_files and typeable:
        return _joined(["fitgauge", name, *(w for pair in given.items() for w in _words(*pair))])
    spelled = (
        ("" if defaults[key] is inspect.Parameter.empty else f"{key}=")
        + (repr(value) if _is_literal(value) and not _holds_rows(key, value) else key)
        for key, value in given.items()
    )
    return f"fitgauge.{name}({', '.join(spelled)})"


@cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def _holds_rows(name: str, value: Any) -> bool:
    return name.removesuffix("_test") in _ROWS and not isinstance(value, str)


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_literal([*value, *value.values()])
    items = value if isinstance(value, list | tuple) and len(value) < 1000 else [value]
    return all(item is None or isinstance(item, str | int | float) for item in items)


def _words(name: str, value: Any) -> list[str]:
    if name == "data":
        return [f"./{value}" if value.startswith("-") and value != "-" else value]
    flag = _FLAGS.get(name, name).replace("_", "-")
    if isinstance(value, dict):
        value = [f"{key}={number}" for key, number in value.items()]
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    return [word for item in as_names(value) for word in (f"--{flag}", item)]

"""The model file: JSON with a format name, a version and a checksum."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.model.document import from_version_1, read_model, write_model
from fitgauge.model.state import ModelState
from fitgauge.predictor.fields import Document, Field, FieldError
from fitgauge.runtime.outputs import replacing

FORMAT = "fitgauge model"
VERSION = 2
# Room for the triangle of a plain model with the most terms allowed.
_MOST_BYTES = 400 << 20
_BLOCK_BYTES = 1 << 20
_WAY_OUT = "Get an unchanged copy, or fit and save the model again."


def write_file(model: ModelState, path: Any, inputs: Iterable[Any] = ()) -> None:
    document = {"format": FORMAT, "version": VERSION, **write_model(model)}
    try:
        document["checksum"] = checksum(_parsed(json.dumps(document, allow_nan=False)))
    except ValueError:
        raise FitgaugeError(
            "The model has numbers that are not finite, so it cannot be saved. Express the "
            "columns in other units, or fit a lower degree."
        ) from None
    lines = (f"  {json.dumps(key)}: {_laid_out(value)}" for key, value in document.items())
    with replacing(path, inputs) as stream:
        stream.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_file(path: str | os.PathLike[str]) -> ModelState:
    name, document = quoted(path, 200), _read(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FitgaugeError(
            f"{name} is not a fitgauge model. Make one with `fitgauge fit --save FILE` "
            "(Model.save in Python)."
        )
    version = document.get("version")
    if isinstance(version, float) and version > VERSION:
        raise FitgaugeError(
            f"{name} is a model file of version {version:g}, and this fitgauge reads up to "
            f"version {VERSION}. Upgrade fitgauge to open it."
        )
    try:
        Field(document)["version"].whole(1, VERSION)
        stated = document.pop("checksum", None)
        model = read_model(Field(document if version == VERSION else from_version_1(document)))
        if stated != checksum(document):
            raise FieldError("its checksum does not match its content")
    except (FieldError, FitgaugeError, RecursionError) as error:
        cause = str(error).removesuffix(".")
        raise FitgaugeError(f"{name} is damaged or was edited: {cause}. {_WAY_OUT}") from None
    return model


def checksum(document: Document) -> str:
    """Of the values and not the bytes, so that new line ends or indents do no harm."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _parsed(text: str | bytearray) -> Any:
    return json.loads(text, parse_int=float)


def _laid_out(value: object) -> str:
    """A line for each column, input or part, so that the file can be read and compared."""
    if isinstance(value, dict) and "terms" in value:
        ends, entries = "{}", [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in value.items()]
    elif isinstance(value, list) and value:
        ends, entries = "[]", list(map(json.dumps, value))
    else:
        return json.dumps(value)
    return f"{ends[0]}\n    " + ",\n    ".join(entries) + f"\n  {ends[1]}"


def _read(path: Any) -> Any:
    """The file's JSON, or None if its start shows it to be something else."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise FitgaugeError(f"The model must be the path of a file, not {quoted(path)}.")
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            data = bytearray(stream.read(_BLOCK_BYTES))
            if not data.decode(json.detect_encoding(data), "replace").lstrip().startswith("{"):
                return None
            while len(data) <= _MOST_BYTES and (block := stream.read(_BLOCK_BYTES)):
                data += block
        # Another program's JSON may be huge, and would take many times its size to parse.
        is_foreign = len(data) > _BLOCK_BYTES and FORMAT.encode() not in data.replace(b"\0", b"")
        return None if is_foreign or len(data) > _MOST_BYTES else _parsed(data)
    except OSError as error:
        raise FitgaugeError(
            f"Cannot read {quoted(path, 200)}: {error.strerror}. Give the path of a saved model."
        ) from None
    except (ValueError, RecursionError) as error:
        raise FitgaugeError(
            f"{quoted(path, 200)} is damaged or cut short: it is not valid JSON "
            f"({quoted(error, 120)}). {_WAY_OUT}"
        ) from None

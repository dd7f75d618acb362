"""Which Parquet files in a folder hold its table."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fitgauge.errors import FitgaugeError, quoted
from fitgauge.runtime.parquet_files import is_parquet
from fitgauge.tables.local_file import LocalFile

# The cells that a file's folders give, as in year=2024/part-0.parquet.
FolderCells = dict[str, str | None]

_WAY_OUT = "Write the table's current rows to a plain Parquet file, and give that."


def files_in(folder: str) -> Iterator[tuple[LocalFile, FolderCells]]:
    def in_number_order(path: str) -> list[int | str]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path))]

    if not (found := dict(_found_in(folder))):
        raise FitgaugeError(
            f"{quoted(folder, 200)} is a folder with no Parquet files in it. Give the path of one "
            "local file, or of a folder of Parquet files."
        )
    for path in sorted(found, key=in_number_order):
        steps = os.path.relpath(path, folder).split(os.sep)[:-1]
        pairs = (map(unquote, step.split("=", 1)) for step in steps if "=" in step)
        cells = {name: None if "HIVE_DEFAULT_PARTITION" in cell else cell for name, cell in pairs}
        yield LocalFile.at(path, path), cells | found[path]


def _found_in(folder: str) -> Iterator[tuple[str, FolderCells]]:
    for place, folders, names in os.walk(folder, onerror=_raise):
        if "_delta_log" in folders:
            folders.clear()
            yield from _delta_files(place).items()
            continue
        if ".hoodie" in folders or any(Path(place).glob("metadata/*.metadata.json")):
            raise FitgaugeError(
                f"{quoted(place, 200)} is an Iceberg or Hudi table, which keeps old rows beside "
                f"the current ones. {_WAY_OUT}"
            )
        # Writers mark their logs and unfinished work so.
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        paths = (os.path.join(place, name) for name in names if name[0] not in "._")
        yield from ((path, {}) for path in paths if is_parquet(path))


def _raise(error: OSError) -> None:
    raise error


def _delta_files(folder: str) -> dict[str, FolderCells]:
    """A Delta Lake table keeps the files that it has removed. Its log says which are current."""
    current: dict[str, Any] = {}
    renames = False
    try:
        for action in _delta_actions(Path(folder, "_delta_log")):
            if (removed := action.get("remove")) and not _same_rows(removed, current):
                continue
            if removed:
                del current[removed["path"]]
            if added := action.get("add"):
                current[added["path"]] = added
            if metadata := action.get("metaData"):
                settings = dict(metadata.get("configuration") or {})
                renames = settings.get("delta.columnMapping.mode", "none") != "none"
        if renames or any(added.get("deletionVector") for added in current.values()):
            raise ValueError("it renames columns, or deletes rows within files")
        files = {unquote(path): added for path, added in current.items()}
        if any(":/" in path or path[0] == "/" or ".." in path.split("/") for path in files):
            raise ValueError("it names files in other folders")
        return {
            os.path.join(folder, path): dict(added.get("partitionValues") or {})
            for path, added in files.items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, pa.ArrowException) as error:
        raise FitgaugeError(
            f"The Delta Lake table {quoted(folder, 200)} cannot be read by its log: "
            f"{quoted(error, 120)}. {_WAY_OUT}"
        ) from None


def _same_rows(removed: dict[str, Any], current: dict[str, Any]) -> bool:
    """A commit that deletes rows removes a file and adds it again, in either order."""
    added = current.get(removed["path"])
    return added is not None and added.get("deletionVector") == removed.get("deletionVector")


def _delta_actions(log: Path) -> Iterator[dict[str, Any]]:
    """From the last checkpoint on, since the commits before it may have been cleared away."""
    names = sorted(path.name for path in log.iterdir())
    checkpoints = [name for name in names if re.fullmatch(r"\d+\.checkpoint[.\d]*\.parquet", name)]
    version = int(checkpoints[-1].split(".")[0]) if checkpoints else -1
    for name in checkpoints:
        if int(name.split(".")[0]) == version:
            with open(log / name, "rb") as stream:
                yield from pq.read_table(stream, columns=["add", "metaData"]).to_pylist()
    for name in names:
        if re.fullmatch(r"\d+\.json", name) and int(name[:-5]) > version:
            if int(name[:-5]) != (version := version + 1):
                raise ValueError(f"commit {version} is missing")
            yield from map(json.loads, filter(None, (log / name).read_bytes().splitlines()))

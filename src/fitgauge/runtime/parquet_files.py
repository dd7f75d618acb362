"""Telling a Parquet file, for those that read a folder and those that must not write in it."""

import os

SUFFIXES = (".parquet", ".parq", ".pq")


def is_parquet(path: str) -> bool:
    if path.lower().endswith(SUFFIXES):
        return True  # Even if it is damaged, so that its rows are not lost in silence.
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as stream:
        return stream.read(4) == b"PAR1"

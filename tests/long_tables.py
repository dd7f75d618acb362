"""Long tables in miniature: the limits shrink, so that a few thousand rows take every long path."""

import gzip
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from fitgauge.tables import files, long_text, source
from fitgauge.validation import choice as selection

ROWS = 12_000


def small_pieces(monkeypatch):
    monkeypatch.setattr(source, "_SAMPLE_ROWS", (2000, 2000))
    monkeypatch.setattr(source, "_PIECE_ROWS", (1700, 1700))
    monkeypatch.setattr(files, "_WHOLE_BYTES", 50_000)
    monkeypatch.setattr(long_text, "_BLOCK_BYTES", 60_000)
    monkeypatch.setattr(selection, "_LONG_TABLE", 2000)


def drifting(rng, rows=ROWS):
    """Sorted, with gaps. Its last rows bring a new category and a new range."""
    x = np.sort(np.append(rng.uniform(-1, 1, rows - 100), rng.uniform(3, 4, 100)))
    z, site = rng.normal(size=rows), rng.choice(["a", "b", "c"], rows).astype(object)
    site[-60::2] = "late"
    y = x * z + np.tanh(3 * z) + (site == "b") + 5 * (site == "late") + rng.normal(0, 0.3, rows)
    z[rng.random(rows) < 0.01], y[rng.random(rows) < 0.01] = np.nan, np.nan
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 300, "D")
    subject = np.arange(rows) // 50 + rng.integers(3, size=rows)
    return pd.DataFrame({"x": x, "z": z, "site": site, "day": day, "subject": subject, "y": y})


def write_forms(table, folder):
    """CSV, Parquet, a folder of uneven Parquet files, and gzipped CSV."""
    paths = [folder / name for name in ("t.csv", "t.parquet", "parts", "t.csv.gz")]
    table.to_csv(paths[0], index=False)
    table.to_parquet(paths[1], row_group_size=2500, index=False)
    paths[2].mkdir()
    edges = [0, 0, 1, *range(500, len(table), 1100), len(table) - 3, len(table)]
    for number, (start, stop) in enumerate(pairwise(edges)):
        table[start:stop].to_parquet(paths[2] / f"part.{number}.parquet", index=False)
    paths[3].write_bytes(gzip.compress(paths[0].read_bytes(), 1))
    return paths


def assert_same(report, expected, table):
    assert report.verdict == expected.verdict
    assert (report.model.degree, report.model.plain) == (
        expected.model.degree,
        expected.model.plain,
    )
    for name in ("train", "validation", "test"):
        own, other = getattr(report, name), getattr(expected, name)
        assert (own.rows, own.mse, own.r2) == pytest.approx(
            (other.rows, other.mse, other.r2), rel=1e-9
        )
    rows = table[::50]
    assert report.model.predict(rows) == pytest.approx(
        expected.model.predict(rows), abs=1e-8, nan_ok=True
    )

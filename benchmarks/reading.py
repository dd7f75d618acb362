"""How long `fit` takes on one table in text, as its numbers are spelled.

Run as `python benchmarks/reading.py [ROWS ...]`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_time, describe_machine

import fitgauge as fg

SPELLINGS = {
    "points": {},
    "commas": {"sep": ";", "decimal": ","},
    "quoted commas": {"decimal": ","},
}


def simulate(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 20, size=(rows, 4)), columns=list("abcd"))
    return table.assign(y=table.a + table.b**2 / 50 + rng.normal(size=rows)).round(4)


def main(sizes):
    describe_machine("pyarrow")
    print("| rows | decimal mark | time | over points |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in sizes:
            table, times = simulate(rows), {}
            for name, options in SPELLINGS.items():
                table.to_csv(path, index=False, **options)
                times[name], _ = best_time(lambda: fg.fit(path, "y", degree=1, family="polynomial"))
                ratio = times[name] / times["points"]
                print(f"| {rows:,} | {name} | {times[name]:.3f} s | {ratio:.2f} |")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [1000, 100_000, 1_000_000])

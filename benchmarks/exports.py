"""How far each export, really run, lies from `predict`, as a share of the target's spread.

Run `python benchmarks/exports.py`. It needs the test extra, LibreOffice Calc and the public data.
A model too long for a formula is fitted again as the message suggests: without trees, or smaller.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from public_tables import public_tables

import fitgauge as fg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from export_runners import in_calc, in_duckdb, in_python, in_sqlite


def difference(found, model, X, y):
    return f"{np.abs(np.array(found, float) - model.predict(X)).max() / y.std():.0e}"


def for_a_sheet(model, X, y):
    if model.family == "trees":
        model = fg.fit(X, y, family=["polynomial", "flexible"]).model
    try:
        model.export("excel")
    except fg.FitgaugeError as error:
        terms = int(re.search(r"--max-terms (\d+)", str(error))[1])
        return fg.fit(X, y, max_terms=terms).model
    return model


def main():
    columns = (
        "table | family | SQL's length | Python | SQLite | DuckDB | its seconds | terms | Calc"
    )
    print(f"| {columns} |\n{'|---' * 9}|")
    for name, X, y in public_tables():
        X, new, y, _ = fg.train_test_split(X, y, test_size=50, random_state=0)
        model = fg.fit(X, y).model
        cells = [name, model.family, f"{len(model.export('sql')):,}"]
        for run in (in_python, in_sqlite, in_duckdb):
            start = time.process_time()
            cells.append(difference(run(model, new), model, new, y))
        cells.append(f"{time.process_time() - start:.1f}")
        small = for_a_sheet(model, X, y)
        with tempfile.TemporaryDirectory() as folder:
            found = in_calc({"rows": (small, new)}, Path(folder))["rows"]
        cells += [str(len(small.coefficients)), difference(found, small, new, y)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""How often the time-series and subject warnings are given, where they are due and where not.

python benchmarks/cautions.py [--seed N] [--trials N] [--public]
"""

import argparse
import json
import string
from itertools import product

import numpy as np
import pandas as pd
from public_tables import public_folder
from scipy.signal import lfilter

import fitgauge as fg

SERIES, GROUP = "time_series", "possible_group"
PUBLIC_SERIES = {"phones", "uspop", "day", "AirQualityUCI", "Longley", "ENSO"}


def wander(rng, rows):
    return lfilter([1], [1, -rng.uniform(0.85, 1)], rng.normal(size=rows))


def words(rng, count):
    return np.array(["".join(rng.choice([*string.ascii_lowercase], 7)) for _ in range(count)])


def series(rng, clock):
    rows = rng.integers(60, 250)
    table = pd.DataFrame({"x": rng.normal(size=rows)})
    table["y"] = table.x + wander(rng, rows)
    steps = np.arange(rows)
    clocks = {
        "date": {"when": pd.date_range("2020-01-01", periods=rows)},
        "year": {rng.choice(["year", "año"]): 1770 + steps},
        "counter": {"n": steps + 1},
        "year and month": {"year": 2000 + steps // 12, "month": steps % 12 + 1},
        "a flag": {"promotion": steps // 9 % 3 == 0},
        "repeated dates": {"when": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(steps // 3, "D")},
        "row order": {},
    }
    return table.assign(**clocks[clock]), {}


def factorial(rng):
    levels = [np.linspace(-1, 1, rng.integers(3, 6)) for _ in range(2)]
    table = pd.DataFrame(product(*levels, np.linspace(-1, 1, 8)), columns=[*"abc"])
    cell = table.groupby(["a", "b"]).ngroup()
    table["y"] = table.a + table.b * table.c + rng.normal(size=25)[cell]
    table["y"] += rng.normal(0, 0.2, len(table))
    return table, {"degree": 1} if rng.random() < 0.5 else {}


def field_trial(rng):
    """Neighbouring plots share their soil."""
    table = pd.DataFrame(product(range(rng.integers(12, 30)), range(4)), columns=["block", "n"])
    table["y"] = table.n + wander(rng, len(table))
    return table.assign(block=table.block % 3), {}


def dated(rng):
    table, _ = series(rng, "date")
    return table.assign(y=table.x + rng.normal(size=len(table)))[: rng.integers(15, 60)], {}


def doses(rng):
    count = rng.integers(6, 16)
    levels = [np.arange(count), 10 * np.arange(count), 2 ** np.arange(count)][rng.integers(3)]
    rows = product(["a", "b"], range(count), range(rng.integers(3, 6)))
    drug, step, _ = map(np.array, zip(*rows, strict=True))
    y = np.tanh(step - count / 2) * (1 + (drug == "a")) + rng.normal(0, 0.15, len(step))
    return pd.DataFrame({"drug": drug, rng.choice(["dose", "mg"]): levels[step], "y": y}), {}


def growth(rng):
    days, plants = rng.integers(15, 30), rng.integers(3, 7)
    day, plant = np.repeat(np.arange(days), plants), np.tile(np.arange(plants), days)
    y = rng.normal(10, 1, plants)[plant] / (1 + np.exp(4 - 8 * day / days))
    table = pd.DataFrame({rng.choice(["time", "day"]): day, "y": y + rng.normal(0, 0.2, len(y))})
    return table.iloc[np.argsort(plant, kind="stable")] if rng.random() < 0.5 else table, {}


def categories(rng, heading, most, in_order=False, dropped=False):
    """A category that matters, and that new rows will share."""
    count = rng.integers(4, most + 1)
    member = rng.permutation(np.repeat(np.arange(count), rng.integers(6, 15)))
    member = np.sort(member) if in_order else member
    labels, effects = words(rng, count), rng.normal(0, 2, count)
    if heading == "rating":
        labels, effects, heading = np.arange(count) + 1, np.sort(effects), "stars"
    elif heading == "numbered":
        labels, heading = np.array([f"T{n}" for n in range(count)]), rng.choice(["trt", "mix"])
    x = rng.normal(size=len(member))
    y = x + effects[member] + rng.normal(0, 0.5, len(x))
    return pd.DataFrame({heading: labels[member], "x": x, "y": y}), {"drop": [heading] * dropped}


def sorted_by(rng, name):
    table = pd.DataFrame(rng.normal(size=(rng.integers(40, 200), 3)), columns=["x", "z", "y"])
    table["y"] += np.sin(2 * table.x)
    return table.sort_values(name), {}


def panel(rng, heading, labels, effect=2.0, role=None, counts=(12, 40)):
    """Subjects with a level of their own, which their two traits give away but do not explain."""
    count, visits = rng.integers(*counts), rng.integers(4, 10)
    member, visit = np.repeat(np.arange(count), visits), np.tile(np.arange(visits), count)
    names = {
        "integers": np.sort(rng.choice(3 * count, count, replace=False)) + 1,
        "serial": np.array([f"K{n:02}" for n in range(count)]),
        "names": words(rng, count),
    }[labels]
    table = pd.DataFrame(rng.normal(size=(count, 2))[member], columns=["a", "b"])
    table += rng.normal(0, 0 if role == "fixed traits" else 0.01, table.shape)
    table = table.assign(**{heading: names[member], "visit": visit})
    table["y"] = table.a + 0.3 * visit + rng.normal(0, effect, count)[member]
    table["y"] += rng.normal(0, 0.5, len(table))
    table = table[rng.random(len(table)) > rng.choice([0, 0.1])]
    if role != "sorted" and rng.random() < 0.5:
        table = table.sample(frac=1, random_state=rng)
    if role == "fixed traits":
        return table, {"degree": 1}
    return table, {role: heading} if role in ("drop", "categorical") else {}


def unmarked_panel(rng):
    table, _ = panel(rng, "subject", "serial", role="sorted")
    return table.assign(a=rng.normal(size=len(table)))[["a", "visit", "y"]], {}


def long_panel(rng):
    firms, years = rng.integers(5, 12), rng.integers(15, 25)
    firm, year = np.repeat(np.arange(firms), years), np.tile(np.arange(years), firms)
    x = rng.normal(size=len(firm))
    y = x + 0.2 * year + np.concatenate([wander(rng, years) for _ in range(firms)])
    when = pd.to_datetime([f"{1990 + n}-01-01" for n in year])
    clock = {"date": when} if rng.random() < 0.5 else {"year": 1990 + year}
    return pd.DataFrame({"firm": words(rng, firms)[firm], **clock, "x": x, "y": y}), {}


CLOCKS = ("date", "year", "counter", "year and month", "a flag", "repeated dates", "row order")
# For each kind of table: the warning that is due, how to make one, and with what.
KINDS = {
    **{f"series with {clock}": (SERIES, series, clock) for clock in CLOCKS},
    "subject, text": (GROUP, panel, "subject", "serial"),
    "school, names": (GROUP, panel, "school", "names"),
    "plot, integers": (GROUP, panel, "plot", "integers"),
    "run, integers as categories": (GROUP, panel, "run", "integers", 2, "categorical"),
    "id, set aside, sorted": (GROUP, panel, "patient_id", "integers", 2, "sorted"),
    "firm, dropped": (GROUP, panel, "firm", "names", 2, "drop"),
    "unknown heading, serial": (GROUP, panel, "koehenkilö", "serial"),
    "unknown heading, integers": (GROUP, panel, "koehenkilö", "integers"),
    "unknown heading, names": (GROUP, panel, "koehenkilö", "names"),
    "unknown heading, dropped": (GROUP, panel, "koehenkilö", "integers", 2, "drop"),
    "subject, fixed traits, a line": (GROUP, panel, "subject", "serial", 2, "fixed traits"),
    "five to nine subjects": (GROUP, panel, "subject", "serial", 2, None, (5, 10)),
    "firms by year, sorted": (GROUP, long_panel),
    "subjects that do not differ": (None, panel, "subject", "serial", 0),
    "panel without its subjects": (None, unmarked_panel),
    "factorial in standard order": (None, factorial),
    "field trial in standard order": (None, field_trial),
    "dated, but independent": (None, dated),
    "doses in order": (None, doses),
    "growth with replicates": (None, growth),
    "treatments": (None, categories, "fertiliser", 12),
    "numbered treatments": (None, categories, "numbered", 12),
    "regions": (None, categories, "region", 25),
    "regions, unknown heading": (None, categories, "maakunta", 25),
    "ratings": (None, categories, "rating", 10),
    "sorted by a category": (None, categories, "colour", 12, True),
    "sorted by a dropped category": (None, categories, "colour", 12, True, True),
    "sorted by a feature": (None, sorted_by, "x"),
    "sorted by the target": (None, sorted_by, "y"),
}


def warnings_of(table, target, **options):
    return {note.code for note in fg.fit(table, target, **options).notes} & {SERIES, GROUP}


def simulated(seed, trials):
    for number, (name, (due, make, *arguments)) in enumerate(KINDS.items()):
        tables = (make(np.random.default_rng([seed, number, n]), *arguments) for n in range(trials))
        yield name, due, [warnings_of(table, "y", **options) for table, options in tables]


def public():
    for name in ("small", "series", "nist", "nist-nonlinear", "tables"):
        folder = public_folder(name)
        index = folder / "index.json"
        entries = {path.name: {"target": "y"} for path in sorted(folder.glob("*.csv"))}
        for file, entry in (json.loads(index.read_text()) if index.exists() else entries).items():
            stem = file.split(".")[0]
            due = SERIES if name == "series" or stem in PUBLIC_SERIES else None
            options = {key: entry[key] for key in ("drop", "missing") if key in entry}
            found = warnings_of(folder / file, entry["target"], **options)
            yield f"{name}/{stem}", GROUP if stem == "county_crime" else due, [found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--public", action="store_true", help="real tables, not simulated ones")
    args = parser.parse_args()
    print(f"{'tables':36}{'due':16}{SERIES:>12}{GROUP:>16}")
    outcomes = []
    for name, due, found in public() if args.public else simulated(args.seed, args.trials):
        outcomes += [(due, codes) for codes in found]
        counts = [sum(code in codes for codes in found) for code in (SERIES, GROUP)]
        if due or any(counts) or not args.public:
            print(f"{name:36}{due or '':16}{counts[0]:12}{counts[1]:16}", flush=True)
    for code in (SERIES, GROUP):
        hits = [code in codes for due, codes in outcomes if due == code]
        false = [code in codes for due, codes in outcomes if due != code]
        print(f"{code}: {sum(hits)} of {len(hits)} due, {sum(false)} of {len(false)} not due")


if __name__ == "__main__":
    main()

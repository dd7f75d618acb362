"""An export equals `predict` on the training table as that was spelled, or is refused."""

import csv
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import cache
from io import BytesIO, StringIO

import numpy as np
import pandas as pd
import pytest
from export_runners import in_calc, in_duckdb, in_postgres, in_python, in_sqlite
from helpers import MESSY
from long_tables import small_pieces
from test_exports import assert_agrees

import fitgauge as fg

ROWS = 80
RUNNERS = {
    in_python: "python",
    in_sqlite: "sql",
    in_duckdb: "sql",
    in_postgres: "sql",
}
HEADINGS = ["a  b", "end ", " start", "no\xa0break", "two\nlines", "cafe\u0301", "it's", "100%"]
CATEGORIES = [
    *("New  York", "New York ", "Le\xa0Mans", "two\nlines", "Orle\u0301ans", "Orléans"),
    *("ÎLE", "îLe", "Straße", "a\tb", " pad", "\xa0", "N/A", ""),
]


def number(spell, scale=3000):
    return lambda u: spell(scale * u)


def date(spell):
    def cell(u):
        moment = datetime(1996, 1, 1) + timedelta(seconds=round(u * 4e8))
        return moment.strftime(spell) if isinstance(spell, str) else spell(moment)

    return cell


def clock(spell, most=86_399):
    return lambda u: spell(*divmod(round(u * most) // 60, 60), round(u * most) % 60)


def one_of(texts):
    return lambda u: texts[int(u * len(texts))]


def german(text):
    return text.translate(str.maketrans(".,", ",."))


# From a number between 0 and 1 to a cell, and the formats that must refuse such a column.
KINDS = {
    "plain": (number("{:.2f}".format), ""),
    "decimal comma": (number(lambda x: german(f"{x:.2f}")), ""),
    "thousands": (number("${:,.2f}".format), ""),
    "euros": (number(lambda x: german(f"{x:,.2f}\xa0€")), ""),
    "bare thousands": (number(lambda x: german(f"{x:,.0f}" if x > 2e3 else f"{x:,.1f}")), "sql"),
    "unit": (number("{:.1f} kΩ".format), ""),
    "percent": (number("{:.1f}%".format, 100), ""),
    "brackets": (number(lambda x: f"({900 - x:.1f})" if x < 900 else f"{x - 900:.1f}"), ""),
    "minus sign": (number(lambda x: f"{x - 900:.1f}".replace("-", "−")), ""),
    "suffix": (number(lambda x: f"{x:.1f}K" if x < 1000 else f"{x / 1000:.2f}M"), ""),
    "flag": (number(lambda x: f"{x:.1f}" + "*" * (x > 2500)), ""),
    "footnote": (number(lambda x: f"{x:.1f}" + "[1]" * (x > 2500)), "python sql excel"),
    "late minus": (number(lambda x: f"{x:.1f}" + "-" * (x > 2500)), "python sql excel"),
    "wide": (number(lambda x: f"{x:.1f}".replace("1", "１")), "python sql excel"),
    "boolean": (one_of(["True", "False", "TRUE"]), ""),
    "answers": (one_of(["Yes", "no", "YES"]), ""),
    "words": (one_of(CATEGORIES), ""),
    "h:m": (clock("{}:{:02}".format), ""),
    "h:m:s": (clock("{:02}:{:02}:{:02}".format), ""),
    "long hours": (clock("{}:{:02}:{:02}".format, 500_000), ""),
    "m:s": (clock(lambda h, m, s: f"{60 * h + m}:{s:02}.5", 7000), "excel"),
    "am and pm": (clock(lambda *hms: time(*hms).strftime("%I:%M %p")), "sql"),
    "days": (lambda u: str(pd.Timedelta(seconds=round(u * 4e5 - 5e4))), "sql excel"),
    "iso": (date("%Y-%m-%d"), ""),
    "iso time": (date("%Y-%m-%d %H:%M:%S"), ""),
    "utc": (date("%Y-%m-%dT%H:%M:%SZ"), "excel"),
    "offsets": (date(lambda d: f"{d:%Y-%m-%d %H:%M}{['+05:30', '-08:00'][d.day % 2]}"), "excel"),
    "day first": (date("%d.%m.%Y"), ""),
    "month first": (date(lambda d: f"{d.month}/{d.day}/{d:%y}"), ""),
    "with a time": (date(lambda d: f"{d.day}/{d.month}/{d.year} {d.hour}:{d:%M:%S}"), ""),
    "month": (date("%Y-%m"), ""),
    "digits": (date("%Y%m%d"), ""),
    "named": (date("%b %d, %Y"), "sql"),
    "weekday": (date("%A, %d %B %Y"), "sql excel"),
    "quarter": (date(lambda d: f"{d.year} Q{(d.month + 2) // 3}"), "python sql excel"),
    "old": (date(lambda d: f"{d.year - 120}-{d:%m}-15"), "excel"),
}


def fitted(cells, y, **options):
    """The model of a file with these cells, and the cells as text."""
    text = StringIO()
    rows = zip(*cells.values(), y, strict=True)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([[*cells, "y"], *rows])
    model = fg.fit(BytesIO(text.getvalue().encode()), "y", test_size=0, **options).model
    assert len(model.features) == len(cells)
    return model, pd.DataFrame(cells, dtype=object)


def drawn(kinds, rng, gaps, **options):
    cells, y = {}, rng.normal(0, 0.05, ROWS)
    for kind, heading in zip(kinds, rng.permutation(HEADINGS).tolist(), strict=False):
        values = rng.random(ROWS)
        own = [KINDS[kind][0](u) for u in values.tolist()]
        for row in rng.choice(np.arange(1, ROWS), 4 * (kind not in ("words", "answers"))):
            own[row] = gaps[row % len(gaps)] if gaps else own[row]
        cells[heading + " date" * (kind == "digits")] = own
        y += 5 * values
    return fitted(cells, y, **options)


@cache
def case(name):
    """One column of a kind or, for a seed, several drawn at random."""
    if name in KINDS:
        gaps = [""] if name == "digits" else ["", "NA", "***"]
        return *drawn([name], np.random.default_rng(0), gaps, max_degree=1), KINDS[name][1]
    rng = np.random.default_rng(int(name))
    kinds = rng.choice([kind for kind in KINDS if "python" not in KINDS[kind][1]], 3).tolist()
    options = [{"degree": 1}, {"max_degree": 1}][rng.integers(2)]
    refusing = " ".join(KINDS[kind][1] for kind in kinds)
    return *drawn(kinds, rng, [[], [""], ["n/a", "-"]][rng.integers(3)], **options), refusing


CASES = [*KINDS, *map(str, range(12))]


def assert_refused(model, format):
    with pytest.raises(fg.FitgaugeError, match=r"cannot read '.*, with .*Write the column as"):
        model.export(format)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("run", RUNNERS)
def test_an_export_reads_the_training_cells_or_is_refused(run, name, tmp_path):
    model, frame, refusing = case(name)
    model.save(tmp_path / "model.json")
    saved = fg.load(tmp_path / "model.json")
    if RUNNERS[run] in refusing:
        assert_refused(saved, RUNNERS[run])
    else:
        assert_agrees(run(saved, frame), model, frame)


@pytest.fixture(scope="module")
def calculated(tmp_path_factory):
    sheets = {
        str(place): (model, frame.set_axis(model.features, axis=1))
        for place, (model, frame, refusing) in enumerate(map(case, CASES))
        if "excel" not in refusing
    }
    sheets |= {name: typed(name) for name in TYPED}
    return in_calc(sheets, tmp_path_factory.mktemp("calc"))


@pytest.mark.xdist_group("spelled sheets")
@pytest.mark.parametrize("name", CASES)
def test_a_formula_reads_the_training_cells_or_is_refused(name, calculated):
    model, frame, refusing = case(name)
    if "excel" in refusing:
        assert_refused(model, "excel")
    else:
        assert_agrees(calculated[str(CASES.index(name))], model, frame)


TYPED = {
    "times": clock(time),
    "durations": lambda u: timedelta(seconds=round(u * 4e5)),
    "booleans": lambda u: u > 0.5,
    "days as categories": lambda u: datetime(2024, 1, 1 + int(4 * u)),
}


@cache
def typed(name):
    values = np.random.default_rng(0).random(ROWS)
    frame = pd.DataFrame({"x": list(map(TYPED[name], values.tolist()))})
    return fg.fit(frame, values, degree=1, categorical=["x"] * ("categ" in name)).model, frame


@pytest.mark.xdist_group("spelled sheets")
@pytest.mark.parametrize("name", TYPED)
def test_cells_with_a_type_of_their_own(name, calculated):
    model, frame = typed(name)
    assert_agrees(calculated[name], model, frame)
    for run, format in RUNNERS.items():
        if (name, format) == ("durations", "sql"):
            assert_refused(model, format)
        else:
            assert_agrees(run(model, frame), model, frame)


@pytest.mark.parametrize("run", RUNNERS)
def test_plain_numbers_and_dates_serve_whatever_the_training_table_had(run):
    kinds = ["euros", "percent", "month first", "h:m"]
    model, _ = drawn(kinds, np.random.default_rng(0), ["NA"], degree=1)
    cells = [[1.234, 2000.5], [0.125, 0.5], pd.to_datetime(["2001-02-03", "1999-12-31"]), [1.5, 20]]
    headings = [model.encoding.styles[name].heading or name for name in model.features]
    frame = pd.DataFrame(dict(zip(headings, cells, strict=True)))
    assert_agrees(run(model, frame), model, frame)


@pytest.mark.parametrize("kinds", [["with a time", "words", "euros"], ["iso", "h:m"], ["offsets"]])
def test_trees_read_the_training_cells(kinds):
    model, frame = drawn(kinds, np.random.default_rng(0), ["", "NA"], family="trees")
    # A few trees show as much, and DuckDB is slow to plan them all.
    forest = replace(model.predictor.forest, trees=model.predictor.forest.trees[:4])
    model = replace(model, predictor=replace(model.predictor, forest=forest))
    for run in RUNNERS:
        assert_agrees(run(model, frame), model, frame)


@pytest.mark.parametrize("family", ["flexible", "trees"])
@pytest.mark.parametrize("kind", ["with a time", "offsets", "euros"])
def test_sqlite_can_parse_the_most_deeply_nested_models(kind, family, rng):
    u, v = rng.random((2, 250))
    cells = {"a": ["NA", *map(KINDS[kind][0], (u[1:] ** 3).tolist())], "b": list(map(str, v))}
    y = np.exp(np.sin(9 * u**3) + u * v + rng.normal(0, 0.05, 250))
    model, frame = fitted(cells, y, family=family)
    assert_agrees(in_sqlite(model, frame[:20]), model, frame[:20])


def test_a_spelling_in_the_last_rows_of_a_long_table_counts(rng, monkeypatch):
    small_pieces(monkeypatch)
    x, town = rng.random(9000), rng.choice(["Le Mans", "Metz", "Metz"], 9000).tolist()
    y = x + (np.array(town) == "Metz")
    cells = {"x": [*map(str, x[:-2]), "NA", "0.5*"], "town": [*town[:-1], "Le\xa0Mans"]}
    model, frame = fitted(cells, y, max_degree=1)
    assert_agrees(in_sqlite(model, frame[-5:]), model, frame[-5:])


@pytest.mark.parametrize("path", sorted(MESSY.glob("same-*")), ids=lambda path: path.name)
def test_an_ordinary_file_exports_in_every_format(path):
    model, clean = fg.fit(path, "cost", degree=1).model, pd.read_csv(MESSY / "clean.csv")
    assert model.export("excel").startswith("=")
    assert model.export("sql").startswith("(")
    assert_agrees(in_python(model, clean.set_axis(names_as_in(model, clean), axis=1)), model, clean)


def names_as_in(model, frame):
    own = {name.lower(): name for name in model.features}
    return [own.get(name.lower(), name) for name in frame]


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%Y-%d-%m"])
def test_a_date_format_that_was_given(date_format, rng):
    days = [datetime(2024, *rng.integers(1, 13, 2).tolist()) for _ in range(30)]
    cells = {"on": [day.strftime(date_format) for day in days]}
    model, frame = fitted(cells, [day.month for day in days], degree=1, date_format=date_format)
    for run, format in RUNNERS.items():
        if (date_format, format) == ("%Y-%d-%m", "sql"):
            assert_refused(model, format)
        else:
            assert_agrees(run(model, frame), model, frame)


def test_sql_refuses_names_that_differ_only_in_case(rng):
    model = fg.fit({"x": rng.random(30), "X": rng.random(30)}, rng.random(30), degree=1).model
    with pytest.raises(fg.FitgaugeError, match="cannot tell 'x' and 'X' apart"):
        model.export("sql")

import csv
import datetime
import gzip
import io
from contextlib import nullcontext

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from simulated import case, flats
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.api import predicting
from fitgauge.cli import app


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """y is 2x, plus 10 in the south and 20 in the east, for x from 0 to 11."""
    x, site = np.arange(12.0), ["north", "north", "south", "east"] * 3
    y = 2 * x + [0, 0, 10, 20] * 3
    path = tmp_path_factory.mktemp("model") / "model.json"
    fg.fit({"x": x, "site": site}, y, degree=1, test_size=0).model.save(path)
    return path


def run(*arguments, **options):
    arguments = ["predict", *map(str, arguments)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def parted(text, separator=","):
    """The lines without the two added cells, then the predictions, then the flags."""
    rows = [line.rsplit(separator, 2) for line in text.splitlines()]
    kept, predictions, flags = zip(*rows, strict=True)
    numbers = [round(float(p.replace(",", ".")), 9) if p else None for p in predictions[1:]]
    return list(kept), numbers, list(flags[1:])


def test_cells_stay_as_they_were_and_columns_match_by_name(saved, write):
    lines = [
        ",SITE,when,note,X",
        '007,South ,01/02/2024,"a, or ""b""",1.50',
        "008,north,,NA,",
        "009,west,31 Jan 2024,=1+1,2e0",
        "010,east,,,+12",
    ]
    result = run(saved, write("\n".join(lines)))
    assert result.stdout.splitlines()[0].endswith(",prediction,outside_range")
    assert parted(result.stdout) == (lines, [13, None, 4, 44], ["false", "false", "true", "true"])
    assert "'x' and 'site': 2 of 4 rows" in result.stderr
    assert "fills no gap in 'X': 1 of 4 rows" in result.stderr


def test_the_separator_and_the_decimal_comma_carry_over(saved):
    lines = ["x;site;sum", "1,25;north;1.234,50", "0,1;south;7,00"]
    output = run(saved, "-", input="\r\n".join(lines)).stdout
    assert parted(output, ";")[:2] == (lines, [2.5, 10.2])
    assert "." not in output.replace("1.234", "")


def test_a_workbooks_cells_keep_their_values_and_its_text_stays_text(saved, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "site", "code", "day", "@note"])
    book.active.append([1.234, "north", "007", datetime.date(2024, 2, 1), "=1+1"])
    book.active.append([2, "east", -0.5, datetime.datetime(2024, 2, 1, 6, 30), "-A1"])
    book.active["E2"].data_type = "s"
    book.save(tmp_path / "new.xlsx")
    assert parted(run(saved, tmp_path / "new.xlsx").stdout)[:2] == (
        [
            "x,site,code,day,'@note",
            "1.234,north,007,2024-02-01,'=1+1",
            "2,east,-0.5,2024-02-01T06:30:00,'-A1",
        ],
        [2.468, 24],
    )


def test_parquet_keeps_its_types(saved, tmp_path):
    sites = pa.array(["east", None]).dictionary_encode()
    table = pa.table({"id": [2**60 + 1, 2], "x": [1, 2], "site": sites, "tags": [["a"], None]})
    pq.write_table(table, tmp_path / "new.parquet")
    run(saved, tmp_path / "new.parquet", "--output", tmp_path / "out.parquet", "--interval", 0.9)
    found = pq.read_table(tmp_path / "out.parquet")
    assert found.select(range(4)) == pq.read_table(tmp_path / "new.parquet")
    assert found.column_names[4:] == ["prediction", "outside_range", "lower", "upper"]
    assert found["prediction"].to_pylist() == [pytest.approx(22), None]
    assert f"\n{2**60 + 1},1,east,['a']," in run(saved, tmp_path / "new.parquet").stdout


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_pieces_are_written_as_one_table(name, tmp_path, monkeypatch):
    whole = predicting.read_columns

    def in_sevens(data, options, wanted, typed):
        with whole(data, options, wanted, typed) as pieces:
            ((table, _),) = pieces
        parts = [table.rows(start, start + 7) for start in range(0, len(table), 7)]
        return nullcontext((part, typed(part)) for part in parts)

    monkeypatch.setattr(predicting, "read_columns", in_sevens)
    (model, rows), path = case("flexible"), tmp_path / name
    rows.to_csv(tmp_path / "new.csv", index=False)
    notes = fg.predict_file(model, tmp_path / "new.csv", path, interval=0.8)
    incomplete = rows.replace("n/a", None).isna().any(axis=1).sum()
    assert notes[-1].message.endswith(f"filled in: {incomplete} of 60 rows.")
    separator = "\t" if "tsv" in name else ","
    found = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep=separator)
    for column, values in fg.predict(model, rows, interval=0.8).to_dict().items():
        np.testing.assert_allclose(found[column], values, rtol=1e-12)


def test_a_terminal_is_sent_no_control_characters(saved, write):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    path, text = write('x,site,note\n1,north,"\x1b[2J\nhi"\n2,east,\n'), "\x1b[2J\nhi"
    fg.predict_file(saved, path, terminal := Terminal())
    fg.predict_file(saved, path, file := io.BytesIO())
    assert rb"\x1b[2J\nhi" in terminal.getvalue()
    assert list(csv.reader(io.StringIO(file.getvalue().decode())))[1][2] == text


def test_an_added_column_never_replaces_one_of_the_inputs(saved, write):
    path = write("x,site,Prediction\n1,north,5\n")
    refused = run(saved, path)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "--prefix 'new_'" in refused.stderr
    header = run(saved, path, "--prefix", "new_").stdout.splitlines()[0]
    assert header == "x,site,Prediction,new_prediction,new_outside_range"


def test_no_failure_touches_a_file(saved, write, tmp_path):
    good, old = write("x,site\n1,north\n"), write("old", "old.csv")
    before = saved.read_bytes()
    for arguments, problem in [
        ([good, "--output", good], "is an input"),
        ([good, "--output", saved], "CSV or Parquet"),
        ([good, "--output", old, "--interval", 95], "between 0 and 1"),
        ([write("x,site\n1,north\nten,east\n", "a.csv"), "--output", old], "line 3"),
        ([write("x,place\n1,north\n", "b.csv"), "--output", old], "no column named 'site'"),
    ]:
        result = run(saved, *arguments)
        assert (result.exit_code, problem in result.stderr) == (2, True)
    assert (good.read_text(), old.read_text()) == ("x,site\n1,north\n", "old")
    assert saved.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 4


def test_the_reading_flags_apply(saved, write):
    path = write(gzip.compress("x|site\n-9|юг\n1,500|south\n".encode("cp1251")))
    flags = ["--missing", -9, "--decimal", ",", "--encoding", "cp1251", "--separator", "|"]
    lines = ["x|site", "-9|юг", "1,500|south"]
    assert parted(run(saved, path, *flags).stdout, "|")[:2] == (lines, [None, 13])


def test_only_new_values_are_flagged(saved):
    x = [0, 11, -0.01, 11.01, None, 5, 5, 5]
    site = ["NORTH", "east", "east", "east", "east", None, "west", "south"]
    flags = fg.predict(saved, {"x": x, "site": site}).outside_range
    assert np.flatnonzero(flags).tolist() == [2, 3, 6]
    model, rows = case("coded")
    assert not fg.predict(model, rows).outside_range.any()


@pytest.mark.parametrize("names", [["a", "b"], ["2020", "2021"], [0, 1]])
def test_every_container_of_numbers_predicts_alike(rng, names):
    X = rng.integers(0, 9, (50, 2))
    y, frame = X[:, 0] ** 2 - 3.0 * X[:, 1], pd.DataFrame(X, columns=names)
    estimator = fg.PolynomialRegressor(2).fit(frame, y)
    model = fg.fit(frame, y, degree=2).model
    named = frame.rename(columns=str)
    others = [named.iloc[:, ::-1], named.to_dict("list"), pl.from_pandas(named), pa.table(named)]
    for data in [X, X.astype(np.uint8), X.astype(np.float32), X.tolist(), frame, *others]:
        np.testing.assert_allclose(model.predict(data), y, atol=1e-9)
    np.testing.assert_allclose(estimator.predict(frame), y, atol=1e-9)


def test_the_quick_route_passes_over_no_gap_and_no_infinity(rng):
    x = rng.random(100)
    y = x + rng.normal(0, 0.1, 100)
    estimator, marked = fg.PolynomialRegressor().fit(x[:, None], y), fg.fit(x, y, missing=-1).model
    model, long = estimator.model_, np.append(np.zeros(200_000), np.nan)
    filled = model.predict([None])[0]
    assert np.isfinite(filled)
    assert model.predict(long)[-1] == estimator.predict(long[:, None])[-1] == pytest.approx(filled)
    assert model.predict({"x": np.ma.array([5.0], mask=True)}) == filled
    assert marked.predict(np.array([-1.0])) == marked.predict([None])
    with pytest.raises(fg.FitgaugeError, match="infinite"):
        model.predict(np.array([1, np.inf]))
    with pytest.raises(fg.FitgaugeError, match="no option 'seperator'"):
        model.predict(x, seperator=";")


def test_quoted_cells_and_padded_names_are_copied_and_a_dropped_row_is_counted(write, tmp_path):
    model = fg.fit({"x": [1, 2, 3], "y": [2, 4, 6]}, "y", degree=1, test_size=0).model
    data = write('x,my  note\n1,"a, ""b"""\n,\n2, "c"\n3,d\n')
    notes = fg.predict_file(model, data, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == [
        "x,my  note",
        '1,"a, ""b"""',
        "2,c",
        "3,d",
    ]
    assert "Left out 1 row with no cells" in notes[0].message


def test_a_missing_column_is_named_with_the_way_out():
    model = fg.fit(flats(100, seed=0), "rent", degree=1).model
    with pytest.raises(fg.FitgaugeError, match=r"no column named 'floor'.*needs 'area'.*--drop"):
        model.predict({"area": [50], "ward": ["north"]})

"""The same table means the same in text, a workbook, Parquet and a data frame."""

import dataclasses
import datetime as dt
import json

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read

import fitgauge as fg
from fitgauge.model.columns_document import read_encoding, write_encoding
from fitgauge.predictor.fields import Field


def line(data, **options):
    return fg.fit(data, "y", degree=1, test_size=0, **options).model


def as_workbook(path, table, **formats):
    book = openpyxl.Workbook()
    book.active.append(list(table))
    for row in zip(*table.values(), strict=True):
        book.active.append(row)
        for name, cell in zip(table, book.active[book.active.max_row], strict=True):
            cell.number_format = formats.get(name, cell.number_format)
    book.save(path)
    return path


@pytest.mark.parametrize("seed", range(6))
def test_every_format_gives_the_same_values_and_predictions(seed, tmp_path):
    rng = np.random.default_rng(seed)
    permille, waits, starts = (np.sort(rng.integers(most, size=30)) for most in (999, 4e5, 86_400))
    typed = {
        "share": (permille / 1000).tolist(),
        "wait": [dt.timedelta(seconds=int(s)) for s in rng.permutation(waits)],
        "start": [dt.time(s // 3600, s // 60 % 60, s % 60) for s in rng.permutation(starts)],
        "y": rng.normal(size=30).round(4).tolist(),
    }
    frame = pd.DataFrame(typed)
    frame.to_parquet(tmp_path / "a.parquet")
    texts = frame.assign(share=[f"{n / 10}%" for n in permille])
    texts.to_csv(tmp_path / "a.csv", index=False)
    texts.assign(wait=list(map(str, typed["wait"]))).to_csv(tmp_path / "b.csv", index=False)
    book = as_workbook(tmp_path / "a.xlsx", typed, share="0.0%")
    forms = [frame, book, *(tmp_path / name for name in ("a.parquet", "a.csv", "b.csv"))]
    expected = {
        "share": typed["share"],
        "wait": [wait.total_seconds() / 3600 for wait in typed["wait"]],
        "start": [t.hour + t.minute / 60 + t.second / 3600 for t in typed["start"]],
        "y": typed["y"],
    }
    predictions = line(expected).predict(expected)
    for form in forms:
        assert read(form) == {name: pytest.approx(cells) for name, cells in expected.items()}
        model = line(form)
        for other in forms:
            assert model.predict(other) == pytest.approx(predictions)


@pytest.mark.parametrize(
    ("trained", "new", "cause"),
    [
        ([10, 20, 40], "12%", "is in '%', but the model was trained on bare numbers"),
        ([0.4, 0.8, 1.2], "0.5%", "is in '%'"),
        (["10%", "20%", "40%"], 12, "no fraction.*Write 12%"),
        ([60, 120, 240], dt.timedelta(minutes=2), "is in 'hours'"),
        (["1 min", "2 min", "4 min"], "0:02:00", "trained on 'min'"),
        (["1:00", "2:00", "4:00"], "90 min", "trained on 'hours'"),
        ([1000, 2000, 4000], "3K", "is in 'k'"),
    ],
)
def test_a_unit_that_cannot_be_matched_stops(trained, new, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        line({"x": trained, "y": [1, 2, 4]}).predict({"x": [new]})


def as_version_1(model):
    """With only the column fields that version 1 has."""
    document = write_encoding(model.encoding) | {"training": {"altered": False}}
    kept = ("name", "kind", "unit", "decimal", "date_order", "not_gaps")
    document["columns"] = [{key: column[key] for key in kept} for column in document["columns"]]
    encoding = read_encoding(Field(json.loads(json.dumps(document), parse_int=float)))
    return dataclasses.replace(model, encoding=encoding)


@pytest.mark.parametrize(
    ("new", "value"),
    [
        (["12%"], 12),
        ([dt.timedelta(minutes=1)], 60),
        (["$2.5M"], 2.5),
        (["30:30", "1:00:00"], 30.5),
    ],
)
def test_a_version_1_model_reads_as_it_did(new, value, tmp_path):
    as_version_1(line({"x": [1, 2, 4], "y": [1, 2, 4]})).save(tmp_path / "model.json")
    assert fg.load(tmp_path / "model.json").predict({"x": new})[0] == pytest.approx(value)


def test_a_version_1_model_keeps_its_century():
    model = as_version_1(line({"x": ["1950-01-01", "1960-01-01", "1990-01-01"], "y": [1, 2, 5]}))
    short, full = ["15 Jun 55", "15 Jun 75"], ["2055-06-15", "1975-06-15"]
    assert model.predict({"x": short}).tolist() == model.predict({"x": full}).tolist()


def test_the_model_file_records_how_columns_were_spelled(write, tmp_path):
    rows = (
        f"{i}:{i * i % 60:02},{i % 2 == 0},{1981 + i % 5} Q{i % 4 + 1},{i**3 % 11}{'*' * (i == 3)},"
        f"{['a  b', 'c'][i % 3 == 0]},{i}"
        for i in range(20)
    )
    line(write("at,on,when, the  load,site,y\n" + "\n".join(rows))).save(tmp_path / "model.json")
    at, on, when, load, site = fg.load(tmp_path / "model.json").encoding.styles.values()
    assert (at.form, at.clock, on.form, on.traits) == ("clock", "h:m", "boolean", {"text"})
    assert when.traits == {"text", "formatted", "quarter"}
    assert (load.heading, load.traits) == (" the  load", {"formatted", "flag"})
    assert (site.form, site.spellings) == ("words", {"a  b"})


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_cells_merged_over_their_rows(suffix, tmp_path):
    frame = pd.DataFrame({"site": np.repeat(["a", "b"], 6), "year": np.repeat([1, 2, 3, 4], 3)})
    frame = frame.assign(x=np.arange(12), y=[None, *range(11)])
    frame.set_index(["site", "year", "x"]).to_excel(tmp_path / f"a.{suffix}")
    assert read(tmp_path / f"a.{suffix}", ["y"]) == read(frame)


@pytest.mark.parametrize("name", [None, "position"])
def test_a_saved_index_is_no_feature(name, rng, tmp_path):
    frame = pd.DataFrame({"x": rng.normal(size=200), "y": rng.normal(size=200)}).sort_values("y")
    frame.index = pd.Index(np.arange(200) ** 2, name=name)
    frame.to_parquet(tmp_path / "a.parquet")
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path / "parts")
    for data in (tmp_path / "a.parquet", tmp_path / "parts", pa.table(frame)):
        assert line(data).coefficients == pytest.approx(line(frame).coefficients)


def commit(folder, version, *actions):
    (folder / "_delta_log").mkdir(exist_ok=True)
    (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def test_a_delta_lake_table_has_only_its_current_rows(tmp_path):
    def add(name, **more):
        return {"add": {"path": name, "partitionValues": {"site": name[0]}, **more}}

    for value, name in enumerate(["old", "b 1", "c"]):
        pq.write_table(pa.table({"y": [value]}), tmp_path / name)
    commit(tmp_path, 0, add("old"))
    commit(tmp_path, 1, add("b%201"), {"remove": {"path": "old"}})
    commit(tmp_path, 2, add("c"))
    assert read(tmp_path) == {"y": [1, 2], "site": ["b", "c"]}

    (tmp_path / "_delta_log" / f"{0:020}.json").unlink()
    with pytest.raises(fg.FitgaugeError, match="commit 0 is missing"):
        read(tmp_path)
    checkpoint = pa.Table.from_pylist([add("b%201") | {"metaData": None}])
    pq.write_table(checkpoint, tmp_path / "_delta_log" / f"{1:020}.checkpoint.parquet")
    assert read(tmp_path)["y"] == [1, 2]

    commit(tmp_path, 3, add("c", deletionVector={"cardinality": 1}), {"remove": {"path": "c"}})
    with pytest.raises(fg.FitgaugeError, match=r"deletes rows.*plain Parquet"):
        read(tmp_path)


def test_an_iceberg_table_is_refused(tmp_path):
    pq.write_table(pa.table({"y": [1]}), tmp_path / "a.parquet")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "v1.metadata.json").touch()
    with pytest.raises(fg.FitgaugeError, match="Iceberg"):
        read(tmp_path)

"""Any table in any form reads back equal, and no damage brings another exception."""

import csv
import datetime as dt
import gzip
import io
from contextlib import suppress
from random import Random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from helpers import MESSY, read
from hypothesis import given, settings
from hypothesis import strategies as st

import fitgauge as fg

EPOCH = dt.date(1970, 1, 1)
NAMES = ["load", "temp °C", "Größe", "a,b", "price ($)", "x;1", 'the "size"', "r|s"]
LABELS = ["Köln", "NA", "None", "a, b", "x;y", '5" pipe', "New York", "Liège", "=1+1", "it's"]
CELLS = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "whole": st.integers(0, 999).map(float),
    "category": st.sampled_from(LABELS),
    "date": st.dates(dt.date(1975, 1, 1), dt.date(2060, 1, 1)),
    "flag": st.booleans(),
}
# The first row settles what the others might leave ambiguous.
FIRST = {
    "number": 0.25,
    "whole": 1.0,
    "category": "Rome",
    "date": dt.date(2024, 1, 31),
    "flag": True,
}


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 12))
    table = {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True)):
        kind = draw(st.sampled_from(list(CELLS)))
        cells = draw(st.lists(CELLS[kind] | st.none(), min_size=rows, max_size=rows))
        table[name] = [FIRST[kind], *cells]
    return {**table, "y": [0.5, *draw(st.lists(CELLS["number"], min_size=rows, max_size=rows))]}


def as_read(table):
    return {
        name: [(cell - EPOCH).days if isinstance(cell, dt.date) else cell for cell in cells]
        for name, cells in table.items()
    }


@settings(max_examples=400)
@given(tables(), st.randoms(use_true_random=False))
def test_text_files_read_back_equal(table, random):
    pick = random.choice
    separator = pick([",", ";", "\t", "|", " "])
    thousands, point = pick([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")])
    money = pick(["{}", "{}", "${}", "{} €"])
    date = pick(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
    gap, pad = (
        pick(["N/A", "?", "null", *[""] * (separator != " ")]),
        pick(["", " "] if separator != " " else [""]),
    )

    def spell(cell):
        if isinstance(cell, float):
            digits = f"{cell:,.2f}".translate({ord(","): thousands, ord("."): point})
            return money.format(digits)
        return (
            gap if cell is None else cell.strftime(date) if isinstance(cell, dt.date) else str(cell)
        )

    rows = [
        list(table),
        *([spell(cell) for cell in row] for row in zip(*table.values(), strict=True)),
    ]
    rows = [[pad + cell + pad for cell in row] for row in rows]
    rows.insert(random.randrange(len(rows) + 1), pick([[], [""] * len(table) * (separator != " ")]))
    rows = pick([[], [["Monthly report"]], [["# exported"], []]]) + rows
    text = io.StringIO()
    quoting, ending = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    data = text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    assert read(io.BytesIO(pick([data, gzip.compress(data)])), ["y"]) == as_read(table), (
        text.getvalue()
    )


def as_xls(table):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet, date = book.add_sheet("data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for column, (name, cells) in enumerate(table.items()):
        for row, cell in enumerate([name, *cells]):
            sheet.write(row, column, cell, *[date] * isinstance(cell, dt.date))
    book.save(stream)
    return stream.getvalue()


def as_spreadsheet(table, engine):
    stream = io.BytesIO()
    pd.DataFrame(table).to_excel(stream, index=False, engine=engine)
    return stream.getvalue()


def as_parquet(table):
    stream = io.BytesIO()
    pq.write_table(pa.table(table), stream)
    return stream.getvalue()


BINARY_FORMS = {
    "xls": as_xls,
    "xlsx": lambda table: as_spreadsheet(table, "openpyxl"),
    "ods": lambda table: as_spreadsheet(table, "odf"),
    "parquet": as_parquet,
}


@settings(max_examples=40)
@given(tables().filter(lambda table: "=1+1" not in str(table)))
def test_workbooks_parquet_and_frames_read_back_equal(table):
    files = [io.BytesIO(form(table)) for form in BINARY_FORMS.values()]
    for data in (*files, table, pd.DataFrame(table), pl.DataFrame(table), pa.table(table)):
        assert read(data, ["y"]) == as_read(table)


def damage(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 3, 10])):
        start = random.randrange(len(data) + 1)
        stop = start + random.choice([0, 1, 1, 1, 4, 40, len(data)])
        debris = [
            b"",
            b'"',
            b"\n",
            b",",
            b";",
            b"\0",
            b"\xff" * 4,
            b"1e999",
            b"-",
            data[: start % 90],
        ]
        data[start:stop] = random.choice([*debris, random.randbytes(len(data[start:stop]) % 50)])
    return bytes(data)


@pytest.mark.parametrize("form", ["text", *BINARY_FORMS])
def test_a_damaged_file_gives_a_result_or_a_fitgauge_error(form):
    random = Random(0)
    if form == "text":
        originals = [path.read_bytes() for path in sorted(MESSY.iterdir())]
    else:
        originals = [BINARY_FORMS[form](pd.read_csv(MESSY / "clean.csv").to_dict("list"))]
    attempts, fitted = (400 if form == "text" else 100), 0
    for _ in range(attempts):
        with suppress(fg.FitgaugeError):
            report = fg.fit(io.BytesIO(damage(random.choice(originals), random)), "cost")
            assert report.verdict.kind in str(report)
            fitted += 1
    assert fitted < attempts

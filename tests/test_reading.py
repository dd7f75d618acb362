"""Files as people save them: each reads like a clean one, or gets a message with the cause."""

import datetime as dt
import decimal
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import MESSY, codes, message, read

import fitgauge as fg
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.reader import read_pieces

JAN_31 = (dt.date(2024, 1, 31) - dt.date(1970, 1, 1)).days


@pytest.fixture(scope="module")
def clean():
    return fg.fit(MESSY / "clean.csv", "cost")


@pytest.mark.parametrize("path", sorted(MESSY.glob("same-*")), ids=lambda path: path.name)
def test_each_ordinary_form_fits_like_the_clean_file(path, clean):
    report = fg.fit(path, "cost")
    assert (report.train, report.validation, report.test) == (
        clean.train,
        clean.validation,
        clean.test,
    )
    assert list(report.model.coefficients.values()) == list(clean.model.coefficients.values())


@pytest.mark.parametrize(
    ("name", "cause", "settled_by"),
    [
        ("day-or-month", "column 'day'.*--date-format", {"date_format": "%d/%m/%Y"}),
        ("decimal-or-thousands", "line 2.*'1,752'.*--decimal", {"decimal": ","}),
        ("extra-field", "6 fields on line 2,", None),
        ("header-only", "no rows", None),
        ("repeated-name", "'load' is repeated", None),
        ("short-row", "3 fields on line 32,", None),
        ("unclosed-quote", "quote.*line 14 ", None),
        ("word-in-numbers", "line 42, column 'load'.*'<500'.*--missing", {"missing": "<500"}),
    ],
)
def test_each_broken_form_gets_its_message(name, cause, settled_by):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(MESSY / f"message-{name}.csv", "cost")
    if settled_by:
        assert fg.fit(MESSY / f"message-{name}.csv", "cost", **settled_by).test.rows == 48


PLAIN = {"x": [1.5, 2.0, -3.0], "y": [10.0, 20.0, 35.0]}
LAYOUTS = {
    "old Mac line ends": "x,y\r1.5,10\r2,20\r-3,35",
    "pipes": "x|y\n1.5|10\n2|20\n-3|35\n",
    "a Markdown table": "| x | y |\n|---|--:|\n| 1.5 | 10 |\n| 2 | 20 |\n| -3 | 35 |\n",
    "a code fence": "```csv\nx,y\n1.5,10\n2,20\n-3,35\n```\n",
    "aligned": "    x   y\n  1.5  10\n    2  20\n\n   -3  35\n",
    "aligned, with a rule": "x    y\n---  --\n1.5  10\n2    20\n-3   35\n",
    "aligned decimal commas": "x y\n1,5 10\n2 20\n-3 35\n",
    "NumPy's savetxt": "# x y\n1.5e+00 1.0e+01\n2.0e+00 2.0e+01\n-3.0e+00 3.5e+01\n",
    "Excel's separator line": "sep=;\nx;y\n1,5;10\n2;20\n-3;35\n",
    "export details": "Exported,2024-01-31\nRows,3\n\nx,y\n1.5,10\n2,20\n-3,35\n",
    "a title with commas": "Loads, costs, and more\nx;y\n1,5;10\n2;20\n-3;35\n",
    "a row of units": "x,y\n1/s,m2\n1.5,10\n2,20\n-3,35\n",
    "group names": "inputs,outputs\nx,y\n1.5,10\n2,20\n-3,35\n",
    "comments among the rows": "x,y\n1.5,10\n# checked\n2,20\n# one, two\n-3,35\n",
    "blank rows": "x,y\n,\n1.5,10\n  \n2,20\n , \n-3,35\n,,,\n",
    "empty columns": ",x,,y,\n,1.5,,10,\n,2,,20,\n,-3,,35,\n",
    "a separator after each row": "x,y\n1.5,10,\n2,20,\n-3,35,\n",
    "a separator after the header": "x,y,\n1.5,10\n2,20\n-3,35\n",
    "padded quotes": '"x", "y"\n "1.5", "10"\n"2", "20" \n"-3", "35"\n',
    "two files joined": "x,y\n1.5,10\nx,y\n2,20\n-3,35\n",
    "a total": "x,y\n1.5,10\n2,20\n-3,35\nTOTAL:,65\n",
    "a total first": "x,y\nTotal,65\n1.5,10\n2,20\n-3,35\n",
    "subtotals": "x,y\n1.5,10\n2,20\nA total,30\n-3,35\nB total,35\nGrand total,65\n",
    "a row count": "x|y\n1.5|10\n2|20\n-3|35\n(3 rows)\n",
    "statistics below": "x,y\n1.5,10\n2,20\n-3,35\nMean,21.7\nSD,12.6\n",
    "a total in German": "x;y\n1,5;10\n2;20\n-3;35\nGesamtergebnis;65\n",
    "a long preamble": "# note\n" * 500 + "x,y\n1.5,10\n2,20\n-3,35\n",
    "a remark below": "x,y\n1.5,10\n2,20\n-3,35\n\nSource: the lab\n",
    "a padded remark below": "x,y\n1.5,10\n2,20\n-3,35\nTotal,65\nSource: the lab,\n",
}


@pytest.mark.parametrize("wanted", [["y"], []])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, wanted, write):
    if not wanted and layout in ("NumPy's savetxt", "group names"):
        wanted = ["x"]  # Only a name tells these headers from a comment or from units.
    assert read(write(LAYOUTS[layout]), wanted) == PLAIN


def test_aligned_text_with_spaces_and_blanks_in_its_cells(write):
    text = (
        "Plant report\n"
        "site name   temp °C   cost\n"
        "New York       26.5     10\n"
        "Rome                    20\n"
        "San Jose        3.0    300\n"
        "Rome           -1.0     40\n"
    )
    assert read(write(text), ["cost"]) == {
        "site name": ["New York", "Rome", "San Jose", "Rome"],
        "temp °C": [26.5, None, 3, -1],
        "cost": [10, 20, 300, 40],
    }


def test_headers_that_are_absent_short_or_numeric(write):
    assert read(write("M,1,2\nF,3,4\n")) == {
        "column_1": ["M", "F"],
        "column_2": [1, 3],
        "column_3": [2, 4],
    }
    assert read(write('"x" "y"\n"1" 5 6\n"2" 7 8\n')) == {
        "column_1": [1, 2],
        "x": [5, 7],
        "y": [6, 8],
    }
    assert read(write("2023,2024\n1,2\n3,4\n"), ["2024"]) == {"2023": [1, 3], "2024": [2, 4]}
    assert read(write('#,"total\ncost"\n1,2\n3,4\n'), ["total cost"]) == {
        "#": [1, 3],
        "total cost": [2, 4],
    }


def column(write, cells, separator=";", **options):
    text = f"a{separator}b\n" + "".join(f'"{cell}"{separator}{i}\n' for i, cell in enumerate(cells))
    return read(write(text), ["b"], **options)["a"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "12", "0,25"], [1234.5, 12, 0.25]),
        (["1\u202f234,5", "1\xa0000\xa0000"], [1234.5, 1e6]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["1.234.567", "2.000"], [1234567, 2000]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["$5", "-$1,200.50", "$-3", "($4.00)", "$ (2)", "7"], [5, -1200.5, -3, -4, -2, 7]),
        (["5,50 €", "EUR 5"], ["5,50 €", "EUR 5"]),
        (["5,50 €", "1.200 €"], [5.5, 1200]),
        (["$5", "$ -", "$-"], [5, 0, 0]),
        (["01.2024", "02.2024"], [JAN_31 - 30, JAN_31 + 1]),
        (["2024Q1", "Q1 2024"], [JAN_31 - 30] * 2),
        (["31JAN2024", "2024年1月31日", "31.1.24"], [JAN_31] * 3),
        (['=""007""', "'1.5"], [7, 1.5]),
        (["12.5%", "-3 %"], [0.125, -0.03]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["−2.5", "3-", "+4", ".5", "6."], [-2.5, -3, 4, 0.5, 6]),
        (["1,5E-3", "2,5", "1D2"], [0.0015, 2.5, 100]),
        (["1", "NA", "n/a", "?", "-", "NULL", "#DIV/0!", "nan", " ", "None"], [1] + [None] * 9),
        (["TRUE", "false", "NA"], [1, 0, None]),
        (["yes", "No", "NA", " YES"], ["yes", "No", None, "yes"]),
        (["NA", "EU", "None", "N/A", "na"], ["NA", "EU", "None", None, "NA"]),
        (
            ["Köln", "KO\u0308LN ", "New  York", "new york"],
            ["Köln", "Köln", "New York", "New York"],
        ),
        (["1Story", "1Story", "2Story", "SLvl"], ["1Story", "1Story", "2Story", "SLvl"]),
        (["2011-12", "2012-13", "2010-11"], ["2011-12", "2012-13", "2010-11"]),
        (["#ff0000", "#00ff00"], ["#ff0000", "#00ff00"]),
        (["6:30", "6:30 PM", "12:00 am"], [6.5, 18.5, 0]),
    ],
)
def test_cells(cells, expected, write):
    assert column(write, cells) == expected


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        *((day, 0) for day in ("2024-01-31", "2024/1/31", "31.01.2024", "31/1/24", "1-31-2024")),
        *(
            (day, 0)
            for day in ("31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024")
        ),
        ("2024-01-31 06:00", 6),
        ("2024-01-31T06:00:00.000Z", 6),
        ("2024-01-31T08:00:00+02:00", 6),
        ("1/31/2024 6:00:00 PM", 18),
    ],
)
def test_dates(cell, hours, write):
    assert column(write, [cell, "", "N/A", cell]) == [
        JAN_31 + hours / 24,
        None,
        None,
        JAN_31 + hours / 24,
    ]


def test_dates_that_need_their_column_or_an_option(write):
    assert column(write, ["01/02/2024", "31/01/2024"]) == [JAN_31 + 1, JAN_31]
    assert column(write, ["01.02.2024"]) == column(write, ["Feb 2024"]) == [JAN_31 + 1]
    assert column(write, ["2024|031"], date_format="%Y|%j") == [JAN_31]
    assert column(write, ["31012024"], date_format="%d%m%Y") == [JAN_31]
    assert read(write("date,y\n20240131,1\n20240201,2\n"))["date"] == [JAN_31, JAN_31 + 1]


def test_a_mark_that_reads_either_way_follows_the_rest_of_the_file(write):
    assert read(write("a\tb\n1.234\t0,5\n2.500\t1,25\n"))["a"] == [1234, 2500]
    assert read(write("a;b\n1.234;0.5\n2.500;1.25\n"))["a"] == [1.234, 2.5]
    assert column(write, ["1,234", "999"], ",") == [1234, 999]
    assert column(write, ["1.234", "999"], ",") == [1.234, 999]
    assert column(write, ["1.234", "999"], decimal=",") == [1234, 999]


def test_missing_markers_match_by_value(write):
    assert column(write, ["-200", "-200,0", "1,5"], missing=("-200",)) == [None, None, 1.5]
    assert column(write, ["-200", "-2e2", "1.5"], missing=("-200,0",)) == [None, None, 1.5]
    assert column(write, ["NA", "EU"], missing=("NA",)) == [None, "EU"]
    assert column(write, ["Bdl", "inf", "2"], missing=("BDL", "inf")) == [None, None, 2]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.234", "2.500"], "line 2.*'1.234'.*--decimal"),
        (["1.5", "2.5", "3,5"], "line 4.*'3,5'.*decimal mark"),
        (["Jan-24", "Feb-24"], "%b-%y"),
        ([f"{n % 8} mg" for n in range(60)] + ["1 g"], "line 62.*'1 g'"),
        (["", *["1", "2"] * 200, *["a"] * 900], "line 403.*'a'"),
        (["$5", "$6", "€7"], "line 4.*'€7'"),
        (["5%", "6%", "0.07"], "line 4.*'0.07'"),
        ([f"{n} kg" for n in range(30)] + ["300 g"], "line 32.*in 'kg'.*'300 g'"),
        (["1", "2", "10²"], "line 4"),
        (["1", "2", "inf"], "line 4.*infinite"),
        (["1,5", "2", "-Infinity"], "line 4.*infinite"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "line 3.*dates.*'2024-02-30'"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4.*dates"),
        (["01/02/2024 10:30"], "'%d/%m/%Y %H:%M'"),
        (["24-01-05", "24-01-20"], "%y-%m-%d"),
    ],
)
def test_doubtful_cells(cells, cause, write):
    with pytest.raises(fg.FitgaugeError, match=cause):
        column(write, cells)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("x,y\n1,2\n3,4\n5", "1 field on line 4"),
        ("x,y\n1,2\nremark\n3,4\n", "1 field on line 3"),
        ('x,y\n1,"2\n3,4\n5,6"\n7,8\n', "quote that opens on line 2"),
        ('x,y\n1,2\n"3,4\n5,6\n', "quote that opens on line 3"),
        ("x,y\n1,5,2\n7,5,3\n4,1,3\n", "2 names.*3 fields"),
        ('t,y\n"two\nlines",1\n\n# note\na,2\nb,3\nc,?!\n', "line 8, column 'y'"),
        ("name,y\nAnn,45,500\nBob,52,250\n", "2 names.*3 fields"),
        ('n,x,y\na,1,2\n",2,4\n",3,6\nb,4,8\n', "quote that opens on line 3"),
        ("id,x,y\n#1,1,2\n#2,5\n#3,3,6\n", "2 fields on line 3"),
        ("s,x,y\nA,<0.1,<0.1\nB,1,2\nA,3,4\n", "line 2.*'<0.1'"),
        ("x\ty\n950\t1\n1.200\t2\n2.500\t3\n", "--decimal"),
        ("x,y\n1,2\n3,4\n5,6\n7,8\n".encode("utf-16-le"), "--encoding"),
        ("y\n1\n2\n", "only one column"),
        (gzip.compress(b"x,y\n" + b"1,2\n" * 99, mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 not really", "not a workbook"),
        (b"PAR1 not really", "Parquet file .* is damaged"),
        (bytes(range(256)), "not text"),
    ],
)
def test_broken_files(content, cause, write):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(write(content), "y")


@pytest.mark.parametrize("late", ["oops,1\n", "text,1\n" * 600_000], ids=["one row", "most rows"])
def test_a_type_that_changes_late(late, write):
    with pytest.raises(fg.FitgaugeError, match="line 500,002, column 'x'"):
        fg.fit(write("x,y\n" + "1,2\n0,3\n" * 250_000 + late), "y")


def test_a_long_file_keeps_its_row_order_and_its_late_accent(write):
    rows = 900_000
    text = "x,y\n" + "".join(f"{i},a\n" for i in range(rows)) + f"{rows},é\n"
    pieces = list(read_pieces(write(text.encode("cp1252")), ReadOptions()))
    assert np.concatenate([t.column("x").values for t in pieces]).tolist() == list(range(rows + 1))
    assert pieces[-1].column("y").labels[-1] == "é"


def test_a_category_called_total_stays(write):
    table = read(write("brand,y\nTotal,5\nShell,6\nTotal,7\nEsso,4\nTotal,9\n"))
    assert table["y"] == [5, 6, 7, 4, 9]


def test_an_unused_column_is_never_an_error():
    assert fg.fit(MESSY / "message-day-or-month.csv", "cost", drop="day").test.rows == 48


def test_encodings(write):
    text = "город;y\nКиев;1\nОдесса;2\n"
    expected = {"город": ["Киев", "Одесса"], "y": [1, 2]}
    assert read(write(text.encode("cp1251")), encoding="cp1251") == expected
    assert read(io.StringIO(text)) == read(io.BytesIO(text.encode("utf-16"))) == expected
    with pytest.raises(fg.FitgaugeError, match="--encoding"):
        fg.fit(write(text.encode("cp1251")), "город")


def test_a_path_is_never_a_pattern_or_a_url(write, tmp_path):
    write("x,y\n1,2\n3,4\n")
    for path in (tmp_path / "*.csv", tmp_path, f"file://{tmp_path}/table.csv", "a\0b"):
        with pytest.raises(fg.FitgaugeError, match="one local file"):
            fg.fit(path, "y")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_first_sheet_that_holds_the_target_is_used(tmp_path):
    def data(count):
        return [["x", "y"], *([i, i * i % 7] for i in range(count))]

    legend = [["column", "meaning"], ["x", "the load"], ["y", "the cost"]]
    path = workbook(tmp_path / "a.xlsx", Empty=[], Notes=legend, North=data(20), South=data(30))
    report = fg.fit(path, "y", test_size=0)
    assert report.train.rows == 20
    assert "'North', the first of 2 sheets" in message(report, "sheet")
    for sheet in ("south", 4):
        report = fg.fit(path, "y", test_size=0, sheet=sheet)
        assert (report.train.rows, "sheet" in codes(report)) == (30, False)
    with pytest.raises(fg.FitgaugeError, match=r"no sheet 'West'.*'South'"):
        fg.fit(path, "y", sheet="West")


def test_workbook_cells_of_mixed_kinds(tmp_path):
    rows = [
        [],
        [None, "a", "day"],
        [None, 1.234, dt.date(2024, 1, 31)],
        [None, "2,5", "2024-02-01"],
    ]
    assert read(workbook(tmp_path / "a.xlsx", S=rows)) == {
        "a": [1.234, 2.5],
        "day": [JAN_31, JAN_31 + 1],
    }
    path = workbook(
        tmp_path / "b.xlsx", S=[[], ["x", "y"], *([i, i] for i in range(2000)), ["late", 1]]
    )
    with pytest.raises(fg.FitgaugeError, match=r"row 2,003 of sheet 'S', column 'x'.*'late'"):
        fg.fit(path, "y")


def test_column_types_of_data_frames(tmp_path):
    arrow = pa.table(
        {
            "count": pa.array([1, None], pa.uint8()),
            "flag": [True, None],
            "price": [decimal.Decimal("1.250"), None],
            "day": [dt.date(2024, 1, 31), None],
            "moment": pa.array([JAN_31 * 86400 + 21600, None], pa.timestamp("s", "Asia/Tokyo")),
            "wait": [dt.timedelta(minutes=1), None],
            "code": pa.array(["7", None]).dictionary_encode(),
            "text": pa.array(["2.5", None], pa.large_string()),
        }
    )
    first = [1, 1, 1.25, JAN_31, JAN_31 + 0.25, 1 / 60, "7", 2.5]
    expected = {name: [value, None] for name, value in zip(arrow.column_names, first, strict=True)}
    pq.write_table(arrow, tmp_path / "a.parquet")
    frames = [arrow.to_pandas(), arrow.to_pandas().convert_dtypes(), pl.from_arrow(arrow).lazy()]
    for data in (arrow, tmp_path / "a.parquet", *frames):
        assert read(data) == expected


def test_mixed_python_objects_are_read_as_text():
    assert read(pd.DataFrame({"a": [1, "2.5", None, np.nan, "?", pd.NA]})) == {
        "a": [1, 2.5, *[None] * 4]
    }
    with pytest.raises(fg.FitgaugeError, match=r"'a' holds.*--drop"):
        read(pa.table({"a": [[1], [2]]}))


def test_aligned_columns_that_widen_after_the_first_lines(write):
    table = pd.DataFrame(
        {"city": ["New York", "San Jose", "Rome"] * 100, "a": np.arange(300.0) ** 3, "y": 1.5}
    )
    table.loc[::7, "a"] = np.nan
    assert read(write(table.to_string(index=False, na_rep="")), ["y"]) == read(table)


def test_a_commented_out_row_is_left_out_and_a_bare_name_is_not(write):
    table = read(write("site,y\nA,2\n# A,9\nB,6\nB,8\nMax,7\nC,\n"))
    assert table["y"] == [2, 6, 8, 7, None]


def test_unusual_frames():
    moments = pd.Series([dt.date(2024, 1, 31), dt.datetime(2024, 1, 31, 6)])
    frame = pd.DataFrame(
        {"a": pd.cut([1, 9], [0, 5, 10]), "b": np.float32([-999.9, 1]), "c": moments}
    )
    expected = {"a": ["(0, 5]", "(5, 10]"], "b": [None, 1], "c": [JAN_31, JAN_31 + 0.25]}
    assert read(frame, missing=("-999.9",)) == expected


def test_new_data_is_read_in_the_light_of_the_training_data(write, tmp_path):
    def model_for(cells, y):
        rows = "".join(f"{cell};{value}\n" for cell, value in zip(cells, y, strict=True))
        return fg.fit(write("x;y\n" + rows), "y", degree=1, test_size=0).model

    commas = model_for(["1,5", "2,5", "4"], [3, 5, 8])
    assert commas.predict(write("x\n1,5\n3,5\n")) == pytest.approx([3, 7])
    assert commas.predict(write("x\n2.500\n")) == pytest.approx([5000])
    days = model_for(["30/01/2024", "31/01/2024", "02/02/2024"], [0, 1, 3])
    assert days.predict(write("x\n01/02/2024\n")) == pytest.approx([2])
    answers = model_for(["yes", "maybe", "NA"], [1, 2, 3])
    assert answers.predict(write("x\nNA\nTRUE\n")) == pytest.approx([3, 1])
    with pytest.raises(fg.FitgaugeError, match="in 'g', but the model was trained on 'kg'"):
        model_for(["1 kg", "2 kg", "4 kg"], [1, 2, 4]).predict({"x": "500 g"})
    book = workbook(tmp_path / "a.xlsx", S=[["x", "y"], [1.5, 7], [2.25, 3]])
    coded = fg.fit(book, "y", categorical="x", degree=1).model
    assert coded.predict({"x": [2.25, 1.5]}) == pytest.approx([3, 7])
    assert "x=2.25" in coded.coefficients


def test_a_line_that_lists_the_names_does_not_displace_the_header_below_it(tmp_path):
    path = tmp_path / "isotherm.csv"
    path.write_text("data:[p,load,branch,(other)]\np,load,branch\n1,2,up\n2,3,up\n3,5,down\n")
    assert read(path, ["load"])["p"] == [1, 2, 3]

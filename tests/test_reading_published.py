"""Files as offices and instruments publish them."""

import datetime as dt
import io
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import codes, message, read

import fitgauge as fg

FAULTS = Path(__file__).parent / "data" / "faults"


def line(data, target, **options):
    return fg.fit(data, target, degree=1, test_size=0, **options)


def slope(report):
    return list(report.model.coefficients.values())[1]


def column(cells, **options):
    text = "a;b\n" + "".join(f'"{cell}";{i}\n' for i, cell in enumerate(cells))
    return read(io.StringIO(text), ["b"], **options)["a"]


def years(cells, **options):
    return [(dt.date(1970, 1, 1) + dt.timedelta(day)).year for day in column(cells, **options)]


def test_only_the_first_of_two_tables_is_read():
    report = line(FAULTS / "stacked-tables.csv", "fund", features="market")
    assert (report.train.rows, slope(report)) == (40, pytest.approx(0.967, abs=5e-4))
    assert "first table only" in message(report, "skipped_rows")


@pytest.mark.parametrize(
    "second",
    [
        "\nBy year\nx,y\n7,8\n",
        ",\nu,v\n7,8\n9,9\n",
        "\n\nTable 2\n\nsite,u,v\nA,7,8\n",
        "\nsite,u,v\n" + "A,7,8\n" * 50,
        "\n2023\nx,y\nm,kg\n7,8\n",
    ],
)
def test_a_second_table_of_any_shape(second, tmp_path):
    text = "x,y\n1,2\n3,4\n5,6\n" + second
    book = openpyxl.Workbook()
    for row in text.splitlines():
        book.active.append([cell or None for cell in row.split(",")])
    book.save(tmp_path / "a.xlsx")
    forms = [io.StringIO(text.replace("\n", end), newline="") for end in ("\n", "\r\n", "\r")]
    for data in (*forms, tmp_path / "a.xlsx"):
        assert read(data, ["y"]) == {"x": [1, 3, 5], "y": [2, 4, 6]}


def test_aligned_text_with_remarks_after_rows_and_a_second_table():
    rows = "".join(f"{2000 + i}  {i}.5\n" for i in range(20))
    text = f"year  y\n{rows}2020  7.0#  Provisional\n\nMeans for 1990-2000\nyear  y\n1990  2.0\n"
    assert read(io.StringIO(text), ["y"])["y"] == [*(i + 0.5 for i in range(20)), 7]


def test_what_only_looks_like_a_second_table():
    assert read(io.StringIO("x,y\n1,2\n\nx,y\n3,4\n"))["y"] == [2, 4]
    assert read(io.StringIO("a,b,y\np,q,2\n\nr,s,\nt,u,4\n"))["y"] == [2, None, 4]
    assert read(io.StringIO('y,t\n1,a\n2,"b\n\nc,d\ne"\n3,f\n4,g\n'), ["y"])["y"] == [1, 2, 3, 4]


def test_minutes_beside_hours():
    report = line(FAULTS / "minutes-and-hours.csv", "time")
    assert slope(report) == pytest.approx(0.0833, abs=5e-4)
    model = line(FAULTS / "minutes-and-hours.csv", "km").model
    assert model.predict({"time": ["20:00"]}) == model.predict({"time": ["0:20:00"]})


def test_times_of_two_fields():
    assert column(["6:30", "7:15:36"]) == [6.5, 7.26]
    assert column(["1:30.0", "12:00"]) == [0.025, 0.2]
    assert column(["1 days 02:30:00", "-1 days +23:00:00", "-0:30:00"]) == [26.5, -1, -0.5]
    with pytest.raises(fg.FitgaugeError, match=r"line 2.*'18:00'.*--clock"):
        column(["18:00", "1:30:00"])
    assert column(["18:00", "1:30:00"], clock="m:s") == [0.3, 1.5]
    assert column(["18:00", "1:30:00"], clock="h:m") == [18, 1.5]


@pytest.mark.parametrize("options", [{}, {"date_format": "%d/%m/%y"}])
def test_two_digit_years_follow_their_order(options):
    report = line(FAULTS / "two-digit-years.csv", "level", **options)
    assert slope(report) == pytest.approx(0.00548, abs=5e-5)
    new = report.model.predict({"date": ["15/06/55", "15/06/30"]})
    assert new == pytest.approx(report.model.predict({"date": ["1955-06-15", "2030-06-15"]}))


def test_centuries():
    def dates(*short):
        return [f"15-Jun-{year:02}" for year in short]

    assert years(dates(99, 5, 71, 24)) == [1999, 2005, 1971, 2024]
    assert years(dates(10, 80, 45)) == [2010, 1980, 1945]
    assert years(dates(25, 60, 95)) == [1925, 1960, 1995]
    for doubtful in (dates(55, 70, 60, 90), dates(50, 55, 60)):
        with pytest.raises(fg.FitgaugeError, match=r"line 2.*century.*--first-year"):
            column(doubtful)
    assert years(dates(55, 70, 60, 5), first_year=1930) == [1955, 1970, 1960, 2005]


def test_gap_marks_and_flags():
    stars = line(FAULTS / "stars.csv", "anomaly")
    assert stars.train.rows == 24
    assert "read as gaps" in message(stars, "spelling")
    assert read(FAULTS / "flagged-values.txt", ["tmax"])["sun"][-4:] == [160, 147, 134, 121]
    assert "'sun' has footnote flags" in message(
        line(FAULTS / "flagged-values.txt", "tmax"), "spelling"
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", ":", ": c", "(D)", "[x]", "****", "…", "//", "n.d."], [1] + [None] * 8),
        (["1.5", "M", "MM", "x"], [1.5, None, None, None]),
        (["1*", "2.5 p", "3(e)", "4 [1]", "5†", "6E", "7"], [1, 2.5, 3, 4, 5, 6, 7]),
        (["*", "***", "**"], ["*", "***", "**"]),
        (["1", "X", "Y"], ["1", "X", "Y"]),
        (["950", "1.2K", "1.40M", "2.07B", "-3k"], [950, 1200, 1_400_000, 2_070_000_000, -3000]),
        (["$1.5m", "$2bn"], [1.5e6, 2e9]),
        (["300 K", "310 K"], [300, 310]),
        (["800m", "5k"], ["800m", "5k"]),
        (["1", "2B", "C"], ["1", "2B", "C"]),
        (["１２３", "－４．５", "１，２００"], [123, -4.5, 1200]),
        (["２０２４－０１－０１"], [19723]),
    ],
)
def test_published_cells(cells, expected):
    assert column(cells) == expected


def test_suffixes():
    volumes = read(FAULTS / "suffixes.csv")["volume"]
    assert (volumes[0], volumes[-1]) == (200_000, 1_400_000)
    model = line(FAULTS / "suffixes.csv", "price").model
    assert model.predict({"volume": ["500K"]}) == model.predict({"volume": [500_000]})
    thousands = line({"x": ["1K", "2K", "4K"], "y": [1, 2, 4]}, "y").model
    with pytest.raises(fg.FitgaugeError, match="trained on 'k'"):
        thousands.predict({"x": ["1.5M", "2K"]})


def test_arff():
    assert line(FAULTS / "names.arff", "flow").model.features == ("speed",)
    text = (
        "% A remark\n@RELATION r\n\n@ATTRIBUTE 'pump size' {1,2}\n@attribute site string\n"
        "@attribute y NUMERIC\n@DATA\n"
        "1,'New York, NY',1.250\n% more\n2, 'it\\'s', ?\n1,Rome,3 % z\n"
    )
    assert read(io.StringIO(text)) == {
        "pump size": ["1", "2", "1"],
        "site": ["New York, NY", "it's", "Rome"],
        "y": [1.25, None, 3],
    }
    with pytest.raises(fg.FitgaugeError, match="sparse"):
        read(io.StringIO(text + "{0 1}\n"))


@pytest.mark.parametrize("cell", ["a, b\nc, d", "Main St, 12\n10115, Berlin", "a,1\r\n\r\nb"])
def test_a_quoted_cell_with_a_comma_and_a_line_break(cell):
    text = f'x,note,y\n1,plain,2\n3,"{cell}",4\n5,plain,6\n7,plain,8\n'
    table = read(io.StringIO(text, newline=""), ["y"])
    assert (table["y"], table["note"][1]) == ([2, 4, 6, 8], " ".join(cell.split()))


def test_a_short_header_names_the_option_that_reads_it():
    path, names = FAULTS / "short-header.csv", "year,level,days,column_4"
    with pytest.raises(fg.FitgaugeError, match=f"--names '{names}'"):
        fg.fit(path, "level")
    expected = np.loadtxt(path, delimiter=",", skiprows=2).T.tolist()
    assert read(path, ["level"], names=names) == dict(zip(names.split(","), expected, strict=True))
    with pytest.raises(fg.FitgaugeError, match="2 names, but the rows have 4"):
        read(path, names=["a", "b"])


def test_names_for_a_file_with_no_header():
    report = line(io.StringIO("1,2\n2,4\n3,6\n"), "y", names="x,y")
    assert (slope(report), "no_header" in codes(report)) == (pytest.approx(2), False)

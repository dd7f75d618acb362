"""A table reads the same whether it is short or long, however its rows are sorted."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import codes, message
from long_tables import small_pieces

import fitgauge as fg
from fitgauge.tables import long_text

ROWS, START = 7000, 4000


def late(rng, first, later):
    """More than the first rows and the first pieces hold only `first`."""
    return [*rng.choice(first, START), *rng.choice(later, ROWS - START)]


def in_order(cells):
    return np.repeat(cells, ROWS // len(cells) + 1)[:ROWS]


MONTH_FIRST = ["01/02/2024", "01/13/2024", "03/04/2024"]
COLUMNS = {
    **{f"{gap} first": ([gap], ["EU", "US"]) for gap in ("None", "NA", "Unknown")},
    "NA beside answers, then a word": (["yes", "no", "NA"], ["maybe", "NA", "yes"]),
    "a word, then NA beside codes": (["other", "some"], ["1", "NA", "some", "other"]),
    "dates the same both ways": (["01/01/2024"], MONTH_FIRST),
    "dates that differ both ways": (["01/02/2024", "03/04/2024"], MONTH_FIRST),
    "dates after gaps": ([""], MONTH_FIRST),
    "dates before doubtful ones": (MONTH_FIRST, ["05/06/2024"]),
    "dates that never tell": (["01/01/2024"], ["05/06/2024"]),
    "dates that change their order": (["13/01/2024", "14/01/2024"], ["01/13/2024"]),
    "dates as digits": (["20240131", "20240201"], ["20240305"]),
    "digits that are not all dates": (["20240131", "20240201"], ["20249999"]),
    "thousands, then decimals": (["1.234", "2.500"], ["0,5", "1.200,25"]),
    "whole numbers, then commas": (["1", "2"], ["1,250", "0,5"]),
    "gaps, then commas": (["", "NA"], ["1,250", "0,5"]),
    "marks that change": (["1.5", "2.5"], ["1,5"]),
    "gap marks first": (["***"], ["1.5", "2", "***"]),
    "flags later": (["1.5", "2"], ["3.5*", "4 p"]),
    "thousands, then millions": (["200K", "950K"], ["1.2M"]),
    "minutes, then hours": (["15:51", "58:47"], ["1:00:55"]),
    "hours, then minutes": (["1:00:55", "2:10:00"], ["58:47"]),
    "booleans, then a word": (["true", "false"], ["maybe"]),
    "units that change": (["1 kg", "2 kg"], ["300 g"]),
    "currencies that change": (["$1", "$2"], ["€3"]),
    "numbers, then a word": (["1", "2"], ["3", "oops"]),
    "a word, then numbers": (["<0.1"], [f"{n}.5" for n in range(50)]),
    "free text after gaps": ([""], [f"remark {n}" for n in range(50_000)]),
}


def as_text(rng, cells):
    table = pd.DataFrame({"day": cells, "x": rng.integers(100, size=ROWS)})
    table["y"] = table.x + 9 * (pd.factorize(table.day)[0] % 3) + rng.integers(9, size=ROWS)
    table["predicted"], table["split"] = table.x + 9, rng.choice(["train", "test"], ROWS)
    return table.to_csv(index=False, sep=";")


def outcome(action):
    try:
        return action()
    except fg.FitgaugeError as error:
        return str(error)


def fitted(path):
    report = fg.fit(path, "y", drop="predicted,split", degree=1, test_size=0)
    rounded = {name: float(f"{value:.6g}") for name, value in report.model.coefficients.items()}
    notes = [message(report, code) for code in ("unit", "spelling", "total_row", "free_text")]
    return report.train.rows, rounded, report.model.encoding.styles, notes


def checked(path):
    report = fg.check(path, actual="y")
    columns = report.train_sample.features
    return report.train.rows, {
        c.name: (c.kind, np.nansum(c.values) * (not c.labels)) for c in columns
    }


def short_and_long(action, monkeypatch):
    short = outcome(action)
    with monkeypatch.context() as patch:
        small_pieces(patch)
        return short, outcome(action)


@pytest.mark.parametrize("case", COLUMNS)
def test_fit_settles_a_column_by_all_its_rows(case, rng, write, monkeypatch):
    path = write(as_text(rng, late(rng, *COLUMNS[case])))
    short, long = short_and_long(lambda: fitted(path), monkeypatch)
    assert long == short


@pytest.mark.parametrize("case", ["NA first", "dates the same both ways", "gaps, then commas"])
def test_check_and_frames_do_too(case, rng, write, monkeypatch):
    path = write(as_text(rng, late(rng, *COLUMNS[case])))
    frame = pd.read_csv(path, sep=";", keep_default_na=False)
    frame.to_parquet(parquet := path.with_suffix(".parquet"), row_group_size=1500)
    short, long = short_and_long(
        lambda: (checked(path), fitted(frame), fitted(parquet)), monkeypatch
    )
    assert long == short
    assert "day" in short[0][1]
    assert short[1][1] == fitted(path)[1]


@pytest.mark.parametrize("seed", range(10))
def test_any_sorted_column_reads_alike(seed, write, monkeypatch):
    rng = np.random.default_rng(seed)
    pools = list(COLUMNS.values())[:-2]
    first, later = pools[rng.integers(len(pools))]
    cells = rng.choice(
        [*first, *later, ""], ROWS, p=rng.dirichlet([0.5] * len([*first, *later, ""]))
    )
    path = write(as_text(rng, np.sort(cells)[:: rng.choice([1, -1])]))
    short, long = short_and_long(lambda: fitted(path), monkeypatch)
    assert long == short


def test_check_sets_aside_a_column_with_a_late_stray(rng, write, monkeypatch):
    path = write(as_text(rng, late(rng, *COLUMNS["numbers, then a word"])))
    short, long = short_and_long(lambda: checked(path), monkeypatch)
    assert (long, list(long[1])) == (short, ["x"])


def test_groups_that_are_numbers_and_then_text(rng, write, monkeypatch):
    path = write(as_text(rng, late(rng, list(map(str, range(20))), ["a", "b", "7"])))
    small_pieces(monkeypatch)
    report = fg.fit(path, "y", features="x", group="day", degree=1)
    assert report.train.rows + report.test.rows == ROWS


def test_two_digit_years_in_order(rng, write, monkeypatch):
    path = write(as_text(rng, in_order([f"15/06/{year % 100:02}" for year in range(1925, 2010)])))
    short, long = short_and_long(lambda: fitted(path), monkeypatch)
    assert long == short
    assert "1925 or later" in short[3][1]


@pytest.mark.parametrize(
    ("trained", "first", "later", "meant"),
    [
        (MONTH_FIRST, ["01/02/2024"], ["13/02/2024"], "2024-02-01"),
        (MONTH_FIRST, ["13/02/2024"], ["01/02/2024"], "2024-02-13"),
        (MONTH_FIRST, ["01/02/2024"], ["03/04/2024"], "2024-01-02"),
        (["0.5", "1.5", "3"], ["1.250"], ["0,5"], 1250),
        (["0:10:00", "1:00:00", "2:00:00"], ["18:00"], ["58:00", "1:10:00"], "0:18:00"),
    ],
)
def test_predict_has_one_reading_for_the_file(
    trained, first, later, meant, rng, write, monkeypatch
):
    model = fg.fit({"day": trained, "y": [1, 2, 4]}, "y", degree=1, test_size=0).model
    path = write(as_text(rng, late(rng, first, later)))

    def predicted():
        fg.predict_file(model, path, output := io.BytesIO())
        return model.predict(path).tolist(), output.getvalue()

    short, long = short_and_long(predicted, monkeypatch)
    assert long == short
    assert long[0][0] == pytest.approx(model.predict({"day": [meant]})[0])


def test_predict_refuses_dates_that_change_their_order(rng, write, monkeypatch):
    model = fg.fit({"day": MONTH_FIRST, "y": [1, 2, 4]}, "y", degree=1, test_size=0).model
    small_pieces(monkeypatch)
    with pytest.raises(fg.FitgaugeError, match="column 'day' should hold dates"):
        model.predict(write(as_text(rng, late(rng, ["13/01/2024"], ["01/13/2024"]))))


@pytest.mark.parametrize("where", ["last", "first", "sections", "a category"])
@pytest.mark.parametrize("label", ["Total 2024", "All"])
def test_total_rows(label, where, rng, write, monkeypatch):
    rows = pd.read_csv(io.StringIO(as_text(rng, in_order(["a", "b", "c"]))), sep=";")

    def total(part):
        return part[["x", "y", "predicted"]].sum().to_frame().T.assign(day=label, split="test")

    parts = {
        "last": [rows, total(rows)],
        "first": [total(rows)[rows.columns], rows],
        "sections": [one for _, part in rows.groupby("day") for one in (part, total(part))],
        "a category": [rows.replace("c", label)],
    }
    path = write(pd.concat(parts[where]).to_csv(index=False))
    short, long = short_and_long(lambda: (fitted(path)[:2], checked(path)[0]), monkeypatch)
    assert long == short
    assert long[0][0] == ROWS


@pytest.mark.parametrize("rows", [50, 3100, 3300, 6999])
def test_a_second_table_anywhere_in_a_long_file(rows, rng, write, monkeypatch):
    header, *lines = as_text(rng, in_order(["a", "b"] * 100)).splitlines(True)
    path = write("".join([header, *lines[:rows], "\nBy year\n", header, *lines]))
    small_pieces(monkeypatch)
    report = fg.fit(path, "y", features="x", degree=1, test_size=0)
    assert report.train.rows == rows
    assert re.search(f"blank line {rows + 2:,}", message(report, "skipped_rows"))


def test_a_column_that_stays_empty_costs_no_further_pass(rng, write, monkeypatch):
    parsed, original = [], long_text._read
    monkeypatch.setattr(long_text, "_read", lambda *a: parsed.append(a[3]) or original(*a))
    small_pieces(monkeypatch)
    assert "empty_column" in codes(fg.fit(write(as_text(rng, [""] * ROWS)), "y", degree=1))
    assert len(parsed) == len(set(parsed)) > 1


def test_predictions_for_a_column_that_goes_from_integers_to_decimals(tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    (folder := tmp_path / "parts").mkdir()
    x = [np.arange(3000), np.arange(3000) + 0.5]
    for number, (part, remark) in enumerate(zip(x, [None, "late"], strict=True)):
        pd.DataFrame({"x": part, "remark": remark}).to_parquet(folder / f"{number}.parquet")
    model = fg.fit({"x": [1, 2, 3], "y": [2, 4, 6]}, "y", degree=1, test_size=0).model
    fg.predict_file(model, folder, tmp_path / "out.parquet")
    found = pd.read_parquet(tmp_path / "out.parquet")
    assert found.x.tolist() == np.concatenate(x).tolist()
    assert found.prediction.tolist() == pytest.approx((2 * found.x).tolist())

"""A long table gives one answer, wherever its rows lie and however they are cut into pieces."""

import gzip
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import codes, message
from long_tables import ROWS, assert_same, drifting, small_pieces, write_forms

import fitgauge as fg
from fitgauge.arrays import evenly_spread
from fitgauge.data.splits import exact_cut as long_cut
from fitgauge.families import registry
from fitgauge.runtime import spool
from fitgauge.tables import long_text
from fitgauge.tables.options import ReadOptions
from fitgauge.tables.reader import read_pieces


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    small_pieces(monkeypatch)


OPTIONS = [
    {},
    {"plain": True, "max_degree": 3},
    {"degree": 1, "test_size": 7},
    {"group": "subject", "max_terms": 60},
    {"order_by": "day", "plain": True, "max_degree": 2},
    {"shuffle": False, "max_terms": 40},
    {"order_by": "day", "group": "subject", "degree": 2},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_form_gives_the_same_report(options, tmp_path, rng):
    table = drifting(rng)
    options = {
        "drop": [name for name in ("subject", "day") if name not in options.values()],
        **options,
    }
    expected = fg.fit(table, "y", **options)
    assert expected.train.rows + expected.test.rows == table.y.count() - (
        table.dropna(subset="y").z.isna().sum() if options.keys() & {"plain", "degree"} else 0
    )
    for form in write_forms(table, tmp_path):
        assert_same(fg.fit(form, "y", **options), expected, table)


def test_the_scores_are_those_of_every_row(rng):
    table = drifting(rng).dropna()
    report = fg.fit(table, "y", features=["x", "z", "site"], degree=1, shuffle=False)
    design = pd.get_dummies(table[["x", "z", "site"]]).to_numpy(float)
    y, cut = table.y.to_numpy(), report.train.rows
    errors = design @ np.linalg.lstsq(design[:cut], y[:cut])[0] - y
    errors[cut:] = report.tested.predict(table[cut:]) - y[cut:]
    assert report.test.rows == -(-len(table) // 5)
    for scores, rows in ((report.train, slice(cut)), (report.test, slice(cut, None))):
        assert scores.mse == pytest.approx(np.mean(errors[rows] ** 2), rel=1e-10)
        assert scores.r2 == pytest.approx(1 - scores.mse / y[rows].var(), rel=1e-10)


def test_a_category_and_a_range_from_the_last_rows_are_learned(rng):
    table = drifting(rng)
    model = fg.fit(table, "y", features=["x", "z", "site"], degree=2).model
    assert model.coefficients["site=late"] - model.coefficients.get("site=a", 0) == pytest.approx(
        5, abs=0.5
    )
    assert model.encoding.inputs[0].high > 3.9


@pytest.mark.parametrize("distinct", [5, 300, 10**9])
@pytest.mark.parametrize("share", [0.001, 0.3, 0.8, 0.999])
def test_the_cut_against_a_full_sort(distinct, share, rng, monkeypatch):
    monkeypatch.setattr(long_cut, "_MOST_RANKS", 2000)
    ranks, wanted = rng.integers(distinct, size=100_000), int(100_000 * share)
    sample = np.sort(ranks[evenly_spread(len(ranks), 1000)])
    cut = long_cut.find_cut(lambda f: f(ranks, np.arange(len(ranks))), sample, len(ranks), wanted)
    possible = np.unique(np.sort(ranks), return_index=True)[1][1:]
    assert abs(np.count_nonzero(ranks < cut) - wanted) == np.abs(possible - wanted).min()


def test_the_sample_is_the_same_in_any_pieces(rng):
    edges = [0, *np.sort(rng.integers(12_345, size=40)), 12_345]
    parts = [evenly_spread(12_345, 700, a, b) for a, b in pairwise(edges)]
    assert np.concatenate(parts).tolist() == evenly_spread(12_345, 700).tolist()
    assert len(set(evenly_spread(12_345, 700))) == 700


def test_groups_and_copies_stay_together(rng, tmp_path):
    originals = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcy"))
    subject = rng.integers(60, size=ROWS)
    copies = originals.iloc[subject]
    noisy = (copies + rng.normal(0, 1e-3, copies.shape)).assign(subject=[f"s{i}" for i in subject])
    assert fg.fit(noisy, "y", drop="subject", degree=6).test.r2 > 0.9
    for form in write_forms(copies, tmp_path)[:2]:
        report = fg.fit(form, "y", degree=6)
        assert (report.test.r2 < 0.3, "copied_rows" in codes(report)) == (True, True)
    assert fg.fit(noisy, "y", group="subject", degree=6).test.r2 < 0.3


def test_repeats_in_coarse_columns_are_not_copies(rng):
    x = rng.integers(40, size=ROWS)
    report = fg.fit(x, np.round(x + rng.normal(size=ROWS)))
    assert ("copied_rows" in codes(report), report.test.rows) == (False, ROWS // 5)


def test_a_long_test_table_and_a_target_given_apart(rng, tmp_path):
    table, other = (drifting(rng)[["x", "z", "y"]].dropna() for _ in range(2))
    path = write_forms(other, tmp_path)[0]
    report = fg.fit(table[["x", "z"]], table.y, degree=2, test=(path, other.y.to_numpy()))
    assert report.test.mse == pytest.approx(fg.mse(report.model.predict(path), other.y))
    assert report.test.rows == len(other)
    with pytest.raises(fg.FitgaugeError, match="lengths differ"):
        fg.fit(path, other.y[1:].to_numpy(), drop="y")


def test_a_messy_long_text_reads_like_a_clean_one(rng, write):
    table = drifting(rng).drop(columns="subject")
    table["late"] = np.where(np.arange(ROWS) > ROWS - 500, rng.choice(["p", "q"], ROWS), None)
    table["remark"] = [f'line {i}\nand "more"' for i in range(ROWS)]
    expected = fg.fit(table, "y", max_terms=30)
    assert "late" in expected.model.features
    table.loc[len(table), ["site", "y"]] = "Total", table.y.sum()
    text = "Report für März\n\n" + table.to_csv(
        index=False, sep=";", decimal=",", date_format="%d/%m/%Y"
    )
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        report = fg.fit(write(text.encode(encoding)), "y", max_terms=30)
        assert_same(report, expected, table[:-1])
        assert "total_row" in codes(report)


def test_text_is_parsed_once(rng, tmp_path, monkeypatch):
    parsed, original = [], long_text._read
    monkeypatch.setattr(long_text, "_read", lambda *a: parsed.append(a[3]) or original(*a))
    fg.fit(write_forms(drifting(rng), tmp_path)[0], "y", drop="subject,day", max_terms=30)
    assert len(parsed) == len(set(parsed)) > 3


@pytest.mark.parametrize(
    ("line", "cause"), [("1,oops", "line 9,002, column 'y'"), ("1,2,3", "3 fields on line 9,002")]
)
def test_a_late_fault_is_placed(line, cause, rng, write):
    lines = [f"{x},{2 * x}" for x in rng.normal(size=ROWS)]
    lines[9000] = line
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(write("x,y\n" + "\n".join(lines)), "y")


def test_dates_that_change_their_order_are_refused(write):
    lines = [f"13/{i % 12 + 1}/2020,{i % 7}\n" for i in range(ROWS)]
    lines += [f"{i % 12 + 1}/13/2020,{i % 7}\n" for i in range(ROWS)]
    with pytest.raises(fg.FitgaugeError, match="'day'"):
        fg.fit(write("day,y\n" + "".join(lines)), "y")


def test_folder_names_give_columns(rng, tmp_path):
    table = drifting(rng)[["x", "y", "site"]].sort_values("site", kind="stable")
    table.to_parquet(tmp_path / "by_site", partition_cols=["site"], index=False)
    (tmp_path / "by_site" / "_SUCCESS").touch()
    assert_same(fg.fit(tmp_path / "by_site", "y", degree=2), fg.fit(table, "y", degree=2), table)
    table.rename(columns={"x": "u"}).to_parquet(tmp_path / "by_site" / "other.parquet", index=False)
    with pytest.raises(fg.FitgaugeError, match="differ in the columns 'u' and 'x'"):
        fg.fit(tmp_path / "by_site", "y")


def test_memory_does_not_grow_with_the_rows(rng, tmp_path, monkeypatch):
    # With threads, the peak would depend on how their steps happen to overlap.
    monkeypatch.setattr("fitgauge.runtime.threads.cores", lambda: 1)
    monkeypatch.setattr(long_cut, "_MOST_RANKS", 5000)

    def peak(rows):
        x = rng.normal(size=rows)
        pq.write_table(
            pa.table({"x": x, "y": x + rng.normal(size=rows)}),
            tmp_path / "t",
            row_group_size=20_000,
        )
        tracemalloc.start()
        fg.fit(tmp_path / "t", "y", degree=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(20_000)
    assert peak(600_000) < min(1.5 * peak(100_000), 600_000 * 8)


def test_a_corrupt_row_group_is_named(rng, tmp_path):
    path = write_forms(drifting(rng), tmp_path)[1]
    start = pq.read_metadata(path).row_group(3).column(0).dictionary_page_offset
    with open(path, "r+b") as stream:
        stream.seek(start)
        stream.write(b"\xff" * 200)
    with pytest.raises(fg.FitgaugeError, match="damaged or cut short in row group 3"):
        fg.fit(path, "y")


@pytest.mark.parametrize(
    ("act", "cause"), [(os.utime, "changed while"), (os.remove, "Cannot read")]
)
def test_a_file_that_changes_between_passes(act, cause, rng, tmp_path, monkeypatch):
    path, original = write_forms(drifting(rng), tmp_path)[1], registry.choose
    os.utime(path, (0, 0))
    monkeypatch.setattr(registry, "choose", lambda *a: act(path) or original(*a))
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit(path, "y", degree=1)


@pytest.mark.skipif(
    not os.path.exists("/dev/full"), reason="there is no device that is always full"
)
def test_a_full_temporary_disk(rng, tmp_path, monkeypatch):
    path = write_forms(drifting(rng), tmp_path)[0]
    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda **k: open("/dev/full", "r+b", **k))  # noqa: SIM115
    with pytest.raises(fg.FitgaugeError, match=r"temporary folder.*No space left.*TMPDIR"):
        fg.fit(path, "y")


@pytest.mark.parametrize("failure", [KeyboardInterrupt, fg.FitgaugeError])
def test_temporary_files_go_away(failure, rng, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    packed = gzip.compress(drifting(rng).to_csv(index=False).encode())

    def fail(*_):
        assert list(folder.iterdir())
        raise failure

    monkeypatch.setattr(registry, "choose", fail)
    with pytest.raises(failure):
        fg.fit(io.BytesIO(packed), "y")
    assert not list(folder.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_command_leaves_nothing_and_shows_no_traceback(stop, tmp_path):
    command = [sys.executable, "-m", "fitgauge", "fit", "-", "--target", "y"]
    environment, number = {**os.environ, "TMPDIR": str(tmp_path)}, getattr(signal, stop)
    # A test run in the background passes its deafness to signals on.
    listen = partial(signal.signal, number, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdin=-1, stderr=-1, env=environment, preexec_fn=listen
    ) as process:
        process.stdin.write(b"x,y\n" + b"1.5,2\n" * 5_000_000)
        while not list(tmp_path.iterdir()):
            time.sleep(0.01)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode > 2
    assert not list(tmp_path.iterdir())


def test_rows_left_out_are_counted_in_the_whole_table(rng):
    table = drifting(rng)
    said = message(fg.fit(table, "y", degree=1, drop="subject"), "missing_target")
    assert f"{table.y.isna().sum()} rows" in said


@pytest.mark.parametrize("whole_bytes", [50_000, 10**8])
def test_columns_that_start_with_gaps_or_with_few_values(whole_bytes, rng, write, monkeypatch):
    monkeypatch.setattr("fitgauge.tables.files._WHOLE_BYTES", whole_bytes)
    table = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["b", "y"])
    table.loc[:300, "b"], table["cost"] = np.nan, [f"${i // 200}.25" for i in range(ROWS)]
    assert_same(fg.fit(write(table.to_csv(index=False)), "y"), fg.fit(table, "y"), table)


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_stray_quotes_and_quoted_line_ends_never_part_a_record(end, rng, write):
    notes = rng.choice(
        ['5" pipe', '"two\nlines"', '"say ""a,\nb"""', "plain"], ROWS, p=[0.01, 0.2, 0.1, 0.69]
    )
    lines = ["x,note,y", *(f"{i},{note},{i % 7}" for i, note in enumerate(notes))]
    pieces = list(read_pieces(write(end.join(lines)), ReadOptions(separator=",")))
    assert len(pieces) > 2
    assert np.concatenate([t.column("x").values for t in pieces]).tolist() == list(range(ROWS))


def test_no_file_of_an_input_folder_is_written_over(rng, tmp_path):
    drifting(rng)[["x", "y"]].to_parquet(tmp_path / "000000_0")
    with pytest.raises(fg.FitgaugeError, match="is an input"):
        fg.fit(tmp_path, "y", degree=1).model.save(tmp_path / "000000_0")

"""The report as a page: what it holds, how it is written, and how it looks in a browser."""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import EXAMPLE
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app
from fitgauge.notes import Note

NAMES = ["</script>", "a\"b'c", "$x$", "[kg]", "=1+1", "<img src=x>", "</style>{{7*7}}"]


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def reports():
    rng = np.random.default_rng(0)
    x, noise, codes = rng.uniform(0, 1, 200), rng.normal(size=200), rng.integers(0, 7, 200)
    wave, kinds = np.sin(6 * x) + noise / 5, np.array(NAMES)[codes]
    named = {name: rng.normal(size=200) for name in NAMES[1:6]}
    long = np.array([f"{'W' * 300}{i}" if i % 2 else f"{'東京' * 99}{i}" for i in codes])
    split = np.resize(["train", "test"], 200)
    return {
        "underfit": fg.fit(EXAMPLE, "distance_m", degree=1),
        "wild": fg.fit({"x": x[:50], "y": wave[:50]}, "y", degree=22),
        "flexible": fg.fit({"x": x, "z": noise, "y": 1e7 * np.exp(9 * x + noise / 9)}, "y"),
        "names": fg.fit(
            {**named, "kind": kinds, NAMES[0]: sum(named.values()) + codes + noise},
            NAMES[0],
            degree=1,
        ),
        "long": fg.fit({"列" * 400: long, "M" * 400: codes + noise}, "M" * 400, degree=1),
        "dates": fg.fit(
            {"day": np.datetime64("2024-01-01") + codes.astype("m8[D]"), "y": codes + noise}, "y"
        ),
        "minutes": fg.fit(
            {"time of the reading": np.datetime64("2024-01-01") + codes.astype("m8[m]"), "y": x},
            "y",
        ),
        "doses": fg.fit(
            {"dose": 1e-4 * 30.0 ** codes[:40] * (codes[:40] > 0), "y": codes[:40] + x[:40]}, "y"
        ),
        "diagnose": fg.diagnose(DecisionTreeRegressor(random_state=0), np.c_[x, noise], wave),
        "check": fg.check({"actual": wave, "predicted": x, "split": split, "x": x}),
        "two scores": fg.check(train_r2=0.97, test_r2=0.64),
    }


def test_the_page_has_everything_in_order(reports):
    report = reports["underfit"]
    text = text_of(report.to_html())
    parts = [
        report.verdict.summary,
        report.remedy.description,
        f"test 30 {report.test.mse:.2f}",
        "Error against complexity",
        "The data and the model",
        "Predicted against actual",
        "Residual",
        "Would more rows help?",
        report.model.equation,
        f"{report.model.standard_errors['speed_kmh']:.4g}",
        report.remedy.model.equation,
        *(note.message for note in report.notes),
        report.command,
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


@pytest.mark.parametrize("start", [0, 1990])
def test_the_page_says_when_the_equation_and_the_table_differ(rng, start):
    x = np.arange(30.0)
    report = fg.fit({"a*(b)": start + x, "y": x**2 + rng.normal(size=30)}, "y", degree=2)
    differs = f"{abs(report.model.coefficients['intercept']):.8f}"[:3] not in report.model.equation
    assert ("multiplied out" in report.to_html()) == differs == bool(start)


def test_every_note_is_shown_and_warnings_come_first(reports):
    codes = ("leak", "split", "model_choice", "not_yet_invented")
    notes = tuple(Note(code, f"About {code}.") for code in codes)
    text = text_of(replace(reports["underfit"], notes=notes).to_html())
    assert [text.count(note.message) for note in notes] == [1] * 4
    assert text.index("About leak.") < text.index("Scores")


def test_what_a_route_lacks_is_left_out(reports, rng):
    page = reports["two scores"].to_html()
    assert "<svg" not in page
    assert "<table" not in page
    assert "0.640 R² on test rows" in text_of(page)

    counts = rng.integers(1, 9, 60)
    texts = [f"{'word ' * count} id{i}" for i, count in enumerate(counts)]
    report = fg.diagnose(make_pipeline(CountVectorizer(), Ridge()), texts, counts + 0.0)
    assert "What drives" not in report.to_html()
    assert {"predicted", "residuals"} <= set(report.figures()) - {"fit"}


@pytest.mark.parametrize(
    ("rows", "scale", "options"),
    [
        (2, 1, {}),
        (5, 1, {}),
        (10, 1, {"degree": 9, "test_size": 0}),
        (12, 1, {"degree": 20}),
        (60, 1, {"max_degree": 0}),
        (60, 1, {"max_degree": 1}),
        (60, 1e-100, {}),
        (60, 1e100, {}),
    ],
)
def test_awkward_fits_make_a_page_with_no_undefined_number(rng, rows, scale, options):
    x = rng.uniform(0, 10, rows)
    page = fg.fit({"x": x, "y": scale * (x**2 + rng.normal(size=rows))}, "y", **options).to_html()
    assert "The data and the model" in page
    assert not re.search(r"[\s\"ML>-](nan|inf)\b", page)


@pytest.mark.parametrize(
    "x",
    [
        1e-300 * np.arange(40),
        1e300 * np.arange(40),
        1e9 + np.arange(40) / 1000,
        np.datetime64("0001-01-01") + np.arange(40).astype("m8[D]"),
        np.datetime64("9999-12-31") - np.arange(40).astype("m8[D]"),
    ],
)
def test_a_feature_of_any_range_is_drawn(rng, x):
    report = fg.fit({"x": x, "y": np.arange(40) + rng.normal(size=40)}, "y", degree=1)
    assert "The data and the model" in report.to_html()


def test_the_page_is_small_whatever_the_table(rng):
    # A quotation mark is the character that escaping swells most.
    table = {'"' * 2000 + str(i): rng.normal(size=6000) for i in range(150)}
    report = fg.fit(table, sum(table.values()) + rng.normal(size=6000), degree=1, test_size=0.4)
    notes = [Note(code, '"' * 9000) for code in ("leak", "unit", "other") for _ in range(500)]
    page = replace(report, notes=tuple(notes), command='"' * 10**6).to_html()
    assert len(page.encode()) < 1_000_000
    assert "Left out for room" in page
    assert "And 470 more" in page


def test_control_characters_are_spelled_out(rng):
    name, x = "a\x00b\x1b\u202e\ud800", rng.normal(size=40)
    page = replace(fg.fit({"x": x, "y": x + rng.normal(size=40)}, "y"), target=name).to_html()
    assert page.replace("\n", "").isprintable()
    assert r"a\x00b\x1b\u202e\ud800" in page


def test_the_file_is_the_page_and_is_the_same_each_time(reports, tmp_path):
    page = reports["long"].to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page
    assert reports["long"].to_html() == page


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), fg.FitgaugeError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file(reports, write, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    path = write("the old report", "report.html")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        reports["two scores"].to_html(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["the old report"]


def test_a_path_that_cannot_be_written_is_named(reports, tmp_path):
    with pytest.raises(fg.FitgaugeError, match="its folder does not exist"):
        reports["two scores"].to_html(tmp_path / "absent" / "report.html")


def test_check_writes_a_page_whose_command_gives_it_again(write, tmp_path):
    rows = [f"{i},{i + i % 3},{'test' if i % 4 else 'train'}" for i in range(60)]
    table, page = write("\n".join(["a b,predicted,split", *rows])), tmp_path / "report.html"
    for arguments in (
        [str(table), "--actual", "a b"],
        ["--train-r2", "0.9", "--test-r2", "-0.5"],
    ):
        assert CliRunner().invoke(app, ["check", *arguments, "--report", str(page)]).exit_code == 0
        first = page.read_text(encoding="utf-8")
        _, *command = shlex.split(html.unescape(re.search("<pre.*?>(.*)</pre>", first)[1]))
        page.unlink()
        CliRunner().invoke(app, [*command, "--report", str(page)])
        assert page.read_text(encoding="utf-8") == first

    before = table.read_bytes()
    result = CliRunner().invoke(app, ["check", str(table), "--actual=a b", f"--report={table}"])
    assert (result.exit_code, table.read_bytes()) == (2, before)


def test_diagnose_names_its_call_and_none_of_its_rows(reports):
    assert reports["diagnose"].command == "fitgauge.diagnose(estimator, X, y)"


def test_drawing_libraries_load_only_for_a_page():
    script = f"""
import sys, fitgauge
report = fitgauge.fit({str(EXAMPLE)!r}, "distance_m")
str(report), report.to_dict()
assert not {{"matplotlib", "jinja2"}} & set(sys.modules)
report.to_html(), report.figures()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("there is no chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *quiet])


@pytest.fixture
def tab(browser):
    context = browser.new_context(offline=True)
    yield context.new_page()
    context.close()


# Chart text that is too small, that leaves its chart, or that runs into other text.
ILLEGIBLE = """() => [...document.querySelectorAll('figure > svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect(), zoom = frame.width / svg.viewBox.baseVal.width;
    const texts = [...svg.querySelectorAll('text')].map(t => [t, t.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left)
        && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + a.height / 4;
    return texts.filter(([text, box]) => parseFloat(getComputedStyle(text).fontSize) * zoom < 10
        || box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1
        || texts.some(([other, its]) => other != text && meet(box, its))
    ).map(([text]) => text.textContent);
})"""


@pytest.mark.parametrize("width", [360, 1200])
def test_every_page_is_legible_and_needs_nothing_else(reports, tab, tmp_path, width):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.set_viewport_size({"width": width, "height": 800})
    files = [tmp_path / f"{name}.html" for name in reports]
    for report, file in zip(reports.values(), files, strict=True):
        report.to_html(file)
        tab.goto(file.as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert tab.evaluate("document.documentElement.scrollWidth") == width, file.stem
        assert tab.evaluate(ILLEGIBLE) == [], file.stem
        assert (tab.locator("figure svg text").count() > 10) == (file.stem != "two scores")
    assert (requests, complaints) == ([file.as_uri() for file in files], [])


def test_points_are_drawn_where_their_values_are(reports, tab):
    report = reports["underfit"]
    tab.set_content(report.to_html())
    chart = tab.locator("figure", has_text="The data and the model")
    ticks = (chart.locator("text[style*=middle]", has_text=t) for t in ("40", "100"))
    x40, x100 = (float(tick.get_attribute("x")) for tick in ticks)
    dots = chart.locator("g[clip-path]:has(> use)").first.locator("use").all()
    drawn = [float(dot.get_attribute("x")) for dot in dots]
    speeds = 40 + 60 * (np.sort(drawn) - x40) / (x100 - x40)
    assert speeds == pytest.approx(np.sort(report.train_sample.features[0].values), abs=0.1)


def test_names_stay_text(reports, tab):
    tab.set_content(reports["names"].to_html())
    assert tab.locator("script, img, a").count() == 0
    assert tab.title().startswith(NAMES[0])
    in_charts = tab.locator("svg text").all_text_contents()
    for name in NAMES:
        assert name in tab.locator("body").inner_text()
        assert name in in_charts


def test_the_page_would_run_no_script(reports, tab):
    script = "<script>document.title = 'ran'</script></body>"
    tab.set_content(reports["two scores"].to_html().replace("</body>", script))
    assert tab.title() != "ran"


def test_a_notebook_is_left_as_it_was_and_can_be_dark(reports, tab):
    notebook = """<style>body { background: #111 } .cell, .cell :is(p, td, h1) { color: #eee }
        .cell tbody tr:nth-child(odd) { background: #222 }</style>
        <div id=own><h1>a</h1><p>b</p><table><tr><td>c</table><svg><path/></svg></div>"""
    styles = """selector => [...document.querySelectorAll(selector)].map(e => {
        const style = getComputedStyle(e);
        return [style.color, style.backgroundColor, style.font, style.margin, style.padding,
            style.strokeLinejoin];
    })"""
    tab.set_content(notebook)
    before = tab.evaluate(styles, "body, #own *")
    cells = [reports[name]._repr_html_() for name in ("underfit", "names")]
    tab.set_content(f"{notebook}<div class=cell>{''.join(cells)}</div>")
    assert tab.evaluate(styles, "body, #own *") == before
    ids = tab.evaluate("[...document.querySelectorAll('.cell [id]')].map(e => e.id)")
    assert len(set(ids)) == len(ids)
    assert tab.locator("svg style").count() == 0
    inside = tab.evaluate(styles, ".fitgauge, .fitgauge *")
    assert inside[0][1] == "rgb(255, 255, 255)"
    assert not {"rgb(238, 238, 238)", "rgb(34, 34, 34)"} & {v for row in inside for v in row}
    assert text_of(cells[0]) in text_of(reports["underfit"].to_html())


def test_it_prints_on_a_few_sheets(reports, tab):
    tab.set_content(reports["underfit"].to_html())
    assert 2 <= len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) <= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_constant_has_no_funnel(seed):
    a, b, y = np.random.default_rng(seed).normal(size=(3, 300))
    assert "as widely" not in fg.fit({"a": a, "b": b}, y).to_html()


@pytest.mark.parametrize("seed", range(4))
def test_a_constant_is_drawn_on_a_plain_scale_though_its_target_spans_decades(seed):
    a, b, y = np.random.default_rng(seed).normal(size=(3, 120))
    report = fg.fit({"a": a, "b": b}, 1000 * np.exp(2 * y), degree=0)
    assert report.figures()["residuals"].axes[0].get_xscale() == "linear"

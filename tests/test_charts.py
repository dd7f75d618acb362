"""What the charts show and say, against data whose truth is known."""

import io
import re
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from helpers import EXAMPLE
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import fitgauge as fg
from fitgauge.report.charts.chart import Axis, Chart
from fitgauge.report.charts.drawing import draw, own_style
from fitgauge.report.charts.gallery import charts_of
from fitgauge.report.charts.patterns import patterns

FAULTS = ROOT / "tests" / "data" / "faults"


def charts(report):
    return {chart.name: chart for chart in charts_of(report)}


def layer(chart, role):
    [found] = [layer for layer in chart.layers if layer.role == role]
    return found


def zone_at(chart, place):
    return next((zone.name for zone in chart.zones if zone.start < place < zone.stop), None)


def ticks(axis):
    """The labels in view by their places, and the note of what they have in common."""
    with own_style({}):
        [axes] = draw(Chart(name="", title="", reading="", x=axis, y=axis, layers=())).axes
    low, high = axes.get_xlim()
    labels = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}
    shown = {at: text for at, text in labels.items() if low <= at <= high}
    return shown, axes.xaxis.get_major_formatter().get_offset()


def checked(actual, predicted, **features):
    split = np.resize(["train", "test"], len(actual))
    return charts(fg.check({"actual": actual, "predicted": predicted, "split": split, **features}))


@pytest.fixture
def wave(rng):
    x = rng.uniform(0, 1, 50)
    return {"x": x, "y": np.sin(6 * x) + rng.normal(scale=0.2, size=50)}


@pytest.mark.parametrize("degree", [None, 0, 1, 2, 3, 5, 7, 9, 12, 22, 35])
def test_the_zones_agree_with_the_verdict(wave, degree):
    report = fg.fit(wave, "y", degree=degree)
    chart, kind = charts(report)["complexity"], report.verdict.kind
    assert zone_at(chart, report.model.degree) == (kind if kind.endswith("fit") else None)
    assert zone_at(chart, 0) == "underfit"
    assert layer(chart, "model mark").x == [report.model.degree]
    if report.remedy:
        assert zone_at(chart, report.remedy.value) is None


def test_a_millionfold_error_does_not_flatten_the_rest(wave):
    report = fg.fit(wave, "y", degree=22, test_size=0.2, folds=5)
    errors = np.array(report.curve.validation_mse)
    assert np.nanmax(errors) > 1e6 * np.nanmin(errors)
    figure = report.figures()["complexity"]
    [axes] = figure.axes
    _, (line, best) = axes.transData.transform([(1, errors[1]), (3, np.nanmin(errors))]).T
    assert line - best > axes.bbox.height / 10
    assert "off the scale" in [text.get_text() for text in figure.legends[0].texts]


def test_one_feature_has_three_curves_and_the_models_own_band():
    report = fg.fit(EXAMPLE, "distance_m")
    chart = charts(report)["fit"]
    model, band = layer(chart, "model"), layer(chart, "band")
    lower, upper = report.model.predict_interval({"speed_kmh": np.unique(band.x)})
    assert model.y == pytest.approx(report.model.predict({"speed_kmh": model.x}))
    assert band.y == pytest.approx([*lower, *upper[::-1]])
    assert layer(chart, "simpler").label == "simpler: degree 1"
    assert layer(chart, "wavier").y != pytest.approx(model.y)

    test = report.test_sample
    lower, upper = report.tested.predict_interval({"speed_kmh": test.features[0].values})
    assert f"held {sum((lower <= test.actual) & (test.actual <= upper))} of 30" in chart.reading


def test_a_model_with_a_remedy_is_its_own_bad_example():
    roles = [layer.role for layer in charts(fg.fit(EXAMPLE, "distance_m", degree=1))["fit"].layers]
    assert {"model", "remedy", "remedy band", "wavier"} <= set(roles)
    assert "simpler" not in roles


def test_categories_of_a_separate_test_table_land_on_their_own_rows(rng):
    codes = rng.integers(0, 3, 90)
    train = {"kind": np.array(["a", "b", "c"])[codes], "y": 10.0 * codes + rng.normal(size=90)}
    chart = charts(fg.fit(train, "y", test={"kind": ["c", "b"], "y": [20.0, 10.0]}))["fit"]
    assert [chart.y.names[round(y)] for y in layer(chart, "test rows").y] == ["c", "b"]
    assert "higher for 'c' than for 'a'" in chart.reading


def test_dates_are_written_as_dates(rng):
    days = np.arange(200)
    table = {
        "day": np.datetime64("2024-01-15") + days.astype("m8[D]"),
        "y": days + rng.normal(size=200),
    }
    chart = charts(fg.fit(table, "y", degree=1))["fit"]
    assert ticks(chart.x)[0][np.datetime64("2024-03-01").astype(int)] == "Mar"
    assert "from 2024-01-15 to 2024-08-01, the prediction rises by 199" in chart.reading


def test_effects_are_the_true_ones_strongest_first(rng):
    table = {f"idle{i}": rng.normal(size=1500) for i in range(40)}
    a, b, kind = rng.uniform(0, 1, 1500), rng.uniform(0, 1, 1500), rng.choice(["p", "q"], 1500)
    table |= {"b": b, "kind": kind, "a": a}
    y = 20 * a - 8 * b + 2 * (kind == "q") + rng.normal(scale=0.1, size=1500)
    found = {n: c for n, c in charts(fg.fit(table, y, degree=1)).items() if c.is_small}
    assert list(found) == ["effect: a", "effect: b", "effect: kind"]
    for name, slope, word in (("a", 20, "rises"), ("b", -8, "falls")):
        line = layer(found[f"effect: {name}"], "model")
        assert np.diff(line.y) / np.diff(line.x) == pytest.approx(slope, rel=0.01)
        assert word in found[f"effect: {name}"].reading
    step = re.search(r"is (\S+) higher for 'q' than for 'p'", found["effect: kind"].reading)
    assert float(step[1]) == pytest.approx(2, abs=0.03)


def test_a_column_that_anothers_model_ignores_is_shown(rng):
    used, ignored, idle = rng.uniform(-1, 1, (3, 800))
    actual = used + 5 * ignored**2 + rng.normal(scale=0.1, size=800)
    found = checked(actual, used, used=used, ignored=ignored, idle=idle)
    assert "effect: idle" not in found
    assert re.search(r"It is 4\S* too low at -?0\.9", found["effect: ignored"].reading)


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        (lambda x, noise: noise, "no bend or funnel stands out"),
        (
            lambda x, noise: noise + 4 * (x > 8.7),
            r"predictions 8\.\d+ to [\d.]+, the model is [34]\S* too low",
        ),
        (lambda x, noise: noise - 0.35, r"is 0\.[345]\d* too high on average"),
        (lambda x, noise: noise * x, r"as widely at predictions 6\S* to \S+ as at predictions 0"),
        (lambda x, noise: noise + 500 * (np.arange(len(x)) == 1), "one miss of (499|50.) "),
        (lambda x, noise: 0 * noise, "equals the actual value"),
    ],
)
def test_the_residuals_reading_names_what_was_planted(rng, errors, words):
    x = rng.uniform(0, 10, 1200)
    assert re.search(words, checked(x + errors(x, rng.normal(size=1200)), x)["residuals"].reading)


def test_a_bend_is_not_taken_for_uneven_scatter():
    reading = charts(fg.fit(EXAMPLE, "distance_m", degree=1))["residuals"].reading
    assert "the errors bend" in reading
    assert "widely" not in reading


def found_in(rng, rows, errors):
    """The readings of 300 lines' residuals."""
    for x in rng.uniform(1, 10, (300, rows)):
        y = errors(x, rng.normal(size=rows))
        yield patterns(x, y - np.polyval(np.polyfit(x, y, 1), x), lambda _: "")[0]


@pytest.mark.parametrize("rows", [12, 24, 200])
def test_clean_errors_are_seldom_given_a_pattern(rng, rows):
    readings = list(found_in(rng, rows, lambda x, noise: noise))
    assert np.mean([not re.search("stands out|may be chance", text) for text in readings]) < 0.04
    assert np.mean(["stands out" in text for text in readings]) > 0.85
    assert all(("can hide" in text) == (rows < 80) for text in readings if "stands out" in text)


@pytest.mark.parametrize(
    ("errors", "word"),
    [(lambda x, noise: noise * x**2, "widely"), (lambda x, noise: noise + x**2 / 4, "errors bend")],
)
def test_a_plain_pattern_is_found_in_24_rows(rng, errors, word):
    assert np.mean([word in text for text in found_in(rng, 24, errors)]) > 0.85


def test_the_funnel_of_a_calibration_is_named_and_six_rows_are_not_cleared(rng):
    reading = charts(fg.fit(FAULTS / "calibration.csv", "area"))["residuals"].reading
    assert reading.endswith("times as widely at conc 500 to 1000 as at conc 1 to 5.")
    few = fg.fit({"x": np.arange(6), "y": np.arange(6) + rng.normal(size=6) / 9}, "y")
    assert "was looked for" in charts(few)["residuals"].reading


def test_a_three_level_design_shows_its_parabolas_and_their_peaks():
    report = fg.fit(FAULTS / "three-level-design.csv", "y")
    *columns, y = np.loadtxt(FAULTS / "three-level-design.csv", delimiter=",", skiprows=1).T
    terms = np.column_stack([*columns, *np.square(columns), np.ones_like(y)])
    slopes, bends = np.linalg.lstsq(terms, y)[0][:6].reshape(2, 3)
    for name, slope, bend in zip("AB", slopes, bends, strict=False):
        chart = charts(report)[f"effect: {name}"]
        line = layer(chart, "model")
        assert len(line.x) > 50
        assert np.ptp(line.y - slope * line.x - bend * line.x**2) < 1e-9
        assert chart.reading.endswith(f"is highest near {-slope / (2 * bend):.2f}.")
        assert len(layer(chart, "train rows").x) == len(y)


def test_one_features_peak_is_the_models_own_and_a_plateau_is_none(rng):
    x = np.repeat([150.0, 160, 170, 180, 190], 3)
    y = 90 - (x - 176.3) ** 2 / 40 + rng.normal(scale=0.2, size=15)
    bend, slope, _ = np.polyfit(x, y, 2)
    reading = charts(fg.fit({"x": x, "y": y}, "y", degree=2))["fit"].reading
    assert float(re.search(r"highest near (\S+)\.", reading)[1]) == pytest.approx(
        -slope / (2 * bend), abs=0.5
    )
    x = np.linspace(0, 60, 90)
    dip = fg.fit({"x": x, "y": rng.normal(size=90) - 99 * np.exp(-((x - 21) ** 2) / 18)}, "y")
    assert "and is lowest near 21." in charts(dip)["fit"].reading


def test_doses_are_on_a_log_scale_with_their_controls_in_view(rng):
    dose = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    report = fg.fit({"dose": dose, "y": 20 + 80 / (1 + dose / 2) + rng.normal(size=24)}, "y")
    [axes] = report.figures()["fit"].axes
    zero, *decades = axes.transData.transform([(at, 50) for at in (0, 1, 10, 100)])[:, 0]
    assert decades[1] - decades[0] == pytest.approx(decades[2] - decades[1], rel=0.01)
    assert axes.bbox.x0 < zero < axes.transData.transform((0.1, 50))[0] - axes.bbox.width / 10
    assert axes.get_xlabel() == "dose, log scale with 0"
    [dots] = [line for line in axes.lines if line.get_label() == "training rows"]
    assert sorted(dots.get_xdata()) == list(dose)
    assert dots.get_markersize() > 7


def test_one_far_value_does_not_make_a_scale_logarithmic():
    found = charts(fg.fit(FAULTS / "typo-in-x.csv", "y"))
    assert "log" not in {found[name].x.scale for name in ("fit", "predicted", "residuals")}


def test_a_named_curve_is_drawn_and_compared_with_the_polynomials(rng):
    x = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    report = fg.fit({"x": x, "y": 200 * x / (0.06 + x) + rng.normal(scale=9, size=12)}, "y")
    chart, least = charts(report)["complexity"], np.nanmin(report.curve.validation_mse)
    assert layer(chart, "level").y == pytest.approx([report.validation.mse] * 2)
    assert chart.y.low <= report.validation.mse
    assert chart.reading.startswith("Among polynomials")
    assert f"it is {1 - report.validation.mse / least:.0%} lower" in chart.reading


@pytest.mark.parametrize("route", ["fit", "diagnose"])
def test_effects_have_the_order_and_the_shares_of_the_importance(rng, route):
    # By standard deviation, the rare jump would come first.
    table = {"rare": 1.0 * (np.arange(600) % 30 == 0), "steady": rng.uniform(-1, 1, 600)}
    y = 5 * table["rare"] + table["steady"] + rng.normal(scale=0.01, size=600)
    if route == "fit":
        report = fg.fit(table, y, degree=1)
    else:
        report = fg.diagnose(LinearRegression(), pd.DataFrame(table), y)
    titles = [chart.title for chart in charts_of(report) if chart.is_small]
    assert titles == [f"{name} · {report.importance[name]:.0%}" for name in ("steady", "rare")]
    assert "by Shapley values" in report.to_html()


def test_the_closeness_quoted_is_that_of_the_test_rows():
    actual = np.arange(200.0)
    misses = np.where(actual % 2, (actual + 1) / 2, 0)
    reading = checked(actual, actual + misses)["predicted"].reading
    assert re.search("the 100 test rows, half .* within 50 .* within 90", reading)


def test_the_learning_reading_follows_the_curve(wave):
    report = fg.fit(wave, "y")
    for unseen, words in (
        ((4, 3), "by 25%. Compared with the training error, it ends 50% higher"),
        ((2, 2), "hardly changed"),
    ):
        curve = replace(
            report.learning_curve, rows=(10, 20), train_mse=(2, 2), validation_mse=unseen
        )
        assert words in charts(replace(report, learning_curve=curve))["learning_curve"].reading


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-1e150, 1e150), st.floats(0, 1e150))
def test_ticks_are_few_and_distinct(low, width):
    shown, _ = ticks(Axis("", low, low + width))
    assert 2 <= len(set(shown.values())) == len(shown) <= 8


@pytest.mark.parametrize(
    ("axis", "at", "text"),
    [
        (Axis("", 0, 3e6), 2e6, "2M"),
        (Axis("", 1990, 2024, "whole"), 2000, "2000"),
        (Axis("", 0.006, 0.4, "log"), 0.02, "0.02"),
        (Axis("", 0, 640, "log", least=10), 0, "0"),
        (Axis("", 30, 4e5, "log"), 1e4, "10k"),
        (Axis("", 0, 1e300), 1e300, "1.0"),
        (Axis("", 0, 1e-300), 0, "0.00"),
        (Axis("", 0, 8e6, "date"), 0, "1970-01-01"),
        (Axis("", -100_000, 900_000, "date"), 10957, "2000"),
    ],
)
def test_ticks_say_where_they_stand(axis, at, text):
    shown, _ = ticks(axis)
    assert text in [label for place, label in shown.items() if place == pytest.approx(at)]


def test_figures_neither_read_nor_change_matplotlibs_settings(wave):
    report = fg.fit(wave, "y")
    page = report.to_html()
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "black"}):
        before = dict(mpl.rcParams)
        figures = report.figures()
        assert report.to_html() == page
        assert dict(mpl.rcParams) == before
    assert list(figures) == ["complexity", "fit", "predicted", "residuals", "learning_curve"]


def test_figures_with_any_names_can_be_saved_without_a_warning(rng):
    names = np.array([r"$\nope$", "東京", "\U0010fffd\x00", "ก"])
    codes = rng.integers(0, 4, 80)
    report = fg.fit({"$_$ 種類": names[codes], "$^$": codes + rng.normal(size=80)}, "$^$")
    figure = report.figures()["fit"]
    for kind in ("png", "svg"):
        figure.savefig(io.BytesIO(), format=kind, dpi=40)
    assert r"$\nope$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_an_estimators_curve_is_labelled_with_its_own_values(wave):
    report = fg.diagnose(DecisionTreeRegressor(random_state=0), wave["x"][:, None], wave["y"])
    found = charts(report)
    assert list(found["complexity"].x.names) == list(map(repr, report.curve.values))
    line = layer(found["fit"], "predictions")
    assert line.y == pytest.approx(report.model.predict(line.x[:, None]))

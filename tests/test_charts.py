"""What the charts show and say, against data whose truth is known."""

import io
import re
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from helpers import EXAMPLE
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

import fitgauge as fg
from fitgauge.report.charts.chart import Axis, Chart
from fitgauge.report.charts.drawing import draw, own_style
from fitgauge.report.charts.gallery import charts_of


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
    lower, upper = report.model.predict_interval({"speed_kmh": model.x})
    assert model.y == pytest.approx(report.model.predict({"speed_kmh": model.x}))
    assert band.y == pytest.approx([*lower, *upper[::-1]])
    assert layer(chart, "too simple").label == "too simple: degree 1"
    assert layer(chart, "too complex").y != pytest.approx(model.y)

    test = report.test_sample
    lower, upper = report.tested.predict_interval({"speed_kmh": test.features[0].values})
    assert f"held {sum((lower <= test.actual) & (test.actual <= upper))} of 30" in chart.reading


def test_a_model_with_a_remedy_is_its_own_bad_example():
    roles = [layer.role for layer in charts(fg.fit(EXAMPLE, "distance_m", degree=1))["fit"].layers]
    assert {"model", "remedy", "remedy band", "too complex"} <= set(roles)
    assert "too simple" not in roles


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
        (lambda x, noise: noise, "no clear bend or funnel"),
        (lambda x, noise: noise + 4 * (x > 8.7), r"near 9\.\d+ run too low, by [34]"),
        (lambda x, noise: noise - 0.35, "too high, by 0.[345]"),
        (lambda x, noise: noise * x, "as widely for high predictions as for low"),
        (lambda x, noise: noise + 500 * (np.arange(len(x)) == 1), "one miss of (499|50.) "),
        (lambda x, noise: 0 * noise, "equals the actual value"),
    ],
)
def test_the_residuals_reading_names_what_was_planted(rng, errors, words):
    x = rng.uniform(0, 10, 1200)
    assert re.search(words, checked(x + errors(x, rng.normal(size=1200)), x)["residuals"].reading)


def test_a_bend_is_not_taken_for_uneven_scatter():
    reading = charts(fg.fit(EXAMPLE, "distance_m", degree=1))["residuals"].reading
    assert "run too low" in reading
    assert "widely" not in reading


def test_the_closeness_quoted_is_that_of_the_test_rows():
    actual = np.arange(200.0)
    misses = np.where(actual % 2, (actual + 1) / 2, 0)
    reading = checked(actual, actual + misses)["predicted"].reading
    assert re.search("the 100 test rows, half .* within 50 .* within 90", reading)


def test_the_learning_reading_follows_the_curve(wave):
    report = fg.fit(wave, "y")
    for unseen, words in (((4, 3), "by 25%; it ends 50% above"), ((2, 2), "hardly changed")):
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
        (Axis("", 0.003, 0.4, "log"), 0.02, "0.02"),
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

"""One comparison for every family and entry point, and the refit to every row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from export_runners import in_sqlite
from simulated import flats
from typer.testing import CliRunner

import fitgauge as fg
from fitgauge.cli import app
from fitgauge.families import registry
from fitgauge.linalg.rows import dealt
from fitgauge.predictor.expression import Branch
from fitgauge.predictor.interface import Predictor
from fitgauge.predictor.notation import Statement
from fitgauge.validation.candidate import Candidate, Family, HeldOut, SearchResult


def test_fit_and_diagnose_agree_on_200_tables(rng):
    kinds = []
    for _ in range(200):
        rows, degree = rng.choice([15, 40, 90, 130, 400]), int(rng.integers(1, 7))
        X = rng.uniform(-1, 1, (rows, rng.integers(1, 3))).round(rng.choice([1, 8]))
        y = np.sin(rng.uniform(0, 4) * X[:, 0]) + X[:, -1] ** 2
        y += rng.normal(0, rng.choice([0.05, 0.3, 1]), rows)
        kinds.append(fg.fit(X, y, degree=degree).verdict.kind)
        assert fg.diagnose(fg.PolynomialRegressor(degree), X, y).verdict.kind == kinds[-1]
    assert {"overfit", "underfit", "good", "data-limited"} <= set(kinds)


@pytest.mark.parametrize("family", ["polynomial", "flexible", "trees"])
def test_every_family_is_a_whole_model(family, tmp_path):
    table = flats(400, seed=0, gaps=False)
    report = fg.fit(table, "rent", family=family)
    model = report.model
    assert (model.family, model.degree is None) == (family, family == "trees")
    assert model.coefficients.keys() == model.standard_errors.keys()
    assert model.equation.startswith("rent =")
    assert (model.predictor.rows, report.tested.predictor.rows) == (400, 320)
    model.save(tmp_path / "model.json")
    loaded = fg.load(tmp_path / "model.json")
    assert loaded.description == model.description
    assert np.array_equal(loaded.predict_interval(table), model.predict_interval(table))
    assert "<svg" in report.to_html()


def test_a_flexible_model_is_sized_by_its_effective_parameters():
    report = fg.fit(ROOT / "examples" / "flats.csv", "rent")
    assert report.model.family == "flexible"
    assert 1 < report.model.predictor.parameters < len(report.model.coefficients)
    for text in (str(report), report.to_html()):
        assert "effective parameters" in text
        assert f"degree {report.model.degree}" not in text.lower()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"family": "forest"}, "no family 'forest'"),
        ({"family": "trees", "degree": 2}, "Leave out"),
        ({"family": "trees", "max_terms": 9}, "Leave out"),
    ],
)
def test_families_that_cannot_be_get_their_cause(options, cause):
    with pytest.raises(fg.FitgaugeError, match=cause):
        fg.fit([1, 2, 3], [2, 4, 7], **options)


def test_a_textbook_model_and_its_remedy_are_fitted_to_every_row(rng):
    x = rng.uniform(-2, 2, 200)
    y = x + x**2 + rng.normal(0, 0.3, 200)
    report = fg.fit(x, y, degree=1)
    for model in (report.model, report.remedy.model):
        expected = np.polynomial.polynomial.polyfit(x, y, model.degree)
        assert list(model.coefficients.values()) == pytest.approx(expected, rel=1e-9)
    assert report.tested.coefficients != report.model.coefficients
    apart = fg.fit(x[:150], y[:150], degree=1, test=(x[150:], y[150:]))
    assert apart.model is apart.tested


@pytest.mark.parametrize("family", ["flexible", "trees"])
def test_the_refit_learns_what_only_the_latest_rows_hold(family, rng):
    table = pd.DataFrame({"x": rng.uniform(0, 6, 1000), "shop": rng.choice(["a", "b"], 1000)})
    table.loc[900:, "shop"], table.loc[950:, "x"] = "new", np.nan
    table["y"] = np.sin(table.x).fillna(4) + 3 * (table.shop == "new") + rng.normal(0, 0.1, 1000)
    report, latest = fg.fit(table, "y", family=family, shuffle=False), table[900:]
    errors = [fg.rmse(model.predict(latest), latest.y) for model in (report.model, report.tested)]
    assert errors[0] < 0.3 < 2 < errors[1]
    assert np.isfinite(report.model.predict_interval(latest)).all()


@pytest.mark.parametrize(
    ("options", "said"), [([], "No better model"), (["--degree", "1"], "fit with --degree 2")]
)
def test_saving_says_what_was_written(options, said, tmp_path):
    table, saved = ROOT / "examples" / "braking.csv", tmp_path / "model.json"
    words = ["fit", str(table), "--target", "distance_m", "--save", str(saved), *options]
    printed = " ".join(CliRunner().invoke(app, words).stdout.split())
    assert f"the {fg.load(saved).description}" in printed
    assert said in printed


@dataclass(frozen=True)
class Step(Predictor):
    """A family of the smallest kind, added as docs/architecture.md says."""

    family = name = description = "step"
    parameters = terms = 2
    heights: list
    rows: int
    rmse: float

    @classmethod
    def fit(cls, rows):
        x, y, *_ = rows.sample(len(rows))
        heights = [y[x[0] <= 0].mean(), y[x[0] > 0].mean()]
        return cls(heights, len(y), fg.rmse(np.where(x[0] <= 0, *heights), y))

    def predict(self, x, out):
        out[:] = np.where(x[0] <= 0, *self.heights)

    def statements(self, inputs, target):
        return [Statement(target, ("{:.3g} or {:.3g}".format(*self.heights),))]

    def expression(self, inputs, values, most):
        return Branch(values[0], 0.0, *self.heights)

    def document(self):
        return {"heights": self.heights}


def validate_step(training, leader):
    rows = dealt(training.rows)
    sample, predicted = rows.sample(len(rows)), np.empty(len(rows))
    for fold, span in sample.runs():
        others = rows.regrouped([rows.training_parts(fold)])
        Step.fit(others).predict(sample.x[:, span], predicted[span])
    step = Candidate(
        name="a step",
        fit=lambda other: Step.fit(other.rows),
        size=2,
        train_mse=Step.fit(rows).rmse ** 2,
        validation=training.scores(rows.order, predicted),
        predict_held_out=lambda: HeldOut(rows.order, predicted),
    )
    return SearchResult(own=step, compared_with="any other")


def test_a_new_family_needs_only_its_place_in_the_registry(rng, monkeypatch, tmp_path):
    def read(field, context):
        return Step(field["heights"].numbers(2).tolist(), context.rows, context.rmse)

    step = Family(name="step", validate=validate_step, read=read, has_terms=False)
    monkeypatch.setattr(registry, "FAMILIES", (registry.POLYNOMIAL, registry.FLEXIBLE, step))
    table = pd.DataFrame({"x": rng.normal(size=300)})
    table["y"] = np.sign(table.x) + rng.normal(0, 0.05, 300)
    assert fg.fit(table, "y", plain=True).remedy.model.family == "step"
    report = fg.fit(table, "y")
    report.model.save(tmp_path / "step.json")
    model = fg.load(tmp_path / "step.json")
    assert (report.verdict.kind, model.family) == ("good", "step")
    assert in_sqlite(model, table[["x"]]) == pytest.approx(model.predict(table))
    assert np.subtract(*model.predict_interval(table)).mean() == pytest.approx(-0.2, abs=0.05)
